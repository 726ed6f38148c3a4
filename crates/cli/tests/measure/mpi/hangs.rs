//! A job that hangs says where each rank is and whom it waits for, while it runs and after a kill.

use serde_json::json;

use super::library::{ALL, DEBIAN, Library, chosen};
use super::truth::entries;
use crate::support::{Job, Lab, Report, Row, wait_until};

/// Ranks leave their launcher's process group, and would outlive a kill of that.
pub struct Hung<'a> {
    pub lab: &'a Lab,
    pub job: Option<Job>,
}

impl Hung<'_> {
    /// The launcher ends the others when one rank dies. That is rank 0, which could otherwise
    /// return from `MPI_Finalize`.
    fn kill(&mut self) -> Option<String> {
        let job = self.job.take()?;
        if let Some(row) = entries(self.lab, "pid").iter().min_by_key(|row| row.number("rank")) {
            // SAFETY: the call takes only numbers. The rank hangs, so the id is still its own.
            unsafe { libc::kill(row.number("pid") as i32, libc::SIGKILL) };
        }
        Some(job.wait().stderr)
    }
}

impl Drop for Hung<'_> {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn findings(summary: &Report, kind: &str) -> Vec<String> {
    let rows = summary.rows.iter().filter(|row| row["kind"] == kind);
    let mut findings = Vec::from_iter(rows.map(|row| row.text("finding").to_owned()));
    findings.sort();
    findings
}

/// Returns the summary that is printed after the kill. A `way` that is `late` comes after the size limit,
/// and with one that is `later` even `MPI_Init` does.
fn assert_hang(
    library: Library,
    ranks: usize,
    way: &str,
    blocked: &[&str],
    cycle: &[&str],
) -> String {
    let lab = library.lab("hangs", "");
    lab.write("truth", "");
    let (options, way) = match way.split_once(' ') {
        Some(("late", way)) => ("--max-size 200kB -- env CHATTER=1", way),
        Some(("later", way)) => ("--max-size 1kB --", way),
        _ => ("--", way),
    };
    let job = lab.start_run(&format!("{options} {} -n {ranks} ./hangs {way}", library.launcher()));
    let mut hung = Hung { lab: &lab, job: Some(job) };
    wait_until("all ranks have started", || entries(&lab, "pid").len() == ranks);
    let deadlock = (!cycle.is_empty())
        .then(|| format!("There is a deadlock, a cycle in which {}.", cycle.join("; ")));
    let deadlock = Vec::from_iter(deadlock);
    let mut last = [Vec::new(), Vec::new()];
    wait_until("the running job is diagnosed", || {
        // Without a cycle it may yet go on, so there is no finding for some seconds.
        if cycle.is_empty() {
            let text = lab.stdout("skewline report run").replace("\n    ", " ");
            let awaited =
                |finding: &&str| finding.split_once(", waiting").unwrap().1.replace('.', ":");
            return blocked.iter().all(|finding| text.contains(&awaited(finding)));
        }
        let summary = lab.report("summary");
        let found = ["blocked", "deadlock"].map(|kind| findings(&summary, kind));
        assert!(found[1].is_empty() || found[1] == deadlock, "{summary:#?}");
        if found != last {
            println!("{found:?}");
            last = found;
        }
        last[0] == blocked && last[1] == deadlock
    });

    if options.contains("--max-size") {
        // After a kill, only samples show that a call in the last moments had lasted. Ranks that yield
        // the cores to the reports may have none yet. One that sleeps in `MPI_Finalize` needs none.
        let samples = || {
            let rows = lab.report("threads").rows.into_iter();
            let firsts = rows.filter(|row| !row["rank"].is_null() && row["thread"] == 0);
            let spins = |row: &Row| {
                row["program"] == "hangs" && !row["last_path"].to_string().contains("MPI_Finalize")
            };
            Vec::from_iter(firsts.filter(spins).map(|row| row.number("samples")))
        };
        let before = samples();
        wait_until("each rank is sampled in its call", || {
            samples().iter().zip(&before).all(|(now, then)| now > then)
        });
    }

    let text = hung.kill().unwrap();
    let summary = lab.report("summary");
    summary.gap("killed");
    assert_eq!(findings(&summary, "blocked"), blocked, "{text}");
    assert_eq!(findings(&summary, "deadlock"), deadlock, "{text}");
    if library == Library::Mpich {
        wait_until("every rank has ended", || {
            lab.report("threads");
            lab.run_files("log").is_empty()
        });
        crate::scale::assert_distributes(&lab, &["summary", "waits"]);
    }
    assert_eq!(text.contains("deadlock"), !cycle.is_empty(), "{text}");
    text
}

#[test]
fn two_ranks_that_both_send_first() {
    for library in chosen(DEBIAN) {
        let blocked = [
            "Rank 0 is in MPI_Ssend under main, waiting for rank 1.",
            "Rank 1 is in MPI_Ssend under main, waiting for rank 0.",
        ];
        let cycle = [
            "rank 0 waits in MPI_Ssend under main for rank 1",
            "rank 1 waits in MPI_Ssend under main for rank 0",
        ];
        assert_hang(library, 2, "sends", &blocked, &cycle);
        assert!(assert_hang(library, 2, "late sends", &blocked, &cycle).contains("size limit"));
    }
}

#[test]
fn three_ranks_that_all_receive_first() {
    for library in chosen(DEBIAN) {
        let blocked = [
            "Rank 0 is in MPI_Recv under receive_from, waiting for rank 1.",
            "Rank 1 is in MPI_Recv under receive_from, waiting for rank 2.",
            "Rank 2 is in MPI_Recv under receive_from, waiting for rank 0.",
        ];
        let cycle = [
            "rank 0 waits in MPI_Recv under receive_from for rank 1",
            "rank 1 waits in MPI_Recv under receive_from for rank 2",
            "rank 2 waits in MPI_Recv under receive_from for rank 0",
        ];
        assert_hang(library, 3, "receives", &blocked, &cycle);
        assert_hang(library, 3, "late receives", &blocked, &cycle);
        assert_hang(library, 3, "later receives", &blocked, &cycle);
    }
}

#[test]
fn a_collective_against_a_receive() {
    for library in chosen(ALL) {
        let blocked = [
            "Rank 0 is in MPI_Barrier under main, waiting for rank 1.",
            "Rank 1 is in MPI_Recv under receive_from, waiting for rank 0.",
        ];
        let cycle = [
            "rank 0 waits in MPI_Barrier under main for rank 1",
            "rank 1 waits in MPI_Recv under receive_from for rank 0",
        ];
        assert_hang(library, 2, "collective", &blocked, &cycle);
        assert_hang(library, 2, "late collective", &blocked, &cycle);
    }
}

#[test]
fn a_rank_that_is_merely_slow_is_no_deadlock() {
    for library in chosen(DEBIAN) {
        let blocked = [
            "Rank 0 is in MPI_Recv under receive_from, waiting for rank 1.",
            "Rank 1 is in MPI_Recv under receive_from, waiting for any of ranks 0, 2.",
        ];
        let text = assert_hang(library, 3, "slow", &blocked, &[]);
        assert!(text.contains("dawdle"), "{text}");
    }
}

/// Without samples, nothing says how long the ranks that died unseen had been waiting.
#[test]
fn a_deadlock_is_named_without_samples() {
    let (lab, launcher) = (Library::OpenMpi.lab("hangs", ""), Library::OpenMpi.launcher());
    lab.write("truth", "");
    let job = lab.start(&format!("{launcher} -n 2 skewline run -o run -x cpu -- ./hangs receives"));
    let mut hung = Hung { lab: &lab, job: Some(job) };
    let is_named = || findings(&lab.report("summary"), "deadlock").len() == 1;
    wait_until("the ranks are deadlocked", || entries(&lab, "pid").len() == 2 && is_named());
    // Each rank leads a process group with the command that would see it end.
    for row in entries(&lab, "pid") {
        // SAFETY: the calls take only numbers.
        let group = unsafe { libc::getpgid(row.number("pid") as i32) };
        if group > 1 {
            // SAFETY: as above.
            unsafe { libc::killpg(group, libc::SIGKILL) };
        }
    }
    hung.job.take().unwrap().wait();
    wait_until("the ranks are dead", || {
        lab.report("threads --thread 0").column("state") == json!(["killed", "killed"])
    });
    assert!(is_named(), "{:#?}", lab.report("summary"));
}

#[test]
fn a_short_send_closes_no_cycle() {
    let blocked = [
        "Rank 0 is in MPI_Waitall under swap, waiting for rank 2.",
        "Rank 1 is in MPI_Recv under receive_from, waiting for rank 0.",
    ];
    assert_hang(Library::OpenMpi, 3, "eager", &blocked, &[]);
}

/// A library is free to fail instead; Open MPI hangs.
#[test]
fn two_different_collectives() {
    let blocked = [
        "Rank 0 is in MPI_Barrier under main, waiting for rank 1.",
        "Rank 1 is in MPI_Allreduce under main, waiting for rank 0.",
    ];
    let cycle = [
        "rank 0 waits in MPI_Barrier under main for rank 1",
        "rank 1 waits in MPI_Allreduce under main for rank 0",
    ];
    assert_hang(Library::OpenMpi, 2, "mismatch", &blocked, &cycle);
    assert_hang(Library::OpenMpi, 2, "late mismatch", &blocked, &cycle);
}

#[test]
fn polling_for_a_rank_that_has_finished() {
    for library in chosen(DEBIAN) {
        let blocked = [
            "Rank 0 is in MPI_Finalize under finish, waiting for rank 1.",
            "Rank 1 is in MPI_Test under poll_for, waiting for rank 0.",
        ];
        // A rank that polls is free to give up, but is reported as waiting all the same.
        let cycle = [
            "rank 0 waits in MPI_Finalize under finish for rank 1",
            "rank 1 waits in MPI_Test under poll_for for rank 0",
        ];
        assert_hang(library, 2, "finalize", &blocked, &cycle);
        assert_hang(library, 2, "late finalize", &blocked, &cycle);
    }
}

#[test]
fn a_healthy_running_job_is_not_blocked() {
    let (lab, launcher) = (Library::OpenMpi.lab("hangs", ""), Library::OpenMpi.launcher());
    lab.write("truth", "");
    let job = lab.start_run(&format!("-- {launcher} -n 2 ./hangs healthy"));
    let _hung = Hung { lab: &lab, job: Some(job) };
    wait_until("all ranks have started", || entries(&lab, "pid").len() == 2);
    wait_until("the late rank is named", || {
        let summary = lab.report("summary");
        let is_standstill = |kind: &&str| !findings(&summary, kind).is_empty();
        assert!(!["blocked", "deadlock"].iter().any(is_standstill), "{summary:#?}");
        findings(&summary, "collective").iter().any(|it| it.starts_with("In rank 1, "))
    });
    let shows_wait =
        || lab.stdout("skewline report run").contains("rank 0, thread 0, waiting for rank 1:");
    wait_until("rank 0 is seen waiting", shows_wait);
}
