//! A deadlock is named however its ranks end.

use super::hangs::{Hung, findings};
use super::library::{DEBIAN, Library, chosen};
use super::truth::entries;
use crate::support::{Lab, wait_until};

fn signal(pid: u64, signal: i32) {
    // SAFETY: the call takes only numbers. The process hangs, so the id is still its own.
    unsafe { libc::kill(pid as i32, signal) };
}

/// `arguments` are those of `hangs.c`, and `end` gets the process ids of the launcher and the ranks.
fn assert_named(lab: &Lab, library: Library, arguments: &str, end: impl Fn(u64, &[u64])) {
    println!("{arguments}");
    lab.write("truth", "");
    lab.write(
        "job.sh",
        &format!("echo $$ >launcher; exec {} -n 2 ./hangs {arguments}", library.launcher()),
    );
    let mut hung = Hung { lab, job: Some(lab.start_run("-- sh job.sh")) };
    let deadlocks = || findings(&lab.report("summary"), "deadlock");
    wait_until("the ranks are deadlocked", || {
        entries(lab, "pid").len() == 2 && !deadlocks().is_empty()
    });
    let (before, launcher) = (deadlocks(), std::fs::read_to_string(lab.path("launcher")).unwrap());
    let ranks = Vec::from_iter(entries(lab, "pid").iter().map(|row| row.number("pid")));
    end(launcher.trim().parse().unwrap(), &ranks);
    hung.job.take().unwrap().wait();
    wait_until("all have ended", || {
        lab.report("threads").rows.iter().all(|row| row["state"] != "running")
    });

    let summary = lab.report("summary");
    assert_eq!(findings(&summary, "deadlock"), before, "{summary:#?}");
    assert_eq!(findings(&summary, "serialisation"), [""; 0]);
    summary.gap("killed");
    let text = lab.stdout("skewline report run");
    for line in ["rank 0, thread 0, waiting for rank 1:", "rank 1, thread 0, waiting for rank 0:"] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn by_exit_in_a_signal_handler() {
    // Open MPI's launcher may itself hang or crash when a rank exits from within `MPI_Finalize`.
    for (library, all) in chosen(DEBIAN)
        .zip([["receives _exit", "receives exit"], ["receives exit", "finalize _exit"]])
    {
        let lab = library.lab("hangs", "");
        for arguments in all {
            // A rank that is stopped cannot see the other go before its own signal arrives.
            let end = |_, ranks: &[u64]| {
                for number in [libc::SIGSTOP, libc::SIGUSR2, libc::SIGCONT] {
                    ranks.iter().for_each(|&pid| signal(pid, number));
                }
            };
            assert_named(&lab, library, arguments, end);
        }
    }
}

#[test]
fn by_mpi_abort() {
    for (library, ending) in chosen(DEBIAN).zip(["watchdog", "abort"]) {
        let end = |_, ranks: &[u64]| signal(ranks[0], libc::SIGUSR2);
        assert_named(&library.lab("hangs", ""), library, &format!("receives {ending}"), end);
    }
}

#[test]
fn by_a_kill_of_the_launcher_alone() {
    for library in chosen(DEBIAN) {
        let end = |launcher, _: &[u64]| signal(launcher, libc::SIGKILL);
        assert_named(&library.lab("hangs", ""), library, "receives", end);
    }
}
