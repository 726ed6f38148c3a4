//! The names in a run directory.

use core::fmt;

/// The environment variable that names the run directory to the runtime.
pub const DIRECTORY_VARIABLE: &str = "SKEWLINE_RUN";
/// Names the host on which a `skewline` supervises the process. That one's folder for live files, if it
/// has one, follows the name.
pub const HOST_VARIABLE: &str = "SKEWLINE_HOST";
/// The pid of a launcher that has been prepared for other hosts.
pub const LAUNCHER_VARIABLE: &str = "SKEWLINE_LAUNCHER";
/// The file name of the preloaded library.
pub const RUNTIME_LIBRARY: &str = "libskewline.so";
/// Sources whose wrappers are in a library of their own, which is preloaded only on request.
pub const WRAPPER_LIBRARIES: [(&str, &str); 2] =
    [("io", "libskewline-io.so"), ("memory", "libskewline-memory.so")];
/// The environment variable that lists the tools for an OpenACC runtime to load.
pub const ACC_VARIABLE: &str = "ACC_PROFLIB";
/// Our entry in that list, which lies beside the preloaded library.
pub const ACC_HOOK_LIBRARY: &str = "libskewline-acc-hook.so";
/// The hidden subcommand with which the runtime has the filter applied to a module.
pub const FILTER_COMMAND: &core::ffi::CStr = c"apply-filter";
/// The hidden subcommands to which the runtime hands a launcher, and a rank on another host.
pub const LAUNCH_COMMAND: &core::ffi::CStr = c"launch";
pub const SUPERVISE_COMMAND: &core::ffi::CStr = c"supervise";
/// Holds copies of the binary and the libraries while other hosts need them.
pub const STAGE: &str = ".runtime";
pub const STAGED_HELPER: &str = "skewline";
/// Starts the name of an empty file in a run, which ends in a number of ranks that a launch has had.
pub const RANKS_PREFIX: &str = ".ranks-";
/// Starts the name of a file or folder that is still being written.
pub const PARTIAL_PREFIX: &str = ".partial-";
/// Marks a directory as a run; see [`crate::manifest`].
pub const MANIFEST: &str = "manifest";
/// The user's filter file, copied.
pub const FILTER: &str = "filter";
/// A folder whose one file is named after the bytes that processes have taken of the size limit.
pub const SIZE_COUNTER: &str = ".size";
/// The runtime's own steps, with `-v`.
pub const DIARY: &str = "runtime.txt";

/// A running process's windows.
pub const LIVE_SUFFIX: &str = "live";
/// What a live file that only its host can see held some time ago.
pub const COPY_SUFFIX: &str = "copy";
/// A running process's full chunks.
pub const LOG_SUFFIX: &str = "log";
/// A finished process.
pub const TRACE_SUFFIX: &str = "trace";
/// How a command that `skewline run` started has ended.
pub const EXIT_SUFFIX: &str = "exit";
/// After a host's name: the notes of its processes from before their recording started.
pub const DEFERRED_SUFFIX: &str = "deferred";
/// The address ranges that the filter excludes in one module.
pub const EXCLUDED_SUFFIX: &str = "excluded";

pub fn is_wrapper_library(path: &[u8]) -> bool {
    WRAPPER_LIBRARIES.iter().any(|(_, name)| path.ends_with(name.as_bytes()))
}

/// What stands for a byte of a host's name in that of a file.
pub fn plain_byte(byte: u8) -> u8 {
    if byte.is_ascii_alphanumeric() || byte == b'-' { byte } else { b'_' }
}

/// The name, without suffix, of the files of one program image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stem<'a> {
    pub host: &'a [u8],
    pub pid: u32,
    pub birth: u64,
    pub image: u32,
}

impl Stem<'_> {
    /// The host comes back as it is in the name, with `_` for any unusual byte.
    pub fn parse(text: &str) -> Option<Stem<'_>> {
        let mut parts = text.rsplitn(4, '-');
        let (image, birth) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Stem {
            pid: parts.next()?.parse().ok()?,
            host: parts.next()?.as_bytes(),
            birth,
            image,
        })
    }
}

impl fmt::Display for Stem<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.host.iter().try_for_each(|&byte| write!(out, "{}", plain_byte(byte) as char))?;
        write!(out, "-{}-{}-{}", self.pid, self.birth, self.image)
    }
}

/// The fitted clocks of a finished run on several hosts. A reader that finds none fits them again.
pub const CLOCKS: &str = "clocks";
