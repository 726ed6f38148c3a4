//! Other versions of CPython, its own tests, and large packages. `./dev compat` installs and runs them.

use std::collections::BTreeSet;

use super::{DEBIAN, finding, frames, lab_with, line, waits};
use crate::support::{Job, Lab, Report, Row, in_one_of_three, ms, tool};

macro_rules! versions {
    ($($test:ident: $version:literal),*) => {$(
        #[test]
        #[ignore = "`./dev compat` runs it"]
        fn $test() {
            let python = &tool(concat!("python-", $version), "python");
            frames::check_frames(python);
            frames::check_places(python);
            waits::check_locks(python);
            waits::check_hung_threads(python);
            waits::check_pool(python, "spawn");
            if !$version.ends_with('t') {
                waits::check_gil(python);
            }
        }
    )*};
}

versions! {
    python_3_9: "3.9", python_3_10: "3.10", python_3_11: "3.11", python_3_12: "3.12", python_3_13: "3.13",
    python_3_13t: "3.13t", python_3_14: "3.14", python_3_14t: "3.14t", python_3_15: "3.15"
}

#[test]
#[ignore = "`./dev compat` runs it"]
fn cpythons_own_tests_pass_as_they_do_alone() {
    const TESTS: [&str; 5] = ["threading", "signal", "subprocess", "generators", "gc"];
    let outcome = |lead: &str, test: &str| {
        // One test lists all descriptors below the soft limit. Skewline's lie above the usual one.
        let output = Lab::new()
            .execute(&format!(
                "prlimit --nofile=1024: {lead} {DEBIAN} -m unittest test.test_{test}"
            ))
            .stderr;
        let failures =
            output.lines().filter(|it| it.starts_with("FAIL: ") || it.starts_with("ERROR: "));
        let count = output
            .lines()
            .find_map(|it| it.strip_prefix("Ran ")?.split(' ').next()?.parse::<u32>().ok());
        assert!(count > Some(10), "{output}");
        (count, BTreeSet::from_iter(failures.map(str::to_owned)))
    };
    for test in TESTS {
        // Most of their time is sleep.
        let [alone, usual, fast] = std::thread::scope(|scope| {
            let leads = ["env", "skewline run -q --", "skewline run -q -e cpu@10kHz --"];
            leads.map(|lead| scope.spawn(move || outcome(lead, test))).map(|it| it.join().unwrap())
        });
        assert_eq!([&usual, &fast], [&alone; 2], "{test}");
    }
}

fn with_packages(program: &str) -> String {
    format!("env GLOO_SOCKET_IFNAME=lo {}", tool("python-ml", program))
}

/// On a port that the system picks.
fn torchrun(program: &str) -> String {
    format!(
        "{program} --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    )
}

fn check_straggler(launcher: &str) {
    in_one_of_three(|times| {
        let lab = lab_with(Lab::alone(), "training.py");
        let output = lab.measure(&format!("-- {} training.py straggler", torchrun(launcher)));
        assert!(
            output.stderr.contains("more in the launcher torchrun; 2 ranks"),
            "{}",
            output.stderr
        );
        let calls = lab.report("mpi");
        assert!(calls.gaps.iter().all(|gap| gap["kind"] != "unmeasured-mpi"), "{:?}", calls.gaps);
        // A step reduces 16 times 4 weights and 4 biases, and the program 100 numbers at its end.
        let reductions = calls.row("gloo all_reduce");
        assert_eq!(
            [reductions.number("calls"), reductions.number("bytes")],
            [2 * 21, 2 * 4 * (20 * 68 + 100)]
        );
        assert_eq!(
            calls.row("gloo wait for gradients")["sites"][0]["line"],
            line("training.py", "backward")
        );
        let is_cause = |row: &Row| row["rank"] == 1 && row.key().contains("/train/augment");
        let is_wait = |row: &Row| {
            row["rank"] == 0 && row["kind"] == "collective" && row.key().contains("/train/")
        };
        times.within("the wait", lab.report("waits").time("wait_ns", is_wait), ms(1000), ms(150));
        if times.at_least("the cause", lab.report("causes").time("cost_ns", is_cause), ms(800)) {
            let summary = lab.report("summary");
            let text = finding(&summary, "collective").text("finding");
            assert!(text.starts_with("In rank 1, ") && text.contains("augment"), "{text}");
            assert!(text.ends_with("Tensor.backward under train."), "{text}");
            assert!(output.stderr.contains("load balance") && output.stderr.contains("in gloo"));
        }
        let changes =
            Report::parse(&lab.stdout("skewline what-if run --faster augment=2 --format json"));
        let [before, after] = ["before_ns", "after_ns"].map(|field| changes.rows[0].time(field));
        times.within("the gain", before - after, ms(500), ms(100));
    });
}

#[test]
#[ignore = "`./dev compat` runs it"]
fn a_straggler_of_pytorch_gets_its_root_cause() {
    check_straggler(&with_packages("torchrun"));
}

#[test]
#[ignore = "`./dev compat` runs it"]
fn so_does_one_of_the_wheel() {
    check_straggler(&format!("env GLOO_SOCKET_IFNAME=lo {}", tool("torch-newest", "torchrun")));
}

#[test]
#[ignore = "`./dev compat` runs it"]
fn what_pytorch_does_unrecorded_is_a_gap() {
    let lab = lab_with(Lab::new(), "training.py");
    lab.measure(&format!("-- {} training.py subgroup", torchrun(&with_packages("torchrun"))));
    let gap = lab.report("mpi").gap("unmeasured-mpi");
    assert!(gap.contains("lacks some ranks") && gap.contains("its receives"), "{gap}");
    assert!(gap.contains("through a future"), "{gap}");

    // A library that comes before Skewline's takes one of its symbols, as another signature would.
    lab.build("gcc -shared -fPIC", "python/renamed.c");
    lab.write("first.sh", "LD_PRELOAD=$PWD/renamed:$LD_PRELOAD exec \"$@\"");
    let job = format!(
        "{} --no-python sh first.sh {}",
        torchrun(&with_packages("torchrun")),
        tool("python-ml", "python")
    );
    let output = Job::start(&mut lab.run_command(&format!("-- {job} training.py straggler")))
        .finish()
        .exits(0);
    assert_eq!(output.stdout.matches("sum 2").count(), 2, "{}", output.stdout);
    assert!(lab.report("mpi").gap("unmeasured-mpi").contains("does not know"));
}

#[test]
#[ignore = "`./dev compat` runs it"]
fn a_loop_that_starves_for_its_data_is_told_so() {
    let lab = lab_with(Lab::alone(), "training.py");
    lab.measure(&format!("-- {} training.py starving", with_packages("python")));
    let summary = lab.report("summary");
    let found = finding(&summary, "data-loader");
    assert!(found.text("finding").contains(" in pt_data_worker (pid "), "{found:?}");
    assert!(found.names("cause_path").contains(&"Images.__getitem__"), "{found:?}");
    for kind in ["alone", "reading"] {
        lab.measure(&format!("-- {} training.py {kind}", with_packages("python")));
        assert!(
            finding(&lab.report("summary"), "data-loader").text("advice").contains("num_workers")
        );
    }
}

#[test]
#[ignore = "`./dev compat` runs it"]
fn dask_jax_and_numba_have_their_frames() {
    for (package, least_ms) in [("dask", 700), ("jax", 170)] {
        let lab = lab_with(Lab::alone(), "arrays.py");
        assert_eq!(
            lab.measure(&format!("-- {} arrays.py {package}", with_packages("python"))).stdout,
            "done\n"
        );
        let flat = lab.report("flat");
        let own = flat.only(|row| row["name"] == "task" && row["module"] == "arrays.py");
        assert!(own.number("total_cpu_ns") > least_ms * 1_000_000, "{own:?}");
        let partial = flat.rows.iter().filter(|row| row["name"] == "[partial stack]");
        assert!(
            100 * partial.map(|row| row.number("total_cpu_ns")).sum::<u64>()
                <= flat.sum("self_cpu_ns"),
            "{package}"
        );
    }
    frames::check_numba(&with_packages("python"));
}
