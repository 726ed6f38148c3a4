mod exports;

use core::arch::{asm, naked_asm};
use core::ffi::c_void;

use super::{JumpLayout, Target};

/// The kernel's name for the counter that [`cycles`] reads.
pub const CYCLE_CLOCKSOURCE: &[u8] = b"tsc";
/// What a seccomp filter is told of this processor's system calls.
pub const AUDIT_ARCH: u32 = 0xc000_003e;
/// No page is larger.
pub const MAX_PAGE_BYTES: usize = 4096;
/// A smaller stack may not hold a sample at all. With larger registers, the kernel demands more.
pub const SIGNAL_FRAME_BYTES: usize = 6 << 10;
/// The version of the functions that glibc has had from the start.
pub const FIRST_GLIBC: &core::ffi::CStr = c"GLIBC_2.2.5";

/// A value on pages of its own.
#[repr(C, align(4096))]
pub struct PageAligned<T>(pub T);

/// # Safety
/// The arguments must be valid for the call.
#[inline(always)]
pub unsafe fn syscall(number: libc::c_long, arguments: [usize; 6]) -> isize {
    let result;
    // SAFETY: this is the kernel's calling convention.
    unsafe {
        asm!("syscall", inlateout("rax") number as isize => result,
            in("rdi") arguments[0], in("rsi") arguments[1], in("rdx") arguments[2],
            in("r10") arguments[3], in("r8") arguments[4], in("r9") arguments[5],
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result
}

#[inline(always)]
pub fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { core::arch::x86_64::_rdtsc() }
}

/// The raw value of a hardware event counter.
///
/// # Safety
/// The kernel allows this thread to read the counter.
#[inline(always)]
pub unsafe fn event_counter(index: u32) -> Option<u64> {
    let (low, high): (u32, u32);
    // SAFETY: the caller has the permission, and the instruction changes nothing.
    unsafe {
        asm!("rdpmc", in("ecx") index, out("eax") low, out("edx") high, options(nostack, preserves_flags));
    }
    Some(u64::from(high) << 32 | u64::from(low))
}

/// The instruction at which a signal arrived.
pub fn interrupted_address(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

/// One word of the calling thread's `skewline_thread_slot`.
#[inline(always)]
pub(super) fn thread_word<const INDEX: usize>() -> usize {
    let value;
    // SAFETY: this reads the calling thread's copy of the variable.
    unsafe {
        asm!("mov {0}, qword ptr [rip + skewline_thread_slot@GOTTPOFF]", "mov {0}, qword ptr fs:[{0} + {1}]",
            out(reg) value, const 8 * INDEX, options(nostack, readonly, preserves_flags));
    }
    value
}

#[inline(always)]
pub(super) fn set_thread_word<const INDEX: usize>(value: usize) {
    // SAFETY: this writes the calling thread's copy of the variable.
    unsafe {
        asm!("mov {0}, qword ptr [rip + skewline_thread_slot@GOTTPOFF]", "mov qword ptr fs:[{0} + {2}], {1}",
            out(reg) _, in(reg) value, const 8 * INDEX, options(nostack, preserves_flags));
    }
}

/// Adds in one step as far as the calling thread's signal handlers can tell.
///
/// # Safety
/// `place` is valid and aligned, and no other thread writes it.
#[inline(always)]
pub unsafe fn add_in_place(place: *mut u64, amount: u64) {
    // SAFETY: the caller vouches for the place.
    unsafe { asm!("add qword ptr [{}], {}", in(reg) place, in(reg) amount, options(nostack)) };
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
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Whether a signal arrived just as a system call returned: `syscall` leaves the return address
/// in rcx and the flags in r11.
pub fn is_after_syscall(context: &libc::ucontext_t) -> bool {
    let register = |index: libc::c_int| context.uc_mcontext.gregs[index as usize];
    register(libc::REG_RCX) == register(libc::REG_RIP)
}

const SYSCALL: [u8; 2] = [0x0f, 0x05];

/// Whether the kernel has set the thread back to repeat a system call, whose number and second
/// argument are wanted.
pub fn is_at_syscall(
    context: &libc::ucontext_t,
    is_wanted: fn(libc::c_long, usize) -> bool,
) -> bool {
    let register = |index: libc::c_int| context.uc_mcontext.gregs[index as usize];
    let address = interrupted_address(context);
    register(libc::REG_RCX) as usize == address.wrapping_add(SYSCALL.len())
        && is_wanted(register(libc::REG_RAX), register(libc::REG_RSI) as usize)
        // SAFETY: any bytes will do.
        && unsafe { crate::memory::read_checked(address) } == Some(SYSCALL)
}

/// Has the call that [`is_at_syscall`] has found return an error instead.
pub fn fail_syscall(context: &mut libc::ucontext_t, errno: i32) {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] += SYSCALL.len() as i64;
    context.uc_mcontext.gregs[libc::REG_RAX as usize] = -i64::from(errno);
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let value;
    // SAFETY: this only copies the register.
    unsafe { asm!("mov {}, rsp", out(reg) value, options(nomem, nostack, preserves_flags)) };
    value
}

pub(crate) const JUMP_LAYOUT: JumpLayout = JumpLayout {
    address: 7,
    stack_pointer: 6,
    frame_pointer: 1,
    scrambles_frame_pointer: true,
    rotation: 17,
};

/// Calls `set_jump(buffer)`, and returns what that should have saved.
///
/// # Safety
/// The function is `_setjmp`, and the buffer has room for it.
pub(crate) unsafe fn call_set_jump(set_jump: usize, buffer: *mut usize) -> Target {
    let (address, stack_pointer, frame_pointer);
    // SAFETY: see above. The outputs are registers that the call preserves.
    unsafe {
        asm!("lea r12, [rip + 2f]", "mov r13, rsp", "mov r14, rbp", "call rsi", "2:",
            in("rdi") buffer, in("rsi") set_jump,
            out("r12") address, out("r13") stack_pointer, out("r14") frame_pointer,
            clobber_abi("C"));
    }
    Target { address, stack_pointer, frame_pointer }
}

pub const FINDS_LOCKED_WORDS: bool = true;

/// The static word on which `code` first makes an atomic compare-and-exchange, as in taking a lock.
pub fn first_locked_word(code: &[u8]) -> Option<usize> {
    (0..code.len()).find_map(|at| {
        // `lock cmpxchg [rip + offset], r32`, for the first eight registers or the others.
        let ([0xf0, 0x0f, 0xb1, mode, rest @ ..] | [0xf0, 0x44, 0x0f, 0xb1, mode, rest @ ..]) =
            &code[at..]
        else {
            return None;
        };
        let (offset, next) = rest.split_first_chunk().filter(|_| mode & 0xc7 == 5)?;
        Some((next.as_ptr() as usize).wrapping_add_signed(i32::from_le_bytes(*offset) as isize))
    })
}
