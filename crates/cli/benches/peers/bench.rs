//! What the benchmarks share: a scratch folder, the compiler, the rounds and the `skewline` command.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::command::{Finished, run};

pub struct Bench {
    /// Under `target`, which is on a disk where `/tmp` may be in memory.
    scratch: TempDir,
    rounds: Option<usize>,
}

impl Bench {
    pub fn new(rounds: Option<usize>) -> Bench {
        Bench { scratch: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), rounds }
    }

    /// Builds `programs/NAME.c`.
    pub fn compile(&self, compiler: &str, name: &str, flags: &[&str]) -> PathBuf {
        let source = format!("{}/benches/programs/{name}.c", env!("CARGO_MANIFEST_DIR"));
        let output = self.scratch.path().join(name);
        run(Command::new(compiler)
            .args(["-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread", &source])
            .args(flags)
            .arg("-o")
            .arg(&output));
        output
    }

    /// Builds `programs/NAME.c` for `LD_PRELOAD`.
    pub fn library(&self, name: &str) -> PathBuf {
        self.compile("gcc", name, &["-shared", "-fPIC"])
    }

    /// An empty folder. Removing it soon spares later rounds the writing back of its files.
    pub fn folder(&self) -> TempDir {
        TempDir::new_in(&self.scratch).unwrap()
    }

    /// Each contender's results, by round. A round runs each of them once, so that a slow spell of
    /// the machine hits them alike, and each round starts with another.
    pub fn interleave<T, const N: usize>(
        &self,
        default_rounds: usize,
        contenders: [&dyn Fn() -> T; N],
    ) -> [Vec<T>; N] {
        let mut results = [const { Vec::new() }; N];
        for round in 0..self.rounds.unwrap_or(default_rounds) {
            for index in (round..round + N).map(|turn| turn % N) {
                results[index].push(contenders[index]());
            }
        }
        results
    }

    /// The same, but a round runs all contenders at once on one core. The scheduler then
    /// interleaves them every few milliseconds, so their CPU times compare far more closely.
    pub fn share_a_core<T: Send, const N: usize>(
        &self,
        default_rounds: usize,
        contenders: [&(dyn Fn() -> T + Sync); N],
    ) -> [Vec<T>; N] {
        let mut results = [const { Vec::new() }; N];
        for _ in 0..self.rounds.unwrap_or(default_rounds) {
            // SAFETY: the call takes nothing.
            let core = unsafe { libc::sched_getcpu() } as usize;
            std::thread::scope(|scope| {
                for (contender, results) in contenders.iter().zip(&mut results) {
                    scope.spawn(move || {
                        pin_to(core);
                        results.push(contender());
                    });
                }
            });
        }
        results
    }
}

/// Holds for the calling thread and the commands that it starts.
fn pin_to(core: usize) {
    // SAFETY: zeros are an empty set, and the size is its own.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(core, &mut cores);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
    }
}

pub const SKEWLINE: &str = env!("CARGO_BIN_EXE_skewline");

/// `skewline run` as a user would type it, so with its summary.
pub fn record(directory: &Path, options: &[&str], command: &[String]) -> Finished {
    run(Command::new(SKEWLINE)
        .args(["run", "--keep-all", "--max-size", "100GB", "-o"])
        .arg(directory)
        .args(options)
        .arg("--")
        .args(command))
}

pub struct Report {
    pub rows: Vec<Value>,
    pub gaps: Vec<Value>,
    pub cost: Finished,
}

impl Report {
    /// No event comes in the first microsecond, and `--since` keeps any cache from answering.
    pub fn of(directory: &Path, view: &str) -> Report {
        let options = ["--view", view, "--format", "json", "--since", "1us"];
        let cost = run(Command::new(SKEWLINE).arg("report").arg(directory).args(options));
        let mut json: Value = serde_json::from_str(&cost.stdout).unwrap();
        let mut list = |name: &str| std::mem::take(json[name].as_array_mut().unwrap());
        Report { rows: list("rows"), gaps: list("gaps"), cost }
    }

    pub fn sum(&self, field: &str) -> u64 {
        self.rows.iter().filter_map(|row| row[field].as_u64()).sum()
    }
}

/// A command line for a program that is built on `timed.h`.
pub fn workload(program: &Path, size: u64, threads: u64) -> Vec<String> {
    vec![program.display().to_string(), size.to_string(), threads.to_string()]
}

pub fn run_preloaded(library: Option<&Path>, command: &[String]) -> Finished {
    let preload = library.map(|library| ("LD_PRELOAD", library));
    run(Command::new(&command[0]).args(&command[1..]).envs(preload))
}

/// The name and size of each file in a directory.
pub fn files(directory: &Path) -> impl Iterator<Item = (String, u64)> {
    std::fs::read_dir(directory).unwrap().map(Result::unwrap).map(|entry| {
        (entry.file_name().to_string_lossy().into_owned(), entry.metadata().unwrap().len())
    })
}

pub fn total_bytes(directory: &Path) -> f64 {
    let size = |(name, bytes)| match directory.join(name) {
        inner if inner.is_dir() => total_bytes(&inner),
        _ => bytes as f64,
    };
    files(directory).map(size).sum()
}
