//! Instrumented workloads whose calls are known exactly.

use std::path::Path;
use std::process::Command;

use crate::bench::{self, Bench, Report};
use crate::command::{Finished, run};

pub struct Traced {
    pub title: String,
    pub command: Vec<String>,
    pub threads: u64,
    /// Of all threads.
    pub calls: u64,
}

impl Traced {
    pub fn fib(bench: &Bench, size: u64, threads: u64) -> Traced {
        let (_, next) = (0..size).fold((0, 1), |(this, next), _| (next, this + next));
        Traced::new(bench, "fib", size, threads, 2 * next - 1)
    }

    pub fn varied(bench: &Bench) -> Traced {
        Traced::varied_for(bench, 2_000_000)
    }

    pub fn varied_for(bench: &Bench, steps: u64) -> Traced {
        Traced::new(bench, "varied", steps, 1, 5 * steps)
    }

    fn new(bench: &Bench, name: &str, size: u64, threads: u64, thread_calls: u64) -> Traced {
        let program = bench.compile("gcc", name, &["-finstrument-functions"]);
        let calls = threads * thread_calls;
        let plural = if threads == 1 { "" } else { "s" };
        let millions = 2.0 * calls as f64 / 1e6;
        Traced {
            title: format!("{name}, {threads} thread{plural}, {millions:.0} million events"),
            command: bench::workload(&program, size, threads),
            threads,
            calls,
        }
    }

    pub fn events(&self) -> f64 {
        2.0 * self.calls as f64
    }

    /// Panics unless the run holds every event.
    pub fn record(&self, directory: &Path) -> Finished {
        let finished = bench::record(directory, &[], &self.command);
        let is_finished = bench::files(directory).all(|(name, _)| !name.ends_with(".log"));
        assert!(is_finished, "Skewline left the finishing to a reader");
        let report = Report::of(directory, "threads");
        // Each further thread adds a `pthread_create`, and a `pthread_join` if that blocks.
        let others = self.threads - 1;
        let expected = 2 * (self.calls + others)..=2 * (self.calls + 2 * others);
        assert!(
            expected.contains(&report.sum("events")),
            "Skewline lost events: {:?}",
            report.gaps
        );
        finished
    }

    /// The same check for uftrace, which is spared what Skewline does not record here either.
    pub fn record_with_uftrace(&self, directory: &Path) -> Finished {
        const EVENT_BYTES: u64 = 16;
        let finished = run(Command::new("uftrace")
            .args(["record", "--no-libcall", "--no-event", "-d"])
            .arg(directory)
            .args(&self.command));
        let is_events =
            |name: &str| name.strip_suffix(".dat").is_some_and(|tid| tid.parse::<u32>().is_ok());
        let sizes = bench::files(directory).filter(|(name, _)| is_events(name)).map(|file| file.1);
        assert_eq!(sizes.sum::<u64>() / EVENT_BYTES, 2 * self.calls, "uftrace lost events");
        finished
    }
}
