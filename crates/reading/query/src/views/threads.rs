//! Each thread: who it is, how it spent its life, and where it was last seen.

use skewline_model::Location;
use skewline_store::{Fate, Process, Thread};

use crate::profile::Profile;
use crate::row;
use crate::table::Names;

row! {
    pub struct ThreadRow<'a> {
        host: &'a str,
        pid: u32,
        rank: Option<u32>,
        thread: u32,
        name: &'a str,
        events: u64,
        program: &'a str,
        parent: Option<u32>,
        samples: Option<u64>,
        wall_ns: u64,
        cpu_ns: Option<u64>,
        kernel_ns: Option<u64>,
        asleep_ns: Option<u64>,
        state: &'static str,
        signal: Option<i32>,
        last_path: Names<'a>,
        last_age_ns: u64,
        runnable_ns: Option<u64>,
        cpus: Option<Vec<u32>>,
        ;
        location: Location<'a>,
    }
}

/// A thread that ended by itself does not share the fate of its process.
fn state(process: &Process, thread: &Thread) -> (&'static str, Option<i32>) {
    match process.fate {
        _ if thread.end_ticks.is_some() => ("exited", None),
        Fate::Exited(_) => ("exited", None),
        Fate::Replaced => ("replaced", None),
        Fate::Dismissed(signal) => ("killed", Some(signal)),
        Fate::Killed(signal) => ("killed", signal),
        Fate::Running => ("running", None),
        Fate::Unknown => ("unknown", None),
    }
}

/// In the run's order.
pub fn threads<'a>(profile: &'a Profile) -> impl Iterator<Item = ThreadRow<'a>> {
    let is_sampled = profile.is_sampled();
    // Neither an import nor a run of the first release has these.
    let is_placed = Location::all(profile.run).any(|it| !it.thread.cpus.is_empty());
    profile.threads.iter().map(move |&(process, thread, ref totals)| {
        let (state, signal) = state(process, thread);
        ThreadRow {
            host: &process.host,
            pid: process.pid,
            rank: process.rank,
            thread: thread.number,
            name: &thread.name,
            events: totals.events,
            program: &process.program,
            parent: thread.parent,
            samples: is_sampled.then_some(totals.samples),
            wall_ns: totals.wall_ns,
            cpu_ns: is_sampled.then_some(totals.cpu_ns),
            kernel_ns: is_sampled.then_some(totals.kernel_ns),
            asleep_ns: is_sampled.then_some(totals.asleep_ns()),
            runnable_ns: is_placed.then_some(totals.runnable_ns),
            cpus: Some(thread.cpus.clone()).filter(|cpus| !cpus.is_empty()),
            state,
            signal,
            last_path: profile.names(totals.last_path()),
            last_age_ns: profile.last_age_ns(process, thread, totals),
            location: Location { process, thread },
        }
    })
}
