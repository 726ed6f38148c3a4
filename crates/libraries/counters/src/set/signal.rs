//! From a counter's signal to the code that waits for it.

use std::ffi::{c_int, c_void};
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, Ordering::SeqCst};
use std::{iter, mem, ptr};

use skewline_sys::{arch, keeping_errno};

use crate::kernel::Counter;
use crate::{Error, ErrorKind, Result};

/// Takes the interrupted address and context.
pub type Action = Box<dyn Fn(usize, *mut c_void) + Send + Sync>;

const FREE: RawFd = -1;
const TAKEN: RawFd = -2;

/// Entries are reused but never freed, so that a handler can walk them without a lock.
struct Entry {
    descriptor: AtomicI32,
    handlers_inside: AtomicU32,
    action: AtomicPtr<Action>,
    next: AtomicPtr<Entry>,
}

static ENTRIES: AtomicPtr<Entry> = AtomicPtr::new(ptr::null_mut());

fn entries() -> impl Iterator<Item = &'static Entry> {
    // SAFETY: entries are never freed.
    let follow = |link: &AtomicPtr<Entry>| unsafe { link.load(SeqCst).as_ref() };
    iter::successors(follow(&ENTRIES), move |entry| follow(&entry.next))
}

/// The signal by which overflows arrive. It is a real-time one, so that two at once stay two.
pub fn overflow_signal() -> i32 {
    libc::SIGRTMIN() + 2
}

/// While this lives, a counter's overflows run an action in the thread that made it.
pub struct Watch(&'static Entry);

impl Watch {
    pub fn new(counter: &Counter, action: Action) -> Result<Watch> {
        install_handler()?;
        let reused = entries()
            .find(|entry| entry.descriptor.compare_exchange(FREE, TAKEN, SeqCst, SeqCst).is_ok());
        let watch = Watch(reused.unwrap_or_else(new_entry));
        let descriptor = counter.descriptor();
        watch.0.action.store(Box::into_raw(Box::new(action)), SeqCst);
        watch.0.descriptor.store(descriptor, SeqCst);
        skewline_sys::perf::route_to_thread(
            &skewline_sys::file::File::borrow(descriptor),
            overflow_signal(),
        )
        .map(|()| watch)
        .map_err(|_| Error::new(ErrorKind::System, "the counter cannot send signals"))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.descriptor.store(TAKEN, SeqCst);
        // Waiting for a handler could mean waiting for ourselves, so its entry is given up instead.
        if self.0.handlers_inside.load(SeqCst) == 0 {
            // SAFETY: the action came from a box, and no handler can reach it any more.
            drop(unsafe { Box::from_raw(self.0.action.load(SeqCst)) });
            self.0.descriptor.store(FREE, SeqCst);
        }
    }
}

fn new_entry() -> &'static Entry {
    let entry = Entry {
        descriptor: TAKEN.into(),
        handlers_inside: 0.into(),
        action: AtomicPtr::default(),
        next: AtomicPtr::default(),
    };
    let entry: &Entry = Box::leak(Box::new(entry));
    ENTRIES.update(SeqCst, SeqCst, |first| {
        entry.next.store(first, SeqCst);
        ptr::from_ref(entry).cast_mut()
    });
    entry
}

/// The handler stays for good, since a signal may be pending after its counter has gone.
fn install_handler() -> Result<()> {
    let ours = on_signal as *const () as usize;
    // SAFETY: zeros are a valid action, and the handler has the signature that the flag promises.
    let claim = |signal| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        if action.sa_sigaction != libc::SIG_DFL {
            return action.sa_sigaction == ours;
        }
        (action.sa_sigaction, action.sa_flags) = (ours, libc::SA_SIGINFO | libc::SA_RESTART);
        libc::sigaction(signal, &raw const action, ptr::null_mut()) == 0
    };
    if !claim(overflow_signal()) {
        return Err(Error::new(
            ErrorKind::System,
            "the program uses the overflow signal, SIGRTMIN+2, itself",
        ));
    }
    // If a thread blocks the signal until its queue is full, the kernel sends SIGIO, which kills.
    claim(libc::SIGIO);
    Ok(())
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    /// The start of a `siginfo_t` that is about a descriptor.
    #[repr(C)]
    struct Info {
        number_and_errno: [c_int; 2],
        code: c_int,
        band: libc::c_long,
        descriptor: RawFd,
    }
    // SAFETY: the kernel passes both.
    let (info, address) =
        unsafe { (&*info.cast::<Info>(), arch::interrupted_address(&*context.cast())) };
    let is_wanted = |entry: &&Entry| entry.descriptor.load(SeqCst) == info.descriptor;
    let is_overflow = signal != libc::SIGIO && info.code > 0 && info.descriptor >= 0;
    let Some(entry) = entries().find(is_wanted).filter(|_| is_overflow) else { return };
    entry.handlers_inside.fetch_add(1, SeqCst);
    if is_wanted(&entry) {
        // SAFETY: the action is not freed while a handler is inside.
        keeping_errno(|| unsafe { (*entry.action.load(SeqCst))(address, context) });
    }
    entry.handlers_inside.fetch_sub(1, SeqCst);
}
