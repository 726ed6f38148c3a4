//! CPU time by source line, by loop and by module.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use skewline_store::FunctionId;

use crate::flat::{FlatRow, flat_by};
use crate::lines::{LoopPlace, Place, Spent};
use crate::profile::Profile;
use crate::row;
use crate::table::Metrics;

row! {
    /// A function's code without a known line is one row.
    pub struct LineRow<'a> {
        name: &'a str,
        module: Option<&'a str>,
        file: Option<&'a str>,
        line: Option<u32>,
        self_cpu_ns: u64,
        total_cpu_ns: u64,
        self_samples: u64,
        metrics: Metrics<'a, i64>,
    }
}

row! {
    pub struct LoopRow<'a> {
        name: &'a str,
        module: Option<&'a str>,
        file: Option<&'a str>,
        line: Option<u32>,
        self_cpu_ns: u64,
        total_cpu_ns: u64,
        self_samples: u64,
        metrics: Metrics<'a, i64>,
        depth: u32,
        vector_bits: Option<u32>,
        /// In the module's file, for a loop without a line.
        address: Option<u64>,
    }
}

row! {
    pub struct ModuleRow<'a> {
        /// Or a stand-in, such as `[kernel]`. `None` for generated code.
        module: Option<&'a str>,
        self_cpu_ns: u64,
        total_cpu_ns: u64,
        metrics: Metrics<'a, i64>,
    }
}

/// Only a counter that is sampled has lines.
fn metrics<'a>(profile: &'a Profile, count: impl Fn(usize) -> i64) -> Metrics<'a, i64> {
    let counters = profile.run.counters.iter().enumerate();
    Metrics(counters.map(|(index, it)| (&*it.name, it.is_sampled.then(|| count(index)))).collect())
}

/// The one with the most time of its own first.
fn sorted<K: Ord>(all: &FxHashMap<K, Spent>) -> impl Iterator<Item = (&K, &Spent)> {
    let mut all = Vec::from_iter(all);
    all.sort_unstable_by_key(|&(key, it)| (Reverse((it.own.cpu_ns, it.total.cpu_ns)), key));
    all.into_iter()
}

fn line_row<'a>(
    profile: &'a Profile,
    (function, position): &'a Place,
    spent: &Spent,
) -> LineRow<'a> {
    let function = &profile.run.functions[*function];
    LineRow {
        name: &function.name,
        module: function.module.as_deref(),
        file: position.as_ref().map(|it| &*it.0),
        line: position.as_ref().map(|it| it.1),
        self_cpu_ns: spent.own.cpu_ns,
        total_cpu_ns: spent.total.cpu_ns,
        self_samples: spent.own.samples,
        metrics: metrics(profile, |index| spent.total.counts.get(&index).copied().unwrap_or(0)),
    }
}

pub fn lines<'a>(profile: &'a Profile) -> impl Iterator<Item = LineRow<'a>> {
    let all = sorted(&profile.lines.lines)
        .filter(|it| it.1.total.samples > 0 || !it.1.total.counts.is_empty());
    all.map(|(place, spent)| line_row(profile, place, spent))
}

pub fn loops<'a>(profile: &'a Profile) -> impl Iterator<Item = LoopRow<'a>> {
    sorted(&profile.lines.loops).map(|(&LoopPlace { ref place, depth, address }, spent)| {
        let LineRow { name, module, file, line, self_cpu_ns, total_cpu_ns, self_samples, metrics } =
            line_row(profile, place, spent);
        let vector_bits = spent.vector_bits();
        LoopRow {
            name,
            module,
            file,
            line,
            self_cpu_ns,
            total_cpu_ns,
            self_samples,
            metrics,
            depth,
            vector_bits,
            address,
        }
    })
}

/// The one with the most time of its own first.
pub fn modules<'a>(profile: &'a Profile) -> Vec<ModuleRow<'a>> {
    let functions = &profile.run.functions;
    let label = |id: FunctionId| match &functions[id] {
        it if id.is_stand_in() || it.is_annotation() || it.is_openmp_construct() => Some(&*it.name),
        it => it.module.as_deref(),
    };
    let members = FxHashMap::from_iter(functions.iter().map(|(id, _)| (label(id), id)));
    let mut all = flat_by(&profile.tree, profile.run, |id| members[&label(id)]);
    // Regions, constructs and the like are in no module, and only surround code that is.
    let has_code = |it: &FlatRow| {
        let function = &functions[it.function];
        it.own.cpu_ns > 0 || function.module.is_some() && !function.is_annotation()
    };
    all.retain(|it| it.total.cpu_ns > 0 && has_code(it));
    all.sort_by_key(|it| (Reverse((it.own.cpu_ns, it.total.cpu_ns)), label(it.function)));
    let row = |FlatRow { function, own, total, counts }| ModuleRow {
        module: label(function),
        self_cpu_ns: own.cpu_ns,
        total_cpu_ns: total.cpu_ns,
        metrics: metrics(profile, |index| counts[index][1]),
    };
    all.into_iter().map(row).collect()
}
