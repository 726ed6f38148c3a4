//! Builds the libraries that the command embeds.

#[path = "build/arch.rs"]
mod arch;
#[path = "build/ga.rs"]
mod ga;
#[path = "../libraries/papi/constants.rs"]
mod papi_constants;
#[path = "build/versions.rs"]
mod versions;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// The libraries, and every crate of the workspace that they use.
const CRATES: [&str; 13] = [
    "recording/runtime",
    "recording/recorder",
    "recording/unwind",
    "common/sys",
    "common/format",
    "libraries/papi",
    "libraries/counters",
    "recording/cupti",
    "libraries/acc",
    "libraries/acc-c",
    "recording/acc-hook",
    "recording/wrap-io",
    "recording/wrap-memory",
];

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn main() {
    let output = PathBuf::from(variable("OUT_DIR"));
    // One at a time, so that the features of the one do not reach the other.
    build("skewline-runtime", "libskewline_runtime.so", "RUNTIME_PATH");
    build("skewline-papi", "libpapi.so", "PAPI_PATH");
    build("skewline-acc-c", "libskewline_acc_c.so", "ACC_PATH");
    build("skewline-acc-hook", "libskewline_acc_hook.so", "ACC_HOOK_PATH");
    build("skewline-wrap-io", "libskewline_wrap_io.so", "WRAP_IO_PATH");
    build("skewline-wrap-memory", "libskewline_wrap_memory.so", "WRAP_MEMORY_PATH");
    fs::write(output.join("f77papi.h"), fortran_include()).expect("OUT_DIR is writable");
    ga::build(&output);
    for name in CRATES {
        println!("cargo::rerun-if-changed=../{name}/src");
        println!("cargo::rerun-if-changed=../{name}/Cargo.toml");
    }
    println!("cargo::rerun-if-changed=../recording/runtime/build.rs");
    println!("cargo::rerun-if-changed=../recording/runtime/start.ld");
    println!("cargo::rerun-if-changed=../libraries/papi/build.rs");
    println!("cargo::rerun-if-changed=../libraries/acc-c/build.rs");
    println!("cargo::rerun-if-changed=../../Cargo.toml");
}

fn build(package: &str, file: &str, path_variable: &str) {
    let (target, directory) =
        (variable("TARGET"), PathBuf::from(variable("OUT_DIR")).join("target"));
    let status = Command::new(variable("CARGO"))
        .args(["build", "--package", package, "--profile=runtime", "--target", &target])
        .arg("--target-dir")
        .arg(&directory)
        // Under `cargo clippy` this would check the library instead of building it.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo can be run");
    assert!(status.success(), "{package} did not build");
    let built = directory.join(target).join("runtime").join(file);
    let (mut bytes, library) = (fs::read(built).expect("cargo has built it"), directory.join(file));
    versions::strip_from_weak_imports(&mut bytes);
    fs::write(&library, bytes).expect("OUT_DIR is writable");
    println!("cargo::rustc-env={path_variable}={}", library.display());
}

/// Valid in both fixed and free form.
fn fortran_include() -> String {
    let declare =
        |(name, value)| format!("      INTEGER {name}\n      PARAMETER ({name}={value})\n");
    let declarations: String = papi_constants::all().map(declare).collect();
    format!("! PAPI's constants, for Fortran's INCLUDE.\n{declarations}")
}
