//! `--max-size` ends timelines, and leaves totals exact.

use std::fs;

use super::{lab, run};
use crate::support::{Lab, TRACED, in_one_of_three, ms};

fn run_bytes(lab: &Lab) -> u64 {
    let entries = fs::read_dir(lab.path("run")).unwrap();
    entries.map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn many_processes_share_the_limit() {
    const LIMIT_BYTES: u64 = 8_000_000;
    let lab = lab();
    // Nothing is compressed yet while the shell waits.
    let script =
        "for n in 1 2 3 4 5 6; do ./hot loop 1000000 & done; wait; echo ready; read line; exit 0";
    lab.write("job.sh", script);
    let job = lab.start_run("--keep-all --max-size 8MB -- bash job.sh").ready();
    let logged: u64 = lab.run_files("log").iter().map(|log| log.metadata().unwrap().len()).sum();
    assert!(logged > LIMIT_BYTES / 4 && logged < LIMIT_BYTES, "{logged}");
    // Those that start after the limit is reached still get buffers, at `fork` and at `exec`.
    assert!(run_bytes(&lab) < LIMIT_BYTES + 12 * (256 << 10), "{}", run_bytes(&lab));
    job.finish().exits(0);
    assert!(run_bytes(&lab) < LIMIT_BYTES && !lab.path("run/.size").exists());
    let flat = lab.report("flat");
    flat.assert_calls(&[("main", 6), ("loop", 6), ("tiny", 6_000_000), ("rare", 6)]);
    let gap = flat.gap("size-limit");
    assert!(gap.contains("8.00 MB") && gap.contains("stopped its timeline at"), "{gap}");
    assert!(flat.gaps.iter().all(|gap| gap["kind"] != "lost-events"), "{:?}", flat.gaps);
}

#[test]
fn a_run_within_the_limit_is_whole() {
    let lab = lab();
    lab.write("job.sh", "for n in 1 2 3 4 5 6 7 8; do ./hot loop 100000; done");
    lab.measure("--max-size 16MB -- bash job.sh");
    assert_eq!(lab.report("tree").assert_complete().row("main/loop/tiny")["calls"], 800_000);
}

#[test]
fn totals_are_exact_whatever_follows_the_limit() {
    let lab = lab();
    let scenarios: [(&str, &[(&str, u64)]); 6] = [
        ("killed 1000000", &[("main", 1), ("loop", 1), ("tiny", 1_000_000), ("rare", 1)]),
        ("threads 50000", &[("main", 1), ("loop", 40), ("tiny", 1_000_200), ("rare", 40)]),
        ("regions 300000", &[("main", 1), ("outer", 300_000), ("tiny", 300_000)]),
        ("recursion", &[("main", 1), ("descend", 20_000), ("rare", 21)]),
        ("jumps", &[("main", 1), ("jumps", 1), ("descend", 18_500), ("rare", 1)]),
        ("fork", &[("main", 1), ("loop", 3), ("tiny", 15_000), ("descend", 5000), ("rare", 13)]),
    ];
    // Below the size of the buffers, there is no timeline at all.
    for (limit, scenarios) in
        [("2MB", &scenarios[..3]), ("200kB", &scenarios[3..4]), ("1kB", &scenarios)]
    {
        for (scenario, calls) in scenarios {
            run(&lab, &format!("--keep-all --max-size {limit} -- ./hot {scenario}"));
            let flat = lab.report("flat");
            flat.assert_calls(calls).gap("size-limit");
            let is_loss = |kind: &str| {
                ["lost-events", "unmatched-exits", "unmatched-regions", "damaged-file"]
                    .contains(&kind)
            };
            assert!(
                !flat.gaps.iter().any(|gap| is_loss(gap.text("kind"))),
                "{scenario}: {:?}",
                flat.gaps
            );
        }
    }
}

#[test]
fn the_default_is_a_gigabyte_a_process_and_at_most_half_the_free_space() {
    let lab = lab();
    lab.measure("-- ./hot loop 1");
    let manifest = fs::read_to_string(lab.path("run/manifest")).unwrap();
    assert!(manifest.contains("\nmax-process-size 1000000000\n"), "{manifest}");
    let limit = manifest.lines().find_map(|line| line.strip_prefix("max-size ")).unwrap();
    let disk = rustix::fs::statvfs(lab.path("run")).unwrap();
    assert!((1..=disk.f_blocks * disk.f_frsize / 2).contains(&limit.parse().unwrap()));

    // The same with a smaller limit for each process, which the manifest of a run may have.
    lab.write("job.sh", "sed -i 's/process-size .*/process-size 2000000/' run/manifest; ./hot loop 500000; ./hot loop 1000");
    lab.measure("--keep-all -- bash job.sh");
    let flat = lab.report("flat");
    assert_eq!(flat.row("tiny")["calls"], 501_000);
    let gap = flat.gap("size-limit");
    assert!(gap.contains("2.00 MB a process") && !gap.contains("more process"), "{gap}");
}

#[test]
fn a_stopped_timeline_is_not_taken_for_an_idle_or_faster_program() {
    let lab = Lab::with(TRACED, "calls.c");
    lab.stdout("skewline run -o whole -- ./calls 300000");
    let summary = lab.measure("--max-size 1kB -- ./calls 300000").stderr;
    assert!(summary.contains("The size limit left no room for times"), "{summary}");
    let changes = lab.stdout("skewline diff whole run");
    assert!(changes.contains("cannot be compared") && !changes.contains("Functions,"), "{changes}");
    assert!(lab.stdout("skewline report run --view critical-path").contains("--until"));
}

#[test]
fn samples_thin_out_past_the_limit_and_still_stand_for_all_the_time() {
    let lab = Lab::alone();
    lab.build("gcc -O1 -fopenmp", "threads/phases.c");
    in_one_of_three(|times| {
        lab.measure("--max-size 1kB -e cpu@10kHz -- ./phases 200 0");
        let flat = lab.report("flat");
        assert!(flat.row("prepare").number("total_samples") < 4000, "{flat:?}");
        times.within("prepare", flat.row("prepare").time("total_cpu_ns"), ms(1000), ms(100));
        times.within("relax", flat.row("relax").time("total_cpu_ns"), ms(300), ms(100));
    });
}
