//! Each counter's readings, with its course over time.

use std::io;

use skewline_model::Number;
use skewline_query::table::Exact;
use skewline_query::views::{self, CounterRow};
use skewline_query::{Course, Profile};
use skewline_text::units;

use crate::page::Page;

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

pub(crate) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let texts = |CounterRow {
                     name,
                     unit,
                     scope,
                     samples,
                     min,
                     max,
                     last,
                     total,
                     group,
                     mode,
                     course,
                     ..
                 }| {
        let text = |value: Option<Exact>| value.map(|value| amount(value.0, unit));
        let [min, max, last] = [min, max, last].map(|value| text(value).unwrap_or("-".to_owned()));
        let [group, name, scope] = [group.unwrap_or_default(), name, scope].map(str::to_owned);
        let (total, course) =
            (text(total).unwrap_or_default(), sparkline(course, mode == "accumulated"));
        vec![group, name, scope, units::count(samples), min, max, last, total, course]
    };
    let rows = Vec::from_iter(views::counters(profile).map(texts));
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
