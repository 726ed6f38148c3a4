//! The object and the linker options with which a program that has Global Arrays linked in lets the
//! runtime reach it.
//!
//! The linker sends each call to a jump through a slot. Slots start as the real functions, and a
//! constructor offers them to the runtime, if there is one. A jump that leaves any arguments alone
//! takes assembly.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::arch::Code;

macro_rules! functions {
    ($($style:ident, $kind:expr => $($name:ident)+;)* ? $($question:ident)*) => {
        const WRAPPED: &[&str] = &[$($(stringify!($name)),+),*];
        const ASKED: &[&str] = &[$(stringify!($question)),*];
    };
}

include!("../../recording/runtime/src/sources/ga/table.rs");

/// Writes `ga.o` and `ga.options`.
pub fn build(output: &Path) {
    // A weak reference brings in nothing, so these bring in the interfaces for C and Fortran.
    let wraps = WRAPPED.iter().map(|name| format!("--wrap={name}\n"));
    let options: String =
        wraps.chain(["-u GA_Initialize\n-u ga_initialize_\n".to_owned()]).collect();
    fs::write(output.join("ga.options"), options).expect("OUT_DIR is writable");
    fs::write(output.join("ga.s"), assembly()).expect("OUT_DIR is writable");
    let compiler = env::var("RUSTC_LINKER").unwrap_or("cc".to_owned());
    let status = Command::new(compiler).args(["-c", "ga.s"]).current_dir(output).status();
    assert!(status.is_ok_and(|status| status.success()), "ga.s did not assemble");
}

fn assembly() -> String {
    let Code { jump, start } = Code::of_target();
    let slot = |name: &str, real: &str| {
        format!(
            ".section .rodata\n.Lname_{name}: .asciz \"{name}\"\n\
             .data\n.weak {real}\n.quad .Lname_{name}\n.Lslot_{name}: .quad {real}\n"
        )
    };
    let wrapped = WRAPPED.iter().map(|name| {
        let jump = jump(&format!(".Lslot_{name}"));
        let function = format!(
            ".text\n.p2align 2\n.globl __wrap_{name}\n.hidden __wrap_{name}\n.type __wrap_{name}, @function\n\
             __wrap_{name}: .cfi_startproc\n{jump}\n.cfi_endproc\n"
        );
        slot(name, &format!("__real_{name}")) + &function
    });
    let slots: String = wrapped.chain(ASKED.iter().map(|name| slot(name, name))).collect();
    let start = start(WRAPPED.len() + ASKED.len());
    format!(
        "\
.data
.p2align 3
.Lslots:
{slots}
.section .rodata
.Lattach: .asciz \"skewline_ga_attach\"

.text
.p2align 2
skewline_ga_start: .cfi_startproc
{start}
    .cfi_endproc

.section .init_array.00101, \"aw\"
.p2align 3
.quad skewline_ga_start
.section .note.GNU-stack, \"\", @progbits
"
    )
}
