//! The program's own SIGURG, where it arrives at a thread that believes it has blocked it. The
//! signal is kept here in the kernel's place, until the program waits for it or unblocks it.

use core::mem::{transmute, zeroed};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::SeqCst};

use libc::siginfo_t;
use skewline_sys::signal::bit;
use skewline_sys::{process, seccomp, syscall};

use super::{COOKIE, SIGNAL, is_ours, masks, word};

/// The start of a `siginfo_t`, which has all that this signal carries.
type Front = [u64; 4];

struct Slot {
    /// [`FREE`], [`BUSY`] or a [`target`].
    target: AtomicU64,
    info: [AtomicU64; 4],
}

const FREE: u64 = 0;
const BUSY: u64 = 1;
const SLOTS: usize = 16;

static KEPT: [Slot; SLOTS] =
    [const { Slot { target: AtomicU64::new(FREE), info: [const { AtomicU64::new(0) }; 4] } };
        SLOTS];
/// Spares all other programs a look at the slots.
static HAS_KEPT: AtomicBool = AtomicBool::new(false);
/// The threads that are in `sigwait` for this signal.
static WAITERS: [AtomicU32; SLOTS] = [const { AtomicU32::new(0) }; SLOTS];
static HAS_SIGNALFD: AtomicBool = AtomicBool::new(false);

/// The calling thread, or its process. A forked child is neither, and so inherits no signal.
fn target(is_thread: bool) -> u64 {
    u64::from(process::pid()) << 32 | if is_thread { process::tid().into() } else { 0 }
}

fn is_for_thread(info: &siginfo_t) -> bool {
    info.si_code == libc::SI_TKILL
}

fn info_from(front: Front) -> siginfo_t {
    let mut words = [0; 16];
    words[..front.len()].copy_from_slice(&front);
    // SAFETY: any bits are valid information.
    unsafe { transmute::<[u64; 16], siginfo_t>(words) }
}

/// For the handler, whose `context` has a mask that left the signal open behind the program's back.
pub(super) fn keep(info: &siginfo_t, context: &mut libc::ucontext_t) {
    let (pid, target) = (process::pid(), target(is_for_thread(info)));
    if holds(target) {
        return;
    }
    let claim = |slot: &&Slot| slot.target.compare_exchange(FREE, BUSY, SeqCst, SeqCst).is_ok();
    // Only the kernel can show a signal to a `signalfd`. That costs the thread its samples.
    let Some(slot) = KEPT.iter().filter(|_| !has_signalfd()).find(claim) else {
        *word(&mut context.uc_sigmask) |= bit(SIGNAL);
        masks::set_sampling(false);
        return send_again(info);
    };
    // SAFETY: the information is larger than its front.
    let front = unsafe { (&raw const *info).cast::<Front>().read() };
    slot.info.iter().zip(front).for_each(|(place, word)| place.store(word, SeqCst));
    slot.target.store(target, SeqCst);
    HAS_KEPT.store(true, SeqCst);
    let nudge = info_from([SIGNAL as u64, libc::SI_QUEUE as u32 as u64, 0, COOKIE as u64]);
    for tid in WAITERS.iter().map(|waiter| waiter.load(SeqCst)).filter(|&tid| tid != 0) {
        // SAFETY: the kernel only reads the information.
        let _ =
            unsafe { syscall!(libc::SYS_rt_tgsigqueueinfo, pid, tid, SIGNAL, &raw const nudge) };
    }
}

fn holds(target: u64) -> bool {
    KEPT.iter().any(|slot| slot.target.load(SeqCst) == target)
}

/// Whether one is kept that the calling thread could take.
pub(super) fn exists() -> bool {
    HAS_KEPT.load(SeqCst) && [true, false].map(target).into_iter().any(holds)
}

pub(super) fn take() -> Option<siginfo_t> {
    HAS_KEPT.load(SeqCst).then_some(())?;
    let slot = [true, false].map(target).into_iter().find_map(|target| {
        KEPT.iter().find(|slot| slot.target.compare_exchange(target, BUSY, SeqCst, SeqCst).is_ok())
    })?;
    let front = slot.info.each_ref().map(|word| word.load(SeqCst));
    slot.target.store(FREE, SeqCst);
    Some(info_from(front))
}

/// Hands what is kept for the calling thread and its process back to the kernel.
pub(super) fn release() {
    [take(), take()].iter().flatten().for_each(send_again);
}

/// With its sender, which the kernel lets a thread claim only in a signal to itself.
fn send_again(info: &siginfo_t) {
    let (tid, address) = (process::tid(), &raw const *info);
    // SAFETY: the kernel only reads the information. The second call takes a thread for its process.
    let _ = unsafe {
        match is_for_thread(info) {
            true => syscall!(libc::SYS_rt_tgsigqueueinfo, process::pid(), tid, SIGNAL, address),
            false => syscall!(libc::SYS_rt_sigqueueinfo, tid, SIGNAL, address),
        }
    };
}

/// Removes our signals from those that the kernel holds for the calling thread.
pub(super) fn discard_ours() {
    let (set, at_once) = (bit(SIGNAL), libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // A signal of the program's could not be put back.
    let calls = [libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];
    if !calls.into_iter().all(|call| seccomp::allows(call, &[])) {
        return;
    }
    // SAFETY: the information is plain data, and the set has the size that is passed.
    unsafe {
        let mut info: siginfo_t = zeroed();
        while syscall!(
            libc::SYS_rt_sigtimedwait,
            &raw const set,
            &raw mut info,
            &raw const at_once,
            8
        )
        .is_ok()
        {
            if !is_ours(&info) {
                return send_again(&info);
            }
        }
    }
}

/// Has the calling thread woken by a signal of ours whenever one is kept while `wait` runs.
pub(super) fn while_waiting<T>(wait: impl FnOnce() -> T) -> T {
    let tid = process::tid();
    let place = WAITERS.iter().find(|place| place.compare_exchange(0, tid, SeqCst, SeqCst).is_ok());
    let result = wait();
    place.inspect(|place| place.store(0, SeqCst));
    result
}

pub(super) fn has_signalfd() -> bool {
    HAS_SIGNALFD.load(SeqCst)
}

pub(super) fn note_signalfd() {
    HAS_SIGNALFD.store(true, SeqCst);
    release();
}
