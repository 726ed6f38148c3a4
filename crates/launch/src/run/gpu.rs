//! What can be said about the GPU's sources before the program starts.

use std::env;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail, ensure};
use skewline_format::files::RUNTIME_LIBRARY;
use skewline_format::gpu::{INJECTION_VARIABLE, LEAST_BUFFER_BYTES, MAX_COUNTERS, buffer_bytes};
use skewline_format::manifest;

use crate::gpu::{Verdict, check};

#[derive(Default)]
pub(super) struct Plan {
    /// Whether the driver is to load our runtime.
    pub injects: bool,
    warnings: Vec<String>,
    /// Each a kind and a message. These are warnings too.
    gaps: Vec<(&'static str, String)>,
}

/// `is_alone` is false for one of several ranks.
pub(super) fn plan(requests: &[String], is_alone: bool) -> Result<Plan> {
    let mut plan = Plan::default();
    let counters: Vec<&str> =
        requests.iter().filter_map(|request| request.strip_prefix("gpu-counter:")).collect();
    ensure!(counters.len() <= MAX_COUNTERS, "a run can have at most {MAX_COUNTERS} GPU counters");
    let Some(settings) = requests.iter().find_map(|request| request.strip_prefix("cuda")) else {
        ensure!(counters.is_empty(), "`gpu-counter` needs the source `cuda`");
        return Ok(plan);
    };
    if buffer_bytes(settings).is_ok_and(|bytes| bytes < LEAST_BUFFER_BYTES) {
        plan.warnings
            .push(format!("-e cuda{settings}: the buffer is raised to {LEAST_BUFFER_BYTES} bytes"));
    }
    let is_foreign = |path: &[u8]| !path.is_empty() && !path.ends_with(RUNTIME_LIBRARY.as_bytes());
    match env::var_os(INJECTION_VARIABLE).filter(|path| is_foreign(path.as_bytes())) {
        Some(path) => plan.gaps.push((
            "unmeasured-cuda",
            format!("CUDA is left to another tool: {INJECTION_VARIABLE} names {}", path.display()),
        )),
        None => plan.injects = true,
    }
    if plan.injects && !counters.is_empty() {
        match check(&counters, is_alone) {
            Verdict::Fine => {}
            Verdict::Doubtful(warning) => plan.warnings.push(warning),
            Verdict::Refused(reason) => bail!("{reason}"),
        }
    }
    Ok(plan)
}

impl Plan {
    pub fn manifest_lines(&self) -> Vec<u8> {
        let gaps = self.gaps.iter().map(|(kind, message)| format!("{kind} {message}"));
        gaps.flat_map(|gap| manifest::line(manifest::GAP, gap.as_bytes()).collect::<Vec<_>>())
            .collect()
    }

    pub fn warn(&self) {
        self.warnings
            .iter()
            .chain(self.gaps.iter().map(|(_, message)| message))
            .for_each(skewline_text::warn);
    }
}
