//! The event path: entering and leaving regions.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

use skewline_format::Ids;
use skewline_format::payload::{EXIT, MAX_WORD_REGION};
use skewline_format::record::{MAX_OPENING_DEPTH, Record};
use skewline_sys::signal::Blocked;
use skewline_sys::{Result, arch, clock};

use super::calls::{Call, Calls};
use super::doubts::Doubt;
use super::{Thread, pause};
use crate::Process;
use crate::costs::Chore;
use crate::output::Window;

/// Values of a thread's gate other than its process's address.
pub(super) const BUSY: usize = 1;
const STOPPED: usize = 2;

/// What the quick path reads comes first.
#[repr(C)]
pub(super) struct Events {
    /// The quick path writes below this offset. It only reads the cycle counter, so with any other
    /// clock, or with counters to read, this is 0. It also stops where a review is due.
    pub(super) quick_bytes: u32,
    /// Its timeline has ended, and the window is one of its tail.
    pub(super) is_sealed: bool,
    pub(super) window: Window,
    pub(super) calls: Calls,
    /// How many calls were open at the thread's last `vfork`.
    vfork_depth: usize,
}

impl Events {
    pub(super) fn new(window: Window) -> Result<Events> {
        Ok(Events {
            quick_bytes: 0,
            is_sealed: false,
            window,
            calls: Calls::new()?,
            vfork_depth: 0,
        })
    }

    pub(super) fn assign(&mut self, thread: u32, ticks: u64) {
        self.quick_bytes = if clock::is_quick() { self.window.capacity_bytes } else { 0 };
        self.window.assign(thread, ticks);
    }

    #[inline(always)]
    fn push_quickly(&mut self, region: u32) -> bool {
        let used_bytes = self.window.used_bytes();
        // SAFETY: there is room.
        used_bytes < self.quick_bytes
            && unsafe { self.window.push_word(used_bytes, region, arch::cycles()) }
    }

    /// Writes any enter or exit, unless the window is full.
    pub(super) fn push(&mut self, region: u32, ticks: u64) -> bool {
        if region > MAX_WORD_REGION {
            return self.window.push(&Record::Enter { region }, ticks);
        }
        let word = |window: &mut Window| {
            let used_bytes = window.used_bytes();
            // SAFETY: there is room.
            used_bytes < window.capacity_bytes
                && unsafe { window.push_word(used_bytes, region, ticks.max(window.last_ticks)) }
        };
        word(&mut self.window)
            || self.window.push(&Record::Elapse {}, ticks) && word(&mut self.window)
    }
}

/// The sole right to write the calling thread's events.
pub struct Recording {
    pub thread: &'static Thread,
    /// What the gate becomes on drop.
    gate: usize,
}

impl Thread {
    pub(super) fn open_gate(&self) {
        self.gate.store(&raw const *self.process as usize, Relaxed);
    }

    /// For the calling thread only.
    #[inline(always)]
    pub fn try_record(&'static self) -> Option<Recording> {
        let gate = self.gate.load(Relaxed);
        if gate != Process::running().map_or(0, |process| &raw const *process as usize) {
            return None;
        }
        self.gate.store(BUSY, Relaxed);
        compiler_fence(SeqCst);
        Some(Recording { thread: self, gate })
    }
}

impl Drop for Recording {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        self.thread.gate.store(self.gate, Relaxed);
    }
}

impl Recording {
    /// Succeeds in the usual case, and calls nothing.
    #[inline(always)]
    pub fn quickly() -> Option<Recording> {
        Thread::in_slot()?.try_record()
    }

    /// Takes the right for an event, and registers the thread if need be. If that fails in a
    /// measured process, the event counts as lost.
    pub fn for_event() -> Option<Recording> {
        let thread = Thread::current();
        let recording = thread.and_then(Thread::try_record);
        if recording.is_none() && thread.is_none_or(|thread| thread.gate.load(Relaxed) != STOPPED) {
            Process::running()?.output.header.lost_events.fetch_add(1, Relaxed);
        }
        recording
    }

    /// Takes the right if the thread is registered and is not in the middle of an event.
    pub fn if_free() -> Option<Recording> {
        Thread::registered()?.try_record()
    }

    /// Takes the right for a jump up the stack. If it is taken, a signal handler is jumping out of
    /// an event that will never complete.
    pub fn for_jump() -> Option<Recording> {
        let thread = Thread::registered()?;
        if thread.gate.load(Relaxed) != BUSY {
            return thread.try_record();
        }
        thread.open_gate();
        let mut recording = thread.try_record()?;
        // The event may be half written. A new chunk states the time and the open calls afresh.
        recording.start_chunk().then_some(recording)
    }

    #[inline(always)]
    pub(super) fn events(&mut self) -> &mut Events {
        // SAFETY: the gate admits one `Recording` at a time.
        unsafe { &mut *self.thread.events.get() }
    }

    /// The open calls, outermost first.
    pub fn calls(&mut self) -> &[Call] {
        self.events().calls.open()
    }

    /// Sets the innermost call's [`Call::jump_mark`].
    pub fn mark_jump(&mut self, stack_pointer: usize) {
        self.events().calls.top().jump_mark = stack_pointer as u32;
    }

    /// Call this before a `vfork`, whose child records as this thread.
    pub fn mark_vfork(&mut self) {
        self.events().vfork_depth = self.events().calls.depth();
    }

    /// Exits the calls that the child of a `vfork` has open, since it will not return from them.
    pub(crate) fn end_vfork(&mut self) {
        let depth = self.events().vfork_depth;
        self.unwind_to(depth);
    }

    /// Enters a function in the usual case, and calls nothing. Otherwise use
    /// [`Recording::enter_function`].
    #[inline(always)]
    pub fn enter_function_quickly(&mut self, call: Call) -> bool {
        self.events().calls.is_inside_top(call.entry.stack_pointer) && self.enter_quickly(call)
    }

    /// Likewise for its exit, with [`Recording::exit_function`].
    #[inline(always)]
    pub fn exit_function_quickly(&mut self, function: usize, stack_pointer: usize) -> bool {
        let calls = &mut self.events().calls;
        // SAFETY: the bottom element matches no function.
        calls.top().function == function
            && unsafe { calls.is_inside_caller(stack_pointer) }
            && self.exit_quickly(function)
    }

    /// Enters a call in the usual case, and calls nothing. Otherwise use [`Recording::enter`].
    #[inline(always)]
    pub(super) fn enter_quickly(&mut self, call: Call) -> bool {
        let events = self.events();
        let fits = call.region.wrapping_sub(1) < MAX_WORD_REGION && !events.calls.is_full();
        let is_written = fits && !pause::is_any_paused() && events.push_quickly(call.region);
        if is_written {
            // SAFETY: the stack is not full.
            unsafe { events.calls.push(call) };
        }
        is_written
    }

    /// Exits the innermost call in the usual case, and calls nothing. `function` is not 0.
    #[inline(always)]
    pub(super) fn exit_quickly(&mut self, function: usize) -> bool {
        let events = self.events();
        let top = events.calls.top();
        let is_written = top.function == function && top.is_recorded() && events.push_quickly(EXIT);
        if is_written {
            // SAFETY: the bottom element matches no function.
            unsafe { events.calls.pop() };
        }
        is_written
    }

    pub fn enter(&mut self, call: Call) {
        if self.thread.is_paused() && (call.is_function() || call.is_named()) {
            return self.enter_at(Call { region: Call::UNRECORDED, ..call }, 0);
        }
        self.enter_at(call, clock::ticks());
    }

    pub(super) fn enter_at(&mut self, call: Call, ticks: u64) {
        if self.make_room() && (!call.is_recorded() || self.write(call, call.region, ticks)) {
            // SAFETY: the stack is not full.
            unsafe { self.events().calls.push(call) };
        }
    }

    /// Exits the innermost open call of `function`, and all calls that were left open inside it.
    /// Named regions go on: a function may begin one for its caller.
    pub fn exit(&mut self, function: usize) {
        match self.calls().iter().rposition(|call| call.function == function) {
            Some(depth) => {
                if self.calls()[depth + 1..].iter().any(Call::is_function) {
                    self.thread.report(Doubt::LeftUnseen);
                }
                self.lift_out(depth, Call::is_named)
            }
            None => drop(self.thread.process.output.header.unmatched_exits.fetch_add(1, Relaxed)),
        }
    }

    /// Exits calls until `depth` are left.
    pub fn unwind_to(&mut self, depth: usize) {
        self.unwind_at(depth, clock::ticks());
    }

    pub(super) fn unwind_at(&mut self, depth: usize, ticks: u64) {
        while self.events().calls.depth() > depth
            && let top = *self.events().calls.top()
            && (!top.is_recorded() || self.write(top, EXIT, ticks))
        {
            // SAFETY: a call is open.
            unsafe { self.events().calls.pop() };
        }
    }

    /// Takes over the calls that were open in the parent at a fork. They are not counted again.
    pub(super) fn inherit(&mut self, calls: &[Call]) {
        let is_inherited = |call: &&Call| call.is_function() || call.is_named();
        if !calls.iter().any(|call| is_inherited(&call)) {
            return;
        }
        let (thread, blocked) = (self.thread, Blocked::all());
        thread.on_own_stack(&blocked, || {
            for &call in calls.iter().filter(is_inherited) {
                let process = thread.process;
                let region = match call.is_function() {
                    true => process.code.function(process, call.function, |_, _| false, &blocked),
                    false => self.inherited_region(call),
                };
                if let (Some(region), true) = (region, self.make_room()) {
                    // SAFETY: the stack is not full.
                    unsafe { self.events().calls.push(Call { region, ..call }) };
                }
            }
            self.start_chunk();
        });
    }

    fn make_room(&mut self) -> bool {
        if self.events().calls.is_full()
            && let Err(errno) = self.events().calls.grow()
        {
            self.thread.process.output.fail(errno);
            self.stop();
        }
        !self.is_stopped()
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.gate == STOPPED
    }

    /// Ends this thread's events for good, after recording has failed.
    pub fn stop(&mut self) {
        self.gate = STOPPED;
    }

    /// Writes a record that is no enter or exit.
    pub fn note_at(&mut self, record: &Record, ticks: u64) {
        if self.events().is_sealed || !self.events().window.push(record, ticks) {
            self.note_in_new_chunk(record, ticks);
        }
    }

    #[inline(never)]
    pub(super) fn note_in_new_chunk(&mut self, record: &Record, ticks: u64) {
        let is_written = self.events().is_sealed && self.events().window.push(record, ticks);
        if !is_written && self.start_chunk() {
            self.events().window.push(record, ticks);
        }
        if self.events().is_sealed {
            self.count_record(record);
        }
    }

    /// The enter of `call`, or with [`EXIT`] as the region its exit.
    fn write(&mut self, call: Call, region: u32, ticks: u64) -> bool {
        if !self.has_ended_timeline() {
            self.review_if_due();
            if let Some(watcher) = self.thread.watcher.get() {
                watcher(self, ticks);
            }
            self.read_meter(ticks);
        }
        let push = |events: &mut Events| !events.is_sealed && events.push(region, ticks);
        if push(self.events())
            || !self.events().is_sealed && self.start_chunk() && push(self.events())
        {
            return true;
        }
        self.events().is_sealed && self.count_event(call, region, ticks)
    }

    /// False if recording has failed.
    #[inline]
    pub(super) fn start_chunk(&mut self) -> bool {
        match self.events().is_sealed {
            true => self.turn_tail() || !self.is_stopped(),
            false => self.has_ended_timeline() || self.replace_chunk(),
        }
    }

    pub(crate) fn enlarge_window(&mut self) {
        self.events().window.expect(crate::output::Sizes::MAX_BYTES);
        self.start_chunk();
    }

    #[cold]
    #[inline(never)]
    fn replace_chunk(&mut self) -> bool {
        let (start_ticks, thread, blocked) = (clock::ticks(), self.thread, Blocked::all());
        let is_started = thread.on_own_stack(&blocked, || {
            if !thread.process.admits(&self.events().window, &blocked) {
                self.seal();
                return true;
            }
            self.review_events();
            let events = self.events();
            events.window.expect(opening_bytes(events.calls.depth()));
            let is_flushed = events.window.flush(&thread.process.output, &blocked).is_ok();
            let is_started = is_flushed && write_opening(events, |_| true);
            self.restart_review();
            thread.process.add_chore(Chore::Files, start_ticks, &blocked);
            is_started
        });
        if !is_started {
            self.stop();
        }
        // Signals that were held back, and the loss of the core, take their time here.
        drop(blocked);
        self.excuse_since(start_ticks);
        is_started
    }
}

/// At most, with the event that follows.
fn opening_bytes(depth: usize) -> usize {
    5 * depth.min(MAX_OPENING_DEPTH) + 64
}

pub(super) fn write_opening(
    Events { window, calls, .. }: &mut Events,
    is_listed: fn(&Call) -> bool,
) -> bool {
    let mut regions = [const { core::mem::MaybeUninit::uninit() }; MAX_OPENING_DEPTH];
    let open = || calls.open().iter().filter(|call| call.is_recorded() && is_listed(call));
    let count =
        regions.iter_mut().zip(open()).map(|(place, call)| place.write(call.region)).count();
    // SAFETY: the first `count` are written.
    let regions = Ids::Plain(unsafe { regions[..count].assume_init_ref() });
    count == 0 || window.push(&Record::Opening { depth: open().count() as u32, regions }, 0)
}
