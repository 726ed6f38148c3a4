//! Choosing the processes that run a plugin.

use skewline_format::annotation::scope;
use skewline_format::{chunk, programs};
use skewline_recorder::Config;
use skewline_sys::file::File;
use skewline_sys::process::Machine;
use skewline_sys::text::Path;
use skewline_sys::{Errno, syscall};

/// Like launchers, these only start others, and would keep a plugin from them.
const WRAPPERS: [&str; 22] = [
    "sh",
    "bash",
    "dash",
    "zsh",
    "ksh",
    "csh",
    "tcsh",
    "fish",
    "env",
    "time",
    "timeout",
    "nice",
    "nohup",
    "setsid",
    "stdbuf",
    "taskset",
    "numactl",
    "chrt",
    "hwloc-bind",
    "xargs",
    "make",
    "salloc",
];

pub fn only_starts_others(config: &Config) -> bool {
    let program = core::str::from_utf8(config.program.as_bytes()).unwrap_or_default();
    programs::is_launcher(program) || WRAPPERS.contains(&program)
}

/// The right to run a plugin. For a host or the job, it is a file in the run directory that the
/// first process to come makes, and removes at its end, so that a script's next program has a turn.
#[derive(Clone, Copy)]
pub struct Claim(Option<u64>);

fn path(config: &Config, key: u64) -> Path {
    config.path(format_args!(".plugin-{key:016x}"))
}

impl Claim {
    /// `None` if it falls to another process.
    pub fn take(config: &Config, library: &str, scope: u32) -> Result<Option<Claim>, Errno> {
        let place = match scope {
            scope::HOST => chunk::hash(Machine::this().host.as_bytes()),
            scope::JOB if config.rank.is_none_or(|rank| rank == 0) => 0,
            scope::JOB => return Ok(None),
            _ => return Ok(Some(Claim(None))),
        };
        let key = chunk::hash(library.as_bytes()) ^ place;
        match File::open(
            path(config, key).as_c_str(),
            libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL,
        ) {
            Err(Errno(libc::EEXIST)) => Ok(None),
            created => created.map(|_| Some(Claim(Some(key)))),
        }
    }

    /// Call this at most once.
    pub fn release(self, config: &Config) {
        if let Some(path) = self.0.map(|key| path(config, key)) {
            // SAFETY: the path is terminated.
            let _ = unsafe {
                syscall!(libc::SYS_unlinkat, libc::AT_FDCWD, path.as_c_str().as_ptr(), 0)
            };
        }
    }
}
