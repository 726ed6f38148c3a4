//! A value for each thread that is dropped when the thread ends, but not when the process does.
//!
//! `exit` drops a `thread_local!` before it runs exit handlers and C++ destructors, and programs
//! end their measurements in those.

use std::cell::RefCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::OnceLock;

use crate::abi::*;
use crate::status::{Result, require};

pub struct PerThread<T> {
    key: OnceLock<Option<libc::pthread_key_t>>,
    value: PhantomData<fn() -> T>,
}

impl<T> PerThread<T> {
    pub const fn new() -> PerThread<T> {
        PerThread { key: OnceLock::new(), value: PhantomData }
    }

    fn create_key() -> Option<libc::pthread_key_t> {
        unsafe extern "C" fn release<T>(place: *mut c_void) {
            // SAFETY: the key holds only such boxes, and libc has taken this one out.
            drop(unsafe { Box::from_raw(place.cast::<RefCell<Option<T>>>()) });
        }
        let mut key = 0;
        // SAFETY: the destructor stays loaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(release::<T>)) } == 0).then_some(key)
    }

    /// Fails in a signal handler that has interrupted another use.
    pub fn with<R>(&self, body: impl FnOnce(&mut Option<T>) -> Result<R>) -> Result<R> {
        let key = self.key.get_or_init(Self::create_key).ok_or(ENOMEM)?;
        // SAFETY: the key holds null or this thread's box, which lives until the thread ends.
        let place = unsafe {
            let mut place = libc::pthread_getspecific(key).cast::<RefCell<Option<T>>>();
            if place.is_null() {
                place = Box::into_raw(Box::default());
                require(libc::pthread_setspecific(key, place.cast()) == 0, ENOMEM)?;
            }
            &*place
        };
        body(&mut *place.try_borrow_mut().map_err(|_| EMISC)?)
    }
}
