//! Regions and markers that are known by their names.
//!
//! They share the stack with calls, but need not nest with them. Whatever is still open inside one
//! that ends is left with it and entered again, so every total stays exact.

use core::ops::Range;

use skewline_format::Ids;
use skewline_format::annotation::stray;
use skewline_format::record::{MAX_SAMPLE_DEPTH, Record};
use skewline_sys::arch::Caller;
use skewline_sys::clock;
use skewline_sys::signal::Blocked;

use super::counts::Heat;
use super::doubts::Doubt;
use super::{Call, Recording, Thread};
use crate::names::{self, Name};

/// A sample lists no more of the open calls. Regions come first.
pub(super) const MAX_WITHIN_DEPTH: usize = 1024;
/// More than an enter takes, with the counters that are read for it.
const ENTER_BYTES: u32 = 1024;

/// Takes the place of a function's address.
#[inline(always)]
fn key(name: &[u8]) -> usize {
    Call::FIRST_NOT_A_FUNCTION | names::hash(name)
}

impl Call {
    pub(super) fn is_named(&self) -> bool {
        self.function >> 62 == 2
    }

    /// Regions of one family must nest with each other. A named call has no other use for the field.
    fn family(&self) -> u32 {
        self.entry.return_address as u32
    }
}

impl Recording {
    /// A jump or an exception leaves a region only if it leaves the call around it.
    #[inline(always)]
    fn stack_pointer_for_region(&mut self) -> usize {
        let top = self.events().calls.top();
        if top.function == 0 { usize::MAX } else { top.entry.stack_pointer }
    }

    #[inline(always)]
    fn named_call(&mut self, function: usize, region: u32, family: u32) -> Call {
        let stack_pointer = self.stack_pointer_for_region();
        let entry = Caller { stack_pointer, return_address: family as usize };
        Call::new(function, entry, region)
    }

    /// `None` once recording has failed.
    fn region_of<'a>(&mut self, key: usize, define: impl Fn(u32) -> Record<'a>) -> Option<u32> {
        let (thread, process) = (self.thread, self.thread.process);
        let region = process.code.known_function(key).or_else(|| {
            let blocked = Blocked::all();
            thread.on_own_stack(&blocked, || {
                process.code.named_region(process, key, define, &blocked)
            })
        });
        if region.is_none() {
            self.stop();
        }
        region
    }

    fn named_region(&mut self, key: usize, name: &[u8]) -> Option<u32> {
        self.region_of(key, |id| {
            // A forked child has only the key to go by.
            Name::of(name);
            Record::NamedRegion { id, name: names::cut(name) }
        })
    }

    /// The child's region for one that was open in the parent at a fork.
    pub(super) fn inherited_region(&mut self, call: Call) -> Option<u32> {
        let name = Name::find(0, call.function & !Call::FIRST_NOT_A_FUNCTION)?;
        self.named_region(call.function, name.text())
    }

    /// Succeeds in the usual case. Otherwise use [`Recording::enter_named`].
    #[inline(always)]
    pub fn enter_named_quickly(&mut self, name: &[u8]) -> bool {
        let key = key(name);
        let region = self.thread.process.code.known_function(key);
        region.filter(|_| self.is_in_place()).is_some_and(|region| {
            let call = self.named_call(key, region, 0);
            self.enter_quickly(call)
        })
    }

    /// Succeeds in the usual case. Otherwise use [`Recording::exit_named`].
    #[inline(always)]
    pub fn exit_named_quickly(&mut self, name: &[u8]) -> bool {
        self.is_in_place() && self.exit_quickly(key(name))
    }

    pub fn enter_named(&mut self, name: &[u8]) {
        self.enter_in_family(name, 0);
    }

    /// The region is ended by [`Recording::exit_family`], which needs no name.
    pub fn enter_in_family(&mut self, name: &[u8], family: u32) {
        let key = key(name);
        if let Some(region) = self.named_region(key, name) {
            self.follow_stack();
            let call = self.named_call(key, region, family);
            self.enter(call);
        }
    }

    /// Enters a region that a source has defined, and whose calls no jump leaves.
    pub fn enter_region(&mut self, region: u32) {
        let entry = Caller { stack_pointer: usize::MAX, return_address: 0 };
        self.enter_soon(Call::new(Call::FIRST_NOT_A_FUNCTION | region as usize, entry, region));
    }

    /// Does nothing if the call began before it could be recorded.
    pub fn exit_region(&mut self, region: u32) {
        if !self.exit_quickly(Call::FIRST_NOT_A_FUNCTION | region as usize)
            && let Some(depth) = self.calls().iter().rposition(|call| call.region == region)
        {
            self.unwind_to(depth);
        }
    }

    pub fn is_in_named(&mut self, name: &[u8]) -> bool {
        self.calls().iter().any(|call| call.function == key(name))
    }

    pub fn exit_named(&mut self, name: &[u8]) {
        let key = key(name);
        self.exit_innermost(name, |call| call.function == key);
    }

    /// `culprit` is what a gap calls this end.
    pub fn exit_family(&mut self, family: u32, culprit: &[u8]) {
        self.exit_innermost(culprit, |call| call.is_named() && call.family() == family);
    }

    fn exit_innermost(&mut self, name: &[u8], is_wanted: impl Fn(&Call) -> bool) {
        self.follow_stack();
        let Some(depth) = self.calls().iter().rposition(is_wanted) else {
            return self.report_stray(name, stray::NOT_OPEN);
        };
        let (family, inner) = (self.calls()[depth].family(), &self.calls()[depth + 1..]);
        // Split in two, an MPI call would seem to have been made twice.
        if inner.iter().any(|call| !call.is_function() && !call.is_named()) {
            return self.report_stray(name, stray::INSIDE_CALL);
        }
        if inner.iter().any(|call| call.is_named() && call.family() == family) {
            self.report_stray(name, stray::OUT_OF_ORDER);
        }
        self.lift_out(depth, |_| true);
    }

    /// `problem` is one of [`stray`].
    pub fn report_stray(&mut self, name: &[u8], problem: u32) {
        self.note(|| Record::StrayEnd { name: names::cut(name), problem });
    }

    /// Exits the call at `depth`. Of those inside it, the ones that `go_on` are entered again.
    pub(super) fn lift_out(&mut self, depth: usize, go_on: impl Fn(&Call) -> bool) {
        let (before, ticks) = (self.calls().len(), clock::ticks());
        self.unwind_at(depth, ticks);
        // SAFETY: the stack was that deep.
        unsafe { self.continue_calls(depth + 1..before, go_on, ticks) };
    }

    /// Enters those of some former calls again that `go_on`. They count as no new calls.
    ///
    /// # Safety
    /// [`Calls::former`](super::calls::Calls::former) has them, and the stack is below them.
    pub(super) unsafe fn continue_calls(
        &mut self,
        depths: Range<usize>,
        go_on: impl Fn(&Call) -> bool,
        ticks: u64,
    ) {
        for index in depths {
            // SAFETY: see above; the stack has not been as deep as `index` since.
            let mut call = unsafe { self.events().calls.former(index) };
            // A function may have become hot while its coroutine was suspended.
            if !go_on(&call) || self.is_stopped() || self.heat_of(call.region) == Heat::Hot {
                continue;
            }
            if call.is_named() {
                call.entry.stack_pointer = self.stack_pointer_for_region();
            }
            // The enter and its note belong in one chunk.
            let window = &self.events().window;
            if window.capacity_bytes - window.used_bytes() < ENTER_BYTES && !self.start_chunk() {
                return;
            }
            self.enter_at(call, ticks);
            if call.is_recorded() {
                self.note(|| Record::Continued {});
            }
        }
    }

    pub fn mark(&mut self, name: &[u8]) {
        // A region of the same name is another.
        let key = key(name) ^ 1 << 61;
        if !self.thread.is_paused()
            && let Some(region) =
                self.region_of(key, |id| Record::Marker { id, name: names::cut(name) })
        {
            self.follow_stack();
            let (call, depth) = (self.named_call(key, region, 0), self.calls().len());
            let ticks = clock::ticks();
            self.enter_at(call, ticks);
            self.unwind_at(depth, ticks);
        }
    }

    /// Records a region that ends now, and that was on no thread's stack.
    pub fn record_span(&mut self, name: &[u8], start_ticks: u64) {
        if !self.thread.is_paused()
            && let Some(region) = self.named_region(key(name), name)
        {
            let ticks = clock::ticks();
            let span_ticks = ticks.saturating_sub(start_ticks);
            self.note_at(&Record::Span { region, span_ticks }, ticks);
        }
    }
}

impl Thread {
    /// What a sample of the calling thread needs besides its stack, if anything.
    pub(super) fn within<'a>(
        &self,
        room: &'a mut [u32; MAX_WITHIN_DEPTH],
        is_paused: bool,
        _blocked: &Blocked,
    ) -> Option<Record<'a>> {
        if is_paused {
            return Some(Record::Within { is_paused: 1, regions: Ids::Plain(&[]) });
        }
        // SAFETY: an event that this interrupts has left the stack whole, if a call out of date.
        let open = unsafe { (*self.events.get()).calls.open() };
        // The sample of a deeper stack is partial, which is a gap already.
        let open = &open[..open.len().min(2 * MAX_SAMPLE_DEPTH)];
        let calls = &open[..=open.iter().rposition(Call::is_named)?];
        let mut spare = MAX_WITHIN_DEPTH;
        if calls.len() > spare {
            spare = spare.saturating_sub(calls.iter().filter(|call| call.is_named()).count());
            self.report(Doubt::DeepRegions);
        }
        let fits = |call: &&Call| {
            call.is_named() || spare.checked_sub(1).map(|left| spare = left).is_some()
        };
        let recorded = calls.iter().filter(|call| call.is_recorded()).filter(fits);
        let count = room.iter_mut().zip(recorded).map(|(place, call)| *place = call.region).count();
        Some(Record::Within { is_paused: 0, regions: Ids::Plain(&room[..count]) })
    }
}
