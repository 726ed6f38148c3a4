//! What changed between two runs, as text.

use std::io;
use std::path::Path;

use skewline_query::diff::{Change, Clock, Diff, Pair, Subject};
use skewline_text::units::{count, duration, percent, size};

use crate::page::{self, Page};

fn sign([before, after]: Pair<u64>) -> &'static str {
    if after < before { "-" } else { "+" }
}

/// Such as `+12%`.
pub fn relative(pair: Pair<u64>) -> String {
    match pair {
        [before, after] if before == after => String::new(),
        [0, _] => "new".to_owned(),
        [_, 0] => "gone".to_owned(),
        [before, after] if after / 10 >= before => format!("×{}", count(after / before)),
        [before, after] => format!("{}{}", sign(pair), percent(before.abs_diff(after), before)),
    }
}

/// The cells for the change, the change in percent, before and after.
fn cells(pair: Pair<u64>, unit: fn(u64) -> String) -> Vec<String> {
    let change = match pair[0].abs_diff(pair[1]) {
        0 => "0".to_owned(),
        change => format!("{}{}", sign(pair), unit(change)),
    };
    vec![change, relative(pair), unit(pair[0]), unit(pair[1])]
}

fn counts([before, after]: Pair<u64>) -> String {
    if before == after { count(before) } else { format!("{} → {}", count(before), count(after)) }
}

fn headings<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&[">change", ">", ">before", ">after"], more].concat()
}

pub fn write_text(
    diff: &Diff,
    paths: Pair<&Path>,
    is_per_rank: bool,
    page: &mut Page,
) -> io::Result<()> {
    page.line(format!("From {} to {}", paths[0].display(), paths[1].display()))?;
    write_totals(diff, is_per_rank, page)?;
    let section = |page: &mut Page, title, noun, is_in: fn(Subject) -> bool| {
        let changes = Vec::from_iter(diff.changes.iter().filter(|change| is_in(change.subject)));
        let shown = page.limit(changes.len(), 8);
        let room = page.room(page.width.saturating_sub(55).max(40));
        let rows = Vec::from_iter(changes[..shown].iter().map(|change| row(change, diff, room)));
        write_section(page, title, &headings(&["of", ">count", ""]), &rows)?;
        page.note_hidden(changes.len() - shown, noun)
    };
    section(page, "Functions, without their callees", "functions", |it| it == Subject::Function)?;
    section(page, "Call paths, with the callees that are not listed", "paths", |it| {
        it == Subject::Path
    })?;
    section(page, "Waits", "waits", |it| matches!(it, Subject::Wait(_)))?;
    let shown = page.limit(diff.traffic.len(), 8);
    let rows = diff.traffic[..shown].iter().map(|row| {
        let pair = row.ranks.map(|(from, to)| format!(" from {from} to {to}")).unwrap_or_default();
        [cells(row.bytes, size), vec![counts(row.count), format!("{}{pair}", row.name)]].concat()
    });
    write_section(page, "Messages", &headings(&[">count", ""]), &Vec::from_iter(rows))?;
    page.note_hidden(diff.traffic.len() - shown, "rows")?;
    if diff.changes.is_empty() {
        page.line("")?;
        page.line(match diff.totals.iter().all(|run| run.has_all_times) {
            true => "No function, call path or wait changed by more than noise.",
            false if diff.totals.iter().all(|run| run.has_all_functions) => "No function or call path changed by more than noise. Waits end at the size limit, and cannot be compared.",
            false => {
                "Functions and waits cannot be compared, since the size limit ended a timeline."
            }
        })?;
    }
    page.gaps(&diff.gaps)
}

fn write_totals(diff: &Diff, is_per_rank: bool, page: &mut Page) -> io::Result<()> {
    let [before, after] = &diff.totals;
    let rows = [
        ("elapsed", Some([before.elapsed_ns, after.elapsed_ns]), duration as fn(u64) -> String),
        ("CPU time", before.cpu_ns.zip(after.cpu_ns).map(Pair::from), duration),
        ("off the CPU", before.asleep_ns.zip(after.asleep_ns).map(Pair::from), duration),
        ("waiting", before.wait_ns.zip(after.wait_ns).map(Pair::from), duration),
        ("ranks", Some([before.ranks, after.ranks]), count),
    ];
    let rows = rows.into_iter().filter_map(|(name, pair, unit)| {
        Some([cells(pair.filter(|pair| *pair != [0, 0])?, unit), vec![name.to_owned()]].concat())
    });
    page.grid(&headings(&[""]), &Vec::from_iter(rows))?;
    match (is_per_rank, before.ranks == after.ranks) {
        (true, _) => page.line("Times and messages are the mean of a rank."),
        (false, false) => page.paragraph(
            "",
            "Times and messages are summed over the ranks, so work that scales well does not change. \
             --per-rank compares their means.",
        ),
        (false, true) => Ok(()),
    }
}

fn row(change: &Change, diff: &Diff, room: usize) -> Vec<String> {
    let clock = match (change.subject, change.clock) {
        (Subject::Wait(kind), _) => kind,
        (_, Clock::Cpu) => "CPU",
        (_, Clock::Elapsed) => "elapsed",
    };
    let place = match change.subject {
        Subject::Function => page::shortened(&diff.functions[change.path[0]].name, room),
        _ => page::path(&change.path, &diff.functions, room),
    };
    let count = change.count.filter(|count| *count != [0, 0]).map(counts).unwrap_or_default();
    [cells(change.time_ns, duration), vec![clock.to_owned(), count, place]].concat()
}

fn write_section(
    page: &mut Page,
    title: &str,
    headings: &[&str],
    rows: &[Vec<String>],
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    page.line("")?;
    page.line(title)?;
    page.grid(headings, rows)
}
