//! Dividing a run's images among a crew.
//!
//! One worker finishes and reads each image. The others get its outline: who the process is, its
//! threads and its communicators, but neither its code nor its chunks.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use skewline_format::SyncPoint;
use skewline_format::chunk::Header;
use skewline_format::files::{LOG_SUFFIX, TRACE_SUFFIX};
use skewline_format::live::HeaderCopy;
use skewline_sys::process::Machine;

use crate::contents::Contents;
use crate::disk::{Chunk, Place};
use crate::image::Image;
use crate::naming::Namer;
use crate::{Crew, Directory, Functions, divide_by_weight};

/// Each image of this many has a table of functions of its own, until they are joined.
const BATCH: usize = 256;

/// Every image in the order of its stem, with the functions of all.
pub(crate) fn read_all(
    directory: &Directory,
    machine: &Machine,
    crew: &Crew,
) -> (Vec<Image>, Vec<Contents>, Functions) {
    let (stems, unfinished) =
        crew.broadcast(Crew::LEAD, || (directory.expected_stems(), directory.unfinished_stems()));
    let (stems, namer) = (own_share(directory, Vec::from_iter(stems), crew), Namer::default());
    let unfinished: BTreeSet<String> =
        stems.iter().filter(|&stem| unfinished.contains(stem)).cloned().collect();
    let _ = directory.finish_with(&namer, &unfinished, |_| true);
    let read = |stem: &String| {
        let (mut image, mut functions) =
            (Image::load(directory, stem, machine), Functions::default());
        image.worker = crew.index();
        image.read_clocks(machine);
        let contents = Contents::read(&mut image, &namer, &mut functions);
        image.spare_descriptor(directory);
        (image, contents, functions)
    };
    let (mut own, mut own_functions) = (Vec::with_capacity(stems.len()), Functions::default());
    for batch in stems.chunks(BATCH) {
        for (image, mut contents, functions) in batch.par_iter().map(read).collect::<Vec<_>>() {
            contents.code.renumber(&own_functions.absorb(functions));
            own.push((image, contents));
        }
    }
    // Shares are consecutive, so functions get the ids that a lone reader would give them.
    let (renumbered, functions) = (crew.gather(own_functions), &mut Functions::default());
    let mut ids: Vec<_> = renumbered.into_iter().map(|own| Some(functions.absorb(own))).collect();
    ids.resize(crew.size(), None);
    let ids = crew.exchange(ids).swap_remove(Crew::LEAD).unwrap_or_default();
    own.iter_mut().for_each(|(_, contents)| contents.code.renumber(&ids));
    let functions = crew.broadcast(Crew::LEAD, || std::mem::take(functions));
    let (images, contents) = crew.all_gather(own).into_iter().flatten().unzip();
    (images, contents, functions)
}

/// Consecutive stems, of about as many bytes for each worker. The ranks of a host stay together,
/// and with them most of their messages.
fn own_share(directory: &Directory, stems: Vec<String>, crew: &Crew) -> Vec<String> {
    if crew.size() == 1 {
        return stems;
    }
    let bytes = |stem: &String| {
        let size = |suffix| directory.file(stem, suffix).metadata().ok().map(|file| file.len());
        size(TRACE_SUFFIX).or_else(|| size(LOG_SUFFIX)).unwrap_or(0)
    };
    let looked_at = stems.chunks(stems.len().div_ceil(crew.size()).max(1)).nth(crew.index());
    let sizes = Vec::from_iter(looked_at.unwrap_or_default().iter().map(bytes));
    let workers = divide_by_weight(&crew.all_gather(sizes).concat(), crew.size());
    let own = stems.into_iter().zip(workers).filter(|&(_, worker)| worker == crew.index());
    own.map(|(stem, _)| stem).collect()
}

/// A list of chunks travels as the end of its last one: enough to say that there are any, and
/// until when.
pub(crate) mod last_chunk {
    use super::*;

    pub fn serialize<S: Serializer>(chunks: &[Chunk], to: S) -> Result<S::Ok, S::Error> {
        chunks.last().map(|chunk| chunk.header.last_ticks).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<Chunk>, D::Error> {
        let stand_in = |last_ticks| Chunk {
            header: Header { last_ticks, ..Header::default() },
            place: Place::Offset(0),
        };
        Ok(Option::deserialize(from)?.map(stand_in).into_iter().collect())
    }
}

pub(crate) mod sync_point {
    use super::*;

    pub fn serialize<S: Serializer>(point: &Option<SyncPoint>, to: S) -> Result<S::Ok, S::Error> {
        point.map(|point| (point.ticks, point.monotonic_ns)).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<SyncPoint>, D::Error> {
        Ok(Option::deserialize(from)?
            .map(|(ticks, monotonic_ns)| SyncPoint { ticks, monotonic_ns }))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "HeaderCopy")]
pub(crate) struct Outcome {
    magic: u64,
    state: u32,
    exit_code: u32,
    end_ticks: u64,
    end_monotonic_ns: u64,
    cpu_ns: u64,
    used_cpu_ns: u64,
    lost_events: u64,
    unmatched_exits: u64,
    failure_ticks: u64,
    failure: u32,
}
