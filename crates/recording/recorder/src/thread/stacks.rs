//! Keeping a thread's open calls in step with the stack on which it runs.
//!
//! The hooks only check that the stack pointer lies between the innermost call's and the lowest that
//! is known to be on the same stack. Otherwise a walk tells what has happened: the stack has grown,
//! calls were left without their exit hooks, or the thread is on another stack. Then its calls are
//! exited and kept, and those of the other stack are continued.
//!
//! A wrapped call cannot be split in two, so it stays with its thread, and so does all around it.

use skewline_sys::signal::Blocked;
use skewline_sys::{Result, arch, clock, memory, process};
use skewline_unwind::Cursor;

use super::doubts::Doubt;
use super::exceptions::Landing;
use super::live_calls::{Live, Occasion};
use super::suspended::Notes;
use super::{Call, Recording};
use crate::code::Root;

/// Two stack pointers that are closer lie on one stack: a hook needs about as much room itself.
const NEAR_BYTES: usize = 1024;
/// The exit hook reads the stack pointer inside its own frame.
const HOOK_BYTES: usize = 128;
/// It is a gap if this many samples, and one in this many, are the first to notice a switch.
const LATE_SAMPLES: u32 = 16;

/// What is known about the stack on which a thread runs.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Stack {
    /// The floor, unless a landing sends every event to the slow path.
    pub quick_floor: usize,
    /// The lowest stack pointer that is known to be on it.
    floor: usize,
    /// 0 until the thread's first instrumented call.
    root: usize,
    /// The root of the first stack on which the thread has left calls, or of this one before that.
    home: usize,
    landing: Option<Landing>,
    /// A wrapper has seen the switch to it, so the next one will probably be seen too.
    is_announced: bool,
    samples: u32,
    late_samples: u32,
}

impl Stack {
    pub const UNKNOWN: Stack = Stack {
        quick_floor: usize::MAX,
        floor: usize::MAX,
        root: 0,
        home: 0,
        landing: None,
        is_announced: false,
        samples: 0,
        late_samples: 0,
    };

    #[inline(always)]
    pub fn is_known(&self) -> bool {
        self.root != 0
    }

    pub fn set_landing(&mut self, landing: Option<Landing>) {
        self.landing = landing;
        self.set_floor(self.floor);
    }

    fn set_floor(&mut self, floor: usize) {
        self.floor = floor;
        self.quick_floor = if self.landing.is_some() { usize::MAX } else { floor };
    }
}

/// Whether `address` lies in the stack that the calling thread was started with.
fn is_on_first_stack(address: usize) -> bool {
    const MAX_STACK_BYTES: usize = 1 << 30;
    // SAFETY: neither call has any effect. Both addresses are at the top of their stacks.
    let [of_process, of_thread] =
        unsafe { [libc::getauxval(libc::AT_RANDOM) as usize, libc::pthread_self() as usize] };
    let of_thread = (process::tid() != process::pid()).then_some(of_thread);
    of_thread.into_iter().chain([of_process]).any(|top| {
        top.wrapping_sub(address) < MAX_STACK_BYTES
            && (address & !7..top).step_by(4096).all(memory::is_readable)
    })
}

impl Recording {
    /// Whether a region or a wrapped call may begin or end here without [`Recording::follow_stack`].
    #[inline(always)]
    pub(super) fn is_in_place(&mut self) -> bool {
        let calls = &mut self.events().calls;
        !calls.stack.is_known() || calls.is_inside_top(arch::stack_pointer())
    }

    #[inline(always)]
    pub(super) fn follow_stack(&mut self) {
        if !self.is_in_place() {
            self.follow_other(arch::stack_pointer());
        }
    }

    #[cold]
    #[inline(never)]
    fn follow_other(&mut self, stack_pointer: usize) {
        let top = *self.events().calls.top();
        let is_near = top.entry.stack_pointer.wrapping_sub(stack_pointer) < NEAR_BYTES;
        self.follow(stack_pointer, is_near, Occasion::Other);
    }

    pub(super) fn follow_enter(&mut self, call: Call) {
        let (calls, stack_pointer) = (&mut self.events().calls, call.entry.stack_pointer);
        if !calls.is_inside_top(stack_pointer) {
            let top = *calls.top();
            let is_inlined = top.call_site == call.call_site
                && top.entry.return_address != call.entry.return_address;
            let is_near = top.entry.stack_pointer.abs_diff(stack_pointer) < NEAR_BYTES
                && (is_inlined || stack_pointer <= top.entry.stack_pointer);
            self.follow(stack_pointer, is_near, Occasion::Enter(call));
        }
    }

    pub(super) fn follow_exit(&mut self, call: Call) {
        let (calls, stack_pointer) = (&mut self.events().calls, call.entry.stack_pointer);
        if calls.top().function != call.function
            // SAFETY: the bottom element matches no function.
            || !unsafe { calls.is_inside_caller(stack_pointer) }
        {
            let own = calls.open().iter().rfind(|call| !call.is_named());
            let is_near = own.is_some_and(|own| {
                own.function == call.function
                    && own.entry.stack_pointer.abs_diff(stack_pointer) < NEAR_BYTES
            });
            self.follow(stack_pointer, is_near, Occasion::Exit(call));
        }
    }

    /// The thread is about to go on at `target`. True if that is on another stack.
    pub fn follow_jump(&mut self, target: impl FnOnce() -> Cursor) -> bool {
        (self.events().calls.stack.is_known() || self.thread.process.suspended.is_in_use())
            && self.locate(|| Some(target()), Occasion::Jump, 0)
    }

    /// Notices a switch that no event has followed yet.
    pub fn follow_sample(&mut self, cursor: &Cursor) {
        // A plugin must not be called from a signal handler.
        if !self.events().calls.stack.is_known() || self.thread.watcher.get().is_some() {
            return;
        }
        let is_idle = self.is_idle();
        let calls = &mut self.events().calls;
        let (stack_pointer, top) = (cursor.stack_pointer(), calls.top().entry.stack_pointer);
        let stack = &mut calls.stack;
        stack.samples = stack.samples.saturating_add(1);
        // Inside `swapcontext`, the thread is not yet where its calls are.
        let is_switching = stack.is_announced && !is_idle;
        if !(stack.floor..=top).contains(&stack_pointer) && !is_switching {
            self.locate(|| Some(cursor.clone()), Occasion::Sample, 0);
        }
    }

    /// `is_near` says that the stack pointer is as good as the innermost call's.
    fn follow(&mut self, stack_pointer: usize, is_near: bool, occasion: Occasion) {
        let is_idle = self.is_idle();
        let calls = &mut self.events().calls;
        let (stack, ceiling) = (calls.stack, *calls.ceiling());
        let is_within = |slack| {
            (stack.floor.saturating_sub(slack)..=ceiling.saturating_add(slack))
                .contains(&stack_pointer)
        };
        if !stack.is_known() || stack.landing.is_some() || !(is_near || is_idle && is_within(0)) {
            self.locate(|| None, occasion, stack_pointer);
        } else if is_within(NEAR_BYTES) {
            self.extend_to(stack_pointer);
        }
    }

    fn extend_to(&mut self, stack_pointer: usize) {
        let calls = &mut self.events().calls;
        calls.stack.set_floor(calls.stack.floor.min(stack_pointer.saturating_sub(HOOK_BYTES)));
        *calls.ceiling() = stack_pointer.max(*calls.ceiling());
    }

    /// How many calls stay with the thread, whatever its stack.
    fn base(&mut self) -> usize {
        let calls = self.calls();
        let own = calls.iter().rposition(|call| !call.is_function() && !call.is_named());
        let own = own.map_or(0, |index| index + 1);
        own + calls[own..].iter().take_while(|call| call.is_named()).count()
    }

    /// Whether no function is open, or none inside the innermost wrapped call.
    fn is_idle(&mut self) -> bool {
        self.calls().iter().rfind(|call| !call.is_named()).is_none_or(|call| !call.is_function())
    }

    /// True if `target`, or else the caller, is on another stack, which is then the thread's.
    ///
    /// The work is done on our own stack, since a coroutine's may have little room. No call gets the
    /// time of a switch, which would keep a short one from getting hot.
    #[cold]
    #[inline(never)]
    fn locate(
        &mut self,
        target: impl FnOnce() -> Option<Cursor>,
        occasion: Occasion,
        own_stack_pointer: usize,
    ) -> bool {
        if self.has_ended_timeline() {
            return false;
        }
        self.read_meter(0);
        // Once a coroutine's last call is over, the time is that of the stack that follows.
        let is_backdated = self.is_idle() && !matches!(occasion, Occasion::Jump);
        let (thread, ticks, blocked) = (self.thread, clock::ticks(), Blocked::all());
        let resumed = thread.on_own_stack(&blocked, || {
            let (stack_pointer, cursor) = match target() {
                Some(target) => (target.stack_pointer(), target),
                None => (own_stack_pointer, Cursor::here()),
            };
            self.walk((&cursor, occasion), stack_pointer, ticks, &blocked)
        });
        drop(blocked);
        let Some(count) = resumed else { return false };
        let (base, last_ticks) = (self.calls().len(), self.events().window.last_ticks);
        let ticks = if is_backdated { last_ticks } else { clock::ticks() };
        // SAFETY: they lie in the room above the top.
        unsafe { self.continue_calls(base..base + count, |_| true, ticks) };
        true
    }

    /// After a switch, the number of calls that are to be continued.
    #[inline(never)]
    fn walk(
        &mut self,
        from: (&Cursor, Occasion),
        stack_pointer: usize,
        ticks: u64,
        blocked: &Blocked,
    ) -> Option<usize> {
        let (process, occasion) = (self.thread.process, from.1);
        let (base, stack) = (self.base(), self.events().calls.stack);
        let calls = &self.calls()[base..];
        let live = Live::find(process, from, calls, !stack.is_known(), blocked);
        let other = live.root.filter(|root| live.calls.is_none() && root.address != stack.root);
        if let Some(root) =
            other.filter(|&root| self.is_switch(root, stack_pointer, occasion, blocked))
        {
            let resumed = self.switch_stack(root.address, from, ticks, blocked);
            if !live.is_in_handler {
                self.extend_to(stack_pointer);
            }
            return resumed.inspect_err(|&errno| self.give_up(errno)).ok();
        }
        if let Some(root) = live.root.filter(|_| !stack.is_known()) {
            let stack = &mut self.events().calls.stack;
            (stack.root, stack.home) = (root.address, root.address);
        }
        // A signal may come in the middle of a function's return.
        let is_sample = matches!(occasion, Occasion::Sample);
        if !live.is_in_handler && (!is_sample || live.calls.is_some() || other.is_none()) {
            self.extend_to(stack_pointer);
            if !is_sample {
                self.close_left_calls(base, &live, occasion);
            }
        }
        None
    }

    /// A walk has met none of the open calls, and has ended at another root than before. Code
    /// without tables, or with wrong ones, can do that on one stack too.
    fn is_switch(
        &mut self,
        root: Root,
        stack_pointer: usize,
        occasion: Occasion,
        blocked: &Blocked,
    ) -> bool {
        let is_idle = self.is_idle();
        let calls = &mut self.events().calls;
        let (stack, top) = (calls.stack, calls.top().entry.stack_pointer);
        let is_sample = matches!(occasion, Occasion::Sample);
        if self.thread.process.suspended.notes(root.address, blocked).is_some() {
            return true;
        }
        if is_sample && (is_idle || !root.is_marked) {
            return false;
        }
        let may_be_inside = (is_sample || !root.is_marked)
            && stack.root == stack.home
            && (is_idle || stack_pointer <= top + NEAR_BYTES / 2);
        !(may_be_inside && [stack_pointer, stack.root].into_iter().all(is_on_first_stack))
    }

    fn close_left_calls(&mut self, base: usize, live: &Live, occasion: Occasion) {
        let landing = self.events().calls.stack.landing;
        self.events().calls.stack.set_landing(None);
        let mut depth = base + live.depth(&self.calls()[base..]);
        match (landing, occasion) {
            (Some(Landing { ticks, thrower }), _) => {
                depth = self.after_landing(depth, thrower, || false);
                self.unwind_at(depth, ticks);
            }
            (None, Occasion::Jump) => self.unwind_to(depth),
            // Without a sign of a jump, only calls that lie below the stack pointer are surely over.
            (None, _) => {
                let first = self.calls().get(depth);
                if first.is_some_and(|call| call.entry.stack_pointer < live.stack_pointer) {
                    self.thread.report(Doubt::LeftUnseen);
                    self.unwind_to(depth);
                }
            }
        }
    }

    /// Suspends the open calls at `ticks`. Those to be continued are put above the top, and counted.
    fn switch_stack(
        &mut self,
        root: usize,
        from: (&Cursor, Occasion),
        ticks: u64,
        blocked: &Blocked,
    ) -> Result<usize> {
        let (process, occasion) = (self.thread.process, from.1);
        let (base, mut stack) = (self.base(), self.events().calls.stack);
        let count = self.calls().len() - base;
        let is_announced = matches!(occasion, Occasion::Jump);
        if count > 0 {
            let has_unlisted_calls = self.review().has_unlisted_calls || self.counts().is_in_use;
            let notes = Notes { calls: count, floor: stack.floor, has_unlisted_calls };
            process.suspended.put(stack.root, notes, &self.calls()[base..], blocked)?;
            self.unwind_at(base, ticks);
            stack.late_samples += u32::from(matches!(occasion, Occasion::Sample));
            if stack.late_samples >= LATE_SAMPLES.max(stack.samples / LATE_SAMPLES) {
                self.thread.report(Doubt::LateSwitches);
            }
        } else if stack.home == stack.root {
            stack.home = root;
        }
        let calls = &mut self.events().calls;
        (calls.stack, *calls.ceiling()) = (Stack { root, landing: None, is_announced, ..stack }, 0);
        calls.stack.set_floor(usize::MAX);
        let Some(notes) = process.suspended.notes(root, blocked) else { return Ok(0) };
        let resumed = calls.room(notes.calls)?;
        process.suspended.take(root, resumed, blocked);
        // Another coroutine may have taken over the memory of one that never finished.
        let live = Live::find(process, from, resumed, false, blocked);
        let depth = match occasion {
            Occasion::Sample if live.calls.is_some() => resumed.len(),
            _ => live.depth(resumed),
        };
        if depth > 0 {
            calls.stack.set_floor(notes.floor);
            self.review().has_unlisted_calls |= notes.has_unlisted_calls;
        }
        Ok(depth)
    }
}
