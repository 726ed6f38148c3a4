//! `skewline run` outside and inside a launcher, on a program that makes no MPI call.

use serde_json::json;

use crate::support::{Lab, MPICH, OPEN_MPI, TRACED};

#[track_caller]
fn assert_three_ranks(lab: &Lab) {
    let threads = lab.report("threads");
    assert_eq!(threads.assert_complete().column("rank"), json!([0, 1, 2]));
    assert_eq!(lab.report("flat").row("step")["calls"], 15);
    assert_eq!(lab.report("flat --rank 1").row("step")["calls"], 5);
}

#[test]
fn stay_out_of_the_report() {
    let lab = Lab::with(TRACED, "calls.c");
    for launcher in [OPEN_MPI, MPICH] {
        lab.measure(&format!("-- {launcher} -n 3 ./calls 5"));
        assert_three_ranks(&lab);
    }
}

#[test]
fn the_ranks_of_one_launch_share_a_run_and_a_summary() {
    for launcher in [OPEN_MPI, MPICH] {
        let lab = Lab::with(TRACED, "calls.c");
        let launch = |steps| {
            lab.start(&format!("{launcher} -n 3 skewline run -o run -- ./calls {steps}")).wait()
        };
        let summary = launch(5).exits(0).stderr;
        assert_eq!(summary.matches("3 ranks").count(), 1, "{summary}");
        assert_three_ranks(&lab);

        let second = launch(100);
        assert!(!second.status.success() && second.stderr.contains("already"), "{second:#?}");
        assert_three_ranks(&lab);
    }
}
