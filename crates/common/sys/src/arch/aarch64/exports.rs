//! Exported functions that need assembly. The macros have the contracts of those for x86-64.
//!
//! Jumps go through x16, the only register besides x17 that a guarded function accepts one from.

/// Makes a frame of so many bytes, with x29 and x30 at its bottom.
#[doc(hidden)]
#[macro_export]
#[rustfmt::skip]
macro_rules! push_frame {
    ($bytes:literal) => {
        concat!(
            "stp x29, x30, [sp, -", $bytes, "]!\n",
            ".cfi_def_cfa_offset ", $bytes, "\n",
            ".cfi_offset x29, -", $bytes, "\n",
            ".cfi_offset x30, 8 - ", $bytes,
        )
    };
}

#[doc(hidden)]
#[macro_export]
#[rustfmt::skip]
macro_rules! pop_frame {
    ($bytes:literal) => {
        concat!(
            "ldp x29, x30, [sp], ", $bytes, "\n",
            ".cfi_def_cfa_offset 0\n",
            ".cfi_restore x29\n",
            ".cfi_restore x30",
        )
    };
}

/// Stores or loads x0 to x9, in the 80 bytes above x29 and x30. x8 points to a large result.
#[doc(hidden)]
#[macro_export]
#[rustfmt::skip]
macro_rules! integer_arguments {
    ($move:literal) => {
        concat!(
            $move, " x0, x1, [sp, 16]\n",
            $move, " x2, x3, [sp, 32]\n",
            $move, " x4, x5, [sp, 48]\n",
            $move, " x6, x7, [sp, 64]\n",
            $move, " x8, x9, [sp, 80]",
        )
    };
}

/// The same for q0 to q7, in the 128 bytes above those.
#[doc(hidden)]
#[macro_export]
#[rustfmt::skip]
macro_rules! vector_arguments {
    ($move:literal) => {
        concat!(
            $move, " q0, q1, [sp, 96]\n",
            $move, " q2, q3, [sp, 128]\n",
            $move, " q4, q5, [sp, 160]\n",
            $move, " q6, q7, [sp, 192]",
        )
    };
}

#[macro_export]
macro_rules! export_with_caller {
    ($name:ident => $target:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "mov x2, sp",
                "mov x3, x30",
                "b {}",
                ".cfi_endproc",
                sym $target,
            )
        }
    };
}

#[macro_export]
macro_rules! export_with_return_address {
    ($name:ident => $target:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "fmov d0, x30",
                "b {}",
                ".cfi_endproc",
                sym $target,
            )
        }
    };
}

#[macro_export]
macro_rules! export_observed {
    ($name:ident => $observer:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                $crate::push_frame!(96),
                $crate::integer_arguments!("stp"),
                "mov x3, x0",
                "mov x4, x1",
                "add x0, sp, 96",
                "mov x1, x30",
                "bl {}",
                "mov x16, x0",
                $crate::integer_arguments!("ldp"),
                $crate::pop_frame!(96),
                "br x16",
                ".cfi_endproc",
                sym $observer,
            )
        }
    };
}

#[macro_export]
macro_rules! export_with_list {
    ($name:ident => $target:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            // The register arguments go to the top of the frame, so that they join those on the stack.
            core::arch::naked_asm!(
                ".cfi_startproc",
                $crate::push_frame!(80),
                "str x1, [sp, 24]",
                "stp x2, x3, [sp, 32]",
                "stp x4, x5, [sp, 48]",
                "stp x6, x7, [sp, 64]",
                "add x1, sp, 24",
                "bl {}",
                $crate::pop_frame!(80),
                "ret",
                ".cfi_endproc",
                sym $target,
            )
        }
    };
}

#[macro_export]
macro_rules! export_with_va_list {
    ($name:ident($fixed:tt) => $target:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            // The list is at the top of the frame. It has the start of the arguments on the stack, the
            // ends of the two kinds of saved registers, and how far below those the next of each lies.
            core::arch::naked_asm!(
                ".cfi_startproc",
                $crate::push_frame!(256),
                $crate::integer_arguments!("stp"),
                $crate::vector_arguments!("stp"),
                "add x9, sp, 256",
                "add x10, sp, 80",
                "stp x9, x10, [sp, 224]",
                "add x9, sp, 224",
                "str x9, [sp, 240]",
                "mov w9, {integer_offset}",
                "mov w10, -128",
                "stp w9, w10, [sp, 248]",
                concat!("add x", $fixed, ", sp, 224"),
                "bl {target}",
                $crate::pop_frame!(256),
                "ret",
                ".cfi_endproc",
                integer_offset = const 8 * $fixed - 64,
                target = sym $target,
            )
        }
    };
}

#[macro_export]
macro_rules! export_chosen {
    ($name:ident => $row:path, $chooser:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "adrp x9, {row}",
                "add x9, x9, :lo12:{row}",
                "ldr x16, [x9]",
                "cbz x16, 2f",
                "br x16",
                "2: b {chooser}",
                ".cfi_endproc",
                row = sym $row,
                chooser = sym $chooser,
            )
        }
    };
}

#[macro_export]
macro_rules! define_chooser {
    ($name:ident => $choose:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                $crate::push_frame!(224),
                $crate::integer_arguments!("stp"),
                $crate::vector_arguments!("stp"),
                "mov x0, x9",
                "bl {}",
                "mov x16, x0",
                $crate::vector_arguments!("ldp"),
                $crate::integer_arguments!("ldp"),
                $crate::pop_frame!(224),
                "br x16",
                ".cfi_endproc",
                sym $choose,
            )
        }
    };
}

#[macro_export]
macro_rules! export_enter_hook {
    ($name:ident => $quick:path, $slow:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            // A signal between the exclusive load and store makes the store fail.
            core::arch::naked_asm!(
                ".cfi_startproc",
                "adrp x4, :gottprel:skewline_thread_slot",
                "ldr x4, [x4, :gottprel_lo12:skewline_thread_slot]",
                "mrs x5, tpidr_el0",
                "add x4, x4, x5",
                "ldr x4, [x4, 8]",
                "cbz x4, 3f",
                "and x5, x0, {mask}",
                "add x5, x4, x5",
                "ldr x4, [x5]",
                "cmp x4, x0",
                "b.ne 3f",
                "ldr x5, [x5, 8]",
                "2: ldxr x4, [x5]",
                "add x4, x4, 1",
                "stxr w6, x4, [x5]",
                "cbnz w6, 2b",
                "ret",
                "3: mov x2, sp",
                "mov x3, x30",
                "cbnz x4, 4f",
                "b {quick}",
                "4: b {slow}",
                ".cfi_endproc",
                mask = const $crate::arch::Shortcut::OFFSET_MASK,
                quick = sym $quick,
                slow = sym $slow,
            )
        }
    };
}
