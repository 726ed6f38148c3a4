//! Letting the program's signal end a system call, although ours has arrived with it.
//!
//! A timer that expires on the way into a sleep sends its signal only on the way out. If a signal of
//! the program's has ended the sleep, both are then pending. The first handler decides whether the
//! call starts again, and ours comes first. So an `alarm` or Ctrl-C would fail to end a `read`.

use core::ffi::c_long;

use skewline_sys::{arch, signal};

use super::{SIGNAL, word};

/// Those that sleep, and restart only under `SA_RESTART`. Others, such as `fork`, restart after any handler.
fn obeys_handler(number: c_long, second_argument: usize) -> bool {
    use libc::*;
    const CALLS: [c_long; 24] = [
        SYS_read,
        SYS_readv,
        SYS_pread64,
        SYS_write,
        SYS_writev,
        SYS_pwrite64,
        SYS_splice,
        SYS_ioctl,
        SYS_openat,
        SYS_flock,
        SYS_fcntl,
        SYS_wait4,
        SYS_waitid,
        SYS_accept,
        SYS_accept4,
        SYS_connect,
        SYS_recvfrom,
        SYS_recvmsg,
        SYS_recvmmsg,
        SYS_sendto,
        SYS_sendmsg,
        SYS_sendmmsg,
        SYS_mq_timedsend,
        SYS_mq_timedreceive,
    ];
    let is_wait = matches!(second_argument as i32 & FUTEX_CMD_MASK, FUTEX_WAIT | FUTEX_WAIT_BITSET);
    CALLS.contains(&number) || number == SYS_futex && is_wait
}

/// For the handler of our signal, as the last thing that it does.
pub(super) fn leave_to_program(context: &mut libc::ucontext_t) {
    if !arch::is_at_syscall(context, obeys_handler) {
        return;
    }
    let open = signal::pending() & !*word(&mut context.uc_sigmask) & !signal::bit(SIGNAL);
    let first = (1..=64).filter(|&it| open & signal::bit(it) != 0).find_map(signal::handler_flags);
    if first.is_some_and(|flags| flags & libc::SA_RESTART == 0) {
        arch::fail_syscall(context, libc::EINTR);
    }
}
