//! The locations of a process whose events a run has in no order. They are sorted in memory.

use std::collections::BTreeMap;
use std::io;

use skewline_model::gpu::Work;
use skewline_model::values::{self, Quantity, Value};
use skewline_model::{Location, common};

use super::catalog::Unit;
use super::state::Export;
use crate::otf2::binding::Event;
use crate::otf2::binding::constants::{location_group_type, location_type};
use crate::otf2::metrics::Shape;
use crate::otf2::parameters::{BYTES, GPU_CALL, IS_PAGEABLE};

impl<'a> Export<'a> {
    /// The values that plugins have given times of their own. `locations` have the locations from
    /// `first` on.
    pub(super) fn stamped_values(
        &mut self,
        unit: Unit<'a>,
        locations: &[Location<'a>],
        first: u64,
    ) -> io::Result<()> {
        let (process, window_ns, mut values) = (unit.process, self.source.window_ns(), Vec::new());
        if process.annotations.series.is_empty() {
            return Ok(());
        }
        let mut take = |value: Value<'a>, thread| {
            if let (Quantity::Series(series, _), Some(bits)) = (value.quantity, value.stamped)
                && let Ok(index) = locations.binary_search_by_key(&thread, |it| it.thread.number)
                && window_ns.contains(&value.time_ns)
            {
                values.push((value.time_ns, series, first + index as u64, bits));
            }
        };
        values::of_process(self.source.run, process, &mut take);
        for &location in locations {
            values::of_thread(self.source.run, location, |value| {
                take(value, location.thread.number)
            });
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
        source.gpu_operations(unit.process, |operation| {
            let mut parameters = vec![(GPU_CALL, operation.correlation.into())];
            let region = match operation.work {
                Work::Kernel(function, _) => self.catalog.region(function),
                Work::Copy { kind, bytes, is_pageable } => {
                    parameters.extend([(BYTES, bytes), (IS_PAGEABLE, is_pageable.into())]);
                    self.catalog.copy_region(kind)
                }
            };
            let span_ns = common(&operation.span_ns, &window_ns);
            let streams = contexts.entry((operation.stream.device, operation.context)).or_default();
            streams.entry(operation.stream.number).or_default().push((
                span_ns.start,
                span_ns.end,
                region,
                parameters,
            ));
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
                    operations.into_iter().try_for_each(|(start_ns, end_ns, region, parameters)| {
                        if start_ns < std::mem::replace(&mut last_ns, end_ns) {
                            export.lose("GPU operations that overlap on one stream start later");
                        }
                        out.write(start_ns, Event::Enter { region })?;
                        out.parameters(start_ns, parameters)?;
                        out.write(end_ns, Event::Leave { region })
                    })
                })?;
            }
        }
        Ok(())
    }
}
