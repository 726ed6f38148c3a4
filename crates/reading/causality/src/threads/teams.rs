//! Adding up a process's parallel regions, and the time outside them.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use skewline_model::stacks::call_path;
use skewline_model::{LocationId, Meanwhile, accumulate};
use skewline_store::Process;

use crate::matcher::{Detail, ParallelRegion, Remainder, Scope, Serial};

pub(super) struct Teams<'a> {
    scope: &'a Scope<'a>,
    /// Each thread's number in its first team.
    pub numbers: Vec<(LocationId, u32)>,
    regions: FxHashMap<u32, ParallelRegion>,
    /// By thread, and by the region that the time led up to.
    serial: BTreeMap<(LocationId, Option<u32>), (u64, Meanwhile)>,
}

impl<'a> Teams<'a> {
    pub fn new(scope: &'a Scope) -> Teams<'a> {
        Teams { scope, numbers: Vec::new(), regions: FxHashMap::default(), serial: BTreeMap::new() }
    }

    /// Adds the selected part of a thread's span to one of a region's sums.
    pub fn add(
        &mut self,
        (thread, region): (LocationId, u32),
        span_ns: &Range<u64>,
        sum: impl FnOnce(&mut ParallelRegion) -> &mut u64,
    ) {
        let selected_ns = self.scope.selected(thread, span_ns).map(|it| it.end - it.start).sum();
        accumulate(sum(self.regions.entry(region).or_default()), selected_ns);
    }

    /// A `region` opens where the span ends.
    pub fn add_serial(&mut self, (thread, region): (LocationId, Option<u32>), span_ns: Range<u64>) {
        let counts = self.scope.admits(thread) && self.scope.window(thread).contains(span_ns.end);
        region
            .inspect(|&region| self.regions.entry(region).or_default().calls += u64::from(counts));
        for span_ns in self
            .scope
            .selected(thread, &span_ns)
            .filter(|_| self.scope.detail > Detail::Dependencies)
        {
            let (sum_ns, meanwhile) = self.serial.entry((thread, region)).or_default();
            accumulate(sum_ns, span_ns.end - span_ns.start);
            self.scope.timelines.of(thread).observe(span_ns, meanwhile);
        }
    }

    pub fn finish(mut self, process: &Process, remainder: &mut Remainder) {
        let mut threads = BTreeMap::<LocationId, (u64, Meanwhile)>::new();
        for ((thread, region), (all_ns, mut meanwhile)) in self.serial {
            let serial_ns =
                all_ns.saturating_sub(self.scope.timelines.of(thread).drop_calls(&mut meanwhile));
            region.inspect(|&it| {
                accumulate(&mut self.regions.entry(it).or_default().serial_ns, serial_ns)
            });
            let (sum_ns, all) = threads.entry(thread).or_default();
            accumulate(sum_ns, serial_ns);
            all.merge(&meanwhile);
        }
        let members = self.regions.values().map(|region| region.shares_ns.len()).max().unwrap_or(0);
        remainder.serial.extend(threads.into_iter().map(|(location, (serial_ns, meanwhile))| {
            let path = self.scope.timelines.of(location).main_path(&meanwhile).unwrap_or_default();
            Serial { location, serial_ns, members, path }
        }));
        remainder.numbers.extend(self.numbers.into_iter().filter(|_| members > 1));
        let named = |(id, region)| ParallelRegion {
            path: call_path(process, &self.scope.run.functions, id),
            ..region
        };
        remainder.regions.extend(self.regions.into_iter().map(named));
    }
}
