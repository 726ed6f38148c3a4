//! Nobody waits long for a summary, or without a sign of life.

use std::fs;

use skewline_synthetic::Ring;

use super::lab;
use crate::support::{Job, Lab, wait_until};

#[test]
fn a_summary_that_runs_out_of_time_has_the_samples_and_the_command_for_the_rest() {
    let lab = lab();
    // A program that only makes calls is nearly all overhead, and its own code may get no sample.
    let mut command = lab.run_command("--keep-all -- ./hot burn 1000");
    // Finishing the run uses that up on any machine, so the two summaries do not race.
    let text = Job::start(command.env("SKEWLINE_SUMMARY_TIME", "1us")).finish().exits(0).stderr;
    assert!(
        text.contains("Compute, by CPU time") && text.ends_with("\n    skewline report run\n"),
        "{text}"
    );
    assert_eq!(lab.report("flat").row("tiny")["calls"], 1000);
}

#[test]
fn an_interrupt_after_the_program_has_ended_leaves_the_run_whole() {
    let lab = lab();
    let job = lab.start_run("--keep-all -- ./hot loop 30000000");
    let has_ended = |entry: fs::DirEntry| entry.path().extension().is_some_and(|it| it == "exit");
    wait_until("the program has ended", || {
        fs::read_dir(lab.path("run")).into_iter().flatten().flatten().any(has_ended)
    });
    job.signal(libc::SIGINT);
    job.wait();
    assert_eq!(lab.report("flat").row("tiny")["calls"], 30_000_000);
}

#[test]
fn a_terminal_shows_that_a_slow_report_is_alive() {
    // The report is stopped for a second once its second thread exists, which is the one for the line.
    let script = "import os, pty, signal, sys, time
pid, terminal = pty.fork()
pid or os.execv(sys.argv[1], sys.argv[1:])
while len(os.listdir(f'/proc/{pid}/task')) < 2: pass
os.kill(pid, signal.SIGSTOP); time.sleep(1); os.kill(pid, signal.SIGCONT)
print(os.read(terminal, 99).decode())
os.kill(pid, signal.SIGKILL)";
    let lab = Lab::new();
    fs::create_dir(lab.path("run")).unwrap();
    Ring::new(2000, 100).write(&lab.path("run")).unwrap();
    lab.write("terminal.py", script);
    let shown = lab.stdout("python3 terminal.py skewline report run");
    assert!(shown.starts_with("\rOpening… "), "{shown:?}");
}
