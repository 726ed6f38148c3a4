//! The calls after which a recording that was deferred could no longer start: the process may be
//! unable to write to the run directory, or have a thread or a child that we did not see made.

use skewline_sys::arch::Caller;

use crate::real;

macro_rules! start_before {
    ($($name:ident),*) => {$(
        const _: () = {
            skewline_sys::export_observed!($name => start);

            extern "C" fn start(_: Caller) -> usize {
                crate::deferral::cut_short();
                real::next::$name.address()
            }
        };
    )*};
}

start_before!(setuid, seteuid, setreuid, setresuid, chroot, unshare, setns);

skewline_sys::export_observed!(_Fork => before_bare_fork);

/// A program on a glibc without `_Fork` may find ours by a weak reference.
extern "C" fn before_bare_fork(_: Caller) -> usize {
    crate::deferral::cut_short();
    match real::next::_Fork.address() {
        0 => libc::fork as *const () as usize,
        address => address,
    }
}

/// For `setrlimit` and `prlimit`, whose `limit` is null if the program only asks.
fn before_limit(resource: usize, limit: usize) {
    let resource = resource as libc::__rlimit_resource_t;
    if limit != 0 && matches!(resource, libc::RLIMIT_FSIZE | libc::RLIMIT_NOFILE | libc::RLIMIT_AS)
    {
        crate::deferral::cut_short();
    }
}

macro_rules! limits {
    ($($set:ident, $of_process:ident);*) => {$(
        const _: () = {
            skewline_sys::export_observed!($set => set);
            skewline_sys::export_observed!($of_process => of_process);

            extern "C" fn set(_: Caller, _: usize, resource: usize, limit: usize) -> usize {
                before_limit(resource, limit);
                real::next::$set.address()
            }

            extern "C" fn of_process(_: Caller, limit: usize, _: usize, resource: usize) -> usize {
                before_limit(resource, limit);
                real::next::$of_process.address()
            }
        };
    )*};
}

limits!(setrlimit, prlimit; setrlimit64, prlimit64);
