//! Questions about GPUs. A child process asks them: some releases of CUPTI crash without a driver,
//! and the driver would leave threads and a context in this one.

mod answers;
mod driver;
mod probe;

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

pub use answers::{Catalog, Counter, Device, Verdict};
pub use probe::{Question, USUAL_SUFFIXES, answer};

pub fn ask<T: DeserializeOwned>(arguments: &[&str]) -> Result<T> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("probe-gpu").args(arguments).env_remove(skewline_format::gpu::INJECTION_VARIABLE);
    let output = command.stdin(Stdio::null()).output().context("cannot start a child process")?;
    // NVIDIA's libraries may print too.
    let mut lines = output.stdout.split(|&byte| byte == b'\n');
    let answer = lines.find_map(|line| serde_json::from_slice::<Result<T, String>>(line).ok());
    let status = output.status;
    answer
        .with_context(|| {
            format!("CUPTI crashed ({status}); without a driver, use one up to CUDA 13.1")
        })?
        .map_err(anyhow::Error::msg)
}

/// Asking for permission takes a context, which could stand in the way of another rank's program.
pub fn check(names: &[&str], asks_permission: bool) -> Verdict {
    let switch = asks_permission.then_some("--permission");
    let arguments: Vec<&str> =
        ["check"].into_iter().chain(switch).chain(names.iter().copied()).collect();
    ask(&arguments).unwrap_or_else(|error| {
        Verdict::Doubtful(format!(
            "the GPU's counters cannot be checked before the start: {error:#}"
        ))
    })
}
