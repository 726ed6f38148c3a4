#[macro_use]
mod exports;

use core::arch::{asm, naked_asm};
use core::ffi::c_void;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use super::{JumpLayout, Target};

/// The kernel's name for the counter that [`cycles`] reads.
pub const CYCLE_CLOCKSOURCE: &[u8] = b"arch_sys_counter";
/// What a seccomp filter is told of this processor's system calls.
pub const AUDIT_ARCH: u32 = 0xc000_00b7;
/// No page is larger.
pub const MAX_PAGE_BYTES: usize = 65536;
/// A smaller stack may not hold a sample at all: the kernel saves up to 7 KiB of registers.
pub const SIGNAL_FRAME_BYTES: usize = 9 << 10;
/// The version of the functions that glibc has had from the start.
pub const FIRST_GLIBC: &core::ffi::CStr = c"GLIBC_2.17";

/// A value on pages of its own.
#[repr(C, align(65536))]
pub struct PageAligned<T>(pub T);

/// # Safety
/// The arguments must be valid for the call.
#[inline(always)]
pub unsafe fn syscall(number: libc::c_long, arguments: [usize; 6]) -> isize {
    let result;
    // SAFETY: this is the kernel's calling convention.
    unsafe {
        asm!("svc 0", in("x8") number, inlateout("x0") arguments[0] => result,
            in("x1") arguments[1], in("x2") arguments[2], in("x3") arguments[3],
            in("x4") arguments[4], in("x5") arguments[5], options(nostack));
    }
    result
}

/// The virtual counter. It runs at anything from 25 MHz to 1 GHz, so it is multiplied by the power of
/// two that makes that 1.6 to 3.2 GHz. A threshold in ticks then means about the same on any machine.
#[inline(always)]
pub fn cycles() -> u64 {
    /// Some firmware leaves the rate at 0.
    const MOST_DOUBLINGS: u32 = 12;
    let (count, rate_hz): (u64, u64);
    // SAFETY: Linux lets every process read both registers.
    unsafe {
        asm!("mrs {}, cntvct_el0", "mrs {}, cntfrq_el0", out(reg) count, out(reg) rate_hz,
            options(nostack, preserves_flags));
    }
    count << ((rate_hz + rate_hz / 3) as u32).leading_zeros().min(MOST_DOUBLINGS)
}

/// Always `None`: the kernel allows direct reads only of events that ask for them, and ours do not.
///
/// # Safety
/// Nothing is required here.
#[inline(always)]
pub unsafe fn event_counter(_index: u32) -> Option<u64> {
    None
}

/// The instruction at which a signal arrived.
pub fn interrupted_address(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.pc as usize
}

/// One word of the calling thread's `skewline_thread_slot`.
#[inline(always)]
fn thread_word_at<const INDEX: usize>() -> *mut usize {
    let slot: *mut usize;
    // SAFETY: this only works out an address.
    unsafe {
        asm!("adrp {0}, :gottprel:skewline_thread_slot",
            "ldr {0}, [{0}, :gottprel_lo12:skewline_thread_slot]",
            "mrs {1}, tpidr_el0",
            "add {0}, {0}, {1}",
            out(reg) slot, out(reg) _, options(nostack, readonly, preserves_flags));
    }
    slot.wrapping_add(INDEX)
}

#[inline(always)]
pub(super) fn thread_word<const INDEX: usize>() -> usize {
    // SAFETY: the word is the calling thread's own.
    unsafe { thread_word_at::<INDEX>().read_volatile() }
}

#[inline(always)]
pub(super) fn set_thread_word<const INDEX: usize>(value: usize) {
    // SAFETY: likewise.
    unsafe { thread_word_at::<INDEX>().write_volatile(value) }
}

/// Adds in one step as far as the calling thread's signal handlers can tell.
///
/// # Safety
/// `place` is valid and aligned, and no other thread writes it.
#[inline(always)]
pub unsafe fn add_in_place(place: *mut u64, amount: u64) {
    // SAFETY: the caller vouches for the place.
    unsafe { AtomicU64::from_ptr(place) }.fetch_add(amount, Relaxed);
}

/// Calls `body(argument)` on the stack that ends at `top`.
///
/// # Safety
/// `top` is the 16-byte aligned end of a stack that is large enough and not in use.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on_stack(
    argument: *mut c_void,
    body: unsafe extern "C" fn(*mut c_void),
    top: usize,
) {
    naked_asm!(
        ".cfi_startproc",
        push_frame!(16),
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mov sp, x2",
        "blr x1",
        "mov sp, x29",
        ".cfi_def_cfa_register sp",
        pop_frame!(16),
        "ret",
        ".cfi_endproc",
    )
}

/// Whether a signal arrived just as a system call returned. Only the instruction before tells.
pub fn is_after_syscall(context: &libc::ucontext_t) -> bool {
    has_syscall(interrupted_address(context).wrapping_sub(4))
}

fn has_syscall(address: usize) -> bool {
    const SVC: u32 = 0xd400_0001;
    // SAFETY: the page has just been found readable, and instructions are aligned.
    address.is_multiple_of(4)
        && crate::memory::is_readable(address & !7)
        && unsafe { (address as *const u32).read_volatile() } == SVC
}

/// Whether the thread is about to make a system call, as when the kernel has set it back to repeat
/// one, whose number and second argument are wanted.
pub fn is_at_syscall(
    context: &libc::ucontext_t,
    is_wanted: fn(libc::c_long, usize) -> bool,
) -> bool {
    let registers = &context.uc_mcontext.regs;
    is_wanted(registers[8] as libc::c_long, registers[1] as usize)
        && has_syscall(interrupted_address(context))
}

/// Has the call that [`is_at_syscall`] has found return an error instead.
pub fn fail_syscall(context: &mut libc::ucontext_t, errno: i32) {
    context.uc_mcontext.pc += 4;
    context.uc_mcontext.regs[0] = -i64::from(errno) as u64;
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let value;
    // SAFETY: this only copies the register.
    unsafe { asm!("mov {}, sp", out(reg) value, options(nomem, nostack, preserves_flags)) };
    value
}

pub(crate) const JUMP_LAYOUT: JumpLayout = JumpLayout {
    address: 11,
    stack_pointer: 13,
    frame_pointer: 10,
    scrambles_frame_pointer: false,
    rotation: 0,
};

/// Calls `set_jump(buffer)`, and returns what that should have saved.
///
/// # Safety
/// The function is `_setjmp`, and the buffer has room for it.
pub(crate) unsafe fn call_set_jump(set_jump: usize, buffer: *mut usize) -> Target {
    let (address, stack_pointer, frame_pointer);
    // SAFETY: see above. The outputs are registers that the call preserves.
    unsafe {
        asm!("adr x20, 2f", "mov x21, sp", "mov x22, x29", "blr x1", "2:",
            in("x0") buffer, in("x1") set_jump,
            out("x20") address, out("x21") stack_pointer, out("x22") frame_pointer,
            clobber_abi("C"));
    }
    Target { address, stack_pointer, frame_pointer }
}

/// Always `None`: compilers leave atomic operations to a helper function here.
pub fn first_locked_word(_code: &[u8]) -> Option<usize> {
    None
}

pub const FINDS_LOCKED_WORDS: bool = false;
