//! `dlsym`, by which a program reaches a function without passing our export of it, and `getenv`, by
//! which a library looks for a tool.

use core::ffi::{CStr, c_char, c_void};
use core::mem::transmute;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_sys::arch::{self, Caller};
use skewline_sys::glibc;
use skewline_sys::symbol::Next;

pub type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// The arguments of a call of either.
#[derive(Clone, Copy)]
pub struct Lookup {
    pub from: usize,
    pub handle: *mut c_void,
    name: *const u8,
}

impl Lookup {
    /// # Safety
    /// `name` is a C string, and outlives the result.
    pub unsafe fn new(from: usize, handle: *mut c_void, name: *const c_char) -> Lookup {
        Lookup { from, handle, name: name.cast() }
    }

    /// A sanitizer looks functions up before it is ready for calls of libc's string functions.
    pub fn is_for(self, name: &CStr) -> bool {
        let mut bytes = name.to_bytes_with_nul().iter().enumerate();
        // SAFETY: the name is a C string, and the comparison stops at its end.
        bytes.all(|(index, &byte)| unsafe { self.name.add(index).read_volatile() } == byte)
    }

    /// The name, if it has one of these starts.
    pub fn name_from(&self, starts: &[&str]) -> Option<&CStr> {
        // SAFETY: as above.
        let is_at = |(index, byte)| unsafe { self.name.add(index).read_volatile() } == byte;
        let has_start = starts.iter().any(|start| start.bytes().enumerate().all(is_at));
        // SAFETY: as above.
        has_start.then(|| unsafe { CStr::from_ptr(self.name.cast()) })
    }
}

// Unless a source wants to answer, this is a jump to the real `dlsym`, which therefore sees the
// same caller.
skewline_sys::export_observed!(dlsym => before_dlsym);

unsafe extern "C" fn before_dlsym(
    caller: Caller,
    _: usize,
    handle: *mut c_void,
    name: *const c_char,
) -> usize {
    // SAFETY: the program passes a C string.
    let lookup = unsafe { Lookup::new(caller.return_address, handle, name) };
    crate::sources::answer_to(lookup).unwrap_or_else(real_dlsym) as usize
}

pub fn real_dlsym() -> Dlsym {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    // SAFETY: glibc has had this version of the function from the start. Through it, another
    // library's wrapper is found, if one follows ours.
    unsafe {
        if ADDRESS.load(Relaxed) == 0 && !glibc::has_libdl() {
            static NEXT: Next = Next::new("dlsym\0");
            ADDRESS.store(NEXT.address(), Relaxed);
        } else if ADDRESS.load(Relaxed) == 0 {
            let (name, version) = (c"dlsym".as_ptr(), arch::FIRST_GLIBC.as_ptr());
            let glibc: Dlsym = transmute(libc::dlvsym(libc::RTLD_NEXT, name, version));
            ADDRESS.store(glibc(libc::RTLD_NEXT, name), Relaxed);
        }
        transmute::<usize, Dlsym>(ADDRESS.load(Relaxed))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    static NEXT: Next = Next::new("getenv\0");
    // SAFETY: the program's own call, with a C string.
    unsafe {
        match crate::sources::value_for(Lookup::new(0, core::ptr::null_mut(), name)) {
            Some(value) => value.as_ptr(),
            None => transmute::<usize, unsafe extern "C" fn(*const c_char) -> *const c_char>(
                NEXT.address(),
            )(name),
        }
    }
}
