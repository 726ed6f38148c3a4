//! Each thread: who it is, how it spent its life, and where it was last seen.

use std::io;

use skewline_model::Location;
use skewline_query::{Profile, views};
use skewline_store::{Fate, Process};
use skewline_text::units::{count, duration, numbered};

use crate::page::Page;

/// What an age counts back from.
pub(crate) fn reference_moment(process: &Process) -> &'static str {
    match process.fate {
        Fate::Running => "ago",
        Fate::Killed(None) | Fate::Unknown => "before the last record",
        _ => "before the end",
    }
}

/// All that is known of a thread with no sample and no open call.
pub(crate) fn pathless_place(events: u64) -> &'static str {
    if events == 0 { "at its start" } else { "after a call" }
}

pub(crate) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    const HEADINGS: [&str; 15] = [
        "host",
        ">pid",
        ">rank",
        ">thread",
        "name",
        ">parent",
        ">events",
        ">samples",
        ">lived",
        ">CPU",
        ">kernel",
        ">asleep",
        ">runnable",
        "cores",
        "state",
    ];
    let number = |value: Option<u32>| value.map(|value| value.to_string()).unwrap_or_default();
    page.list((&Vec::from_iter(views::threads(profile)), 200, "threads"), &HEADINGS, |row| {
        let (Location { process, thread }, mut state) = (row.location, row.state.to_owned());
        if process.fate.is_cut_short() && thread.end_ticks.is_none() {
            let place = match row.last_path.last() {
                Some(&function) => format!("in {}", profile.run.functions[function].name),
                None => pathless_place(row.events).to_owned(),
            };
            state = format!(
                "{state}, last seen {place}, {} {}",
                duration(row.last_age_ns),
                reference_moment(process)
            );
        }
        let [pid, rank, thread, parent] =
            [Some(row.pid), row.rank, Some(row.thread), row.parent].map(number);
        let cores = row.cpus.as_ref().map(|cpus| numbered("core", cpus.iter().copied()));
        let cores =
            cores.and_then(|text| Some(text.split_once(' ')?.1.to_owned())).unwrap_or_default();
        let [cpu, kernel, asleep, runnable] =
            [row.cpu_ns, row.kernel_ns, row.asleep_ns, row.runnable_ns]
                .map(|ns| ns.map(duration).unwrap_or_default());
        let (events, samples) = (count(row.events), row.samples.map(count).unwrap_or_default());
        let (host, name, lived) = (row.host.to_owned(), row.name.to_owned(), duration(row.wall_ns));
        vec![
            host, pid, rank, thread, name, parent, events, samples, lived, cpu, kernel, asleep,
            runnable, cores, state,
        ]
    })
}
