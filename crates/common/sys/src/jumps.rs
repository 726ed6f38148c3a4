//! Where a `longjmp` leads. The buffer is private to glibc, which scrambles it with a secret.
//!
//! The secret is worked out from a buffer of our own, which also shows whether the layout is as expected.

use core::ffi::c_void;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use crate::arch::{self, JumpLayout, Target};

static SECRET: AtomicUsize = AtomicUsize::new(0);
static IS_KNOWN: AtomicBool = AtomicBool::new(false);

/// # Safety
/// `setjmp` has filled the buffer.
unsafe fn read(buffer: *const usize, secret: usize) -> Target {
    let JumpLayout { address, stack_pointer, frame_pointer, scrambles_frame_pointer, rotation } =
        arch::JUMP_LAYOUT;
    // SAFETY: see above.
    let word = |index| unsafe { buffer.add(index).read() };
    let plain = |index| word(index).rotate_right(rotation) ^ secret;
    Target {
        address: plain(address),
        stack_pointer: plain(stack_pointer),
        frame_pointer: if scrambles_frame_pointer {
            plain(frame_pointer)
        } else {
            word(frame_pointer)
        },
    }
}

/// `None` if this C library lays its buffers out in another way.
///
/// # Safety
/// `set_jump` is the library's `_setjmp`, and that or its kin has filled `buffer`.
pub unsafe fn target(buffer: *const c_void, set_jump: usize) -> Option<Target> {
    // SAFETY: see above. Our buffer is larger than any `jmp_buf`, and is never jumped to.
    unsafe {
        if !IS_KNOWN.load(Acquire) {
            let mut own = [0; 64];
            let saved = arch::call_set_jump(set_jump, own.as_mut_ptr());
            let secret = read(own.as_ptr(), 0).stack_pointer ^ saved.stack_pointer;
            (read(own.as_ptr(), secret) == saved).then_some(())?;
            SECRET.store(secret, Relaxed);
            IS_KNOWN.store(true, Release);
        }
        Some(read(buffer.cast(), SECRET.load(Relaxed)))
    }
}

#[test]
fn a_buffer_of_the_c_library_is_read_and_that_of_a_stranger_is_not() {
    unsafe extern "C" {
        fn _setjmp(buffer: *mut usize) -> i32;
    }
    extern "C" fn saves_nothing(_: *mut usize) -> i32 {
        0
    }
    let (real, mut buffer) = (_setjmp as *const () as usize, [0; 64]);
    // SAFETY: the buffer is large enough, and is never jumped to.
    unsafe {
        let saved = arch::call_set_jump(real, buffer.as_mut_ptr());
        assert_eq!(target(buffer.as_ptr().cast(), saves_nothing as *const () as usize), None);
        assert_eq!(target(buffer.as_ptr().cast(), real), Some(saved));
    }
}
