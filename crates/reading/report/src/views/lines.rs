//! CPU time by source line, by loop and by module.

use std::io;

use skewline_query::Profile;
use skewline_query::table::Metrics;
use skewline_query::views;
use skewline_text::units::{amount, duration, percent};

use crate::page::{Page, position, shortened, unless_zero, vector_width};

const USUAL_ROWS: usize = 30;

/// A row's two times and its counters, and the texts that follow them.
type Parts<'a> = ([u64; 2], &'a Metrics<'a, i64>, Vec<String>);

fn write<'a, R>(
    (profile, page): (&Profile, &mut Page),
    (rows, things): (&'a [R], &str),
    last: &[&str],
    parts: impl Fn(&'a R) -> Parts<'a>,
) -> io::Result<()> {
    let (cpu_ns, counters) = (profile.sum(|totals| totals.cpu_ns), &profile.run.counters);
    let names = Vec::from_iter(counters.iter().map(|counter| format!(">{}", counter.name)));
    let times = [">CPU self", ">%", ">CPU total", ">%"].into_iter();
    let headings =
        Vec::from_iter(times.chain(names.iter().map(String::as_str)).chain(last.iter().copied()));
    let texts = |row| {
        let (times_ns, metrics, rest) = parts(row);
        let part = |ns| if ns > 0 { percent(ns, cpu_ns) } else { String::new() };
        let times = times_ns.into_iter().flat_map(|ns| [unless_zero(ns, duration), part(ns)]);
        let counts = metrics.0.iter().zip(counters).map(|(&(_, count), counter)| {
            count.map(|count| amount(count, counter.unit.as_deref())).unwrap_or_default()
        });
        Vec::from_iter(times.chain(counts).chain(rest))
    };
    let shown = page.limit(rows.len(), USUAL_ROWS);
    page.grid(&headings, &Vec::from_iter(rows[..shown].iter().map(texts)))?;
    page.note_hidden(rows.len() - shown, things)
}

pub(crate) fn write_lines(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let (rows, room) = (Vec::from_iter(views::lines(profile)), page.room(page.width / 2));
    write((profile, page), (&rows, "lines"), &["line", "function"], |row| {
        let place = position(row.file, row.line).or(row.module.map(str::to_owned));
        let rest = vec![place.unwrap_or_default(), shortened(row.name, room)];
        ([row.self_cpu_ns, row.total_cpu_ns], &row.metrics, rest)
    })?;
    let lacking = rows.iter().find(|row| row.line.is_none() && row.module.is_some());
    match lacking.filter(|row| row.self_cpu_ns >= profile.sum(|totals| totals.cpu_ns) / 20) {
        Some(row) => page.paragraph("", &format!(
            "{} has no debug information there. Build it with -g, or install its debug symbols.",
            row.module.unwrap_or_default()
        )),
        None => Ok(()),
    }
}

pub(crate) fn write_loops(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let (rows, room) = (Vec::from_iter(views::loops(profile)), page.room(page.width * 2 / 5));
    if rows.is_empty() {
        return page.line("No sample is known to be in a loop.");
    }
    write((profile, page), (&rows, "loops"), &["vectors", ">depth", "loop", "function"], |row| {
        let address = || Some(format!("{}+{:#x}", row.module?, row.address?));
        let place = position(row.file, row.line).or_else(address).unwrap_or_default();
        let rest = vec![
            vector_width(row.vector_bits),
            row.depth.to_string(),
            place,
            shortened(row.name, room),
        ];
        ([row.self_cpu_ns, row.total_cpu_ns], &row.metrics, rest)
    })
}

pub(crate) fn write_modules(profile: &Profile, page: &mut Page) -> io::Result<()> {
    write((profile, page), (&views::modules(profile), "modules"), &["module"], |row| {
        let module = row.module.unwrap_or("(in no file)").to_owned();
        ([row.self_cpu_ns, row.total_cpu_ns], &row.metrics, vec![module])
    })
}
