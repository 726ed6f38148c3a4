//! The calls that a thread has open.

use core::ptr::NonNull;

use skewline_sys::arch::Caller;
use skewline_sys::signal::Blocked;
use skewline_sys::{Result, memory};

use super::stacks::Stack;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Call {
    /// The function's address, by which its exit is matched.
    pub function: usize,
    /// Where the function called the enter hook.
    pub entry: Caller,
    /// The return address of the frame in which the function runs; 0 for other calls.
    pub call_site: usize,
    pub region: u32,
    /// The low half of the stack pointer at the last `setjmp` in this call, or 0.
    pub jump_mark: u32,
}

impl Call {
    /// The `function` of a library's call that a wrapper has entered.
    pub(super) const WRAPPED: usize = usize::MAX;

    /// No code lies from here up.
    pub(crate) const FIRST_NOT_A_FUNCTION: usize = 1 << 63;

    /// The `region` of a call that began in a pause, and has no events.
    pub(super) const UNRECORDED: u32 = 0;

    #[inline(always)]
    pub fn new(function: usize, entry: Caller, region: u32) -> Call {
        Call { function, entry, call_site: 0, region, jump_mark: 0 }
    }

    #[inline(always)]
    pub(super) fn is_recorded(&self) -> bool {
        self.region != Call::UNRECORDED
    }

    #[inline(always)]
    pub(super) fn wrapped(region: u32, anchor: usize) -> Call {
        let entry = Caller { stack_pointer: anchor, return_address: 0 };
        Call::new(Call::WRAPPED, entry, region)
    }

    pub fn is_function(&self) -> bool {
        self.function < Call::FIRST_NOT_A_FUNCTION
    }
}

/// A stack whose bottom element matches no function, so that there always is a top. That element's
/// stack pointer is the highest that is known to be on the machine's stack.
#[repr(C)]
pub(super) struct Calls {
    top: NonNull<Call>,
    last: NonNull<Call>,
    bottom: NonNull<Call>,
    pub(super) stack: Stack,
}

impl Calls {
    pub(super) fn new() -> Result<Calls> {
        Calls::with_capacity(512)
    }

    fn with_capacity(capacity: usize) -> Result<Calls> {
        let bottom = memory::allocate(capacity * size_of::<Call>())?.cast::<Call>();
        // SAFETY: the last element lies within the allocation.
        let last = unsafe { bottom.add(capacity - 1) };
        Ok(Calls { top: bottom, last, bottom, stack: Stack::UNKNOWN })
    }

    pub(super) fn depth(&self) -> usize {
        // SAFETY: both point into one allocation.
        unsafe { self.top.offset_from_unsigned(self.bottom) }
    }

    /// Outermost first.
    pub(super) fn open(&self) -> &[Call] {
        // SAFETY: every element up to the top is written.
        unsafe { core::slice::from_raw_parts(self.bottom.add(1).as_ptr(), self.depth()) }
    }

    /// Lends room for `count` calls above the top, which [`Calls::former`] reads.
    pub(super) fn room(&mut self, count: usize) -> Result<&mut [Call]> {
        // SAFETY: both point into one allocation, whose elements are zeros or written.
        unsafe {
            while self.last.offset_from_unsigned(self.top) < count {
                self.grow()?;
            }
            Ok(core::slice::from_raw_parts_mut(self.top.add(1).as_ptr(), count))
        }
    }

    /// The call that was last at `depth`, counted from 0.
    ///
    /// # Safety
    /// There has been one since the stack last grew.
    pub(super) unsafe fn former(&self, depth: usize) -> Call {
        // SAFETY: popping leaves an element as it is.
        unsafe { self.bottom.add(1 + depth).read() }
    }

    #[inline(always)]
    pub(super) fn top(&mut self) -> &mut Call {
        // SAFETY: there always is one.
        unsafe { self.top.as_mut() }
    }

    pub(super) fn ceiling(&mut self) -> &mut usize {
        // SAFETY: there always is a bottom.
        unsafe { &mut self.bottom.as_mut().entry.stack_pointer }
    }

    /// Whether code with this stack pointer is known to run inside the innermost call.
    #[inline(always)]
    pub(super) fn is_inside_top(&mut self, stack_pointer: usize) -> bool {
        self.stack.quick_floor <= stack_pointer && stack_pointer <= self.top().entry.stack_pointer
    }

    /// The same for its caller: a function may give up its frame before it calls the exit hook.
    ///
    /// # Safety
    /// A call is open.
    #[inline(always)]
    pub(super) unsafe fn is_inside_caller(&self, stack_pointer: usize) -> bool {
        // SAFETY: the top is above the bottom.
        let caller = unsafe { self.top.sub(1).as_ref() };
        self.stack.quick_floor <= stack_pointer && stack_pointer <= caller.entry.stack_pointer
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.top == self.last
    }

    /// # Safety
    /// The stack is not full.
    #[inline(always)]
    pub(super) unsafe fn push(&mut self, call: Call) {
        // SAFETY: there is room.
        unsafe {
            let top = self.top.add(1);
            top.write(call);
            self.top = top;
        }
    }

    /// # Safety
    /// A call is open.
    #[inline(always)]
    pub(super) unsafe fn pop(&mut self) {
        // SAFETY: the top is above the bottom.
        self.top = unsafe { self.top.sub(1) };
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(&Call) -> bool) {
        let (depth, _blocked) = (self.depth(), Blocked::all());
        self.top = self.bottom;
        for index in 0..depth {
            // SAFETY: the stack was that deep, and is no deeper than `index` now.
            unsafe { Some(self.former(index)).filter(&is_kept).inspect(|&call| self.push(call)) };
        }
    }

    /// For a thread that begins.
    pub(super) fn clear(&mut self) {
        (self.top, self.stack, *self.ceiling()) = (self.bottom, Stack::UNKNOWN, 0);
    }

    /// The old pages stay mapped: an event that a signal handler interrupted may yet touch them.
    pub(super) fn grow(&mut self) -> Result<()> {
        // A sample reads the stack.
        let (depth, _blocked) = (self.depth(), Blocked::all());
        // SAFETY: both point into one allocation.
        let capacity = unsafe { self.last.offset_from_unsigned(self.bottom) } + 1;
        let mut larger = Calls { stack: self.stack, ..Calls::with_capacity(2 * capacity)? };
        // SAFETY: the new allocation is twice the size of the old one.
        unsafe {
            larger.bottom.copy_from_nonoverlapping(self.bottom, depth + 1);
            larger.top = larger.bottom.add(depth);
        }
        *self = larger;
        Ok(())
    }
}
