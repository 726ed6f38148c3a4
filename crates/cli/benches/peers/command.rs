//! Running a command, and what it cost.

use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Instant;

pub struct Finished {
    pub wall_ns: f64,
    /// User and kernel time, with that of all descendants that were waited for.
    pub cpu_ns: f64,
    /// Of the largest of those processes.
    pub peak_bytes: f64,
    pub stdout: String,
}

/// Panics unless the command succeeds.
#[expect(clippy::zombie_processes, reason = "`wait4` reaps it")]
pub fn run(command: &mut Command) -> Finished {
    // Unlike a pipe, a file needs no reader to compete with the command.
    let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    command.stdin(Stdio::null());
    command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    forget_own_peak();
    let start = Instant::now();
    let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let mut status = 0;
    // SAFETY: the struct is plain numbers, and both pointers are valid.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id() as i32, &mut status, 0, &mut usage) > 0);
        usage
    };
    let wall_ns = start.elapsed().as_nanos() as f64;
    assert!(status == 0, "{command:?} ended with status {status:#x}:\n{}", text(stderr));
    let ns = |time: libc::timeval| time.tv_sec as f64 * 1e9 + time.tv_usec as f64 * 1e3;
    Finished {
        wall_ns,
        cpu_ns: ns(usage.ru_utime) + ns(usage.ru_stime),
        peak_bytes: usage.ru_maxrss as f64 * 1024.0,
        stdout: text(stdout),
    }
}

/// A child's peak memory starts at that of its parent, which may have generated a large run.
fn forget_own_peak() {
    // SAFETY: it only returns free memory to the kernel.
    unsafe { libc::malloc_trim(0) };
    std::fs::write("/proc/self/clear_refs", "5").unwrap();
}

fn text(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// What a program that is built on `timed.h` prints.
pub struct Timed {
    pub result: u64,
    pub wall_ns: f64,
    pub thread_cpu_ns: f64,
}

impl Finished {
    /// The `index`th word of the output, which is a number.
    pub fn number(&self, index: usize) -> u64 {
        let word = self.stdout.split_whitespace().nth(index).and_then(|word| word.parse().ok());
        word.unwrap_or_else(|| panic!("the workload printed {:?}", self.stdout))
    }

    pub fn timed(&self) -> Timed {
        Timed {
            result: self.number(0),
            wall_ns: self.number(1) as f64,
            thread_cpu_ns: self.number(2) as f64,
        }
    }
}
