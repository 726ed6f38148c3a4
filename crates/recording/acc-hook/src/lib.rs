//! The library that `skewline run` names in `ACC_PROFLIB`.
//!
//! The preloaded runtime cannot be that library: its `acc_register_library` would take the place
//! of one that the program links and calls. This one needs no other library, not even libc, since
//! libgomp loads it into every OpenMP program, a static one too.

#![no_std]

// `cargo test` and clippy build with unwinding, which needs the standard library.
#[cfg(not(panic = "abort"))]
extern crate std;

type Attach = unsafe extern "C" fn(usize, usize, usize);

// Stable Rust has no weak references.
core::arch::global_asm!(
    ".weak skewline_openacc_attach",
    ".pushsection .data.rel.ro, \"aw\"",
    ".balign 8",
    ".globl skewline_attach_address",
    ".hidden skewline_attach_address",
    "skewline_attach_address: .8byte skewline_openacc_attach",
    ".popsection",
);

unsafe extern "C" {
    /// `None` in a process without the runtime.
    safe static skewline_attach_address: Option<Attach>;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_register_library(register: usize, unregister: usize, lookup: usize) {
    if let Some(attach) = skewline_attach_address {
        // SAFETY: it has the contract of this function.
        unsafe { attach(register, unregister, lookup) }
    }
}

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
