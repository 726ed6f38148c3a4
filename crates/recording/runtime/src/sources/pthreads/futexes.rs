//! Futexes that are reached through libc's `syscall`, as those of Rust's and C++20's locks are. What
//! one stands for is not known, so a wait is for the next wake, as at a condition variable.

use core::ffi::c_long;

use libc::{FUTEX_CMD_MASK, FUTEX_PRIVATE_FLAG};
use libc::{FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAKE, FUTEX_WAKE_BITSET};
use skewline_format::threads::UNSEEN_WAKER;
use skewline_format::threads::wait_kind::CONDITION;
use skewline_recorder::{Awaited, Release, Waiting};
use skewline_sys::arch::ReturnAddress;

use super::{begin_wait, may_record, record_release};
use crate::real;

skewline_sys::export_with_return_address!(skewline_futex => futex);

/// The function to jump to, if this call of `syscall` is recorded.
pub fn futex_wrapper(number: c_long, operation: usize) -> Option<usize> {
    let is_recorded = number == libc::SYS_futex
        && may_record()
        && [FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAKE, FUTEX_WAKE_BITSET]
            .contains(&(operation as i32 & FUTEX_CMD_MASK));
    is_recorded.then_some(skewline_futex as *const () as usize)
}

#[allow(clippy::too_many_arguments, reason = "the system call has so many")]
unsafe extern "C" fn futex(
    number: usize,
    word: usize,
    operation: usize,
    value: usize,
    limit: usize,
    other_word: usize,
    bits: usize,
    from: ReturnAddress,
) -> usize {
    let words = [number, word, operation, value, limit, other_word, bits, 0, 0, 0, 0];
    // SAFETY: the program's own call.
    let call = || unsafe { real::forward(real::next::syscall.address(), &words) };
    if let FUTEX_WAKE | FUTEX_WAKE_BITSET = operation as i32 & FUTEX_CMD_MASK {
        // Afterwards may be too late: a woken thread that takes this core may end the process.
        record_release(Release::if_due(word), c"futex wake", from);
        return call();
    }
    let holder = if operation as i32 & FUTEX_PRIVATE_FLAG == 0 { UNSEEN_WAKER } else { 0 };
    let awaited = Awaited { kind: CONDITION, object: word, holder };
    // SAFETY: the anchor lies in this frame.
    let waiting = unsafe { begin_wait((c"futex wait", from), &raw const words as usize, awaited) };
    let result = call();
    waiting.into_iter().for_each(Waiting::end);
    result
}
