//! Who a process or thread is.

use crate::file::{self, File};
use crate::syscall;
use crate::text::{Text, parse};

fn id(call: libc::c_long) -> u32 {
    // SAFETY: the calls that this is used for take no arguments.
    unsafe { syscall!(call) }.unwrap_or(0) as u32
}

pub fn pid() -> u32 {
    id(libc::SYS_getpid)
}

pub fn parent_pid() -> u32 {
    id(libc::SYS_getppid)
}

pub fn tid() -> u32 {
    id(libc::SYS_gettid)
}

/// The kernel's name for the calling thread.
pub fn thread_name() -> Text<16> {
    let mut name = [0u8; 16];
    // SAFETY: the kernel writes at most 16 bytes.
    let _ = unsafe { syscall!(libc::SYS_prctl, libc::PR_GET_NAME, name.as_mut_ptr()) };
    terminated(&name)
}

fn terminated<const N: usize>(bytes: &[u8]) -> Text<N> {
    Text::of(bytes.split(|&byte| byte == 0).next().unwrap_or_default())
}

pub fn host_name() -> Text<65> {
    // The six fields of `utsname`; the second is the host name.
    let mut names = [[0u8; 65]; 6];
    // SAFETY: the array has the struct's layout.
    let _ = unsafe { syscall!(libc::SYS_uname, names.as_mut_ptr()) };
    terminated(&names[1])
}

/// The place in which a pid and a reading of the clock have their meaning.
#[derive(Clone, Copy)]
pub struct Machine {
    pub host: Text<65>,
    pub boot_id: Text<37>,
    pub pid_namespace: u64,
    /// Each has a `CLOCK_MONOTONIC` of its own.
    pub time_namespace: u64,
}

impl Machine {
    pub fn this() -> Machine {
        let mut boot_id = [0; 36];
        Machine {
            host: host_name(),
            boot_id: Text::of(
                File::read_start(c"/proc/sys/kernel/random/boot_id", &mut boot_id)
                    .unwrap_or_default(),
            ),
            pid_namespace: file::status(c"/proc/self/ns/pid").map_or(0, |status| status.st_ino),
            time_namespace: file::status(c"/proc/self/ns/time").map_or(0, |status| status.st_ino),
        }
    }
}

/// What `/proc` says about a process.
#[derive(Clone, Copy)]
pub struct Status {
    /// When it started, in the kernel's own unit. With the pid, this is unique until a reboot.
    pub birth: u64,
    /// False once all of its threads have ended, even if nobody has reaped it.
    pub is_running: bool,
    pub parent: u32,
}

impl Status {
    /// Of the calling process for `None`.
    pub fn of(pid: Option<u32>) -> Option<Status> {
        let path = match pid {
            Some(pid) => Text::<32>::formatted(format_args!("/proc/{pid}/stat")),
            None => Text::of(b"/proc/self/stat"),
        };
        let mut buffer = [0; 512];
        let line = File::read_start(path.as_c_str(), &mut buffer).ok()?;
        // The name before these fields may itself hold spaces and parentheses.
        let mut fields =
            line.rsplit(|&byte| byte == b')').next()?.split(|&byte| byte == b' ').skip(1);
        let is_zombie = matches!(fields.next()?, b"Z" | b"X");
        let parent = parse(fields.next()?, 10)? as u32;
        let threads = parse(fields.nth(15)?, 10)?;
        Some(Status {
            birth: parse(fields.nth(1)?, 10)?,
            is_running: !is_zombie || threads > 1,
            parent,
        })
    }
}

/// The calling process's parent, that one's, and so on.
pub fn ancestors() -> impl Iterator<Item = u32> {
    let parent = |pid| Some(Status::of(pid)?.parent).filter(|&parent| parent != 0);
    core::iter::successors(parent(None), move |&pid| parent(Some(pid)))
}

/// In user mode and in the kernel.
pub fn cpu_ns(usage: &libc::rusage) -> u64 {
    let ns = |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
    ns(usage.ru_utime) + ns(usage.ru_stime)
}

/// `who` is such as `RUSAGE_SELF`.
pub fn usage(who: i32) -> Option<libc::rusage> {
    // SAFETY: the struct is plain numbers, and has the kernel's layout.
    unsafe {
        let mut usage: libc::rusage = core::mem::zeroed();
        syscall!(libc::SYS_getrusage, who, &raw mut usage).ok().map(|_| usage)
    }
}

/// The cores that a thread, or with 0 the calling one, may run on: a bit for each.
pub fn affinity(tid: u32, mask: &mut [u8]) -> Option<&[u8]> {
    // SAFETY: the mask has the size that is passed.
    let length =
        unsafe { syscall!(libc::SYS_sched_getaffinity, tid, mask.len(), mask.as_mut_ptr()) }
            .ok()?;
    let used = mask.get(..length)?.iter().rposition(|&byte| byte != 0)?;
    Some(&mask[..=used])
}

/// How long the calling thread has waited for a core so far.
pub fn run_queue_ns() -> Option<u64> {
    let mut buffer = [0; 96];
    let text = File::read_start(c"/proc/thread-self/schedstat", &mut buffer).ok()?;
    core::str::from_utf8(text).ok()?.split(' ').nth(1)?.parse().ok()
}
