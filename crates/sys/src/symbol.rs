//! Finding the function that a wrapper stands in front of. Looking one up takes the loader's
//! lock, so wrappers that may run in a signal handler are resolved when the process starts.

use core::ffi::{CStr, c_void};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::keeping_errno;

/// The definition of a name that follows ours in the loader's search order.
pub struct Next {
    name: &'static CStr,
    address: AtomicUsize,
}

impl Next {
    /// `name` ends in a NUL.
    pub const fn new(name: &'static str) -> Next {
        match CStr::from_bytes_with_nul(name.as_bytes()) {
            Ok(name) => Next { name, address: AtomicUsize::new(0) },
            Err(_) => panic!("a symbol's name must end in its only NUL"),
        }
    }

    pub fn name(&self) -> &'static CStr {
        self.name
    }

    /// 0 if no library in the global scope has it.
    #[inline]
    pub fn address(&self) -> usize {
        match self.address.load(Relaxed) {
            0 => self.resolve(),
            address => address,
        }
    }

    #[cold]
    fn resolve(&self) -> usize {
        let address = lookup(libc::RTLD_NEXT, self.name);
        self.address.store(address, Relaxed);
        address
    }
}

/// `dlsym`, leaving no error behind for the program's next `dlerror`.
pub fn lookup(handle: *mut c_void, name: &CStr) -> usize {
    // SAFETY: callers pass a handle from `dlopen` or a pseudo-handle, and `name` is terminated.
    keeping_errno(|| unsafe {
        let address = libc::dlsym(handle, name.as_ptr()) as usize;
        if address == 0 {
            libc::dlerror();
        }
        address
    })
}

/// Looks `name` up in the library that holds `address` and in its dependencies. This reaches
/// libraries that were loaded with `RTLD_LOCAL`. The library that has the name stays loaded.
pub fn lookup_from(address: usize, name: &CStr) -> usize {
    keeping_errno(|| {
        let Some(user) = reopen(address, 0) else { return 0 };
        let found = lookup(user, name);
        let definer = reopen(found, libc::RTLD_NODELETE);
        for handle in [Some(user), definer].into_iter().flatten() {
            // SAFETY: this gives back the reference that `reopen` took.
            unsafe { libc::dlclose(handle) };
        }
        found
    })
}

fn reopen(address: usize, flags: i32) -> Option<*mut c_void> {
    // SAFETY: `dladdr` fills the struct if it succeeds, and `RTLD_NOLOAD` runs no code.
    unsafe {
        let mut info: libc::Dl_info = core::mem::zeroed();
        if libc::dladdr(address as *const c_void, &mut info) == 0 {
            return None;
        }
        let handle = libc::dlopen(info.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | flags);
        (!handle.is_null()).then_some(handle)
    }
}
