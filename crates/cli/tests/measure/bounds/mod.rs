//! Bounded cost: hot functions, the size limit, the overhead and the next run's filter.

mod advice;
mod hot;
mod patience;
mod size;

use crate::support::{Finished, Lab, TRACED};

/// Every function is short by this, so only the number of calls decides.
const BY_CALLS: &str = "--hot-calls 1000 --hot-time 10s";

fn lab() -> Lab {
    let lab = Lab::new();
    let flags = lab.stdout("skewline config --cflags --libs api");
    lab.build(&format!("{TRACED} {flags}"), "bounds/hot.c");
    lab
}

/// As [`Lab::measure`], but however the command ends.
fn run(lab: &Lab, arguments: &str) -> Finished {
    lab.start_run(arguments).finish()
}
