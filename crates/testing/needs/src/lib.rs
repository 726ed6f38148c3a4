//! Skips a test on a machine that lacks its hardware or its privileges.
//!
//! Rust's test harness can only ignore a test that was compiled as ignored, so the machine is
//! examined as the test is compiled. `./dev test` has that done again for another user or machine.

use std::fs;
use std::path::Path;

use proc_macro::TokenStream;

/// `#[needs(root)]` is `#[ignore = "needs root"]` for an ordinary user, and nothing for root.
/// The other needs are `aarch64`, `pmu`, `gpu` and `gpu_counters`.
#[proc_macro_attribute]
pub fn needs(need: TokenStream, test: TokenStream) -> TokenStream {
    // A macro runs on the machine that compiles, which need not be the one that tests.
    if need.to_string() == "aarch64" {
        let start = r#"#[cfg_attr(not(target_arch = "aarch64"), ignore = "needs aarch64")]"#;
        return TokenStream::from_iter([start.parse().expect("this is Rust"), test]);
    }
    let (is_met, what) = match need.to_string().as_str() {
        "root" => (is_privileged(), "root"),
        "pmu" => (has_pmu(), "a processor whose counters the kernel can read"),
        "gpu" => (has_gpu(), "an NVIDIA GPU"),
        "gpu_counters" => (may_count_on_gpu(), "an NVIDIA GPU, and permission for its counters"),
        other => panic!("`{other}` is no need that is known"),
    };
    // Cargo compiles the test again when a variable changes that its code has asked for.
    let mut start = String::from("const _: Option<&str> = option_env!(\"SKEWLINE_TEST_MACHINE\");");
    if !is_met {
        start += &format!("#[ignore = \"needs {what}\"]");
    }
    TokenStream::from_iter([start.parse().expect("this is Rust"), test])
}

/// The value of a line `NAME: VALUE`.
fn setting(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim().to_owned())
}

/// In most containers, the user who is called root may not make namespaces or mount anything.
fn is_privileged() -> bool {
    const CAP_SYS_ADMIN: u64 = 1 << 21;
    let effective = setting("/proc/self/status", "CapEff");
    effective.and_then(|it| u64::from_str_radix(&it, 16).ok()).unwrap_or(0) & CAP_SYS_ADMIN != 0
}

/// The kernel lists a core's PMU with the events that it knows. This does not ask the code under test.
fn has_pmu() -> bool {
    let devices = fs::read_dir("/sys/bus/event_source/devices").into_iter().flatten().flatten();
    devices.map(|device| device.path().join("events")).any(|events| {
        ["instructions", "inst_retired"].iter().any(|name| events.join(name).exists())
    })
}

fn has_gpu() -> bool {
    Path::new("/dev/nvidiactl").exists()
}

fn may_count_on_gpu() -> bool {
    let is_restricted = setting("/proc/driver/nvidia/params", "RmProfilingAdminOnly");
    has_gpu() && (is_privileged() || is_restricted.as_deref() == Some("0"))
}
