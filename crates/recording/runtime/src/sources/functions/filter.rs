//! Applying `--filter`, which speaks of names, to addresses.
//!
//! Reading symbols and debug information inside the program would cost it memory and could crash
//! it. So the first process that meets a module has the `skewline` command write the excluded
//! ranges to the run directory, and all processes search that file.

use core::ffi::{CStr, c_int, c_void};
use core::ptr::null;

use skewline_format::files::{EXCLUDED_SUFFIX, FILTER_COMMAND};
use skewline_format::manifest;
use skewline_recorder::Process;
use skewline_recorder::code::Module;
use skewline_sys::file::File;
use skewline_sys::signal::Blocked;
use skewline_sys::text::Lossy;
use skewline_sys::{keeping_errno, seccomp, syscall};

use crate::follow::Environment;
use crate::real::{self, Strings};

pub(super) fn excludes(
    process: &Process,
    module: &Module,
    address: u64,
    blocked: &Blocked,
) -> bool {
    if module.id == 0 || process.config.manifest.value(manifest::FILTER_HELPER).is_none() {
        return false;
    }
    let path = process.config.path(format_args!("{:016x}.{EXCLUDED_SUFFIX}", module.key));
    let open = |flags| File::open(path.as_c_str(), libc::O_RDONLY | flags);
    let ranges = open(0).or_else(|_| {
        let module_path = module.path(address).unwrap_or_default();
        run_helper(process, module_path.as_c_str(), path.as_c_str());
        open(0).or_else(|_| {
            let message = format_args!(
                "the filter could not be applied to {}",
                Lossy(module_path.as_bytes())
            );
            process.report_gap("filter-failed", 1, message, blocked);
            open(libc::O_CREAT)
        })
    });
    ranges.ok().and_then(|ranges| holds(&ranges, address)).unwrap_or(false)
}

/// The file is a sorted list of ranges, each two 64-bit addresses.
fn holds(ranges: &File, address: u64) -> Option<bool> {
    let (mut low, mut high) = (0, ranges.status().ok()?.st_size as usize / 16);
    while low < high {
        let (middle, mut range) = (low.midpoint(high), [[0; 8]; 2]);
        ranges.read_at(range.as_flattened_mut(), middle * 16).ok()?;
        match range.map(u64::from_le_bytes) {
            [start, _] if address < start => high = middle,
            [_, end] if address >= end => low = middle + 1,
            _ => return Some(true),
        }
    }
    Some(false)
}

/// The helper is a grandchild. The process between never calls `exec` and ends without a signal,
/// so the program gets no SIGCHLD and its `wait` calls find nothing.
fn run_helper(process: &Process, module: &CStr, ranges: &CStr) {
    unsafe extern "C" fn between(command: *mut c_void) -> c_int {
        // SAFETY: the command outlives this process.
        unsafe { run_and_wait::<256>(execute, libc::SIGCHLD, command) };
        0
    }
    unsafe extern "C" fn execute(command: *mut c_void) -> c_int {
        // SAFETY: `command` is the pair of arrays below.
        unsafe {
            let [arguments, environment] = *command.cast::<[Strings; 2]>();
            let _ = syscall!(libc::SYS_execve, *arguments, arguments, environment);
        }
        127
    }
    let flags = (libc::CLONE_VM | libc::CLONE_VFORK) as usize;
    let calls = [(libc::SYS_clone, flags), (libc::SYS_wait4, 1), (libc::SYS_exit, 0)];
    let is_allowed = calls.into_iter().all(|(number, first)| seccomp::allows(number, &[first]));
    let Some(program) = process.config.helper(manifest::FILTER_HELPER).filter(|_| is_allowed)
    else {
        return;
    };
    let theirs = Environment::own();
    let arguments = [
        program.as_c_str().as_ptr(),
        FILTER_COMMAND.as_ptr(),
        module.as_ptr(),
        ranges.as_ptr(),
        null(),
    ];
    let environment = [theirs.entry("SKEWLINE_DEBUG_PATH").map_or(null(), CStr::as_ptr), null()];
    let mut command = [arguments.as_ptr(), environment.as_ptr()];
    // SAFETY: signals are blocked, so no handler of the program runs in the borrowed memory.
    keeping_errno(|| unsafe { run_and_wait::<1024>(between, 0, command.as_mut_ptr().cast()) });
}

/// Runs `body` in a process that borrows this one's memory, on a stack within this frame.
#[inline(never)]
unsafe fn run_and_wait<const WORDS: usize>(
    body: unsafe extern "C" fn(*mut c_void) -> c_int,
    exit_signal: c_int,
    argument: *mut c_void,
) {
    let mut stack = core::mem::MaybeUninit::<[u128; WORDS]>::uninit();
    // SAFETY: with `CLONE_VFORK` this frame waits while the child uses the stack.
    unsafe {
        let top = stack.as_mut_ptr().add(1).cast();
        let pid = real::clone(
            body as *const () as usize,
            top,
            libc::CLONE_VM | libc::CLONE_VFORK | exit_signal,
            argument as usize,
            0,
            0,
            0,
        );
        if pid > 0 {
            let _ = syscall!(libc::SYS_wait4, pid, 0, libc::__WALL, 0);
        }
    }
}
