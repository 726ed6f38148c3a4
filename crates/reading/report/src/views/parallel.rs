//! Messages, MPI calls, waits and the critical path.

use std::cmp::Reverse;
use std::io;

use skewline_query::Profile;
use skewline_query::bounds::timeline_end_ns;
use skewline_query::causality::Kind;
use skewline_query::summary::{label, who};
use skewline_query::views::{self, CriticalRow};
use skewline_text::units::{count, counted, duration, percent, size};

use crate::page::{Page, bar, unless_zero};

pub(crate) fn write_messages(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let mut rows = Vec::from_iter(views::messages(profile));
    rows.sort_by_key(|row| Reverse(row.bytes));
    let Some(most) = rows.first().map(|row| row.bytes) else {
        return page.line(
            "There are no point-to-point or one-sided messages; `--view mpi` has the collectives.",
        );
    };
    page.list(
        (&rows, 40, "pairs"),
        &["kind", ">from", ">to", ">count", ">mean", ">bytes", ""],
        |row| {
            let to = row.to.map_or("another job".to_owned(), |rank| rank.to_string());
            let (from, mean) = (row.from.to_string(), size(row.bytes / row.count));
            vec![
                row.kind.to_owned(),
                from,
                to,
                count(row.count),
                mean,
                size(row.bytes),
                bar(row.bytes, most, 20),
            ]
        },
    )
}

pub(crate) fn write_mpi(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let headings = [">time", ">waiting", ">calls", ">bytes", "function"];
    page.list((&views::mpi(profile), usize::MAX, "functions"), &headings, |row| {
        let (waiting, bytes) = (unless_zero(row.wait_ns, duration), unless_zero(row.bytes, size));
        vec![duration(row.total_ns), waiting, count(row.calls), bytes, row.name.to_owned()]
    })
}

pub(crate) fn write_waits(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let all = profile.causality.waits.len();
    if all == 0 {
        return page.line("No rank or thread waited for another.");
    }
    let shown = page.limit(all, 10);
    for row in views::waits(profile).take(shown) {
        let is_plain = row.rank.is_some() || profile.run.processes.len() == 1;
        let owner = if is_plain { String::new() } else { format!("pid {} ", row.pid) };
        let cause = match row.cause_thread {
            _ if row.dependency == Kind::Device => "the GPU".to_owned(),
            Some(thread) => who(row.cause_rank.filter(|_| row.cause_rank != row.rank), thread),
            None => "an unknown thread".to_owned(),
        };
        let (time, waiter, times) =
            (duration(row.wait_ns), who(row.rank, row.thread), counted(row.count, "time"));
        page.line(format!("{time:>9}  {owner}{waiter} waits for {cause}: {}, {times}", row.kind))?;
        page.path(&format!("{:>20} ", "in"), &row.path)?;
        row.cause_path
            .iter()
            .try_for_each(|path| page.path(&format!("{:>20} ", "meanwhile"), path))?;
    }
    page.note_hidden(all - shown, "waits")
}

pub(crate) fn write_causes(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = views::causes(profile);
    let all_ns = rows.iter().map(|row| row.cost_ns).fold(0, u64::saturating_add);
    if all_ns == 0 {
        return page.line("No rank or thread waited for another.");
    }
    page.line(format!("All waiting takes {}. This is what it goes back to.", duration(all_ns)))?;
    let shown = page.limit(rows.len(), 12);
    for row in &rows[..shown] {
        let (time, part) = (duration(row.cost_ns), percent(row.cost_ns, all_ns));
        let who = label(profile, &[row.location].into(), false);
        let passed_on = unless_zero(row.indirect_ns, |ns| {
            format!("; {} of it by way of other waits", duration(ns))
        });
        page.line(format!(
            "{time:>9} {part:>5} {}  {who}: {}{passed_on}",
            bar(row.cost_ns, all_ns, 10),
            row.kind
        ))?;
        if !row.path.is_empty() {
            page.path(&format!("{:>27} ", "in"), &row.path)?;
        }
    }
    page.note_hidden(rows.len() - shown, "causes")
}

pub(crate) fn write_critical_path(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = Vec::from_iter(views::critical_path(profile));
    if rows.is_empty() {
        return page.line(match timeline_end_ns(profile.run) {
            Some(end_ns) => format!("The size limit ended the timeline at {}; an earlier --until gives the path up to then.", duration(end_ns)),
            None => "The critical path does not pass through this part of the run.".to_owned(),
        });
    }
    let (all_ns, shown) = (rows.iter().map(|row| row.total_ns).sum(), page.limit(rows.len(), 15));
    let is_whole = profile.selection.has_whole_processes() && profile.selection.ranks.is_empty();
    page.line(format!(
        "The {} takes {}. Only shortening these shortens the run.",
        if is_whole { "critical path" } else { "selected part of the critical path" },
        duration(all_ns)
    ))?;
    let has_programs = rows.iter().any(|row| row.pid != rows[0].pid);
    let owner = |row: &CriticalRow| {
        let own = match (row.thread, row.device.zip(row.stream)) {
            (_, Some((device, stream))) => {
                format!(
                    "{}GPU {device} stream {stream}",
                    row.rank.map(|rank| format!("rank {rank} ")).unwrap_or_default()
                )
            }
            (thread, _) => who(row.rank, thread.unwrap_or(0)),
        };
        match row.thread {
            _ if row.rank.is_some() || !has_programs => own,
            Some(0) => format!("{} (pid {})", row.program, row.pid),
            _ => format!("{} (pid {}) {own}", row.program, row.pid),
        }
    };
    let width = rows[..shown].iter().map(|row| owner(row).chars().count()).fold(9, usize::max);
    for row @ &CriticalRow { total_ns, .. } in &rows[..shown] {
        let (time, part, bar) =
            (duration(total_ns), percent(total_ns, all_ns), bar(total_ns, all_ns, 10));
        page.path(&format!("{time:>9} {part:>5} {bar}  {:<width$} ", owner(row)), &row.path)?;
    }
    page.note_hidden(rows.len() - shown, "paths")
}
