//! What a wait is, where its record alone does not say.

use rustc_hash::FxHashMap;
use skewline_format::threads::wait_kind::{CONDITION, JOIN, LOCK};
use skewline_model::samples::{self, Regions};
use skewline_model::stacks::callers;
use skewline_model::{ALL_TIME, Location};
use skewline_store::{Functions, Paradigm, Process, Role, Run};

/// By region. `None` is for a wait that is not the program's.
pub(super) struct Manners(FxHashMap<u32, Option<u32>>);

impl Manners {
    /// Python makes its conditions and joins out of locks, and gloo's threads have no source of their own.
    pub fn new(process: &Process, functions: &Functions) -> Manners {
        let manner = |region| {
            let path = callers(process, functions, region);
            let manner = match functions[*path.last()?].role {
                _ if path.iter().any(|&it| functions[it].is(Paradigm::Mpi, Role::Internal)) => None,
                Role::Join => Some(JOIN),
                Role::Condition => Some(CONDITION),
                _ => return None,
            };
            Some((region, manner))
        };
        let waits = process
            .call_regions()
            .filter(|&it| functions[process.function_of(it)].is_synchronisation());
        Manners(waits.filter(|_| process.runs_python()).filter_map(manner).collect())
    }

    pub fn of(&self, region: u32, recorded: u32) -> Option<u32> {
        match self.0.get(&region) {
            Some(&manner) if matches!(recorded, LOCK | CONDITION) || manner.is_none() => manner,
            _ => Some(recorded),
        }
    }
}

/// Whether a thread that is joined from `since_ns` on has slept through its life for no known reason,
/// and has ended at about that time. It was then told to, by some means that is not recorded, and
/// nothing that it did earlier has held up the joiner.
pub(super) fn was_dismissed(run: &Run, location: Location, waited_ns: u64, since_ns: u64) -> bool {
    let life_ns = location.life_ns();
    let length_ns = life_ns.end.saturating_sub(life_ns.start);
    let cpu_ns = || {
        samples::add_up(location, &run.functions, ALL_TIME, Regions::Hidden, |_, _, _| {})
            .totals
            .cpu_ns
    };
    life_ns.end.abs_diff(since_ns) < length_ns / 20
        && waited_ns < length_ns / 2
        && run.has_source("cpu")
        && cpu_ns() < length_ns / 10
}
