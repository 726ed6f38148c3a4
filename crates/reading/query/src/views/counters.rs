//! Each counter's readings.

use skewline_format::annotation::series_flags::{INTERVAL, MODE};

use crate::profile::Profile;
use crate::row;
use crate::series::{Course, SeriesRow};
use crate::table::Exact;

row! {
    pub struct CounterRow<'a> {
        name: &'a str,
        unit: Option<&'a str>,
        scope: &'static str,
        samples: u64,
        min: Option<Exact>,
        max: Option<Exact>,
        last: Option<Exact>,
        total: Option<Exact>,
        group: Option<&'a str>,
        mode: &'static str,
        interval: &'static str,
        ;
        course: &'a Course,
    }
}

/// Among `names`, the one that the bits of `mask` count to. A later release may have more.
fn named(names: &[&'static str], value: u32, mask: u32) -> &'static str {
    names.get(((value & mask) >> mask.trailing_zeros()) as usize).unwrap_or(&"unknown")
}

pub fn counters<'a>(profile: &'a Profile) -> impl Iterator<Item = CounterRow<'a>> {
    profile.series.iter().map(
        |&SeriesRow { ref series, samples, min, max, last, total, ref course }| {
            let [min, max, last, total] = [min, max, last, total].map(|value| value.map(Exact));
            let [unit, group] =
                [&*series.unit, &*series.group].map(|text| Some(text).filter(|it| !it.is_empty()));
            let scope = named(&["thread", "process", "host", "job"], series.scope, u32::MAX);
            let mode = named(&["absolute", "accumulated", "relative"], series.flags, MODE);
            let interval =
                named(&["point", "from-start", "since-last", "until-next"], series.flags, INTERVAL);
            CounterRow {
                name: &series.name,
                unit,
                scope,
                samples,
                min,
                max,
                last,
                total,
                group,
                mode,
                interval,
                course,
            }
        },
    )
}
