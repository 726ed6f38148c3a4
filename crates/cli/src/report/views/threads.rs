//! Each thread: who it is, how it spent its life, and where it was last seen.

use std::io;

use serde_json::json;
use skewline_analysis::Profile;
use skewline_analysis::units::{count, duration};
use skewline_store::{Fate, Process, Thread};

use super::names;
use crate::report::table::Table;
use crate::report::text::Page;

/// A thread that ended by itself does not share the fate of its process.
fn state(process: &Process, thread: &Thread) -> (&'static str, Option<i32>) {
    match process.fate {
        _ if thread.end_ticks.is_some() => ("exited", None),
        Fate::Exited(_) => ("exited", None),
        Fate::Replaced => ("replaced", None),
        Fate::Killed(signal) => ("killed", signal),
        Fate::Running => ("running", None),
        Fate::Unknown => ("unknown", None),
    }
}

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    const COLUMNS: [&str; 16] = [
        "host",
        "pid",
        "rank",
        "thread",
        "name",
        "events",
        "program",
        "parent",
        "samples",
        "wall_ns",
        "cpu_ns",
        "kernel_ns",
        "asleep_ns",
        "state",
        "signal",
        "last_path",
    ];
    let is_sampled = profile.is_sampled();
    let rows = profile.threads.iter().map(move |(process, thread, totals)| {
        let (sampled, (state, signal)) =
            (|value: u64| is_sampled.then_some(value), state(process, thread));
        json!([
            process.host,
            process.pid,
            process.rank,
            thread.number,
            thread.name,
            totals.events,
            process.program,
            thread.parent,
            sampled(totals.samples),
            totals.wall_ns,
            sampled(totals.cpu_ns),
            sampled(totals.kernel_ns),
            sampled(totals.asleep_ns()),
            state,
            signal,
            names(totals.last_path(), &profile.run.functions),
        ])
    });
    Table::new(&COLUMNS, rows)
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    const HEADINGS: [&str; 13] = [
        "host", ">pid", ">rank", ">thread", "name", ">parent", ">events", ">samples", ">lived",
        ">CPU", ">kernel", ">asleep", "state",
    ];
    let (shown, is_sampled) = (page.limit(profile.threads.len(), 200), profile.is_sampled());
    let number = |value: Option<u32>| value.map(|value| value.to_string()).unwrap_or_default();
    let sampled = |text: String| if is_sampled { text } else { String::new() };
    let rows = profile.threads[..shown].iter().map(|(process, thread, totals)| {
        let mut state = state(process, thread).0.to_owned();
        if let Some(&function) = totals
            .last_path()
            .last()
            .filter(|_| process.fate.is_cut_short() && thread.end_ticks.is_none())
        {
            state = format!("{state}, last seen in {}", profile.run.functions[function].name);
        }
        vec![
            process.host.clone(),
            process.pid.to_string(),
            number(process.rank),
            thread.number.to_string(),
            thread.name.clone(),
            number(thread.parent),
            count(totals.events),
            sampled(count(totals.samples)),
            duration(totals.wall_ns),
            sampled(duration(totals.cpu_ns)),
            sampled(duration(totals.kernel_ns)),
            sampled(duration(totals.asleep_ns())),
            state,
        ]
    });
    page.grid(&HEADINGS, &rows.collect::<Vec<_>>())?;
    page.note_hidden(profile.threads.len() - shown, "threads")
}
