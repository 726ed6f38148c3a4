//! A run comes back from OTF2 as it was, and `otf2-print` finds no fault on the way.

use serde_json::{Value, json};

use super::{add_up, assert_times, export, mpi_run, report_of, sequence, sums, sums_by};
use crate::support::{Lab, Report, Row, TRACED};

/// The gap of a receive that never completes, or in another thread.
const OPEN_REQUESTS: &str = "nonblocking receives";
const PROBES: &str = "probes are plain calls";

/// Takes `run` to the directory `back`, and returns what `otf2-print` shows of the archive.
#[track_caller]
fn there_and_back(lab: &Lab, narrowing: &str) -> String {
    ["trace", "back"].into_iter().for_each(|folder| _ = std::fs::remove_dir_all(lab.path(folder)));
    export(lab, &format!("otf2 -o trace {narrowing}"));
    let printed = lab.execute("otf2-print -A -Werror trace/traces.otf2").exits(0);
    assert!(printed.stderr.is_empty() && !printed.stdout.contains("INVALID"), "{printed:#?}");
    let warnings = lab.execute("skewline import trace/traces.otf2 -o back").exits(0).stderr;
    let mut losses = warnings.lines().filter(|line| line.contains("not-imported"));
    assert!(losses.all(|line| line.contains(OPEN_REQUESTS)), "{warnings}");
    printed.stdout
}

#[track_caller]
fn assert_same_profile(lab: &Lab, narrowing: &str) {
    let (before, after) =
        (lab.report(&format!("tree {narrowing}")), report_of(lab, "back", "tree"));
    let key =
        |row: &Row| format!("{} {} {}:{}", row.key(), row["module"], row["file"], row["line"]);
    for field in ["calls", "self_samples", "self_cpu_ns"] {
        assert_eq!(sums_by(&after, key, field), sums_by(&before, key, field), "{field}");
    }
    assert_times(&sums(&after, "self_ns"), &sums(&before, "self_ns"), 2 * before.sum("calls"));
}

fn lines<'a>(printed: &'a str, event: &str) -> Vec<&'a str> {
    printed.lines().filter(|line| line.split(' ').next() == Some(event)).collect()
}

fn lengths(printed: &str, events: [&str; 2]) -> u64 {
    let length = |line: &str| {
        line.split_once("Length: ").unwrap().1.split(',').next().unwrap().parse::<u64>()
    };
    events.iter().flat_map(|event| lines(printed, event)).map(|line| length(line).unwrap()).sum()
}

#[track_caller]
fn assert_same_communication(program: &str, ranks: u32) -> String {
    let lab = mpi_run(&format!("mpi/{program}.c"), "", ranks);
    let printed = there_and_back(&lab, "");
    assert_same_profile(&lab, "");
    let (before, mut after) = (
        lab.report("messages").without_sites(),
        report_of(&lab, "back", "messages").without_sites(),
    );
    after.gaps.retain(|gap| program != "threads" || !gap.text("message").contains(OPEN_REQUESTS));
    assert!(program != "messages" || after.gap("not-exported").contains(PROBES));
    after.gaps.retain(|gap| program != "messages" || !gap.text("message").contains(PROBES));
    assert_eq!(after.assert_complete().rows, before.rows);
    let [before_calls, after_calls] = ["run", "back"].map(|run| report_of(&lab, run, "mpi"));
    for field in ["calls", "bytes"] {
        assert_eq!(sums(&after_calls, field), sums(&before_calls, field), "{field}");
    }
    let sent = before
        .rows
        .iter()
        .filter(|row| row["kind"] == "send")
        .map(|row| row.number("bytes"))
        .sum::<u64>();
    assert_eq!(lengths(&printed, ["MPI_SEND", "MPI_ISEND"]), sent);
    assert_eq!(lengths(&printed, ["MPI_RECV", "MPI_IRECV"]), sent);
    printed
}

#[test]
fn point_to_point() {
    let printed = assert_same_communication("messages", 2);
    assert_eq!(lines(&printed, "MPI_ISEND").len(), lines(&printed, "MPI_ISEND_COMPLETE").len());
    assert_eq!(lines(&printed, "MPI_IRECV").len(), lines(&printed, "MPI_IRECV_REQUEST").len());
}

#[test]
fn collectives() {
    let printed = assert_same_communication("collectives", 3);
    for operation in ["BARRIER", "BCAST", "GATHERV", "ALLTOALLW", "EXSCAN", "REDUCE_SCATTER_BLOCK"]
    {
        for event in ["MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE"] {
            let text = format!("Operation: {operation},");
            let ends =
                lines(&printed, event).into_iter().filter(|line| line.contains(&text)).count();
            assert!(
                ends % 3 == 0 && (ends > 0 || event != "MPI_COLLECTIVE_END"),
                "{operation}: {ends}"
            );
        }
    }
}

#[test]
fn what_only_other_tools_miss_is_said_on_export() {
    let warnings = export(&mpi_run("mpi/collectives.c", "", 3), "otf2 -o trace");
    assert!(
        warnings.contains("but 0 as received") && warnings.contains("among neighbours"),
        "{warnings}"
    );
    let warnings = export(&mpi_run("mpi/ring.c", "", 2), "otf2 -o trace");
    assert!(!warnings.contains("among neighbours") && !warnings.contains(PROBES), "{warnings}");
}

#[test]
fn communicators() {
    assert!(!lines(&assert_same_communication("communicators", 4), "INTER_COMM").is_empty());
}

#[test]
fn one_sided() {
    let printed = assert_same_communication("windows", 2);
    for event in ["PUT", "GET", "ATOMIC", "GROUP_SYNC", "REQUEST_LOCK", "COLLECTIVE_END"] {
        assert!(!lines(&printed, &format!("RMA_{event}")).is_empty(), "{event}");
    }
}

#[test]
fn threads_that_call_mpi() {
    assert_same_communication("threads", 2);
}

#[test]
fn waits_and_parts_of_a_job() {
    let lab = mpi_run("mpi/ring.c", "-finstrument-functions", 3);
    let printed = there_and_back(&lab, "");
    let host = lab.report("threads").rows[0].text("host").to_owned();
    assert!(lines(&printed, "SYSTEM_TREE_NODE")[1].contains(&host), "{printed}");
    let waits = |run| {
        let rows = report_of(&lab, run, "waits").rows.into_iter();
        let of_mpi = rows
            .filter(|row| row.names("path").last().is_some_and(|name| name.starts_with("MPI_")));
        add_up(of_mpi.map(|row| {
            (
                format!("{} {} {} {}", row["kind"], row["rank"], row.key(), row["cause_rank"]),
                row.number("wait_ns"),
            )
        }))
    };
    assert!(!waits("run").is_empty());
    assert_eq!(waits("back"), waits("run"));

    there_and_back(&lab, "--rank 2");
    assert_same_profile(&lab, "--rank 2");
    let messages = report_of(&lab, "back", "messages").without_sites();
    assert_eq!(messages.rows, lab.report("messages --rank 2").without_sites().rows);
    assert!(messages.gap("unmeasured-mpi").contains("2 ranks"));

    // Wherever the cut falls, no receive is left without its send.
    let sent_ns = |line: &&str| line.split_whitespace().nth(2).unwrap().parse::<u64>().unwrap();
    for cut_ns in lines(&printed, "MPI_SEND").iter().map(sent_ns).step_by(2) {
        let part = there_and_back(&lab, &format!("--since {cut_ns}"));
        assert_eq!(lines(&part, "MPI_SEND").len(), lines(&part, "MPI_IRECV").len());
        let gaps = report_of(&lab, "back", "messages").gaps;
        assert!(gaps.iter().all(|gap| gap["kind"] != "unmatched-messages"), "{gaps:#?}");
    }
}

#[test]
fn many_chunks_and_a_span_of_time() {
    let lab = Lab::with(TRACED, "calls.c");
    lab.measure("-q --keep-all -- ./calls 60000");
    export(&lab, "otf2 -o whole");
    lab.execute("skewline import whole/traces.otf2 -o back").exits(0);
    assert_same_profile(&lab, "");
    assert_eq!(report_of(&lab, "back", "flat").row("leaf")["calls"], 180_001);

    lab.measure("-q -x cpu -- ./calls 2000");
    let printed = there_and_back(&lab, "");
    let [since, until] = [1000, 9000]
        .map(|index| lines(&printed, "ENTER")[index].split_whitespace().nth(2).unwrap());
    let part = there_and_back(&lab, &format!("--since {since} --until {until}"));
    let is_inside = |line: &&str| {
        let [time, since, until] = [line.split_whitespace().nth(2).unwrap(), since, until]
            .map(|ns| ns.parse::<u64>().unwrap());
        (since..until).contains(&time)
    };
    let entered = lines(&printed, "ENTER").into_iter().filter(is_inside).count() as u64;
    assert_eq!(report_of(&lab, "back", "flat").sum("calls"), entered);
    assert_eq!(lines(&part, "ENTER").len(), lines(&part, "LEAVE").len());
}

#[test]
fn folded_polls_and_a_kill() {
    let lab = Lab::with("mpicc.mpich -O1 -Wno-stringop-overflow", "mpi/polls.c");
    lab.start_run("-q -- ./polls kill").finish().exits(128 + libc::SIGKILL);
    assert!(there_and_back(&lab, "").len() < 10_000_000);
    let flat = report_of(&lab, "back", "flat");
    assert_eq!(flat.row("MPI_Test")["calls"], 10_000_000);
    assert_eq!(flat.gap("killed"), lab.report("flat").gap("killed"));
}

#[test]
fn parallel_regions_and_tasks() {
    let lab = Lab::with("gcc -O1 -fopenmp", "threads/constructs.c");
    lab.measure("-q -- env OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive ./constructs");
    there_and_back(&lab, "");
    assert_same_profile(&lab, "");
}

fn counters(report: &Report) -> Vec<Value> {
    let fields = ["name", "unit", "scope", "samples", "min", "max", "last"];
    report.rows.iter().map(|row| fields.map(|field| row[field].clone()).into()).collect()
}

#[test]
fn regions_and_series() {
    let lab = sequence();
    there_and_back(&lab, "");
    assert_same_profile(&lab, "");
    let after = report_of(&lab, "back", "counters");
    assert_eq!(counters(&after), counters(&lab.report("counters")));
    assert_eq!(after.row("residual")["last"], json!(0.125));
}

#[test]
fn counters_by_call_path() {
    let lab = Lab::with(TRACED, "faults.c");
    lab.measure("-q -e counter:page-faults -- ./faults");
    there_and_back(&lab, "");
    let [before, after] = ["run", "back"].map(|run| report_of(&lab, run, "tree"));
    for path in ["main/all/few", "main/all/many", "main/all/none"] {
        assert_eq!(after.row(path)["metrics"], before.row(path)["metrics"], "{path}");
    }
    assert!(after.row("main/all/many")["metrics"]["page-faults"].as_u64() >= Some(3000));
}

#[test]
fn a_kill_stays_known() {
    let lab = Lab::with("gcc -DNAP_MS=300", "versions.c");
    lab.start_run("-- ./versions crash").finish().exits(134);
    there_and_back(&lab, "");
    let gate = lab.execute("skewline diff back back --fail-above 5").exits(2);
    assert!(gate.stderr.contains("did not reach its end"), "{gate:#?}");
    assert!(!lab.stdout("skewline diff run back").contains("has the source"));
}

#[test]
fn the_waits_of_threads_come_back() {
    for (compiler, program) in
        [("gcc -O2", "posix"), ("gcc -O2 -fopenmp", "openmp"), ("clang -O2 -fopenmp", "openmp")]
    {
        let lab = Lab::with(compiler, &format!("threads/{program}.c"));
        lab.measure(&format!("-q -- ./{program}"));
        there_and_back(&lab, "");
        let who = |row: &Row| {
            format!("{} {} {} {}", row["kind"], row["thread"], row["cause_thread"], row.key())
        };
        let [before, after] = ["run", "back"].map(|run| report_of(&lab, run, "waits"));
        assert!(before.rows.len() > 5, "{before:#?}");
        assert_times(
            &sums_by(after.assert_complete(), who, "wait_ns"),
            &sums_by(&before, who, "wait_ns"),
            2 * before.sum("count"),
        );
        let [before, after] = ["run", "back"].map(|run| report_of(&lab, run, "openmp"));
        assert_eq!(sums(&after, "calls"), sums(&before, "calls"));
    }
}
