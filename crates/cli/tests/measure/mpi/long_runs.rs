//! Runs that go far past their size limit, and polls that come too fast to time.

use std::time::Duration;

use super::hangs::findings;
use super::library::{DEBIAN, Library};
use crate::support::{Job, Lab, Row, in_one_of_three, ms, wait_until};

fn lab() -> Lab {
    let lab = Lab::alone();
    lab.build(
        &format!("{} -O1 -Wno-stringop-overflow", Library::Mpich.compiler("mpicc")),
        "mpi/chatter.c",
    );
    lab
}

fn start(lab: &Lab, limit: &str, arguments: &str) -> Job {
    lab.write("truth", "");
    lab.start_run(&format!(
        "--max-size {limit} -- {} -n 2 ./chatter {arguments}",
        Library::Mpich.launcher()
    ))
}

/// By the ranks' own clocks: load balance, communication and transfer efficiency, the share of
/// `MPI_Waitall` twice, and that of `both`.
fn own_figures(output: &str) -> [f64; 6] {
    let numbers = Vec::from_iter(output.split_whitespace().map(|it| it.parse::<f64>().unwrap()));
    let [both, useful, waitall, _] = [0, 1, 2, 3].map(|it| (numbers[it] + numbers[it + 4]) / 2.0);
    let [most_useful, runtime] = [1, 3].map(|it| numbers[it].max(numbers[it + 4]));
    // The same rank is always the later, so an ideal network would leave just its useful time.
    let communication = most_useful / runtime;
    let waitall = waitall / runtime;
    [useful / most_useful, communication, communication, waitall, waitall, both / runtime]
}

/// Two runs differ by several points on a busy host, so each is held against its own clocks.
#[test]
fn ten_times_past_the_limit_the_profile_and_the_efficiencies_are_the_same() {
    let lab = lab();
    in_one_of_three(|times| {
        let [whole, limited] = ["1GB", "2MB"].map(|limit| {
            let own = own_figures(&start(&lab, limit, "150000").finish().exits(0).stdout);
            let efficiency = lab.efficiency("");
            let (flat, runtime) = (lab.report("flat"), efficiency.time("runtime_ns"));
            assert_eq!(flat.row("MPI_Waitall")["calls"], 300_000);
            assert!(lab.report("mpi").row("MPI_Waitall").number("wait_ns") > 0);
            assert_eq!(flat.gaps.iter().any(|gap| gap["kind"] == "size-limit"), limit == "2MB");
            let part = |row: &Row, field: &str| {
                row.number(field) as f64 / 2.0 / efficiency.number("runtime_ns") as f64
            };
            // A stall before the stop rightly leaves the last one out, which counts as a time that is off.
            let factors = ["load_balance", "communication_efficiency", "transfer_efficiency"]
                .map(|it| efficiency[it].as_f64().unwrap_or(0.0));
            let parts = [
                part(lab.report("tree").row("main/MPI_Waitall"), "total_ns"),
                part(lab.report("mpi").row("MPI_Waitall"), "total_ns"),
                // A tick that stops rank 0 a moment sooner can let rank 1 run on into its wait.
                2.0 * part(lab.report("flat --rank 0").row("both"), "total_cpu_ns"),
            ];
            (runtime, [factors, parts].concat(), own)
        });
        let (runtime, found, own) = limited;
        for index in 0..own.len() {
            // The last figure is from under a thousand samples, so chance moves it by 2 points. The
            // program's clock counts the wrappers as MPI, which moves the others alike in both runs.
            let (room, offset) =
                if index == 5 { (0.06, 0.0) } else { (0.02, whole.1[index] - whole.2[index]) };
            let [found, expected] = [found[index], own[index] + offset].map(|it| runtime * it);
            times.within(format!("figure {index}"), found, expected, runtime * room);
        }
    });
}

#[test]
fn an_imbalance_after_the_limit_is_found() {
    let lab = lab();
    in_one_of_three(|times| {
        start(&lab, "500kB", "40000 late").finish().exits(0);
        let summary = lab.report("summary");
        let cost = summary.time("cost_ns", |row| {
            row["kind"] == "imbalance" && row.text("finding").contains("rank 0 computes")
        });
        times.at_least("the imbalance", cost, ms(250));
        let prediction = lab.stdout("skewline what-if run --faster both=2");
        assert!(prediction.starts_with("The time up to the size limit is"), "{prediction}");
    });
}

#[test]
fn a_rank_that_sleeps_after_the_limit_is_named() {
    let lab = lab();
    start(&lab, "500kB", "10000 nap").finish().exits(0);
    let found = findings(&lab.report("summary"), "imbalance").concat();
    assert!(found.contains("Rank 0 is asleep for"), "{found}");
}

#[test]
fn ranks_that_take_turns_after_the_limit_are_not_said_to_wait_for_the_network() {
    let lab = lab();
    in_one_of_three(|times| {
        start(&lab, "500kB", "10000 turns").finish().exits(0);
        let all = lab.efficiency("");
        let (runtime, transfer) = (all.time("runtime_ns"), all["transfer_efficiency"].as_f64());
        times.at_least(
            "the time without transfer",
            runtime * transfer.unwrap_or(1.0),
            runtime * 0.9,
        );
    });
}

#[test]
fn a_high_overhead_names_its_option_only_if_there_is_one() {
    let lab = lab();
    lab.write("truth", "");
    let command = format!("{} -n 2 ./chatter 0 calls", Library::Mpich.launcher());
    let brief =
        lab.execute(&format!("env SKEWLINE_SUMMARY_TIME=1ms skewline run -o all -- {command}"));
    let words = Vec::from_iter(brief.stderr.split_whitespace()).join(" ");
    assert!(words.contains("samples alone") && words.contains("Lower it with `-x mpi`"), "{words}");
    let without = lab.measure(&format!("-x mpi -- {command}")).stderr;
    assert!(!without.contains("Lower"), "{without}");
}

#[test]
fn the_last_moments_have_a_deadlock_of_threads_and_are_exported() {
    let lab = lab();
    start(&lab, "500kB", "40000 locks").finish();
    let deadlock = findings(&lab.report("summary"), "deadlock").concat();
    assert!(
        deadlock.contains("thread 0 waits in pthread_mutex_lock under take_both"),
        "{deadlock}"
    );
    let seen = lab.report("threads");
    assert_eq!(
        seen.only(|row| row["rank"] == 1 && row["thread"] == 0)["last_path"],
        serde_json::json!(["main", "MPI_Barrier"])
    );
    lab.stdout("skewline export run --to perfetto -o trace");
    assert!(
        String::from_utf8_lossy(&std::fs::read(lab.path("trace")).unwrap())
            .contains("pthread_mutex_lock")
    );
}

#[test]
fn a_healthy_job_that_is_killed_past_the_limit_has_no_deadlock() {
    let lab = lab();
    let job = start(&lab, "300kB", "100000000");
    wait_until("the limit is passed", || {
        lab.execute("skewline report run --view threads").stdout.contains("size limit")
    });
    job.signal(libc::SIGTERM);
    let text = job.wait().stderr;
    assert!(text.contains("Last seen") && !text.contains("deadlock"), "{text}");
}

#[test]
fn polls_that_are_not_timed_have_exact_counts_on_their_paths_and_their_wait() {
    for (library, limit, steps) in
        [(DEBIAN[0], "1GB", 0), (DEBIAN[1], "1GB", 0), (DEBIAN[1], "300kB", 20_000)]
    {
        let lab = Lab::alone();
        lab.build(
            &format!("{} -O1 -Wno-stringop-overflow", library.compiler("mpicc")),
            "mpi/chatter.c",
        );
        in_one_of_three(|times| {
            let counts = lab
                .measure(&format!(
                    "-q --max-size {limit} -- {} -n 2 ./chatter {steps} polls",
                    library.launcher()
                ))
                .stdout;
            let (tree, calls) = (lab.report("tree"), lab.report("mpi"));
            let count =
                |caller| tree.row(&format!("main/polls/{caller}/test/MPI_Test")).number("calls");
            assert_eq!(counts, format!("{} {}\n", count("often"), count("seldom")));
            let polls = calls.row("MPI_Test");
            assert!(
                polls["is_estimate"] == true && calls.row("MPI_Send")["is_estimate"] == false,
                "{calls:?}"
            );
            times.within(
                "the polls",
                polls.time(if steps == 0 { "wait_ns" } else { "total_ns" }),
                ms(300),
                ms(30),
            );
        });
    }
}

#[test]
fn a_deadlock_on_requests_from_before_the_limit_is_named() {
    let lab = lab();
    start(&lab, "500kB", "40000 persistent").finish();
    let deadlock = findings(&lab.report("summary"), "deadlock").concat();
    assert!(deadlock.contains("rank 0 waits in MPI_Wait under main for rank 1"), "{deadlock}");
}

#[test]
fn work_between_bursts_of_polls_is_work() {
    let lab = lab();
    in_one_of_three(|times| {
        let work = Duration::from_nanos(
            start(&lab, "1GB", "0 bursts").finish().stdout.trim().parse().unwrap(),
        );
        let all = lab.efficiency("--rank 0");
        times.within(
            "the work",
            all.time("runtime_ns") * all["parallel_efficiency"].as_f64().unwrap(),
            work,
            work / 8,
        );
        // This is only as exact as the samples are.
        let blamed = lab.report("causes").time("cost_ns", |row| row.key().contains("spin_ns"));
        times.within("the waiting that it causes", blamed, work, work / 3);
        let summary = lab.report("summary");
        let advice = Vec::from_iter(summary.rows.iter().map(|row| row.text("advice")));
        assert!(!advice.concat().contains("move"), "{advice:?}");
    });
}

#[test]
fn ranks_that_start_after_the_limit_have_their_efficiencies() {
    let lab = lab();
    in_one_of_three(|times| {
        let own = own_figures(&start(&lab, "1kB", "150000").finish().exits(0).stdout);
        let efficiency = lab.efficiency("");
        let runtime = efficiency.time("runtime_ns");
        for (name, expected) in ["load_balance", "communication_efficiency"].into_iter().zip(own) {
            let found = runtime * efficiency[name].as_f64().unwrap();
            times.within(name, found, runtime * expected, runtime * 0.05);
        }
    });
}
