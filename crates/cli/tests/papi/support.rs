//! A scratch directory with the library in it. Command lines are split at white space.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

pub struct Lab {
    directory: TempDir,
    pub libdir: String,
}

impl Lab {
    pub fn new() -> Lab {
        let mut lab = Lab { directory: TempDir::new().unwrap(), libdir: String::new() };
        lab.libdir = lab.config("--libdir");
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Copies a file from `programs`.
    pub fn copy(&self, name: &str) {
        let source = format!("{}/tests/papi/programs/{name}", env!("CARGO_MANIFEST_DIR"));
        fs::copy(source, self.path(name)).unwrap();
    }

    /// Gives what the command printed.
    pub fn skewline(&self, arguments: &str) -> String {
        let mut skewline = Command::new(env!("CARGO_BIN_EXE_skewline"));
        skewline.args(arguments.split_whitespace()).current_dir(&self.directory);
        text(succeed(skewline.env("XDG_CACHE_HOME", self.path("cache"))).stdout).trim().into()
    }

    pub fn config(&self, options: &str) -> String {
        self.skewline(&format!("config {options} papi"))
    }

    /// Leading `NAME=VALUE` words go into the environment.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=5", "600", "env"]).args(line.split_whitespace());
        command.current_dir(&self.directory);
        command
    }

    pub fn run(&self, line: &str) -> String {
        text(succeed(&mut self.command(line)).stdout)
    }

    /// Builds a file from `programs` against our header and library, into `./program`.
    pub fn build(&self, compiler: &str, source: &str) {
        self.copy(source);
        self.copy("check.h");
        self.run(&format!(
            "{compiler} -O1 -pthread {source} {} -o program",
            self.config("--cflags --libs")
        ));
    }

    /// What the high-level interface has written for a program of one process.
    pub fn regions(&self) -> serde_json::Value {
        let file = fs::read_dir(self.path("papi_hl_output")).unwrap().next().unwrap().unwrap();
        serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap()
    }

    /// Gives the word that makes a command use the stand-in for the PMU.
    pub fn stand_in(&self) -> String {
        self.stand_in_with("")
    }

    /// The same, built with these flags.
    pub fn stand_in_with(&self, flags: &str) -> String {
        self.copy("fake_pmu.c");
        self.run(&format!("gcc -O1 -shared -fPIC {flags} fake_pmu.c -o fake_pmu.so -ldl"));
        format!("LD_PRELOAD={}", self.path("fake_pmu.so").display())
    }
}

pub fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into()
}

pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}{}",
        output.status,
        text(output.stdout),
        text(output.stderr)
    );
    output
}
