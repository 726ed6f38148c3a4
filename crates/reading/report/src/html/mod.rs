//! The report as one page that needs no other file, no network and no script.

mod charts;
mod escaped;
mod frame;
pub mod scaling;
mod tables;

use std::io::{self, Write};

use clap::ValueEnum;
use skewline_model::Selection;
use skewline_query::outlook::Factors;
use skewline_query::summary::{self, Basis, Finding, Summary};
use skewline_query::views::View;
use skewline_query::{Passes, Profile};
use skewline_store::{Gaps, Run};
use skewline_text::units::duration;

use crate::page::Page;
use crate::views::write_text;
use escaped::Escaped;

/// Returns the gaps, which are on the page too.
pub fn write(run: &Run, selection: &Selection, out: &mut dyn Write) -> io::Result<Gaps> {
    let profile = summary::profile(run, selection, Passes::ALL);
    let (summary, command) = (Summary::new(&profile), run.command.join(" "));
    let basis = summary.basis_of_stacks(&profile);
    frame::start("Skewline report", &command, out)?;
    figures(&profile, selection, out)?;
    findings(&summary::findings(&summary, &profile), out)?;
    charts::bars(&profile, &summary, out)?;
    let time = if basis == Basis::Cpu { "CPU time" } else { "elapsed time in recorded calls" };
    writeln!(out, "<h2>Call paths, by {time}</h2>")?;
    charts::flame_graph(&profile, basis, out)?;
    tables::functions(&profile, out)?;
    tables::critical_path(&profile, out)?;
    charts::message_matrices(&profile, out)?;
    views(&profile, out)?;
    frame::end(&profile.gaps, out)?;
    Ok(profile.gaps)
}

fn figures(profile: &Profile, selection: &Selection, out: &mut dyn Write) -> io::Result<()> {
    let mut all = vec![
        (duration(profile.run.duration_ns), "elapsed".to_owned()),
        crate::headcount::of(profile).into(),
    ];
    if profile.is_sampled() {
        all.push((duration(profile.sum(|totals| totals.cpu_ns)), "CPU time".to_owned()));
    }
    if let Some(efficiency) = profile.outlook.efficiency {
        let shares = (0..Factors::NAMES.len())
            .map_while(|index| efficiency.all.get(index))
            .zip(Factors::NAMES);
        all.extend(
            shares.map(|(share, (_, name))| (format!("{:.0}%", 100.0 * share), name.to_owned())),
        );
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
        selection
            .within
            .as_ref()
            .and_then(|it| it.functions.first())
            .map(|&it| format!("within {}", Escaped(&profile.run.functions[it].name))),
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

/// The text of each view that has rows.
fn views(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<h2>Details</h2>")?;
    for &view in View::value_variants() {
        if !matches!(view, View::Summary) && view.table(profile).rows.next().is_none() {
            continue;
        }
        let (mut text, value) = (Vec::new(), view.to_possible_value().unwrap_or_default());
        let mut page = Page::new(&mut text, 130, false);
        page.remedy = "this page leaves them out";
        write_text(view, profile, &mut page)?;
        let text = String::from_utf8_lossy(&text);
        let title = value.get_help().map(ToString::to_string).unwrap_or_default();
        writeln!(out, "<details><summary>{}</summary><pre>", Escaped(&title))?;
        text.lines().try_for_each(|line| writeln!(out, "{}", Escaped(line)))?;
        writeln!(out, "</pre></details>")?;
    }
    Ok(())
}
