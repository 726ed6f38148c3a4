//! Loading a tool's library.

use core::ffi::{CStr, c_int, c_void};
use core::ptr::null_mut;

use skewline_sys::text::Text;

use crate::abi::RegisterLibrary;

const RTLD_DL_LINKMAP: c_int = 2;

pub type Reason = Text<512>;

/// The entries of a list like `ACC_PROFLIB`.
pub fn entries(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b';').filter(|entry| !entry.is_empty())
}

/// The library's own `acc_register_library`. One that it only inherits does not count: libgomp's
/// ends the process.
///
/// # Safety
/// This runs the library's constructors.
#[allow(clippy::result_large_err, reason = "there is no allocator")]
pub unsafe fn open(library: &CStr) -> Result<RegisterLibrary, Reason> {
    // SAFETY: the handle is open, and the loader fills in what it is given.
    unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        if handle.is_null() {
            let reason = libc::dlerror().as_ref().map(|reason| CStr::from_ptr(reason));
            return Err(Text::of(reason.unwrap_or(c"it cannot be loaded").to_bytes()));
        }
        let function = libc::dlsym(handle, c"acc_register_library".as_ptr());
        libc::dlerror();
        let (mut own, mut holder) = (null_mut::<c_void>(), null_mut());
        libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut own).cast());
        libc::dladdr1(function, &mut core::mem::zeroed(), &mut holder, RTLD_DL_LINKMAP);
        if function.is_null() || holder != own {
            libc::dlclose(handle);
            return Err(Text::of(b"it does not define acc_register_library"));
        }
        Ok(core::mem::transmute::<*mut c_void, RegisterLibrary>(function))
    }
}
