//! NVIDIA's own CUPTI and headers, with a stand-in for whatever needs a driver.

mod counters;
mod hardware;
mod hazards;
mod tracing;

use std::path::Path;

use crate::support::{Finished, Job, Lab};
use counters::Hopper;

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools");

/// The directory with `include` and `lib` of one of NVIDIA's wheels.
fn wheel(name: &str) -> String {
    let only = |directory: &Path| {
        let entries = directory.read_dir().ok()?.flatten().map(|entry| entry.path());
        entries.filter(|path| path.is_dir()).find(|path| !path.ends_with("__pycache__"))
    };
    let python = only(&Path::new(TOOLS).join(name).join("lib"));
    let top = python.and_then(|python| only(&python.join("site-packages/nvidia")));
    let top = top.unwrap_or_else(|| panic!("{name} is missing; `./dev test` installs it"));
    top.canonicalize().unwrap().display().to_string()
}

fn cuda_headers() -> String {
    let [runtime, crt] = ["nvidia-cuda-runtime", "nvidia-cuda-crt"].map(wheel);
    format!("-isystem {runtime}/include -isystem {crt}/include")
}

#[derive(Clone, Copy)]
enum Release {
    Twelve = 12,
    Thirteen = 13,
}

impl Release {
    fn home(self) -> String {
        wheel(match self {
            Release::Twelve => "nvidia-cuda-cupti-cu12",
            Release::Thirteen => "nvidia-cuda-cupti",
        })
    }

    fn library(self) -> String {
        format!("{}/lib/libcupti.so.{}", self.home(), self as u32)
    }

    /// Those for a library that stands in front of this CUPTI.
    fn flags(self) -> String {
        let (home, headers, library) = (self.home(), cuda_headers(), self.library());
        format!(
            "-O1 -shared -fPIC -isystem {home}/include {headers} -Wl,--no-as-needed,-rpath,{home}/lib {library} -ldl"
        )
    }
}

const STAND_IN: &str = "libcudart_stand_in.so";

fn scenarios(release: Release) -> Lab {
    let lab = Lab::new();
    lab.build_as(&format!("gcc {}", release.flags()), "cuda/stand_in.c", STAND_IN);
    lab.build(&format!("gcc -O1 {}", lab.path(STAND_IN).display()), "cuda/scenarios.c");
    lab
}

fn start(lab: &Lab, arguments: &str) -> Job {
    Job::start(lab.run_command(arguments).env("SKEWLINE_CUPTI", lab.path(STAND_IN)))
}

#[track_caller]
fn measure(lab: &Lab, arguments: &str) -> Finished {
    start(lab, arguments).finish().exits(0)
}

/// What the view `kernels` has beside its rows.
fn devices(lab: &Lab, narrowing: &str) -> Vec<crate::support::Row> {
    let json = lab.stdout(&format!("skewline report run --format json --view kernels {narrowing}"));
    let report: serde_json::Value = serde_json::from_str(&json).unwrap();
    report["devices"].as_array().unwrap().iter().cloned().map(crate::support::Row).collect()
}
