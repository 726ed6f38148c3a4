//! Each counter's readings, with its course over time.

use std::io;

use serde_json::{Value, json};
use skewline_analysis::series::{Course, Number, SeriesRow, series_rows};
use skewline_analysis::{Profile, units};
use skewline_format::annotation::series_flags::{ACCUMULATED, INTERVAL, MODE};
use skewline_store::Series;

use crate::report::table::Table;
use crate::report::text::Page;

/// Among `names`, the one that the bits of `mask` count to. A later release may have more.
fn named(names: &[&'static str], value: u32, mask: u32) -> &'static str {
    names.get(((value & mask) >> mask.trailing_zeros()) as usize).unwrap_or(&"unknown")
}

fn scope(series: &Series) -> &'static str {
    named(&["thread", "process", "host", "job"], series.scope, u32::MAX)
}

fn optional(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn json_number(number: Number) -> Value {
    match number {
        Number::Whole(value) => serde_json::Number::from_i128(value).map(Value::Number),
        Number::Real(_) => None,
    }
    .unwrap_or_else(|| json!(number.real()))
}

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    const COLUMNS: [&str; 11] = [
        "name", "unit", "scope", "samples", "min", "max", "last", "total", "group", "mode",
        "interval",
    ];
    let row = |SeriesRow { series, samples, min, max, last, total, .. }| {
        let [min, max, last, total] = [min, max, last, total].map(|value| value.map(json_number));
        let (unit, group) = (optional(&series.unit), optional(&series.group));
        let mode = named(&["absolute", "accumulated", "relative"], series.flags, MODE);
        let interval =
            named(&["point", "from-start", "since-last", "until-next"], series.flags, INTERVAL);
        let (name, scope) = (&series.name, scope(&series));
        json!([name, unit, scope, samples, min, max, last, total, group, mode, interval])
    };
    Table::new(&COLUMNS, series_rows(profile).into_iter().map(row))
}

fn amount(number: Number, unit: Option<&str>) -> String {
    let value = number.real();
    let digits = match number {
        Number::Whole(whole) => match i64::try_from(whole) {
            Ok(whole) => return units::amount(whole, unit),
            Err(_) => format!("{value:.3e}"),
        },
        _ if value.abs() < 1e15 && (value.fract() == 0.0 || value.abs() >= 1e3) => {
            return units::amount(value.round() as i64, unit);
        }
        _ if (1e-2..1e3).contains(&value.abs()) => {
            format!("{value:.*}", (3.0 - value.abs().log10().floor()) as usize)
        }
        _ => format!("{value:.3e}"),
    };
    unit.into_iter().fold(digits, |digits, unit| format!("{digits} {unit}"))
}

/// Growth is drawn from 0, and a level from its least value.
fn sparkline(course: &Course, is_growth: bool) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let values = || course.iter().flatten().copied().chain(is_growth.then_some(0.0));
    let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
    // The means of equal values may differ by rounding.
    let is_flat = high - low <= 1e-12 * high.abs();
    let bar = |value: f64| match is_flat {
        true => BARS[if is_growth { 0 } else { 3 }],
        false => BARS[((7.0 * (value - low) / (high - low)).round() as usize).min(7)],
    };
    course.iter().map(|value| value.map_or('·', bar)).collect()
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let texts = |SeriesRow { series, samples, min, max, last, total, course }| {
        let text = |value: Option<Number>| value.map(|value| amount(value, optional(&series.unit)));
        let [min, max, last] = [min, max, last].map(|value| text(value).unwrap_or("-".to_owned()));
        let course = sparkline(&course, series.flags & MODE == ACCUMULATED);
        let (total, scope) = (text(total).unwrap_or_default(), scope(&series).to_owned());
        vec![series.group, series.name, scope, units::count(samples), min, max, last, total, course]
    };
    let rows: Vec<_> = series_rows(profile).into_iter().map(texts).collect();
    if rows.is_empty() {
        return page.line("The run has no counters; add one with `skewline run -e counter:NAME`.");
    }
    page.grid(
        &["group", "counter", "scope", ">readings", ">min", ">max", ">last", ">total", "over time"],
        &rows,
    )?;
    if rows.iter().any(|row| !row[7].is_empty()) {
        page.line("A counter with a total is drawn by how fast it grows.")?;
    }
    Ok(())
}
