//! Runs at several sizes as one page with plots.

use std::io::{self, Write};

use skewline_query::scaling::Scaling;
use skewline_text::units::{count, duration};

use super::escaped::Escaped;
use super::frame;
use crate::page;
use crate::page::Page;
use crate::scaling::{efficiencies, title, unit, warnings, write_text};

/// Okabe and Ito's, which the colour-blind can tell apart.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c8c8c"];
/// The edges of a plot's area.
const LEFT: f64 = 70.0;
const RIGHT: f64 = 690.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 280.0;

struct Line {
    name: String,
    points: Vec<(f64, f64)>,
    /// Where it goes on to by extrapolation: the size, and the expected, least and greatest value.
    beyond: Option<[f64; 4]>,
}

pub fn write(scaling: &Scaling, out: &mut dyn Write) -> io::Result<()> {
    frame::start("Skewline scaling", &title(scaling), out)?;
    warnings(scaling)
        .iter()
        .try_for_each(|text| writeln!(out, "<p><b>{}</b></p>", Escaped(text)))?;
    let sizes = || scaling.runs.iter().map(|run| run.size as f64);
    let lines = efficiencies(scaling).into_iter().map(|(_, name, values)| Line {
        name: name.to_owned(),
        points: sizes().zip(values).filter_map(|(size, value)| Some((size, value?))).collect(),
        beyond: None,
    });
    let lines = Vec::from_iter(lines);
    let most = lines.iter().flat_map(|it| &it.points).map(|it| it.1).fold(1.0, f64::max);
    writeln!(out, "<h2>Efficiencies, by the number of {}</h2>", unit(scaling))?;
    let marks =
        Vec::from_iter((0..=5).map(|step| (f64::from(step) / 5.0, format!("{}%", 20 * step))));
    plot(&lines, &marks, &|value| value / most, out)?;

    let mut rows = scaling.rows();
    rows.sort_by_key(|row| std::cmp::Reverse(row.times_ns.last().copied().max(row.predicted_ns)));
    let lines = Vec::from_iter(rows.iter().take(COLOURS.len()).map(|row| {
        Line {
            name: format!(
                "{}{}",
                page::path(&row.path.0, row.path.1, 70),
                row.model.as_ref().map(|it| format!(": {it}")).unwrap_or_default()
            ),
            points: sizes()
                .zip(&row.times_ns)
                .filter(|it| *it.1 > 0)
                .map(|(size, &ns)| (size, ns as f64))
                .collect(),
            beyond: scaling.target.zip(row.fit.as_ref()).map(|(size, fit)| {
                let [least, most] = fit.spread_at(size as f64);
                [size as f64, fit.at(size as f64), least, most].map(|it| it.max(1.0))
            }),
        }
    }));
    let values = || {
        lines.iter().flat_map(|it| {
            it.points
                .iter()
                .map(|it| it.1)
                .chain(it.beyond.into_iter().flat_map(|it| [it[2], it[3]]))
        })
    };
    let [low, high] = [
        values().fold(1e18, f64::min).log10().floor(),
        values().fold(1.0, f64::max).log10().floor() + 1.0,
    ];
    let marks = Vec::from_iter(
        (low as i32..=high as i32)
            .map(|power| 10f64.powi(power))
            .map(|ns| (ns, duration(ns as u64))),
    );
    writeln!(out, "<h2>The mean time in the costliest call paths</h2>")?;
    plot(&lines, &marks, &|ns| (ns.log10() - low) / (high - low), out)?;
    if lines.iter().any(|it| it.beyond.is_some()) {
        writeln!(
            out,
            "<p class=\"note\">Dashed lines are extrapolations, and the bars at their ends show their spread.</p>"
        )?;
    }
    let mut text = Vec::new();
    write_text(scaling, &mut Page::new(&mut text, 130, false))?;
    writeln!(out, "<h2>Figures</h2>\n<pre>")?;
    String::from_utf8_lossy(&text)
        .lines()
        .try_for_each(|line| writeln!(out, "{}", Escaped(line)))?;
    writeln!(out, "</pre>")?;
    frame::end(&crate::scaling::other_gaps(scaling), out)
}

/// Sizes are on a logarithmic scale. `height` takes a value to between 0 and 1.
fn plot(
    lines: &[Line],
    marks: &[(f64, String)],
    height: &dyn Fn(f64) -> f64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let all = lines
        .iter()
        .flat_map(|it| it.points.iter().map(|it| it.0).chain(it.beyond.map(|it| it[0])));
    let sizes = std::collections::BTreeSet::from_iter(all.map(|size| size as u64));
    let [low, high] = [sizes.first(), sizes.last()].map(|size| (*size.unwrap_or(&1) as f64).log2());
    let x = |size: f64| LEFT + (RIGHT - LEFT) * (size.log2() - low) / (high - low).max(1e-9);
    let y = |value: f64| BOTTOM - (BOTTOM - TOP) * height(value);
    writeln!(out, "<svg class=\"plot\" viewBox=\"0 0 720 310\" role=\"img\">")?;
    for (value, label) in marks {
        writeln!(
            out,
            "<path class=\"rule\" d=\"M{LEFT} {0:.1}H{RIGHT}\"/><text x=\"{1}\" y=\"{0:.1}\" text-anchor=\"end\">{label}</text>",
            y(*value),
            LEFT - 8.0
        )?;
    }
    for size in sizes {
        writeln!(
            out,
            "<text x=\"{:.1}\" y=\"{}\" text-anchor=\"middle\">{}</text>",
            x(size as f64),
            BOTTOM + 20.0,
            count(size)
        )?;
    }
    for (line, colour) in lines.iter().zip(COLOURS) {
        let points = Vec::from_iter(line.points.iter().map(|it| (x(it.0), y(it.1))));
        let course = String::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1} ")));
        write!(
            out,
            "<g stroke=\"{colour}\" fill=\"{colour}\"><title>{}</title><polyline points=\"{course}\"/>",
            Escaped(&line.name)
        )?;
        points
            .iter()
            .try_for_each(|(x, y)| write!(out, "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\"/>"))?;
        if let Some(([size, expected, least, most], last)) = line.beyond.zip(points.last()) {
            write!(
                out,
                "<path stroke-dasharray=\"5\" d=\"M{:.1} {:.1}L{:.1} {:.1}\"/>",
                last.0,
                last.1,
                x(size),
                y(expected)
            )?;
            write!(out, "<path d=\"M{:.1} {:.1}V{:.1}\"/>", x(size), y(least), y(most))?;
        }
        writeln!(out, "</g>")?;
    }
    writeln!(out, "</svg>\n<ul class=\"key\">")?;
    for (line, colour) in lines.iter().zip(COLOURS) {
        writeln!(out, "<li><span style=\"color: {colour}\">●</span> {}", Escaped(&line.name))?;
    }
    writeln!(out, "</ul>")
}
