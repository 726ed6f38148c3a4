//! `longjmp` leaves functions without calling their exit hooks, and some libraries of coroutines
//! switch stacks with it.

use core::ffi::{c_int, c_void};

use skewline_recorder::{Call, Recording};
use skewline_sys::arch::{Caller, Target};
use skewline_sys::jumps;
use skewline_sys::signal::Blocked;
use skewline_unwind::{Cursor, Handover};

use crate::real;

macro_rules! set_jump {
    ($($name:ident => $observer:ident),*) => {$(
        skewline_sys::export_observed!($name => $observer);

        extern "C" fn $observer(caller: Caller) -> usize {
            if let Some(mut recording) = Recording::if_free() {
                recording.mark_jump(caller.stack_pointer);
            }
            real::next::$name.address()
        }
    )*};
}

set_jump!(setjmp => before_setjmp, _setjmp => before_bare_setjmp, __sigsetjmp => before_sigsetjmp);

macro_rules! long_jump {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(buffer: *mut c_void, value: c_int) -> ! {
            // SAFETY: the program's own call, with a buffer that `setjmp` has filled.
            unsafe {
                before_jump(buffer);
                real::$name(buffer, value)
            }
        }
    )*};
}

long_jump!(longjmp, _longjmp, siglongjmp, __longjmp_chk);

/// The mark that `setjmp` left is exact, where stack pointers are not: an inlined function shares its
/// caller's, and a handler may be on another stack. But a later `setjmp` in uninstrumented code
/// replaces the mark.
///
/// # Safety
/// `setjmp` has filled the buffer.
unsafe fn before_jump(buffer: *const c_void) {
    let Some(mut recording) = Recording::for_jump() else { return };
    // SAFETY: see above.
    let Some(target) = (unsafe { jumps::target(buffer, real::next::_setjmp.address()) }) else {
        if !recording.calls().is_empty() && first_time!() {
            let message = format_args!(
                "the C library's longjmp is of an unknown kind, so the calls that it left may end late"
            );
            recording.thread.process.report_gap("unknown-libc", 1, message, &Blocked::all());
        }
        return;
    };
    let Target { address: pc, stack_pointer: sp, frame_pointer: fp } = target;
    let marked = |calls: &[Call]| {
        calls.iter().rposition(|call| call.jump_mark == sp as u32).map(|index| index + 1)
    };
    let has_switched = marked(recording.calls()).is_none()
        && recording.follow_jump(|| {
            let mut cursor = Cursor::here();
            cursor.take_back(&Handover { pc, sp, fp, ..Handover::default() }, false);
            cursor
        });
    let calls = recording.calls();
    let is_outer = |call: &&Call| has_switched || call.entry.stack_pointer >= sp;
    let depth = marked(calls).unwrap_or_else(|| calls.iter().take_while(is_outer).count());
    recording.unwind_to(depth);
}
