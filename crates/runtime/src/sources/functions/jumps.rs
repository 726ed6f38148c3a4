//! `longjmp` leaves functions without calling their exit hooks.

use core::ffi::{c_int, c_void};

use skewline_recorder::{Call, Recording};
use skewline_sys::arch::{self, Caller};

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
                before_jump(arch::jump_target(buffer));
                real::$name(buffer, value)
            }
        }
    )*};
}

long_jump!(longjmp, _longjmp, siglongjmp, __longjmp_chk);

fn before_jump(target: Option<usize>) {
    if let Some(mut recording) = Recording::for_jump()
        && let Some(target) = target
    {
        let depth = surviving(recording.calls(), target);
        recording.unwind_to(depth);
    }
}

/// How many calls stay open after a jump to the stack pointer `target`. The mark that `setjmp`
/// left is exact, where stack pointers are not: an inlined function shares its caller's, and a
/// handler may be on another stack. But a later `setjmp` in uninstrumented code replaces the mark.
fn surviving(calls: &[Call], target: usize) -> usize {
    let marked =
        calls.iter().rposition(|call| call.jump_mark == target as u32).map(|index| index + 1);
    marked.unwrap_or_else(|| {
        calls.iter().take_while(|call| call.entry.stack_pointer >= target).count()
    })
}
