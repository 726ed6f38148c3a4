use core::arch::{asm, global_asm, naked_asm};
use core::ffi::c_void;

/// The kernel's name for the counter that [`cycles`] reads.
pub const CYCLE_CLOCKSOURCE: Option<&[u8]> = Some(b"tsc");
/// No page is larger.
pub const MAX_PAGE_BYTES: usize = 4096;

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

// An initial-exec variable: unlike `thread_local!`, using it never calls the allocator.
global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".p2align 3",
    ".globl skewline_thread_slot",
    ".hidden skewline_thread_slot",
    "skewline_thread_slot: .zero 8",
    ".popsection",
);

/// The one word that each thread has to itself; it starts as 0.
#[inline(always)]
pub fn thread_slot() -> usize {
    let value;
    // SAFETY: this reads the calling thread's copy of the variable above.
    unsafe {
        asm!("mov {0}, qword ptr [rip + skewline_thread_slot@GOTTPOFF]", "mov {0}, qword ptr fs:[{0}]",
            out(reg) value, options(nostack, readonly, preserves_flags));
    }
    value
}

pub fn set_thread_slot(value: usize) {
    // SAFETY: this writes the calling thread's copy of the variable above.
    unsafe {
        asm!("mov {0}, qword ptr [rip + skewline_thread_slot@GOTTPOFF]", "mov qword ptr fs:[{0}], {1}",
            out(reg) _, in(reg) value, options(nostack, preserves_flags));
    }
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

/// The stack pointer that a `longjmp` to `buffer` restores.
///
/// # Safety
/// glibc's `setjmp` has filled `buffer`.
pub unsafe fn jump_target(buffer: *const c_void) -> Option<usize> {
    // SAFETY: glibc keeps rsp in the seventh word, scrambled with the guard at fs:0x30.
    unsafe {
        let guard: usize;
        asm!("mov {}, qword ptr fs:[0x30]", out(reg) guard, options(nostack, readonly, preserves_flags));
        Some(buffer.cast::<usize>().add(6).read().rotate_right(17) ^ guard)
    }
}

/// Exports `$name(a, b)` as a call of `$target(a, b, Caller)`.
#[macro_export]
macro_rules! export_with_caller {
    ($name:ident => $target:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "lea rdx, [rsp + 8]",
                "mov rcx, [rsp]",
                "jmp {}",
                ".cfi_endproc",
                sym $target,
            )
        }
    };
}

/// Exports `$name(words...)` as a call of `$target(words..., ReturnAddress)`, for any number of them.
#[macro_export]
macro_rules! export_with_return_address {
    ($name:ident => $target:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "movq xmm0, [rsp]",
                "jmp {}",
                ".cfi_endproc",
                sym $target,
            )
        }
    };
}

/// Exports `$name(words...)`, which calls `$observer(Caller, third_word, first, second)` and then
/// jumps to the function that it returns. No frame is left in between, which `setjmp` depends on.
#[macro_export]
macro_rules! export_observed {
    ($name:ident => $observer:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                ".irp arg, rdi, rsi, rdx, rcx, r8, r9, rax",
                "push \\arg",
                ".cfi_adjust_cfa_offset 8",
                ".endr",
                "mov rcx, rdi",
                "mov r8, rsi",
                "lea rdi, [rsp + 64]",
                "mov rsi, [rsp + 56]",
                "call {}",
                "mov r11, rax",
                ".irp arg, rax, r9, r8, rcx, rdx, rsi, rdi",
                "pop \\arg",
                ".cfi_adjust_cfa_offset -8",
                ".endr",
                "jmp r11",
                ".cfi_endproc",
                sym $observer,
            )
        }
    };
}

/// Exports the variadic `$name(first, ...)` as a call of `$target(first, list)`, where `list`
/// points to the other arguments, all pointers, in a row. Rust cannot define variadic functions.
#[macro_export]
macro_rules! export_with_list {
    ($name:ident => $target:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            // The register arguments are pushed where the return address was, so that they join
            // those on the stack.
            core::arch::naked_asm!(
                "pop rax",
                "push r9",
                "push r8",
                "push rcx",
                "push rdx",
                "push rsi",
                "mov rsi, rsp",
                "push rax",
                "call {}",
                "pop rcx",
                "add rsp, 40",
                "push rcx",
                "ret",
                sym $target,
            )
        }
    };
}

/// Exports the variadic `$name`, which has `$fixed` integer arguments, as a call of `$target` with
/// those and a `va_list` of the rest.
#[macro_export]
macro_rules! export_with_va_list {
    ($name:ident(1) => $target:path) => { $crate::export_with_va_list!($name, 1, "rsi", $target); };
    ($name:ident(2) => $target:path) => { $crate::export_with_va_list!($name, 2, "rdx", $target); };
    ($name:ident(3) => $target:path) => { $crate::export_with_va_list!($name, 3, "rcx", $target); };
    ($name:ident, $fixed:literal, $register:literal, $target:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            // The frame holds the registers as the ABI's save area does, and then the list.
            core::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 200",
                ".cfi_def_cfa_offset 208",
                "mov [rsp + 8], rsi",
                "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx",
                "mov [rsp + 32], r8",
                "mov [rsp + 40], r9",
                ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
                "movups [rsp + 48 + 16 * \\index], xmm\\index",
                ".endr",
                "mov dword ptr [rsp + 176], {integer_offset}",
                "mov dword ptr [rsp + 180], 48",
                "lea rax, [rsp + 208]",
                "mov [rsp + 184], rax",
                "mov [rsp + 192], rsp",
                concat!("lea ", $register, ", [rsp + 176]"),
                "call {target}",
                "add rsp, 200",
                ".cfi_def_cfa_offset 8",
                "ret",
                ".cfi_endproc",
                integer_offset = const 8 * $fixed,
                target = sym $target,
            )
        }
    };
}
