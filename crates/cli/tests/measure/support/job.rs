//! A command under test. One that hangs fails its test, and none outlives it.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !has_happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(3));
    }
}

/// It leads a process group of its own, and reads from a pipe that stays open until the end.
pub struct Job {
    child: Child,
    command: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Finished {
    pub command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8(std::fs::read(file).unwrap()).expect("the output is UTF-8")
}

impl Job {
    pub fn start(command: &mut Command) -> Job {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdin(Stdio::piped()).process_group(0);
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Job { child, command: format!("{command:?}"), stdout, stderr }
    }

    /// Waits for the program's call of `announce`.
    pub fn ready(mut self) -> Job {
        wait_until("the program is ready", || {
            assert!(self.is_running(), "{} ended: {}", self.command, text(&self.stderr));
            text(&self.stdout).contains("ready\n")
        });
        self
    }

    pub fn input(mut self, text: &str) -> Job {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
        self
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: i32) {
        kill(self.child.id() as i32, signal);
    }

    pub fn signal_group(&self, signal: i32) {
        kill(-(self.child.id() as i32), signal);
    }

    fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits for the command to end, with its input still open.
    pub fn wait(mut self) -> Finished {
        let command = self.command.clone();
        wait_until(&format!("{command} ends"), || !self.is_running());
        let status = self.child.wait().unwrap();
        Finished { command, status, stdout: text(&self.stdout), stderr: text(&self.stderr) }
    }

    /// Ends the command's input, and waits for it to end.
    pub fn finish(mut self) -> Finished {
        self.child.stdin = None;
        self.wait()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.is_running() {
            self.signal_group(libc::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

fn kill(target: i32, signal: i32) {
    // SAFETY: the call takes only numbers. The child has not been reaped, so its id is still its own.
    unsafe { libc::kill(target, signal) };
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Finished {
        assert_eq!(
            self.status.code(),
            Some(code),
            "{}\n{}{}",
            self.command,
            self.stdout,
            self.stderr
        );
        self
    }
}
