//! Exported functions that need assembly.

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

/// Exports `$name` as a jump to the address in the first word of the static `$row`. While that is 0,
/// `$chooser` from [`define_chooser`] is asked. Arguments and results may be of any kind.
#[macro_export]
macro_rules! export_chosen {
    ($name:ident => $row:path, $chooser:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "lea r11, [rip + {row}]",
                "cmp qword ptr [r11], 0",
                "je {chooser}",
                "jmp [r11]",
                ".cfi_endproc",
                row = sym $row,
                chooser = sym $chooser,
            )
        }
    };
}

/// Defines `$name`, which calls `$choose(row)` and jumps to its result with all arguments intact.
#[macro_export]
macro_rules! define_chooser {
    ($name:ident => $choose:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                ".irp arg, rdi, rsi, rdx, rcx, r8, r9, rax",
                "push \\arg",
                ".cfi_adjust_cfa_offset 8",
                ".endr",
                "sub rsp, 128",
                ".cfi_adjust_cfa_offset 128",
                ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
                "movaps [rsp + 16 * \\index], xmm\\index",
                ".endr",
                "mov rdi, r11",
                "call {}",
                "mov r11, rax",
                ".irp index, 0, 1, 2, 3, 4, 5, 6, 7",
                "movaps xmm\\index, [rsp + 16 * \\index]",
                ".endr",
                "add rsp, 128",
                ".cfi_adjust_cfa_offset -128",
                ".irp arg, rax, r9, r8, rcx, rdx, rsi, rdi",
                "pop \\arg",
                ".cfi_adjust_cfa_offset -8",
                ".endr",
                "jmp r11",
                ".cfi_endproc",
                sym $choose,
            )
        }
    };
}

/// As [`export_with_caller`], for the hook at a function's entry. It takes the function's
/// [`Shortcut`](super::Shortcut) if there is one, and calls `$quick` if that place is vacant.
///
/// One more jump on the way would be a third of what a counted call may cost.
#[macro_export]
macro_rules! export_enter_hook {
    ($name:ident => $quick:path, $slow:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "mov rax, qword ptr [rip + skewline_thread_slot@GOTTPOFF]",
                "mov rax, qword ptr fs:[rax + 8]",
                "test rax, rax",
                "jz 3f",
                "mov edx, edi",
                "and edx, {mask}",
                "cmp rdi, [rax + rdx]",
                "jne 2f",
                "mov rax, [rax + rdx + 8]",
                "inc qword ptr [rax]",
                "ret",
                "2: mov rax, [rax + rdx]",
                "3: lea rdx, [rsp + 8]",
                "mov rcx, [rsp]",
                "test rax, rax",
                "jz {quick}",
                "jmp {slow}",
                // This aligns the function's own section, so the usual way is in one cache line.
                ".p2align 6",
                ".cfi_endproc",
                mask = const $crate::arch::Shortcut::OFFSET_MASK,
                quick = sym $quick,
                slow = sym $slow,
            )
        }
    };
}
