//! Adding up [aggregates](skewline_format::aggregate). The metrics of every family become columns of the
//! tree, after those of the counters, and sums for each subject.

mod heap;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_format::aggregate::{self, FAMILIES, Family, Unit, ga, memory};
use skewline_format::record::Record;
use skewline_model::stacks::{call_path, calling_line};
use skewline_model::{NodeId, Records, Selection, Tree};
use skewline_store::{FunctionId, Gaps, Process, Run};
use skewline_text::units::count;

use crate::series::Axis;

pub use heap::Heap;

/// In the order of a family's metrics.
pub(crate) type Values = [i64; 8];

pub use skewline_store::Position;

pub struct Metric {
    pub name: &'static str,
    pub unit: Option<&'static str>,
    /// Where [`Tree::own_count`] has it.
    pub column: usize,
    /// Over all paths. `None` if it cannot be told for the selected part of the run.
    pub total: Option<i64>,
    /// Whether its paths have the program's regions in them, which those of aggregates lack.
    pub has_regions: bool,
}

#[derive(Default)]
pub(crate) struct Subject {
    pub(crate) class: u32,
    pub(crate) paths: BTreeMap<NodeId, Values>,
    /// The same by line too, for global arrays.
    pub(crate) sites: BTreeMap<(NodeId, Option<Position>), Values>,
}

#[derive(Default)]
pub struct Aggregates {
    /// Those of the families that the selected processes have used.
    pub metrics: Vec<Metric>,
    /// `None` unless allocations were recorded.
    pub heap: Option<Heap>,
    /// By family and name.
    subjects: BTreeMap<(u32, String), Subject>,
}

/// One process's.
#[derive(Default, Serialize, Deserialize)]
struct Sums {
    /// By family, region and subject.
    selected: BTreeMap<[u32; 3], Values>,
    /// A bit for each index into [`FAMILIES`] that has aggregates, selected or not.
    families: u64,
    /// The selected time begins or ends in the midst of an aggregate.
    is_cut: bool,
    heap: heap::History,
    gaps: Gaps,
    /// What only the process's own worker can look up: the path and the line of each region,
    places: FxHashMap<u32, (Vec<FunctionId>, Option<Position>)>,
    /// and the class and name of each subject, by family and id.
    subjects: FxHashMap<(u32, u32), (u32, String)>,
}

pub(crate) fn add(sums: &mut Values, values: Values) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum = sum.saturating_add(value));
}

fn family_index(id: u32) -> Option<usize> {
    FAMILIES.iter().position(|family| family.id == id)
}

fn add_up(process: &Process, selection: &Selection) -> Sums {
    let (mut sums, mut records, window) =
        (Sums::default(), Records::new(process), selection.ticks(process));
    let mut selected = FxHashMap::<[u32; 3], Values>::default();
    for chunk in process.unbundled(&process.aggregates) {
        let is_admitted = selection.admits_thread(chunk.header.thread.checked_sub(1));
        records.read(&chunk, &mut sums.gaps, |now, record| {
            let Record::Aggregate { family, region, subject, values } = record else { return };
            let Some(index) = family_index(family) else { return };
            sums.families |= 1 << index;
            if family == memory::FAMILY.id {
                sums.heap.add(process, now, region, aggregate::values(values));
            }
            // The untimed calls of Global Arrays read no clock, and so never end a period.
            let period_end = aggregate::period_end(process.start_ticks, now);
            let end = if family == ga::FAMILY.id { u64::MAX } else { period_end };
            let is_within = |edge| now < edge && edge < end.min(process.end_ticks);
            sums.is_cut |= is_admitted && (is_within(window.start) || is_within(window.end));
            if is_admitted && window.contains(&now) {
                add(
                    selected.entry([family, region, subject]).or_default(),
                    aggregate::values(values),
                );
            }
        });
    }
    Sums { selected: selected.into_iter().collect(), ..sums }
}

/// Where samples have met a wrapped function too, `twin` makes the two share a row.
fn read(
    run: &Run,
    process: &Process,
    selection: &Selection,
    twin: impl Fn(FunctionId) -> FunctionId,
) -> Sums {
    let path_of = |region| {
        let mut path = call_path(process, &run.functions, region);
        path.last_mut()
            .filter(|_| !process.is_construct(region))
            .into_iter()
            .for_each(|call| *call = twin(*call));
        path
    };
    let mut sums = add_up(process, selection);
    let held = sums.heap.shares().into_keys().map(|region| (region, false));
    let aggregated =
        sums.selected.keys().map(|&[family, region, _]| (region, family == ga::FAMILY.id));
    for (region, has_line) in aggregated.chain(held) {
        let place = sums.places.entry(region).or_insert_with(|| (path_of(region), None));
        if has_line {
            place.1 = calling_line(process, &run.functions, region).map(|it| it.position);
        }
    }
    Sums { subjects: process.subjects.clone(), ..sums }
}

/// The bytes on a process's heap from each time on; empty without `-e memory`.
pub fn heap_levels(process: &Process) -> Vec<(u64, i64)> {
    let history = add_up(process, &Selection::default()).heap;
    history.levels().map(|(ticks, bytes)| (process.clock.time_ns(ticks), bytes)).collect()
}

impl Aggregates {
    pub(crate) fn new(
        run: &Run,
        selection: &Selection,
        tree: &mut Tree,
        gaps: &mut Gaps,
    ) -> Aggregates {
        let processes =
            Vec::from_iter(selection.processes(run).filter(|it| !it.aggregates.is_empty()));
        let mut aggregates = Aggregates::default();
        if processes.is_empty() {
            return aggregates;
        }
        let (twin, mut is_cut) = (run.functions.sampled_twins(), false);
        let part = |process| read(run, process, selection, &twin);
        run.workers.merge_in_order(
            &processes,
            |it: &Process| it.worker,
            part,
            |process, sums: Sums| {
                gaps.merge(&sums.gaps);
                is_cut |= sums.is_cut;
                aggregates.merge(process, sums, selection, run, tree);
            },
        );
        if is_cut {
            let message = "operations and bytes are summed in periods of up to 1/64 of the run, so those \
                           near the edges of the selected time may be on the wrong side";
            gaps.add("estimated", 1, message);
        }
        if aggregates.metric("ga.one_sided_ops").is_some_and(|metric| metric.total != Some(0)) {
            report_estimate(run, gaps);
        }
        aggregates
    }

    fn merge(
        &mut self,
        process: &Process,
        sums: Sums,
        selection: &Selection,
        run: &Run,
        tree: &mut Tree,
    ) {
        let first_column = run.counters.len();
        let used = FAMILIES.iter().enumerate().filter(|(index, _)| sums.families & 1 << index != 0);
        for (_, Family { id, metrics }) in used {
            let places: Vec<usize> =
                metrics.iter().map(|&metric| self.place(metric, first_column, tree)).collect();
            for (&[_, region, subject], values) in sums.selected.range([*id, 0, 0]..[id + 1, 0, 0])
            {
                let (path, position) = &sums.places[&region];
                let (node, mut values) = (tree.descend(NodeId::ROOT, path), *values);
                for ((&place, &(_, unit)), value) in places.iter().zip(*metrics).zip(&mut values) {
                    if unit == Unit::Ticks {
                        *value = process.clock.duration_ns((*value).max(0) as u64) as i64;
                    }
                    self.count(tree, node, place, *value);
                }
                if subject != 0 {
                    let (class, name) = sums
                        .subjects
                        .get(&(*id, subject))
                        .cloned()
                        .unwrap_or((0, "[unknown]".to_owned()));
                    let subject = self.subjects.entry((*id, name)).or_default();
                    if *id == ga::FAMILY.id {
                        let site = (node, position.clone());
                        add(subject.sites.entry(site).or_default(), values);
                    }
                    // Of two things with one name, the less is known of the one of the higher class.
                    subject.class = subject.class.max(class);
                    add(subject.paths.entry(node).or_default(), values);
                }
            }
        }
        if sums.heap.is_empty() {
            return;
        }
        let places = heap::METRICS.map(|name| self.place((name, Unit::Bytes), first_column, tree));
        self.heap.get_or_insert_default().add(
            process,
            &sums.heap,
            selection,
            &Axis::new(run, selection),
        );
        if selection.has_whole_processes() {
            for (region, values) in sums.heap.shares() {
                let node = tree.descend(NodeId::ROOT, &sums.places[&region].0);
                places
                    .into_iter()
                    .zip(values)
                    .for_each(|(place, value)| self.count(tree, node, place, value));
            }
        } else {
            places.into_iter().for_each(|place| self.metrics[place].total = None);
        }
    }

    /// The metric's index, which it gets now if it is new.
    fn place(
        &mut self,
        (name, unit): (&'static str, Unit),
        first_column: usize,
        tree: &mut Tree,
    ) -> usize {
        self.metrics.iter().position(|metric| metric.name == name).unwrap_or_else(|| {
            let unit = match unit {
                Unit::Count => None,
                Unit::Bytes => Some("bytes"),
                Unit::Ticks => Some("ns"),
            };
            let column = first_column + self.metrics.len();
            tree.widen(column + 1);
            self.metrics.push(Metric { name, unit, column, total: Some(0), has_regions: false });
            self.metrics.len() - 1
        })
    }

    fn count(&mut self, tree: &mut Tree, node: NodeId, place: usize, value: i64) {
        let metric = &mut self.metrics[place];
        metric.total = metric.total.map(|total| total.saturating_add(value));
        tree.count(node, metric.column, value);
    }

    /// Adds to a metric that another analysis works out from events. Times are nanoseconds already.
    pub(crate) fn add(
        &mut self,
        run: &Run,
        tree: &mut Tree,
        node: NodeId,
        metric: (&'static str, Unit),
        value: u64,
    ) {
        let place = self.place(metric, run.counters.len(), tree);
        self.metrics[place].has_regions = true;
        self.count(tree, node, place, value.try_into().unwrap_or(i64::MAX));
    }

    pub fn metric(&self, name: &str) -> Option<&Metric> {
        self.metrics.iter().find(|metric| metric.name == name)
    }

    pub(crate) fn subjects(&self, family: &Family) -> impl Iterator<Item = (&str, &Subject)> {
        let own = self.subjects.iter().filter(move |((id, _), _)| *id == family.id);
        own.map(|((_, name), subject)| (name.as_str(), subject))
    }
}

impl Metric {
    /// The path that has the most of it without its callees, and how much that is.
    pub fn heaviest(&self, tree: &Tree) -> Option<(NodeId, i64)> {
        let all = tree.ids().map(|node| (node, tree.own_count(node, self.column)));
        all.filter(|&(_, count)| count > 0).max_by_key(|&(_, count)| count)
    }
}

/// One in how many operations was timed, unless all were.
pub fn latency_period(run: &Run) -> Option<u32> {
    run.sources
        .iter()
        .find_map(|request| ga::period(request.strip_prefix("ga")?))
        .filter(|&period| period > 1)
}

fn report_estimate(run: &Run, gaps: &mut Gaps) {
    if let Some(period) = latency_period(run) {
        let period = count(period.into());
        gaps.add("estimated", 1, format!("the latency of Global Arrays is an estimate from one small operation in {period}; `-e ga@1` times all"));
    }
}
