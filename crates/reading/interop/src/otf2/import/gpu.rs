//! The work in a process's accelerator streams. It is held in memory.

use std::collections::{BTreeSet, VecDeque};
use std::io;

use skewline_format::gpu::{PAGEABLE, call_flags, call_name, copy_kind, flags_of};
use skewline_format::record::Record;
use skewline_model::gpu::COPY_KINDS;

use super::definitions::Location;
use super::process::{Process, name_of};
use crate::otf2::binding::Event;
use crate::otf2::binding::constants::role;
use crate::otf2::parameters::{BYTES, GPU_CALL, IS_PAGEABLE, Values};

/// Stands among the kinds of copy.
const KERNEL: u32 = u32::MAX;
/// So many pieces of work may be open on one stream.
const MAX_OVERLAP: usize = 64;

#[derive(Clone, Copy)]
enum Work {
    /// The archive's region.
    Kernel(u32),
    /// The kind and the bytes.
    Copy(u32, u64),
}

#[derive(Default)]
pub(super) struct Gpu {
    /// With the ticks of their ends, by those.
    records: VecDeque<(u64, Record<'static>)>,
    /// Work for which a call is to be found: its kind, its start and its correlation.
    unasked: BTreeSet<(u32, u64, u32)>,
    /// What has been asked for since the last call that waits for all work.
    queued: Vec<(u32, u64, u32)>,
    kernels: BTreeSet<u32>,
}

/// The device and the stream in a name such as `CUDA[0:7]`.
fn numbers_in(name: &str) -> Option<(u32, u32)> {
    let mut numbers = name.rsplit(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
    numbers.next().zip(numbers.next()).map(|(stream, device)| (device, stream))
}

impl Gpu {
    pub fn read(process: &mut Process) -> io::Result<Gpu> {
        let mut gpu = Gpu::default();
        for (index, location) in (1..).zip(&process.unit.streams) {
            let name = process.archive.definitions.text(location.name);
            gpu.read_stream(process, location, numbers_in(name).unwrap_or((0, index)))?;
            process.archive.progress.finish_part();
        }
        for &id in &gpu.kernels {
            let name = name_of(&process.archive.definitions, id);
            process.define(&Record::KernelName { id, name: name.as_bytes() })?;
        }
        gpu.records.make_contiguous().sort_by_key(|&(ticks, _)| ticks);
        Ok(gpu)
    }

    fn read_stream(
        &mut self,
        process: &mut Process,
        location: &Location,
        stream: (u32, u32),
    ) -> io::Result<()> {
        let (archive, all) = (process.archive, &process.archive.definitions);
        // Each with the region or the transfer that it is, and its start.
        let (mut open, mut values, mut lost) = (Vec::new(), Values::default(), 0);
        archive.read(location, &mut process.gaps, &mut |ticks, event, _| {
            let copy = |kind, bytes| Some(Work::Copy(kind, bytes));
            let ended = match event {
                Event::Enter { region } => {
                    let is_artificial =
                        all.regions.get(&region).is_some_and(|it| it.role == role::ARTIFICIAL);
                    let name = name_of(all, region);
                    let kind =
                        COPY_KINDS.iter().position(|&kind| kind == name.trim_matches(['[', ']']));
                    // Other tools mark a stream's idle time with such a region.
                    let work = if is_artificial {
                        kind.and_then(|kind| copy(kind as u32, 0))
                    } else {
                        Some(Work::Kernel(region))
                    };
                    open.push((Ok(region), ticks, work));
                    return Ok(true);
                }
                Event::RmaGet { id, bytes, .. } | Event::RmaPut { id, bytes, .. } => {
                    let is_get = matches!(event, Event::RmaGet { .. });
                    let kind =
                        if is_get { copy_kind::HOST_TO_DEVICE } else { copy_kind::DEVICE_TO_HOST };
                    open.push((Err(id), ticks, copy(kind, bytes)));
                    return Ok(true);
                }
                Event::ParameterUnsignedInt { parameter, value } if archive.is_ours => {
                    values.set(parameter, value);
                    return Ok(true);
                }
                Event::Leave { region } => Ok(region),
                Event::RmaOpCompleteBlocking { id, .. } => Err(id),
                Event::Other { subject: "" } => return Ok(true),
                _ => {
                    lost += 1;
                    return Ok(true);
                }
            };
            match open
                .iter()
                .rev()
                .take(MAX_OVERLAP)
                .position(|it| it.0 == ended)
                .map(|back| open.remove(open.len() - 1 - back))
            {
                Some((_, start, Some(work))) => {
                    self.add(stream, [start, ticks], work, &std::mem::take(&mut values))
                }
                Some(_) => {}
                None => lost += 1,
            }
            Ok(true)
        })?;
        process.lose(
            lost + open.len() as u64,
            "events of accelerators are neither a whole kernel nor a whole copy, and are left out",
        );
        Ok(())
    }

    fn add(
        &mut self,
        (device, stream): (u32, u32),
        [start, end]: [u64; 2],
        work: Work,
        values: &Values,
    ) {
        let correlation = values.get(GPU_CALL).map(|given| given as u32).unwrap_or_else(|| {
            let next = self.records.len() as u32 + 1;
            self.unasked.insert((
                if let Work::Copy(kind, _) = work { kind } else { KERNEL },
                start,
                next,
            ));
            next
        });
        let (age_ns, duration_ns, context) = ((end - start) as i64, end - start, 0);
        let record = match work {
            Work::Kernel(name) => {
                self.kernels.insert(name);
                let [grid_x, grid_y, grid_z, block_x, block_y, block_z] = [0; 6];
                let [registers_per_thread, static_shared_bytes, dynamic_shared_bytes, local_bytes] =
                    [0; 4];
                Record::Kernel {
                    age_ns,
                    duration_ns,
                    device,
                    context,
                    stream,
                    correlation,
                    name,
                    grid_x,
                    grid_y,
                    grid_z,
                    block_x,
                    block_y,
                    block_z,
                    registers_per_thread,
                    static_shared_bytes,
                    dynamic_shared_bytes,
                    local_bytes,
                }
            }
            Work::Copy(kind, bytes) => {
                let flags = if values.get(IS_PAGEABLE) == Some(1) { PAGEABLE } else { 0 };
                let bytes = values.get(BYTES).unwrap_or(bytes);
                Record::GpuCopy {
                    age_ns,
                    duration_ns,
                    device,
                    context,
                    stream,
                    correlation,
                    kind,
                    flags,
                    bytes,
                }
            }
        };
        self.records.push_back((end, record));
    }

    /// The next piece of work, if it has ended by then.
    pub fn ended_by(&mut self, ticks: u64) -> Option<(u64, Record<'static>)> {
        self.records.pop_front_if(|(end, _)| *end <= ticks)
    }

    /// A trace does not say which work a call has asked for. It is taken to be the first of its
    /// kind that starts after the call does, and that no earlier call has asked for.
    pub fn call(&mut self, name: &str, [enter, exit]: [u64; 2]) -> Option<Record<'static>> {
        /// A small copy to the device may start this long after its blocking call has returned.
        const STAGING_NS: u64 = 1_000_000;
        let name = call_name(name)?;
        let flags = flags_of(name);
        let kinds: &[u32] = match name {
            _ if flags & call_flags::LAUNCHES != 0 => &[KERNEL],
            _ if !name.contains("Memcpy") => &[],
            _ if name.contains("HtoD") => &[copy_kind::HOST_TO_DEVICE],
            _ if name.contains("DtoH") => &[copy_kind::DEVICE_TO_HOST],
            _ => &[copy_kind::HOST_TO_DEVICE, copy_kind::DEVICE_TO_HOST],
        };
        let blocks = flags & call_flags::BLOCKS != 0;
        let first = |&kind: &u32| {
            let latest = match kind {
                _ if !blocks => u64::MAX,
                copy_kind::HOST_TO_DEVICE => exit.saturating_add(STAGING_NS),
                _ => exit,
            };
            self.unasked.range((kind, enter, 0)..=(kind, latest, u32::MAX)).next().copied()
        };
        let work = kinds.iter().filter_map(first).min_by_key(|work| work.1);
        work.inspect(|work| _ = self.unasked.remove(work));
        // A trace may lack some work. What has not started by the end of a wait for all was not asked for yet.
        if blocks || name.ends_with("CtxSynchronize") || name.ends_with("DeviceSynchronize") {
            self.unasked.extend(self.queued.drain(..).filter(|work| work.1 > exit));
        }
        self.queued.extend(work.filter(|_| !blocks));
        (flags != 0)
            .then_some(Record::GpuCall { correlation: work.map_or(0, |work| work.2), flags })
    }
}
