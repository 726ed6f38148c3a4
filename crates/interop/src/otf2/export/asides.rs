//! The locations of a process whose events a run has in no order. They are sorted in memory.

use std::collections::BTreeMap;
use std::io;

use skewline_analysis::trace::{self, GpuWork, Party};
use skewline_format::record::Record;
use skewline_format::stream::Decoder;

use super::{Export, Unit};
use crate::otf2::binding::Event;
use crate::otf2::binding::constants::{location_group_type, location_type};
use crate::otf2::metrics::Shape;

impl<'a> Export<'a> {
    /// The values that plugins have given times of their own. `parties` have the locations from
    /// `first` on.
    pub(super) fn stamped_values(
        &mut self,
        unit: Unit<'a>,
        parties: &[Party],
        first: u64,
    ) -> io::Result<()> {
        let (process, window_ns, mut values) = (unit.process, self.source.window_ns(), Vec::new());
        if process.annotations.series.is_empty() {
            return Ok(());
        }
        let lanes =
            parties.iter().map(|party| &party.thread.events).chain([&process.annotations.chunks]);
        let mut reader = process.reader();
        for chunk in lanes.flat_map(|lane| process.unbundled(lane)) {
            // The pass over the calls has reported any damage.
            for record in Decoder::new(reader.read(&chunk).unwrap_or_default()).records() {
                if let Record::StampedValue { series, thread, ticks, bits } = record
                    && let Some(series) = process.annotations.series.get(&series)
                    && let Ok(index) = parties
                        .binary_search_by_key(&thread.wrapping_sub(1), |party| party.thread.number)
                    && window_ns.contains(&process.clock.time_ns(ticks))
                {
                    values.push((process.clock.time_ns(ticks), series, first + index as u64, bits));
                }
            }
        }
        if values.is_empty() {
            return Ok(());
        }
        values.sort_by_key(|&(time_ns, ..)| time_ns);
        self.location(("plugins", location_type::METRIC, unit.group), |export, out| {
            values.into_iter().try_for_each(|(time_ns, series, thread, bits)| {
                let (metric, kind) = (
                    export.catalog.metric(series, unit, thread),
                    Shape::of(series.flags).value_type,
                );
                out.write(time_ns, Event::Metric { metric, types: &[kind], values: &[bits] })
            })
        })
    }

    pub(super) fn gpu_streams(&mut self, unit: Unit<'a>) -> io::Result<()> {
        let (source, window_ns) = (self.source, self.source.window_ns());
        let mut contexts = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        trace::gpu_operations(source.run, unit.process, &window_ns, |operation| {
            let region = match operation.work {
                GpuWork::Kernel(function) => self.catalog.region(function),
                GpuWork::Copy { kind, .. } => self.catalog.copy_region(kind),
            };
            let (start_ns, end_ns) = (
                operation.span_ns.start.max(window_ns.start),
                operation.span_ns.end.min(window_ns.end),
            );
            let streams = contexts.entry((operation.device, operation.context)).or_default();
            streams.entry(operation.stream).or_default().push((start_ns, end_ns, region));
        });
        for ((device, context), streams) in contexts {
            let name = format!("GPU {device} context {context} of {}", unit.process.label());
            let group =
                self.catalog.group(&name, location_group_type::ACCELERATOR, unit.node, unit.group);
            for (stream, mut operations) in streams {
                operations.sort_unstable();
                let name = format!("GPU {device} stream {stream}");
                self.location((&name, location_type::STREAM, group), |export, out| {
                    let mut last_ns = 0;
                    operations.into_iter().try_for_each(|(start_ns, end_ns, region)| {
                        if start_ns < std::mem::replace(&mut last_ns, end_ns) {
                            export.lose("GPU operations that overlap on one stream start later");
                        }
                        out.write(start_ns, Event::Enter { region })?;
                        out.write(end_ns, Event::Leave { region })
                    })
                })?;
            }
        }
        Ok(())
    }
}
