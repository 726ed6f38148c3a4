//! The page's tables.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use skewline_model::accumulate;
use skewline_query::{FlatRow, Profile, flat, views};
use skewline_text::units::{count, counted, duration, percent};

use super::escaped::Escaped;
use crate::page::{self, position, unless_zero};
use crate::views::parallel::critical_owner;

const FUNCTION_ROWS: usize = 30;
const CRITICAL_ROWS: usize = 10;

/// Columns whose heading starts with `>` hold figures. Empty ones are left out.
fn table(headings: &[&str], rows: &[Vec<String>], out: &mut dyn Write) -> io::Result<()> {
    let is_used = |&column: &usize| rows.iter().any(|row| !row[column].is_empty());
    let columns = Vec::from_iter((0..headings.len()).filter(is_used));
    let class =
        |column: usize| if headings[column].starts_with('>') { " class=\"figure\"" } else { "" };
    write!(out, "<div class=\"wide\"><table class=\"rows\">\n<tr>")?;
    for &column in &columns {
        write!(out, "<th{}>{}", class(column), headings[column].trim_start_matches('>'))?;
    }
    for row in rows {
        write!(out, "\n<tr>")?;
        columns.iter().try_for_each(|&it| write!(out, "<td{}>{}", class(it), Escaped(&row[it])))?;
    }
    writeln!(out, "\n</table></div>")
}

fn note_hidden(hidden: usize, noun: &str, out: &mut dyn Write) -> io::Result<()> {
    match hidden as u64 {
        0 => Ok(()),
        hidden => writeln!(out, "<p class=\"note\">… and {}.</p>", counted(hidden, noun)),
    }
}

/// As in the summary, the insides of MPI and of the kernel count for the call that leads there. A
/// call that sleeps has no CPU time, and is ranked by its elapsed time.
pub(super) fn functions(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let (tree, functions) = (&profile.tree, &profile.run.functions);
    let mut charged = BTreeMap::<_, u64>::new();
    for (&(_, function), own) in profile.threads.iter().flat_map(|(.., totals)| &totals.charged) {
        accumulate(charged.entry(function).or_default(), own.cpu_ns);
    }
    let cpu_ns = |row: &FlatRow| charged.get(&row.function).copied().unwrap_or(0);
    let (mut all, all_ns) = (flat(tree, profile.run), profile.sum(|totals| totals.cpu_ns));
    all.retain(|row| cpu_ns(row) > 0 || row.own.calls > 0);
    all.sort_by_key(|row| Reverse(cpu_ns(row).max(row.own.timed_ns)));
    let texts = |row: &FlatRow| {
        let function = &functions[row.function];
        let place = position(function.file.as_deref(), function.line).or(function.module.clone());
        vec![
            page::shortened(&function.name, 80),
            unless_zero(cpu_ns(row), duration),
            if cpu_ns(row) > 0 { percent(cpu_ns(row), all_ns) } else { String::new() },
            unless_zero(row.total.cpu_ns, duration),
            unless_zero(row.own.calls, count),
            if row.own.calls > 0 { unless_zero(row.own.timed_ns, duration) } else { String::new() },
            place.unwrap_or_default(),
        ]
    };
    let rows = Vec::from_iter(all.iter().take(FUNCTION_ROWS).map(texts));
    writeln!(
        out,
        "<h2>Functions</h2>\n<p class=\"note\">The time inside MPI and the kernel counts for \
        the call that leads there. A function that is known only from samples has no count of calls.</p>"
    )?;
    table(
        &["Function", ">CPU self", ">%", ">CPU total", ">Calls", ">Elapsed self", "Where"],
        &rows,
        out,
    )?;
    note_hidden(all.len() - rows.len(), "cheaper function", out)
}

pub(super) fn critical_path(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let all = Vec::from_iter(views::critical_path(profile));
    if all.is_empty() {
        return Ok(());
    }
    let all_ns = all.iter().map(|row| row.total_ns).fold(0, u64::saturating_add);
    let owner = critical_owner(&all);
    let texts = |row: &views::CriticalRow| {
        let path = page::path(&row.path, &profile.run.functions, 120);
        vec![duration(row.total_ns), percent(row.total_ns, all_ns), owner(row), path]
    };
    let rows = Vec::from_iter(all.iter().take(CRITICAL_ROWS).map(texts));
    writeln!(
        out,
        "<h2>Critical path</h2>\n<p class=\"note\">The end of the run had to wait for this work.</p>"
    )?;
    table(&[">Time", ">%", "Who", "Call path"], &rows, out)?;
    note_hidden(all.len() - rows.len(), "shorter part", out)
}
