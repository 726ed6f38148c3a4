//! Joining the GPU's work to the calls that asked for it, and putting both in the order of time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::ops::Range;

use rustc_hash::FxHashMap;
use skewline_format::gpu::{PAGEABLE, call_flags};
use skewline_format::record::{Record, RecordKind};
use skewline_store::{Gaps, Process, Run};

use super::work::{Activity, COPY_KINDS, Call, Operation, Shape, Work};
use crate::contexts::Contexts;
use crate::cursor::{Cursor, Step};
use crate::location::{Location, Stream};
use crate::selection::Selection;
use crate::tree::Tree;

/// Work is reported within a second of its end, and no queue holds this many calls.
const REMEMBERED_CALLS: usize = 1 << 20;
/// Records come out of order, so this many are held back.
const HELD: usize = 1 << 19;
/// By this much, work may seem to start before its call or to end after its report.
const CLOCK_ERROR_NS: u64 = 1_000_000;
const OWES_WORK: u32 = call_flags::LAUNCHES | call_flags::QUEUES;

const OWED: &str = "launches have no record of their kernel: it was lost, the process ended first, or another tool took CUPTI over";
const UNREPORTED: &str =
    "copies, memsets or graphs are missing: the GPU had not reported them when the recording ended";
const MOVED: &str = "kernels or copies had times before their call or after their report, and were moved, so idle and waiting times are estimates";
const ORPHANED: &str = "kernels or copies have no known call, and are under [unknown]";
const LATE: &str =
    "kernels or copies were reported too late to count towards idle and waiting times";

pub fn is_used_by(run: &Run, process: &Process) -> bool {
    process.has_kernels()
        || process
            .call_regions()
            .any(|region| run.functions[process.function_of(region)].is_cuda_call())
}

struct Host<'a> {
    cursor: Cursor<'a, Contexts>,
    next: Option<Step>,
    /// The number of its last call.
    latest: usize,
    /// The number and the region of the call that it is in.
    inside: Option<(usize, u32)>,
}

struct Joiner<'a, Each> {
    run: &'a Run,
    process: &'a Process,
    selection: &'a Selection,
    each: Each,
    tree: Tree,
    /// By correlation id: the number of a call. And those ids, oldest first.
    numbers: FxHashMap<u32, usize>,
    ids: VecDeque<(u32, usize)>,
    /// Each with its flags, which lose `OWES_WORK` as that comes. An open one has no end.
    calls: VecDeque<(Call, u32)>,
    /// The number of the first of `calls`.
    first: usize,
    /// By start, whether it is work, and the order of reading.
    held: BTreeMap<(u64, bool, u64), Activity>,
    count: u64,
    passed_ns: u64,
    losses: BTreeMap<&'static str, u64>,
}

/// Hands `each` all activity, work and calls by their starts, with the tree that has the calls'
/// paths. Returns that tree, and what is missing from the selected part.
pub fn read(
    run: &Run,
    process: &Process,
    selection: &Selection,
    each: impl FnMut(&Tree, Activity),
) -> (Tree, Gaps) {
    let (tree, numbers, ids, calls, held, losses) = Default::default();
    let mut joiner = Joiner {
        run,
        process,
        selection,
        each,
        tree,
        numbers,
        ids,
        calls,
        first: 0,
        held,
        count: 0,
        passed_ns: 0,
        losses,
    };
    let host = |it| Host {
        cursor: Cursor::new(it, Contexts::default()),
        next: None,
        latest: usize::MAX,
        inside: None,
    };
    let mut hosts =
        Vec::from_iter(Location::all_in(process).filter(|_| is_used_by(run, process)).map(host));
    let mut due = BinaryHeap::from_iter((0..hosts.len()).map(|index| Reverse((0, index))));
    let wanted = |kind| {
        use RecordKind::*;
        matches!(kind, GpuCall | GpuCallFailed | Kernel | KernelCount | GpuCopy)
    };
    while let Some(Reverse((_, index))) = due.pop() {
        let host = &mut hosts[index];
        host.next.take().into_iter().for_each(|step| joiner.step(host, step));
        host.next = match host.inside {
            Some(_) => host.cursor.next(wanted),
            None => host.cursor.next_but_calls(wanted),
        };
        due.extend(host.next.map(|_| Reverse((host.cursor.ticks, index))));
    }
    joiner.finish()
}

impl<Each: FnMut(&Tree, Activity)> Joiner<'_, Each> {
    fn call(&mut self, number: usize) -> Option<&mut (Call, u32)> {
        self.calls.get_mut(number.checked_sub(self.first)?)
    }

    fn call_of(&mut self, correlation: u32) -> Option<&mut (Call, u32)> {
        self.call(*self.numbers.get(&correlation)?)
    }

    fn lose(&mut self, message: &'static str, is_so: bool) {
        *self.losses.entry(message).or_default() += u64::from(is_so);
    }

    fn is_selected(&self, thread: Option<u32>, time_ns: u64) -> bool {
        self.selection.admits_thread(thread) && self.selection.window_ns().contains(&time_ns)
    }

    fn step(&mut self, host: &mut Host, step: Step) {
        let (now_ns, thread) = (host.cursor.time_ns(), host.cursor.location.thread.number);
        let Step::Record(record) = step else {
            let is_over =
                |&mut (_, region): &mut _| step == Step::End || step == Step::Exit(region);
            let ended = host.inside.take_if(is_over);
            return ended
                .into_iter()
                .for_each(|(number, _)| self.leave(number, now_ns, step == Step::End));
        };
        match record {
            Record::GpuCall { correlation, flags } => {
                if flags & call_flags::ALIAS == 0 {
                    let (contexts, names) =
                        (&mut host.cursor.stack, (self.process, &self.run.functions));
                    let path = contexts.path(contexts.current, (&mut self.tree, u32::MAX), names);
                    host.latest = self.first + self.calls.len();
                    // One without a region of its own ends no later than the call around it.
                    let inside = (host.latest, contexts.region(contexts.current));
                    if flags & call_flags::HIDDEN == 0 {
                        host.inside
                            .replace(inside)
                            .into_iter()
                            .for_each(|(it, _)| self.leave(it, now_ns, false));
                    }
                    self.calls.push_back((Call { thread, path, span_ns: now_ns..u64::MAX }, flags));
                }
                self.remember(correlation, host.latest);
            }
            Record::GpuCallFailed { correlation } => {
                self.call_of(correlation).into_iter().for_each(|(_, flags)| *flags &= !OWES_WORK)
            }
            Record::KernelCount { name, counter, bits }
                if self.is_selected(Some(thread), now_ns) =>
            {
                let (kernel, value) = (self.process.kernel_of(name), f64::from_bits(bits.0));
                (self.each)(&self.tree, Activity::Count { kernel, counter, value });
            }
            _ => self.work(record, now_ns),
        }
    }

    fn leave(&mut self, number: usize, now_ns: u64, is_at_end: bool) {
        let Some((call, flags)) = self.call(number) else { return };
        call.span_ns.end = now_ns;
        let (call, only_waits) = (call.clone(), *flags & call_flags::SYNCHRONISES != 0);
        // A thread that ends in a wait was waiting for work that had not ended, such as part of a graph.
        *flags |= if only_waits && is_at_end { call_flags::QUEUES } else { 0 };
        if only_waits || *flags & call_flags::BLOCKS != 0 {
            self.hold(call.span_ns.start, Activity::Blocking { call, only_waits });
        }
    }

    fn remember(&mut self, correlation: u32, number: usize) {
        self.numbers.insert(correlation, number);
        self.ids.push_back((correlation, number));
        if self.ids.len() > REMEMBERED_CALLS
            && let Some((id, number)) = self.ids.pop_front()
            && self.numbers.get(&id) == Some(&number)
        {
            self.numbers.remove(&id);
        }
        if self.calls.len() > REMEMBERED_CALLS {
            self.forget_call();
        }
    }

    fn forget_call(&mut self) -> Option<()> {
        let (call, flags) = self.calls.pop_front()?;
        let (is_selected, is_cut) = (
            self.is_selected(Some(call.thread), call.span_ns.start),
            self.process.fate.is_cut_short(),
        );
        self.first += 1;
        self.lose(OWED, is_selected && flags & call_flags::LAUNCHES != 0);
        self.lose(UNREPORTED, is_selected && is_cut && flags & call_flags::QUEUES != 0);
        Some(())
    }

    fn work(&mut self, record: Record, reported_ns: u64) {
        let (Record::Kernel { age_ns, duration_ns, device, context, stream, correlation, .. }
        | Record::GpuCopy { age_ns, duration_ns, device, context, stream, correlation, .. }) =
            record
        else {
            return;
        };
        let (work, settled) = match record {
            Record::Kernel {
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
                ..
            } => {
                let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
                let shape = Shape {
                    grid,
                    block,
                    registers_per_thread,
                    static_shared_bytes,
                    dynamic_shared_bytes,
                    local_bytes,
                };
                (Work::Kernel(self.process.kernel_of(name), shape), OWES_WORK)
            }
            Record::GpuCopy { kind, flags, bytes, .. } => {
                let kind = COPY_KINDS.get(kind as usize).unwrap_or(&COPY_KINDS[0]);
                (Work::Copy { kind, is_pageable: flags & PAGEABLE != 0, bytes }, call_flags::QUEUES)
            }
            _ => return,
        };
        let known = self.call_of(correlation).map(|(call, flags)| {
            *flags &= !settled;
            (call.clone(), *flags & call_flags::COPIES != 0)
        });
        let called_ns = known.as_ref().map_or(0, |(call, _)| call.span_ns.start);
        let told_ns = reported_ns.saturating_sub_signed(age_ns);
        let possible_ns = told_ns.min(reported_ns.saturating_sub(duration_ns)).max(called_ns);
        let is_moved = possible_ns.abs_diff(told_ns) > CLOCK_ERROR_NS;
        let start_ns = if is_moved { possible_ns } else { told_ns };
        let span_ns: Range<u64> = start_ns..start_ns.saturating_add(duration_ns);
        self.lose(MOVED, is_moved);
        self.lose(ORPHANED, known.is_none() && self.is_selected(None, start_ns));
        self.lose(LATE, start_ns < self.passed_ns);
        // A copy to or from pageable memory blocks although it is called asynchronous.
        if let Some((call, true)) = known.clone()
            && (span_ns.end..u64::MAX).contains(&call.span_ns.end)
        {
            self.hold(call.span_ns.start, Activity::Blocking { call, only_waits: false });
        }
        let (stream, call) = (Stream { device, number: stream }, known.map(|(call, _)| call));
        self.hold(
            start_ns,
            Activity::Operation(Operation { stream, context, correlation, span_ns, work, call }),
        );
    }

    fn hold(&mut self, start_ns: u64, activity: Activity) {
        self.count += 1;
        self.held
            .insert((start_ns, matches!(activity, Activity::Operation(_)), self.count), activity);
        if self.held.len() > HELD {
            self.pass();
        }
    }

    fn pass(&mut self) -> Option<()> {
        let ((start_ns, ..), activity) = self.held.pop_first()?;
        self.passed_ns = self.passed_ns.max(start_ns);
        (self.each)(&self.tree, activity);
        Some(())
    }

    fn finish(mut self) -> (Tree, Gaps) {
        while self.forget_call().is_some() {}
        while self.pass().is_some() {}
        let (mut gaps, losses) = (Gaps::default(), self.losses.into_iter());
        losses
            .filter(|&(_, count)| count > 0)
            .for_each(|(message, count)| gaps.add("lost-gpu-records", count, message));
        (self.tree, gaps)
    }
}
