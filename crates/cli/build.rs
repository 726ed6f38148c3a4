//! Builds the preloaded library, which the command embeds.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// The runtime and every crate of the workspace that it uses.
const CRATES: [&str; 5] = ["runtime", "recorder", "unwind", "sys", "format"];

fn main() {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let (target, directory) =
        (variable("TARGET"), PathBuf::from(variable("OUT_DIR")).join("target"));
    let status = Command::new(variable("CARGO"))
        .args(["build", "--package=skewline-runtime", "--profile=runtime", "--target", &target])
        .arg("--target-dir")
        .arg(&directory)
        // Under `cargo clippy` this would check the library instead of building it.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo can be run");
    assert!(status.success(), "the runtime did not build");
    let library = directory.join(target).join("runtime/libskewline_runtime.so");
    println!("cargo::rustc-env=RUNTIME_PATH={}", library.display());
    for name in CRATES {
        println!("cargo::rerun-if-changed=../{name}/src");
        println!("cargo::rerun-if-changed=../{name}/Cargo.toml");
    }
    println!("cargo::rerun-if-changed=../runtime/build.rs");
    println!("cargo::rerun-if-changed=../../Cargo.toml");
}
