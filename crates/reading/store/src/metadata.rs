//! Dividing a run's images among the workers.
//!
//! One worker finishes and reads each image. The others get its metadata: who the process is, its
//! threads and its communicators, but neither its code nor its chunks.

use std::collections::BTreeSet;

use rayon::prelude::*;
use skewline_format::files::{LOG_SUFFIX, TRACE_SUFFIX};
use skewline_sys::process::Machine;

use crate::contents::Contents;
use crate::image::Image;
use crate::naming::Namer;
use crate::{Directory, Functions, Workers, divide_by_weight};

/// Each image of this many has a table of functions of its own, until they are joined.
const BATCH: usize = 256;

/// Every image in the order of its stem, with the functions of all.
pub(crate) fn read_all(
    directory: &Directory,
    machine: &Machine,
    workers: &Workers,
) -> (Vec<Image>, Vec<Contents>, Functions) {
    let (stems, unfinished) = workers
        .broadcast(Workers::LEAD, || (directory.expected_stems(), directory.unfinished_stems()));
    let (stems, namer) = (own_share(directory, Vec::from_iter(stems), workers), Namer::default());
    let unfinished: BTreeSet<String> =
        stems.iter().filter(|&stem| unfinished.contains(stem)).cloned().collect();
    let _ = directory.finish_with(&namer, &unfinished, |_| true);
    let load = |stem: &String| {
        let mut image = Image::load(directory, stem, machine);
        image.worker = workers.index();
        image.read_clocks(machine, crate::clock::reading_now(&image, machine));
        image.spare_descriptor(directory);
        image
    };
    let read = |mut image: Image| {
        let mut functions = Functions::default();
        let contents = Contents::read(&mut image, &namer, &mut functions);
        (image, contents, functions)
    };
    let (mut own, mut own_functions) = (Vec::with_capacity(stems.len()), Functions::default());
    for batch in stems.chunks(BATCH) {
        // Naming takes a while, and the processes of a running job are to be seen at one moment.
        let images: Vec<_> = batch.par_iter().map(load).collect();
        for (image, mut contents, functions) in images.into_par_iter().map(read).collect::<Vec<_>>()
        {
            contents.code.renumber(&own_functions.absorb(functions));
            own.push((image, contents));
        }
    }
    // Shares are consecutive, so functions get the ids that a lone reader would give them.
    let (renumbered, functions) = (workers.gather(own_functions), &mut Functions::default());
    let mut ids: Vec<_> = renumbered.into_iter().map(|own| Some(functions.absorb(own))).collect();
    ids.resize(workers.size(), None);
    let ids = workers.exchange(ids).swap_remove(Workers::LEAD).unwrap_or_default();
    own.iter_mut().for_each(|(_, contents)| contents.code.renumber(&ids));
    let functions = workers.broadcast(Workers::LEAD, || std::mem::take(functions));
    let (images, contents) = workers.all_gather(own).into_iter().flatten().unzip();
    (images, contents, functions)
}

/// Consecutive stems, of about as many bytes for each worker. The ranks of a host stay together,
/// and with them most of their messages.
fn own_share(directory: &Directory, stems: Vec<String>, workers: &Workers) -> Vec<String> {
    if workers.size() == 1 {
        return stems;
    }
    let bytes = |stem: &String| {
        let size = |suffix| directory.file(stem, suffix).metadata().ok().map(|file| file.len());
        size(TRACE_SUFFIX).or_else(|| size(LOG_SUFFIX)).unwrap_or(0)
    };
    let looked_at = stems.chunks(stems.len().div_ceil(workers.size()).max(1)).nth(workers.index());
    let sizes = Vec::from_iter(looked_at.unwrap_or_default().iter().map(bytes));
    let owners = divide_by_weight(&workers.all_gather(sizes).concat(), workers.size());
    let own = stems.into_iter().zip(owners).filter(|&(_, worker)| worker == workers.index());
    own.map(|(stem, _)| stem).collect()
}
