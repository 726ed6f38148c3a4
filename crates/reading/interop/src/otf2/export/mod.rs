//! From a run to an archive.
//!
//! `thread` writes a thread's location, with `mpi` for what its calls of MPI do and `census` for
//! what that needs to know of other ranks. `asides` writes the locations of GPUs and plugins.
//! `catalog` gathers the definitions, which are written last.

mod asides;
mod catalog;
mod census;
mod mpi;
mod state;
mod thread;

use std::io;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use skewline_causality::mpi::transcript::Transcript;
use skewline_format::manifest;
use skewline_model::Location;
use skewline_query::Passes;
use skewline_store::{FunctionId, Gaps, Process, Role};

use super::binding::Archive;
use super::binding::constants::{UNDEFINED, location_group_type, location_type};
use super::parameters::CREATOR;
use crate::source::NOT_EXPORTED;
use crate::source::Source;
use catalog::{Catalog, MAX_TEXT_BYTES, Unit};
use census::Census;
use state::Export;

/// The anchor file has room for little more.
const MAX_DESCRIPTION_BYTES: usize = 64 << 10;

/// Each gets an empty location.
const MOST_ABSENT_RANKS: usize = 60_000;

/// Fills the empty `folder`, and returns what the archive lacks.
pub fn write(source: Source, folder: &Path) -> io::Result<Gaps> {
    let recorded = source.run.processes.len();
    let claimed = source.run.processes.iter().filter_map(|it| Some(it.mpi.as_ref()?.ranks)).max();
    if let Some(ranks) = claimed.filter(|&ranks| ranks as usize > recorded + MOST_ABSENT_RANKS) {
        return Err(io::Error::other(format!(
            "OTF2 needs files for each of the job's {ranks} ranks, and at most {recorded} were recorded"
        )));
    }
    let transcript = Transcript::new(source.run);
    let ranks = transcript.as_ref().map(Transcript::processes).unwrap_or_default();
    let archive = Archive::create(folder, ranks.len())?;
    source.expect_threads_and(usize::from(transcript.is_some()));
    let census = transcript.as_ref().map(|transcript| Census::new(source, transcript));
    let mut export = Export {
        source,
        archive: &archive,
        census: census.as_ref(),
        catalog: Catalog::new(source),
        gaps: source.gaps(),
        losses: FxHashMap::default(),
        simplifications: FxHashMap::default(),
    };
    let world = export.processes(&ranks)?;
    let Export { mut catalog, mut gaps, losses, simplifications, .. } = export;
    if let Some(census) = &census {
        catalog.define_mpi(world, census);
    }
    losses.into_iter().for_each(|(message, count)| gaps.add(NOT_EXPORTED, count, message));
    if source.run.counters.iter().any(|counter| counter.is_sampled) {
        gaps.add(NOT_EXPORTED, 1, "the samples of counters are left out; pprof has them");
    }
    if source.run.functions.iter().any(|(_, function)| function.role == Role::Pause) {
        gaps.add(NOT_EXPORTED, 1, "pauses for garbage collection are plain regions, and no waits");
    }
    let functions = (0..source.run.functions.count() as u32).map(FunctionId);
    let is_long = |&id: &FunctionId| source.run.functions[id].name.len() > MAX_TEXT_BYTES;
    if let long @ 1.. = functions.filter(is_long).count() {
        gaps.add(NOT_EXPORTED, long as u64, "names of functions end after 16 KiB");
    }
    let creator = format!("{CREATOR} {}", env!("CARGO_PKG_VERSION"));
    let (description, definitions) = (description(source, &gaps), catalog.finish());
    archive.close(&creator, &description, definitions.iter())?;
    // The rest are not stored, since a report on the import does not have them or finds them again.
    simplifications.into_iter().for_each(|(message, count)| gaps.add(NOT_EXPORTED, count, message));
    let profile = source.profile(Passes { causes: false, replay: false, ..Passes::FINDINGS });
    if profile.causality.blocked.iter().any(|call| call.threads().next().is_some()) {
        gaps.add(NOT_EXPORTED, 1, "waits of threads that never ended seem to end with the run");
    }
    if source.processes().any(|process| process.mpi.is_none() && !process.children.is_empty()) {
        gaps.add(NOT_EXPORTED, 1, "which process started which is left out");
    }
    Source::add_gaps(&mut gaps, &profile.gaps);
    Ok(gaps)
}

/// The gaps and the command, as lines of a manifest.
fn description(source: Source, gaps: &Gaps) -> String {
    let gaps = gaps
        .iter()
        .map(|gap| (manifest::GAP, format!("{} {} {}", gap.kind, gap.count, gap.message)));
    let words = source.run.command.iter().map(|word| (manifest::COMMAND, word.clone()));
    let mut lines = Vec::new();
    for (key, value) in words.take(64).chain(gaps) {
        if lines.len() + 3 * value.len() < MAX_DESCRIPTION_BYTES {
            lines.extend(manifest::line(key, value.as_bytes()));
        }
    }
    String::from_utf8_lossy(&lines).into_owned()
}

impl<'a> Export<'a> {
    /// Returns the first location of each rank. One that is not selected gets an empty location, so
    /// that the others keep their numbers.
    fn processes(&mut self, ranks: &[Option<&'a Process>]) -> io::Result<Vec<u64>> {
        let (source, mut world) = (self.source, Vec::new());
        for (peer, &process) in (0..).zip(ranks) {
            world.push(self.catalog.next_location());
            let (name, host) = (format!("MPI Rank {peer}"), process.map(|process| &*process.host));
            let node = self.catalog.node(host.unwrap_or("unknown"));
            let group = self.catalog.group(&name, location_group_type::PROCESS, node, UNDEFINED);
            match process.filter(|process| source.threads_of(process).next().is_some()) {
                Some(process) => self.process(Unit { process, peer: Some(peer), group, node })?,
                None => {
                    self.location(("not recorded", location_type::THREAD, group), |_, _| Ok(()))?
                }
            }
        }
        let written: FxHashSet<_> = ranks.iter().flatten().map(|own| own.index).collect();
        for process in source.processes().filter(|own| !written.contains(&own.index)) {
            let node = self.catalog.node(&process.host);
            let group =
                self.catalog.group(&process.label(), location_group_type::PROCESS, node, UNDEFINED);
            self.process(Unit { process, peer: None, group, node })?;
        }
        Ok(world)
    }

    fn process(&mut self, unit: Unit<'a>) -> io::Result<()> {
        let (first, locations): (_, Vec<Location>) =
            (self.catalog.next_location(), self.source.threads_of(unit.process).collect());
        for (index, location) in locations.iter().enumerate() {
            self.location(
                (&location.thread.name, location_type::THREAD, unit.group),
                |export, out| thread::write(export, out, unit, (&locations, index)),
            )?;
            self.source.progress.finish_part();
        }
        self.stamped_values(unit, &locations, first)?;
        self.gpu_streams(unit)
    }
}
