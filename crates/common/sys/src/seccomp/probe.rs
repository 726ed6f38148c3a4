//! Finding out what a filter kills for, when it was installed where we could not see it.
//!
//! The kernel shows a filter to no ordinary process. So a child makes each call that we use, with
//! arguments that give it no effect, and another child goes on if that one dies. Under a filter
//! that only returns errors, as a container's does, one child is all it takes.

use core::ffi::c_long;
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use libc::*;

use super::bpf;
use crate::{Errno, syscall};

/// As a descriptor, a process or a clock.
const NONE: usize = usize::MAX;
const HERE: usize = AT_FDCWD as usize;
const F_SETSIG: usize = crate::perf::F_SETSIG as usize;
const F_SETOWN_EX: usize = crate::perf::F_SETOWN_EX as usize;

/// Sandboxes forbid these first, and measuring can do without them.
const DISPENSABLE: [c_long; 2] = [SYS_perf_event_open, SYS_process_vm_readv];
/// The probe itself makes these, or cannot try them.
const UNTRIED: [c_long; 5] = [SYS_clone, SYS_wait4, SYS_exit, SYS_exit_group, SYS_rt_sigreturn];

/// Every call of the runtime and of `skewline run`. Once a filter has killed for one, any that is
/// missing here is refused too. Filters tell apart the commands of some, so those have several rows.
const TRIALS: &[(c_long, &[usize])] = &[
    (SYS_perf_event_open, &[0, 0, NONE, NONE, 8]),
    (SYS_process_vm_readv, &[NONE]),
    (SYS_timer_create, &[NONE]),
    (SYS_timer_settime, &[NONE]),
    (SYS_timer_delete, &[NONE]),
    (SYS_timerfd_create, &[NONE]),
    (SYS_timerfd_settime, &[NONE]),
    (SYS_clock_gettime, &[CLOCK_MONOTONIC as usize]),
    (SYS_clock_gettime, &[CLOCK_PROCESS_CPUTIME_ID as usize]),
    (SYS_clock_gettime, &[-2isize as usize]),
    (SYS_clock_getres, &[-8isize as usize]),
    (SYS_nanosleep, &[]),
    (SYS_clock_nanosleep, &[]),
    (SYS_futex, &[0, (FUTEX_WAKE | FUTEX_PRIVATE_FLAG) as usize]),
    (SYS_sched_yield, &[]),
    (SYS_sched_getaffinity, &[]),
    (SYS_rt_sigprocmask, &[SIG_SETMASK as usize, 0, 0, 8]),
    (SYS_rt_sigprocmask, &[NONE, 0, 0, 8]),
    (SYS_rt_sigaction, &[SIGURG as usize, 0, 0, 8]),
    (SYS_rt_sigpending, &[]),
    (SYS_rt_sigtimedwait, &[]),
    (SYS_rt_sigqueueinfo, &[NONE]),
    (SYS_rt_tgsigqueueinfo, &[NONE, NONE]),
    (SYS_sigaltstack, &[]),
    (SYS_kill, &[i32::MAX as usize]),
    (SYS_getpid, &[]),
    (SYS_getppid, &[]),
    (SYS_gettid, &[]),
    (SYS_getsid, &[]),
    (SYS_getrusage, &[]),
    (SYS_uname, &[]),
    (SYS_prctl, &[PR_GET_NAME as usize]),
    (SYS_prctl, &[PR_SET_NAME as usize]),
    (SYS_prctl, &[PR_GET_TSC as usize]),
    (SYS_prlimit64, &[0, RLIMIT_NOFILE as usize]),
    (SYS_execve, &[]),
    (SYS_mmap, &[0, 0, (PROT_READ | PROT_WRITE) as usize, MAP_SHARED as usize, NONE]),
    (SYS_mremap, &[1]),
    (SYS_munmap, &[]),
    (SYS_mprotect, &[0, 0, PROT_READ as usize]),
    (SYS_madvise, &[0, 0, MADV_WIPEONFORK as usize]),
    (SYS_madvise, &[0, 0, MADV_DONTFORK as usize]),
    (SYS_madvise, &[0, 0, MADV_RANDOM as usize]),
    (SYS_madvise, &[0, 0, MADV_NOHUGEPAGE as usize]),
    (SYS_openat, &[HERE, 0, (O_RDONLY | O_CLOEXEC) as usize]),
    (SYS_close, &[NONE]),
    (SYS_read, &[NONE]),
    (SYS_pread64, &[NONE]),
    (SYS_ppoll, &[NONE, 1, NONE]),
    (SYS_write, &[NONE]),
    (SYS_writev, &[NONE]),
    (SYS_pwrite64, &[NONE]),
    (SYS_pwritev, &[NONE]),
    (SYS_lseek, &[NONE]),
    (SYS_fallocate, &[NONE]),
    (SYS_ftruncate, &[NONE]),
    (SYS_ioctl, &[NONE, crate::perf::ENABLE]),
    (SYS_ioctl, &[NONE, 0xc068_6611]),
    (SYS_fcntl, &[NONE, F_DUPFD_CLOEXEC as usize]),
    (SYS_fcntl, &[NONE, F_SETFL as usize, O_ASYNC as usize]),
    (SYS_fcntl, &[NONE, F_SETSIG]),
    (SYS_fcntl, &[NONE, F_SETOWN_EX]),
    (SYS_newfstatat, &[NONE]),
    (SYS_fstat, &[NONE]),
    (SYS_statx, &[NONE]),
    (SYS_statfs, &[]),
    (SYS_faccessat, &[HERE]),
    (SYS_getdents64, &[NONE]),
    (SYS_readlinkat, &[HERE]),
    (SYS_renameat, &[NONE, 0, NONE]),
    (SYS_renameat2, &[NONE, 0, NONE]),
    (SYS_symlinkat, &[0, HERE]),
    (SYS_mkdirat, &[HERE]),
    (SYS_unlinkat, &[HERE]),
    (SYS_getpeername, &[NONE]),
    (SYS_getsockopt, &[NONE]),
    (SYS_socketpair, &[AF_UNIX as usize, NONE]),
    (SYS_sendto, &[NONE]),
    (SYS_recvfrom, &[NONE]),
    (SYS_getrandom, &[]),
    (SYS_geteuid, &[]),
    (SYS_clone3, &[]),
    (SYS_openat, &[HERE, 0, (O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC) as usize, 0o600]),
];

/// The calls for which a child has died.
#[derive(Clone, Copy)]
struct Lethal {
    numbers: [c_long; TRIALS.len()],
    count: usize,
}

impl Lethal {
    fn has(&self, number: c_long) -> bool {
        self.numbers[..self.count].contains(&number)
    }

    fn add(&mut self, number: c_long) {
        self.numbers[self.count] = number;
        self.count += 1;
    }
}

/// A program that forbids what the unknown filters kill for. It is empty if they kill for nothing.
pub(super) fn program() -> impl Iterator<Item = u64> + Clone {
    let mut lethal = Lethal { numbers: [0; _], count: 0 };
    if find(&mut lethal).is_err() {
        for number in DISPENSABLE {
            if !lethal.has(number) {
                lethal.add(number);
            }
        }
    }
    let tried = TRIALS.iter().map(|&(number, _)| number);
    let harmless = tried.filter(move |&number| !lethal.has(number)).chain(UNTRIED);
    bpf::allowing(harmless).filter(move |_| lethal.count > 0)
}

fn find(lethal: &mut Lethal) -> crate::Result<()> {
    const DONE: usize = usize::MAX;
    let (protection, flags) = (PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS);
    // SAFETY: the kernel chooses the address.
    let page = unsafe { syscall!(SYS_mmap, 0, size_of::<AtomicUsize>(), protection, flags, NONE) }?;
    // SAFETY: the page is zeroed, and stays mapped while this is in use.
    let trying = unsafe { &*(page as *const AtomicUsize) };
    let result = loop {
        trying.store(DONE, SeqCst);
        // SAFETY: the child has a copy of our memory, makes only system calls, and never returns.
        // It ends without a signal, so the program's `wait` calls do not see it.
        let ended = unsafe {
            match syscall!(SYS_clone, 0) {
                Ok(0) => {
                    try_all(lethal, |number| trying.store(number as usize, SeqCst));
                    trying.store(DONE, SeqCst);
                    loop {
                        crate::arch::syscall(SYS_exit_group, [0; 6]);
                    }
                }
                child => child.and_then(wait_for),
            }
        };
        match ended.map(|()| trying.load(SeqCst)) {
            Ok(number) if number != DONE => lethal.add(number as c_long),
            other => break other.map(drop),
        }
    };
    // SAFETY: the page is ours, and the children have ended.
    let _ = unsafe { syscall!(SYS_munmap, page, size_of::<AtomicUsize>()) };
    result
}

/// # Safety
/// The caller is a child that ends afterwards.
unsafe fn try_all(lethal: &Lethal, announce: impl Fn(c_long)) {
    let no_core = [0u64; 2];
    // A child that dies must not dump core.
    let quieting: [(c_long, &[usize]); 2] = [
        (SYS_prlimit64, &[0, RLIMIT_CORE as usize, no_core.as_ptr() as usize]),
        (SYS_prctl, &[PR_SET_DUMPABLE as usize, 0]),
    ];
    for &(number, arguments) in quieting.iter().chain(TRIALS) {
        if !lethal.has(number) {
            announce(number);
            // SAFETY: the arguments are wrong, or change only this process.
            let _ = unsafe { crate::checked_syscall(number, arguments) };
        }
    }
}

fn wait_for(child: usize) -> crate::Result<()> {
    loop {
        // SAFETY: the call is given no place to write to.
        match unsafe { syscall!(SYS_wait4, child, 0, __WALL) } {
            Err(Errno(EINTR)) => {}
            result => return result.map(drop),
        }
    }
}
