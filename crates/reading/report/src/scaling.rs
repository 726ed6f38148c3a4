//! Runs at several sizes as text.

use std::io;

use skewline_query::scaling::{LEAST_SIZES, LossRow, Scaling};
use skewline_text::units::{count, duration};

use skewline_store::Gaps;

use crate::efficiency::{self, Row};
use crate::page::Page;

/// A path that loses less of the largest run's time is not shown.
const NOTABLE: f64 = 0.01;

pub(crate) fn warnings(scaling: &Scaling) -> Vec<String> {
    let all = scaling.gaps.iter().filter(|gap| gap.kind == "not-comparable");
    all.map(|gap| format!("Warning: {}.", gap.message)).collect()
}

/// Those that are no [`warnings`].
pub(crate) fn other_gaps(scaling: &Scaling) -> Gaps {
    let mut gaps = scaling.gaps.clone();
    gaps.remove("not-comparable");
    gaps
}

pub(crate) fn title(scaling: &Scaling) -> String {
    let [first, last] = [0, scaling.runs.len() - 1].map(|index| count(scaling.runs[index].size));
    format!(
        "{} scaling from {first} to {last} {}",
        if scaling.is_weak { "Weak" } else { "Strong" },
        unit(scaling)
    )
}

pub(crate) fn unit(scaling: &Scaling) -> &'static str {
    let has_only_ranks =
        scaling.runs.last().and_then(|run| run.efficiency).is_some_and(|it| it.openmp.is_none());
    if has_only_ranks { "ranks" } else { "threads" }
}

pub(crate) fn efficiencies(scaling: &Scaling) -> Vec<Row> {
    let column = |value: fn(&skewline_query::scaling::Size) -> f64| {
        scaling.runs.iter().map(|run| Some(value(run))).collect()
    };
    let factors = efficiency::rows(&Vec::from_iter(
        scaling.runs.iter().map(|run| run.efficiency.map(|it| it.all)),
    ));
    let mut rows = vec![(0, "global efficiency", column(|run| run.global_efficiency))];
    match scaling.runs.iter().all(|run| run.efficiency.is_some()) {
        true => {
            rows.extend(factors.into_iter().map(|(depth, name, values)| (depth + 1, name, values)))
        }
        false => rows.push((
            1,
            factors[0].1,
            column(|run| run.global_efficiency / run.computation_scalability),
        )),
    }
    rows.push((1, "computation scalability", column(|run| run.computation_scalability)));
    rows
}

pub fn write_text(scaling: &Scaling, page: &mut Page) -> io::Result<()> {
    warnings(scaling).iter().try_for_each(|text| page.paragraph("", text))?;
    page.line(title(scaling))?;
    page.line("")?;
    let headings = Vec::from_iter(
        [unit(scaling).to_owned()]
            .into_iter()
            .chain(scaling.runs.iter().map(|run| count(run.size))),
    );
    let times = ["  runtime".to_owned()]
        .into_iter()
        .chain(scaling.runs.iter().map(|run| format!("{}     ", duration(run.runtime_ns))));
    efficiency::write(&headings, vec![times.collect()], &efficiencies(scaling), page)?;
    let mut rows = scaling.rows();
    write_losses(scaling, &rows, page)?;
    page.line("")?;
    match scaling.target {
        _ if scaling.sizes() < LEAST_SIZES => page.paragraph("", &format!(
            "With {} sizes, nothing can be said of how these times grow, or of a larger run. That takes {LEAST_SIZES}.",
            scaling.sizes()
        ))?,
        None => page.line("A model is the mean time of one of n. `--predict N` extrapolates them.")?,
        Some(size) => {
            rows.sort_by_key(|row| std::cmp::Reverse(row.predicted_ns));
            write_prediction(scaling, size, &rows, page)?
        }
    }
    page.gaps(&other_gaps(scaling))
}

fn write_losses(scaling: &Scaling, rows: &[LossRow], page: &mut Page) -> io::Result<()> {
    page.line("")?;
    let losing = rows.iter().take_while(|row| row.loss_share >= NOTABLE || page.shows_all).count();
    if losing == 0 {
        return page.line("No call path loses even 1% of the largest run's time.");
    }
    page.line(format!(
        "Time that the largest run loses against the smallest, summed over its {}",
        unit(scaling)
    ))?;
    let shown = page.limit(losing, 8);
    for row in &rows[..shown] {
        let loss = format!(
            "{}{}",
            if row.loss_ns < 0 { "-" } else { "" },
            duration(row.loss_ns.unsigned_abs())
        );
        page.path(&format!("{loss:>9} {:>4.0}%  ", 100.0 * row.loss_share), &row.path)?;
        row.model.iter().try_for_each(|model| page.line(format!("{:17}model: {model}", "")))?;
    }
    page.note_hidden(losing - shown, "paths")
}

fn write_prediction(
    scaling: &Scaling,
    size: u64,
    rows: &[LossRow],
    page: &mut Page,
) -> io::Result<()> {
    let spread = |row: &LossRow| row.predicted_spread_ns.clone().unwrap_or(vec![0; 2]);
    let Some(first) = rows.first() else { return Ok(()) };
    let verdict = match rows[1..].iter().find(|row| spread(row)[1] > spread(first)[0]) {
        Some(rival) => format!("{} is likely to dominate, but {} may too", first.name, rival.name),
        None => format!("{} will dominate", first.name),
    };
    let is_beyond = scaling.runs.iter().all(|run| run.size < size);
    let source = if is_beyond { "Extrapolation, not measured" } else { "By the models" };
    let text = format!(
        "{source}: with {} {}, {verdict}. These are the mean times, with their spread:",
        count(size),
        unit(scaling)
    );
    page.paragraph("", &text)?;
    for row in &rows[..page.limit(rows.len(), 5)] {
        let [least, most] = [0, 1].map(|end| duration(spread(row)[end]));
        let (time, range) =
            (duration(row.predicted_ns.unwrap_or(0)), format!("({least} to {most})"));
        page.path(&format!("{time:>9}  {range:<24}"), &row.path)?;
    }
    Ok(())
}
