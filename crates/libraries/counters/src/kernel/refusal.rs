//! The kernel gives one error code for many reasons. This finds out which, and words it.

use std::{fs, io};

use super::Request;
use crate::ErrorKind::{Denied, Invalid, System, TooMany, Unsupported};
use crate::names::sysfs;
use crate::{Encoding, Error, Target};

pub fn explain(request: Request, failure: &io::Error) -> Error {
    let (kind, target) = (request.encoding.kind, request.options.target);
    let is_for_cpu = matches!(target, Target::Cpu(_));
    let opens = |changed: Request| changed.open().is_ok();
    match failure.raw_os_error().unwrap_or(0) {
        libc::EACCES | libc::EPERM => Error::new(Denied, denial(request)),
        libc::ENOSYS => Error::new(Unsupported, "this kernel or sandbox has no perf_event_open"),
        libc::ESRCH => Error::new(Invalid, "there is no such thread"),
        libc::EMFILE | libc::ENFILE => {
            Error::new(System, "too many open files; each counter needs one (see ulimit -n)")
        }
        libc::EBUSY => Error::new(TooMany, "another program has the PMU to itself"),
        libc::ENOSPC if kind == Encoding::BREAKPOINT => {
            Error::new(TooMany, "too many breakpoints: all debug registers are in use")
        }
        _ if request.leader.is_some() && opens(Request { leader: None, ..request }) => Error::new(
            TooMany,
            "too many events: this one does not fit on the counters beside the others",
        ),
        _ if request.period != 0 && opens(Request { period: 0, leader: None, ..request }) => {
            Error::new(Unsupported, "the event can be counted, but cannot interrupt")
        }
        _ if matches!(target, Target::Cpu(cpu) | Target::CallerOnCpu(cpu) if !sysfs::is_online(cpu)) => {
            Error::new(Invalid, "there is no such CPU online")
        }
        _ if !is_for_cpu && sysfs::counts_whole_cpus(kind) => {
            Error::new(Unsupported, "the event belongs to a whole CPU or socket, not to a thread")
        }
        libc::EINVAL if kind == Encoding::BREAKPOINT => Error::new(
            Unsupported,
            "the processor has no breakpoint of this access, length and alignment",
        ),
        _ if request.encoding.needs_pmu() && !sysfs::has_core_pmu() => Error::new(
            Unsupported,
            "no PMU: this machine, perhaps a virtual one, offers no hardware counters",
        ),
        libc::ENOENT | libc::EINVAL | libc::EOPNOTSUPP | libc::ENODEV => Error::new(
            Unsupported,
            "this processor or kernel cannot count the event as it is specified",
        ),
        _ => Error::new(System, format!("perf_event_open failed: {failure}")),
    }
}

fn denial(request: Request) -> String {
    let (what, highest_level) = match request.options.target {
        Target::Cpu(_) => ("counting a whole CPU", 0),
        _ if !request.encoding.exclude_kernel => ("counting in the kernel", 1),
        _ => ("counting", 2),
    };
    let setting = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default();
    match (setting.trim().parse::<i32>(), request.options.target) {
        (Ok(level), _) if level > highest_level => too_paranoid(level, what, highest_level),
        (_, Target::Thread(_)) => "counting another thread needs the right to trace it".into(),
        _ => "a security policy, such as a container's seccomp filter, forbids it".into(),
    }
}

/// The levels above 2 are Debian's and Ubuntu's own, and CAP_PERFMON does not lift them.
fn too_paranoid(level: i32, what: &str, highest_level: i32) -> String {
    let capability = if level > 2 { "CAP_SYS_ADMIN" } else { "CAP_PERFMON" };
    format!("perf_event_paranoid is {level}; {what} needs {highest_level} or less, or {capability}")
}

#[test]
fn the_capability_depends_on_the_level() {
    assert!(
        too_paranoid(2, "counting in the kernel", 1).ends_with("needs 1 or less, or CAP_PERFMON")
    );
    assert!(too_paranoid(3, "counting", 2).ends_with("needs 2 or less, or CAP_SYS_ADMIN"));
}
