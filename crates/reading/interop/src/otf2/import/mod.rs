//! From an archive to a run.
//!
//! `definitions` holds what the whole archive defines. `process` writes one process's file and
//! gives out its ids, `thread` follows one location's events: `mpi` those about MPI, and `foreign`
//! and `teams` those about other threads. `gpu` reads an accelerator's streams. `backlog` holds events back until
//! they are complete, and `streams` packs them into chunks.

mod archive;
mod backlog;
mod definitions;
mod foreign;
mod gpu;
mod locations;
mod mpi;
mod process;
mod requests;
mod streams;
mod teams;
mod thread;

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use skewline_format::files::{self, Stem};
use skewline_format::manifest::{self, Manifest};
use skewline_store::{Directory, Gaps};

use super::binding::Reader;
use super::parameters::CREATOR;
use crate::progress::Progress;
use archive::{Archive, Clocks};
use definitions::Definitions;
use process::Process;

/// Fills the empty directory `output`, and returns the gaps that the run has been given.
///
/// libotf2 may crash or spin on a damaged archive, so call this in a process of its own.
pub fn import(anchor: &Path, output: &Path, progress: &Progress) -> io::Result<Gaps> {
    let context = |what: &'static str| move |error| io::Error::other(format!("{what}; {error}"));
    super::binding::load()?;
    let reader = Reader::open(anchor).map_err(context("it is not an OTF2 anchor file"))?;
    let all = reader.definitions().map_err(context("its definitions cannot be read"))?;
    let (definitions, creator) = (Definitions::new(all)?, reader.creator());
    let is_ours = creator.starts_with(CREATOR);
    let clocks = match is_ours {
        true => Clocks::All,
        false if creator.starts_with("Score-P") => Clocks::OfEachHost,
        false => Clocks::None,
    };
    let locations =
        || definitions.processes.iter().flat_map(|it| it.locations.iter().chain(&it.streams));
    reader.select(locations().map(|location| location.id))?;
    progress.expect(locations().count());

    let description = if is_ours { reader.description() } else { String::new() };
    write_manifest(anchor, Manifest(description.as_bytes()), output)?;
    let directory = Directory::open(output).map_err(io::Error::other)?;
    let folder = anchor.with_extension("");
    let has_true_counts = clocks != Clocks::None;
    let archive = Archive {
        reader,
        definitions,
        folder: &folder,
        is_ours,
        has_true_counts,
        clocks,
        progress,
    };
    let processes = &archive.definitions.processes;
    // One host in the names of the files leaves it to the time namespaces which clocks are alike.
    let stem = |pid| Stem { host: b"imported", pid, birth: 0, image: 0 };
    let stems: Vec<Stem> = (1..=processes.len() as u32).map(stem).collect();
    let (mut gaps, mut inherited) = (Gaps::default(), inherited_gaps(&description));
    let mut has_events = false;
    directory.write_processes(&stems, |index, writer| {
        let mut process = Process::new(&archive, index, writer, std::mem::take(&mut inherited))?;
        locations::read_all(&mut process)?;
        has_events |= process.life.is_some();
        gaps.merge(&process.finish()?);
        Ok(())
    })?;
    if !has_events {
        let damage = gaps.iter().find(|gap| gap.kind == "damaged-file");
        let cause = damage.map(|gap| format!("; {}", gap.message)).unwrap_or_default();
        return Err(io::Error::other(format!("it has no events{cause}")));
    }
    Ok(gaps)
}

/// Our own archives have the run's command in their description; for others the anchor stands in.
fn write_manifest(anchor: &Path, description: Manifest, output: &Path) -> io::Result<()> {
    let version = skewline_format::VERSION.to_string();
    let mut lines: Vec<u8> = manifest::line(manifest::HEADING, version.as_bytes()).collect();
    let word = |escaped| manifest::unescape(escaped).collect();
    let mut command: Vec<Vec<u8>> = description.values(manifest::COMMAND).map(word).collect();
    if command.is_empty() {
        command.push(anchor.as_os_str().as_bytes().to_vec());
    }
    lines.extend(command.iter().flat_map(|word| manifest::line(manifest::COMMAND, word)));
    std::fs::write(output.join(files::MANIFEST), lines)
}

fn inherited_gaps(description: &str) -> Gaps {
    let mut gaps = Gaps::default();
    for line in Manifest(description.as_bytes()).values(manifest::GAP) {
        let line = String::from_utf8_lossy(&Vec::from_iter(manifest::unescape(line))).into_owned();
        if let [kind, count, message] = line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            gaps.add(kind, count.parse().unwrap_or(1), message);
        }
    }
    gaps
}
