//! A run is its owner's alone, and holds nothing of the environment.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Job, Lab, TRACED};

const SECRET: &str = "hq7Zk2vXw9LmT4pR";

#[track_caller]
fn assert_private(lab: &Lab, suffix: &str) {
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&lab.path("run")), 0o700);
    assert!(!lab.run_files(suffix).is_empty());
    for path in fs::read_dir(lab.path("run")).unwrap().map(|entry| entry.unwrap().path()) {
        assert_eq!(mode(&path) & 0o077, 0, "{path:?}");
        let bytes = if path.is_dir() { Vec::new() } else { fs::read(&path).unwrap() };
        assert!(!bytes.windows(SECRET.len()).any(|part| part == SECRET.as_bytes()), "{path:?}");
    }
}

/// While the program runs, nothing is compressed.
#[test]
fn while_it_runs_and_afterwards() {
    let lab = Lab::with(TRACED, "endings.c");
    lab.write("rules", "SCOREP_REGION_NAMES_BEGIN EXCLUDE end SCOREP_REGION_NAMES_END");
    lab.write("job.sh", "umask 0; exec \"$@\"");
    let mut command = lab.command(
        "sh job.sh skewline run -v -o run -e io -e memory --filter rules -- env env ./endings wait",
    );
    let path = format!("{}:/{SECRET}", std::env::var("PATH").unwrap());
    let job = Job::start(command.env("TOKEN", SECRET).env("PATH", path)).ready();
    assert_private(&lab, "live");
    job.finish().exits(0);
    assert_private(&lab, "trace");
}
