//! Runs of each released format version still open, with the same reports.
//!
//! `tests/stored/VERSION/NAME` is a run, and `NAME.json` beside it has its views. A run is never
//! changed, and its views only to correct a wrong result. A new run gets its views from its first test.

use std::collections::HashSet;
use std::fs;
use std::mem::discriminant;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use skewline_format::chunk::{Codec, HEADER_BYTES, Header};
use skewline_format::live;
use skewline_format::payload::{self, Decoder};

use super::views;
use crate::support::Lab;

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn runs(version: u16) -> Vec<PathBuf> {
    let folder = format!("{}/tests/stored/{version}", env!("CARGO_MANIFEST_DIR"));
    entries(Path::new(&folder)).into_iter().filter(|path| path.is_dir()).collect()
}

/// A later release may add fields.
fn keeps(stored: &Value, now: &Value) -> bool {
    match (stored, now) {
        (Value::Object(stored), Value::Object(now)) => {
            stored.iter().all(|(field, value)| now.get(field).is_some_and(|now| keeps(value, now)))
        }
        (Value::Array(stored), Value::Array(now)) => {
            stored.len() == now.len()
                && stored.iter().zip(now).all(|(stored, now)| keeps(stored, now))
        }
        _ => stored == now,
    }
}

/// Until the machine that recorded an unfinished run restarts, its clocks refine that run's times by
/// some nanoseconds. So the views of such a run must be stored from another machine, or after a restart.
/// It is also named as it is read, so it must use no library that a machine may have.
#[test]
fn every_version_gives_the_reports_that_it_gave() {
    let mut new = Vec::new();
    for run in (1..=skewline_format::VERSION).flat_map(runs) {
        let lab = Lab::new();
        fs::create_dir(lab.path("run")).unwrap();
        for file in entries(&run) {
            fs::copy(&file, lab.path("run").join(file.file_name().unwrap())).unwrap();
        }
        let report = |view: &str| -> Value {
            let json = lab.stdout(&format!("skewline report run --format json --view {view}"));
            serde_json::from_str(&json).unwrap()
        };
        let Ok(stored) = fs::read(run.with_extension("json")) else {
            let all = Value::from_iter(views(&lab).iter().map(|view| (view, report(view))));
            fs::write(run.with_extension("json"), format!("{all}\n")).unwrap();
            new.push(run);
            continue;
        };
        for (view, stored) in serde_json::from_slice::<Map<String, Value>>(&stored).unwrap() {
            let now = report(&view);
            assert!(keeps(&stored, &now), "{view} of {run:?}\nwas {stored}\nis  {now}");
        }
    }
    assert!(new.is_empty(), "these had no views; read the new ones and commit them: {new:?}");
}

/// Those of the chunks, apart from compressed events, or of a live file's windows.
fn payloads(file: &[u8]) -> Vec<Vec<u8>> {
    let word = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    if file.starts_with(&live::MAGIC.to_le_bytes()) {
        let next = |at: &usize| Some(at + live::WINDOW_HEADER_BYTES + word(at + 4)?);
        let windows = std::iter::successors(Some(live::HEADER_BYTES), next);
        return windows
            .filter_map(|at| file.get(at + live::WINDOW_HEADER_BYTES..)?.get(..word(at)?))
            .map(<[u8]>::to_vec)
            .collect();
    }
    let plain = |at: usize| {
        let header = Header::decode(&file[at..])?;
        let stored = file[at + HEADER_BYTES..].get(..header.stored_bytes as usize)?;
        match header.codec {
            Codec::PLAIN => Some(stored.to_vec()),
            Codec::LZ4 => lz4_flex::decompress(stored, header.plain_bytes as usize).ok(),
            _ => None,
        }
    };
    (0..file.len()).filter_map(plain).collect()
}

#[test]
fn the_present_version_has_every_kind_of_record() {
    let paths = runs(skewline_format::VERSION).into_iter().flat_map(|run| entries(&run));
    let payloads = Vec::from_iter(paths.flat_map(|path| payloads(&fs::read(path).unwrap())));
    let empty = Vec::from_iter(
        (0xff00..=0xffff).map(|kind| [payload::word(kind, 1), 0].map(u32::to_le_bytes).concat()),
    );
    let records = payloads.iter().flat_map(|it| Decoder::new(it).records());
    let stored: HashSet<_> = records.map(|record| discriminant(&record)).collect();
    let mut known = Vec::from_iter(empty.iter().flat_map(|bytes| Decoder::new(bytes).records()));
    // All but `Enter`, which is read as the word that it stands for.
    assert_eq!(known.len(), empty.len() - 1);
    known.retain(|record| !stored.contains(&discriminant(record)));
    assert!(known.is_empty(), "store a run with {known:#?}");
}
