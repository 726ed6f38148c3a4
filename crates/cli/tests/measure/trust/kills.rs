//! SIGKILL at any moment loses no completed event. Where it falls is chance, and nothing that is
//! asserted depends on that.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use fastrand::Rng;
use skewline_format::files::Stem;
use skewline_sys::process::Status;

use super::seeds;
use crate::support::{Job, Lab, TRACED, wait_until};

const FUNCTIONS: [&str; 3] = ["in_lasting", "in_thread", "in_child"];
const STAGES: [&str; 3] = ["starting", "recording", "finishing"];

/// The calls of each function that have returned, and the stage.
fn aggregate(lab: &Lab) -> [u64; 4] {
    let bytes = fs::read(lab.path("aggregate.bin")).unwrap();
    std::array::from_fn(|index| u64::from_ne_bytes(bytes.as_chunks().0[index]))
}

fn start(lab: &Lab) -> Job {
    fs::write(lab.path("aggregate.bin"), [0; 32]).unwrap();
    lab.start_run("-q -- ./victim 300000")
}

/// Looks more often than [`wait_until`], since a stage may last a few milliseconds.
fn reach(lab: &Lab, stage: usize) {
    let began = Instant::now();
    while aggregate(lab)[3] < stage as u64 {
        assert!(began.elapsed().as_secs() < 120, "the program never got to {}", STAGES[stage]);
        std::thread::sleep(Duration::from_micros(100));
    }
}

fn kill(job: Job, after: Duration) {
    std::thread::sleep(after);
    job.signal_group(libc::SIGKILL);
    job.wait();
}

fn is_any_running(lab: &Lab) -> bool {
    lab.run_files("log").iter().any(|log| {
        let stem = Stem::parse(log.file_stem().unwrap().to_str().unwrap()).unwrap();
        Status::of(Some(stem.pid)).is_some_and(|now| now.is_running && now.birth == stem.birth)
    })
}

/// How long each stage takes on this machine.
fn rehearse(lab: &Lab) -> [Duration; 3] {
    let (mut last, job) = (Instant::now(), start(lab));
    let mut lap = || std::mem::replace(&mut last, Instant::now()).elapsed();
    let [starting, recording] = [1, 2].map(|stage| {
        reach(lab, stage);
        lap()
    });
    job.finish().exits(0);
    [starting, recording, lap()]
}

#[test]
fn before_the_first_write_is_no_damage() {
    let lab = Lab::new();
    lab.measure("-- true");
    let trace = lab.run_files("trace").remove(0);
    let mut stem = Stem::parse(trace.file_stem().unwrap().to_str().unwrap()).unwrap();
    stem.birth += 1;
    lab.write(&format!("run/{stem}.log"), "");
    for flat in [lab.report("flat"), lab.report("flat")] {
        assert!(flat.gap("unmeasured-process").contains("stopped as they started"));
        assert!(flat.gaps.iter().all(|gap| gap["kind"] != "damaged-file"), "{:#?}", flat.gaps);
    }
}

#[test]
fn at_seeded_moments() {
    let lab = Lab::with(TRACED, "harm/victim.c");
    let lengths = (0..3).map(|_| rehearse(&lab)).min_by_key(|all| all.iter().sum::<Duration>());
    let (lengths, mut found) = (lengths.unwrap(), BTreeMap::<_, u64>::new());
    for seed in seeds(15) {
        let (mut random, stage) = (Rng::with_seed(seed), [0, 1, 1, 2, 2][seed as usize % 5]);
        let job = start(&lab);
        reach(&lab, stage);
        kill(job, lengths[stage].mul_f64(random.f64()));
        if !lab.path("run/manifest").exists() {
            assert_eq!(
                aggregate(&lab),
                [0; 4],
                "seed {seed}: the program ran before there was a run"
            );
            *found.entry(("no run yet", "")).or_default() += 1;
            continue;
        }
        wait_until("every process is dead", || !is_any_running(&lab));
        let state = match (lab.run_files("log").is_empty(), lab.run_files("trace").is_empty()) {
            (_, true) => "none finished",
            (false, _) => "some finished",
            (true, _) => "all finished",
        };
        // A reader takes the finishing over, and may be killed in turn.
        for _ in 0..random.u32(0..3) {
            kill(lab.start("skewline report run"), lengths[2].mul_f64(random.f64()));
        }
        let (flat, [done @ .., reached]) = (lab.report("flat"), aggregate(&lab));
        *found.entry((STAGES[reached as usize], state)).or_default() += 1;
        for (function, done) in FUNCTIONS.into_iter().zip(done) {
            let calls = flat.calls().get(function).copied().unwrap_or(0);
            assert!(
                (done..=done + 1).contains(&calls),
                "seed {seed}: {done} {function}: {flat:#?}"
            );
        }
        let has = |kind: &str| flat.gaps.iter().any(|gap| gap["kind"] == kind);
        assert!(!has("damaged-file") && !has("lost-events"), "seed {seed}: {:#?}", flat.gaps);
        assert!(reached != 1 || has("killed"), "seed {seed}: {:#?}", flat.gaps);
    }
    println!("the kills fell at {found:?}");
}
