//! A word of each thread. It takes one of the process's keys only once it is set.

use core::ffi::c_void;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

const NO_KEY: u32 = u32::MAX;

pub struct ThreadWord {
    key: AtomicU32,
    /// Gets the word of a thread that ends, unless it is 0.
    destructor: Option<unsafe extern "C" fn(*mut c_void)>,
}

impl ThreadWord {
    pub const fn new(destructor: Option<unsafe extern "C" fn(*mut c_void)>) -> ThreadWord {
        ThreadWord { key: AtomicU32::new(NO_KEY), destructor }
    }

    /// 0 at first.
    pub fn get(&self) -> usize {
        match self.key.load(Acquire) {
            NO_KEY => 0,
            // SAFETY: the key is never deleted.
            key => unsafe { libc::pthread_getspecific(key) as usize },
        }
    }

    /// False if the process has no key or no memory left.
    pub fn set(&self, value: usize) -> bool {
        // SAFETY: a key is deleted only if nobody else has seen it.
        unsafe {
            let mut key = self.key.load(Acquire);
            if key == NO_KEY {
                if libc::pthread_key_create(&mut key, self.destructor) != 0 {
                    return false;
                }
                if let Err(earlier) = self.key.compare_exchange(NO_KEY, key, AcqRel, Acquire) {
                    libc::pthread_key_delete(key);
                    key = earlier;
                }
            }
            libc::pthread_setspecific(key, value as *const c_void) == 0
        }
    }
}
