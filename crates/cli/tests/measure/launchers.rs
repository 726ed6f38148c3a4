//! `skewline run` outside and inside a launcher, on a program that makes no MPI call.

use std::fs;

use serde_json::json;

use crate::support::{Finished, Job, Lab, MPICH, OPEN_MPI, TRACED};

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

/// Hydra starts one proxy for each host with `srun`, and the ranks inherit what that was told.
#[test]
fn hydra_numbers_its_ranks_inside_a_step_of_slurm() {
    const PROXY: &str = "-genv SLURM_JOB_ID 7 -genv SLURM_STEP_ID 0 -genv SLURM_PROCID 0 \
        -genv SLURM_STEP_NUM_TASKS 1 -genv PMIX_RANK 0";
    for protocol in ["", "-pmi-port"] {
        let lab = Lab::with(TRACED, "calls.c");
        let launcher = format!("{MPICH} {protocol} {PROXY} -n 3");
        lab.measure(&format!("-- {launcher} ./calls 5"));
        assert_three_ranks(&lab);

        // The ranks end together, so that none finds the run already finished.
        fs::remove_dir_all(lab.path("run")).unwrap();
        lab.write(
            "rank.sh",
            ": >ready-$$; until set -- ready-*; [ $# = 3 ]; do :; done; exec ./calls 5",
        );
        lab.execute(&format!("{launcher} skewline run -o run -- sh rank.sh")).exits(0);
        assert_eq!(steps_in(&lab, "run"), 15);
        assert_eq!(lab.report("flat --rank 2").row("step")["calls"], 5);
    }
}

/// Starts ranks as a launcher would, with `variables`, in which `#` is the rank. Each runs `calls`
/// once all have started, so a rank that is refused fails the launch.
fn launch(lab: &Lab, ranks: u32, variables: &str, steps: u32) -> Vec<Finished> {
    lab.write("rank.sh", "echo ready; read -r _; exec ./calls $1");
    let start = |rank: u32| {
        let mut command = lab.command(&format!("skewline run -o run -- sh rank.sh {steps}"));
        let variables = variables.replace('#', &rank.to_string());
        Job::start(command.envs(variables.split_whitespace().flat_map(|pair| pair.split_once('='))))
    };
    let started: Vec<_> = (0..ranks).map(start).collect();
    let ready: Vec<_> = started.into_iter().map(Job::ready).collect();
    ready.into_iter().map(|rank| rank.finish().exits(0)).collect()
}

fn steps_in(lab: &Lab, directory: &str) -> u64 {
    let json = lab.stdout(&format!("skewline report {directory} --view flat --format json"));
    crate::support::Report::parse(&json).assert_complete().row("step").number("calls")
}

fn summaries(ranks: &[Finished]) -> usize {
    ranks
        .iter()
        .filter(|rank| rank.stderr.lines().any(|line| !line.starts_with("skewline: ")))
        .count()
}

const TORCHRUN: &str = "RANK=# LOCAL_RANK=# WORLD_SIZE=3 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 \
    TORCHELASTIC_RUN_ID=none TORCHELASTIC_RESTART_COUNT=0";
const INTEL_MPI: &str =
    "PMI_RANK=# PMI_SIZE=3 I_MPI_HYDRA_UUID=5a3f0000-0000-0000-0000-00000000a1b2";

#[test]
fn the_ranks_of_torchrun_and_of_intel_mpi_share_a_run() {
    for variables in [TORCHRUN, INTEL_MPI] {
        let lab = Lab::with(TRACED, "calls.c");
        let ranks = launch(&lab, 3, variables, 5);
        assert!(ranks.iter().all(|rank| !rank.stderr.contains("skewline: ")), "{ranks:#?}");
        assert_eq!(summaries(&ranks), 1);
        assert_eq!(steps_in(&lab, "run"), 15);
        assert_eq!(lab.report("flat --rank 1").row("step")["calls"], 5);
    }
}

#[test]
fn the_ranks_of_an_unknown_launcher_share_a_run() {
    for variables in ["PALS_RANKID=#", "PMI_RANK=# PMI_SIZE=3", ""] {
        let lab = Lab::with(TRACED, "calls.c");
        assert_eq!(summaries(&launch(&lab, 3, variables, 5)), 1);
        assert_eq!(steps_in(&lab, "run"), 15);
    }
}

/// A restart, a second command of one job and an earlier launch cannot be told apart in these.
#[test]
fn a_launch_that_may_be_the_same_goes_beside_a_finished_run() {
    let lab = Lab::with(TRACED, "calls.c");
    for variables in [TORCHRUN, INTEL_MPI, "FLUX_TASK_RANK=#"] {
        launch(&lab, 3, variables, 5);
        let ranks = launch(&lab, 4, &variables.replace("SIZE=3", "SIZE=4"), 100);
        assert!(ranks.iter().all(|rank| rank.stderr.contains("run-2")), "{ranks:#?}");
        assert_eq!([steps_in(&lab, "run"), steps_in(&lab, "run-2")], [15, 400]);
        ["run", "run-2"].into_iter().for_each(|name| fs::remove_dir_all(lab.path(name)).unwrap());
    }
}

#[test]
fn another_program_goes_beside_a_run_that_is_going_on() {
    let lab = Lab::with(TRACED, "calls.c");
    lab.write("waits.sh", "echo ready; read -r _; exec ./calls 5");
    let first = lab.start_run("-- sh waits.sh").ready();
    assert!(lab.execute("skewline run -o run -- ./calls 100").exits(0).stderr.contains("run-2"));
    first.finish().exits(0);
    assert_eq!([steps_in(&lab, "run"), steps_in(&lab, "run-2")], [5, 100]);
}

#[test]
fn a_run_that_was_killed_is_not_joined() {
    let lab = Lab::new();
    lab.write("waits.sh", "echo ready; read -r _");
    drop(lab.start_run("-- sh waits.sh").ready());
    let second = lab.execute("skewline run -o run -- sh waits.sh").exits(125);
    assert!(second.stderr.contains("already holds a run"), "{second:#?}");
}

#[test]
fn a_rank_with_no_place_to_record_runs_unmeasured() {
    let lab = Lab::new();
    lab.stdout("skewline run -o locked/run -- true");
    lab.stdout("chmod 555 locked");
    let rank = lab.execute("env RANK=1 skewline run -o locked/run -- echo ran").exits(0);
    lab.stdout("chmod 755 locked");
    assert!(rank.stdout == "ran\n" && rank.stderr.contains("runs unmeasured"), "{rank:#?}");
}

#[test]
fn the_workers_of_torchrun_inside_a_rank_are_ranks_and_are_finished() {
    let lab = Lab::with(TRACED, "calls.c");
    let worker = TORCHRUN.replace('#', "$rank");
    lab.write(
        "agent.sh",
        &format!("[ $PMI_RANK = 0 ] || for rank in 0 1 2; do {worker} ./calls 5; done"),
    );
    lab.stdout(&format!("{MPICH} -n 2 skewline run -q -o run -- sh agent.sh"));
    assert!(lab.run_files("log").is_empty());
    assert_eq!(lab.report("flat --rank 2").row("step")["calls"], 5);
}

#[test]
fn ranks_that_the_runtime_does_not_reach_are_a_gap() {
    let lab = Lab::with(TRACED, "calls.c");
    lab.build_as("gcc -static", "calls.c", "static");
    let unreached = "./static 5";
    lab.measure(&format!("-- {MPICH} -n 1 ./calls 5 : -n 2 {unreached}"));
    let flat = lab.report("flat");
    let gap = flat.gaps.iter().find(|gap| gap["kind"] == "unmeasured-ranks");
    assert_eq!(gap.map(|gap| gap.number("count")), Some(2), "{:#?}", flat.gaps);

    // In a batch job, the launcher is taken to use other hosts.
    lab.measure(&format!("-- env LSB_JOBID=1 {MPICH} -n 2 {unreached}"));
    lab.report("flat").gap("unmeasured-ranks");
    lab.measure("-- env LSB_JOBID=1 mpirun.mpich --version");
    lab.report("flat").assert_complete();
}
