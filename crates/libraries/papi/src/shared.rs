//! State that threads share. One lock guards all of it, and is held across `fork`, so that a child
//! never finds it half changed.

use std::cell::{RefCell, UnsafeCell};
use std::mem;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A mutex of libc's, which may be released in another call than the one that took it.
pub struct Lock(UnsafeCell<libc::pthread_mutex_t>);

// SAFETY: a mutex is made for sharing.
unsafe impl Sync for Lock {}

impl Lock {
    pub const fn new() -> Lock {
        Lock(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER))
    }

    pub fn acquire(&'static self) {
        // SAFETY: the mutex is initialised, and never moves.
        unsafe { libc::pthread_mutex_lock(self.0.get()) };
    }

    pub fn release(&'static self) {
        // SAFETY: as above. One of the default kind does not mind who releases it.
        unsafe { libc::pthread_mutex_unlock(self.0.get()) };
    }
}

static LOCK: Lock = Lock::new();
static FORKS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static IS_HELD: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Differs between a process and the children that it forks.
pub fn generation() -> u32 {
    FORKS.load(Relaxed)
}

fn watch_forks() {
    extern "C" fn before() {
        LOCK.acquire();
    }
    extern "C" fn in_parent() {
        LOCK.release();
    }
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        LOCK.release();
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: the handlers stay loaded.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    });
}

pub struct Shared<T>(RefCell<T>);

// SAFETY: the value is reached only under the lock.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub const fn new(value: T) -> Shared<T> {
        Shared(RefCell::new(value))
    }

    /// `body` may use other shared values, but not this one.
    pub fn with<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        watch_forks();
        let is_outermost = !IS_HELD.replace(true);
        if is_outermost {
            LOCK.acquire();
        }
        let result = body(&mut self.0.borrow_mut());
        if is_outermost {
            LOCK.release();
            IS_HELD.set(false);
        }
        result
    }

    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.with(mem::take)
    }
}
