//! The report as one page that needs no other file, no network and no script.

mod charts;
mod escaped;

use std::io::{self, Write};

use clap::ValueEnum;
use skewline_model::Selection;
use skewline_query::summary::{self, Basis, Finding, Summary};
use skewline_query::views::{self, FunctionRow, View};
use skewline_query::{Passes, Profile};
use skewline_store::{Gaps, Run};
use skewline_text::units::{count, counted, duration, percent};

use crate::page::{Page, position};
use crate::views::write_text;
use escaped::Escaped;

const FUNCTION_ROWS: usize = 30;

/// Returns the gaps, which are on the page too.
pub fn write(run: &Run, selection: &Selection, out: &mut dyn Write) -> io::Result<Gaps> {
    let profile = Profile::new(run, selection, Passes::ALL);
    let (summary, command) = (Summary::new(&profile), run.command.join(" "));
    let basis = summary.basis_of_stacks(&profile);
    write!(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>Skewline: {0}</title>\n<style>\n{1}</style>\n\
         <h1>Skewline report</h1>\n<p class=\"command\">{0}</p>\n",
        Escaped(&command),
        include_str!("page.css"),
    )?;
    figures(&profile, selection, out)?;
    findings(&summary::findings(&summary, &profile), out)?;
    charts::bars(&profile, &summary, out)?;
    let time = if basis == Basis::Cpu { "CPU time" } else { "elapsed time in recorded calls" };
    writeln!(out, "<h2>Call paths, by {time}</h2>")?;
    charts::flame_graph(&profile, basis, out)?;
    writeln!(out, "<h2>Functions, by {time}</h2>")?;
    functions(&profile, basis, out)?;
    charts::message_matrix(&profile, out)?;
    views(&profile, out)?;
    gaps(&profile.gaps, out)?;
    writeln!(out, "<footer>Skewline {}</footer>\n</html>", env!("CARGO_PKG_VERSION"))?;
    Ok(profile.gaps)
}

fn figures(profile: &Profile, selection: &Selection, out: &mut dyn Write) -> io::Result<()> {
    let threads = &profile.threads;
    let processes = threads.chunk_by(|first, second| std::ptr::eq(first.0, second.0)).count();
    let mut all = vec![
        (duration(profile.run.duration_ns), "elapsed".to_owned()),
        (counted(processes as u64, "process"), counted(threads.len() as u64, "thread")),
    ];
    if profile.is_sampled() {
        all.push((duration(profile.sum(|totals| totals.cpu_ns)), "CPU time".to_owned()));
    }
    let running = profile.communication().filter(|_| profile.causality.deadlock.is_empty());
    if let Some(efficiency) = running.and_then(|all| all.efficiency) {
        let shares = [
            (efficiency.load_balance, "load balance"),
            (efficiency.communication, "communication efficiency"),
            (efficiency.parallel, "parallel efficiency"),
        ];
        all.extend(shares.map(|(share, name)| (format!("{:.0}%", 100.0 * share), name.to_owned())));
    }
    writeln!(out, "<ul class=\"figures\">")?;
    all.iter().try_for_each(|(figure, name)| writeln!(out, "<li><b>{figure}</b> {name}"))?;
    writeln!(out, "</ul>")?;
    let list = |name, ranges: &[std::ops::RangeInclusive<u32>]| {
        let texts = ranges.iter().map(|range| match (range.start(), range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        (!ranges.is_empty()).then(|| format!("{name} {}", Vec::from_iter(texts).join(",")))
    };
    let limits = [
        list("ranks", &selection.ranks),
        list("threads", &selection.threads),
        selection.since_ns.map(|ns| format!("from {}", duration(ns))),
        selection.until_ns.map(|ns| format!("until {}", duration(ns))),
    ];
    match Vec::from_iter(limits.into_iter().flatten()).join("; ") {
        limits if limits.is_empty() => Ok(()),
        limits => writeln!(out, "<p>This is only a part of the run: {limits}.</p>"),
    }
}

fn findings(all: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    writeln!(out, "<h2>Findings</h2>\n<ol class=\"findings\">")?;
    for found in all {
        writeln!(out, "<li>{} <span>{}</span>", Escaped(&found.finding), Escaped(&found.advice))?;
    }
    writeln!(out, "</ol>")
}

fn functions(profile: &Profile, basis: Basis, out: &mut dyn Write) -> io::Result<()> {
    let times_ns = |row: &FunctionRow| match basis {
        Basis::Cpu => [row.self_cpu_ns, row.total_cpu_ns].map(Option::unwrap_or_default),
        Basis::Timed => [row.self_ns, row.total_ns].map(Option::unwrap_or_default),
    };
    let mut rows = Vec::from_iter(views::flat(profile));
    rows.sort_by_key(|row| std::cmp::Reverse(times_ns(row)[0]));
    let all_ns = rows.iter().fold(0u64, |sum, row| sum.saturating_add(times_ns(row)[0]));
    writeln!(
        out,
        "<table class=\"functions\">\n<tr><th>Self<th>%<th>Total<th>Calls<th>Function<th>Where"
    )?;
    for row in rows.iter().take(FUNCTION_ROWS) {
        let ([own_ns, total_ns], calls) = (times_ns(row), row.calls.map(count).unwrap_or_default());
        let place =
            position(row.file, row.line).unwrap_or(row.module.unwrap_or_default().to_owned());
        let (own, part, total) = (duration(own_ns), percent(own_ns, all_ns), duration(total_ns));
        let (name, place) = (Escaped(row.name), Escaped(&place));
        writeln!(out, "<tr><td>{own}<td>{part}<td>{total}<td>{calls}<td>{name}<td>{place}")?;
    }
    writeln!(out, "</table>")?;
    match rows.len().saturating_sub(FUNCTION_ROWS) as u64 {
        0 => Ok(()),
        hidden => {
            writeln!(out, "<p class=\"note\">… and {}.</p>", counted(hidden, "cheaper function"))
        }
    }
}

/// The text of each view that has rows.
fn views(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<h2>Details</h2>")?;
    for &view in View::value_variants() {
        if !matches!(view, View::Summary) && view.table(profile).rows.next().is_none() {
            continue;
        }
        let (mut text, value) = (Vec::new(), view.to_possible_value().unwrap_or_default());
        write_text(view, profile, &mut Page::new(&mut text, 130, false))?;
        let text = String::from_utf8_lossy(&text);
        let title = value.get_help().map(ToString::to_string).unwrap_or_default();
        writeln!(out, "<details><summary>{}</summary><pre>", Escaped(&title))?;
        text.lines().try_for_each(|line| writeln!(out, "{}", Escaped(line)))?;
        writeln!(out, "</pre></details>")?;
    }
    Ok(())
}

fn gaps(gaps: &Gaps, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<h2>Gaps: what the run lacks</h2>\n<ul>")?;
    if gaps.iter().next().is_none() {
        writeln!(out, "<li>Nothing.")?;
    }
    for gap in gaps.iter() {
        let (message, kind, times) = (Escaped(&gap.message), Escaped(&gap.kind), count(gap.count));
        writeln!(out, "<li>{message} <span class=\"note\">{kind} ×{times}</span>")?;
    }
    writeln!(out, "</ul>")
}
