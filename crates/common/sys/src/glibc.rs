//! The C library that the process has. The preloaded libraries also reach children in a chroot or a
//! container with an older one, or with musl. There they must load, and pass every call on.

use core::ffi::CStr;

use crate::text::parse;

/// From this version on, libc itself has the functions of libdl and libpthread.
const OLDEST: (u64, u64) = (2, 34);

/// Whether a weak reference has found its symbol.
fn exists(symbol: *const ()) -> bool {
    // SAFETY: it is a local value. The compiler would take any symbol's address for not null.
    !unsafe { (&raw const symbol).read_volatile() }.is_null()
}

/// Whether it is any glibc.
pub fn is_present() -> bool {
    exists(libc::gnu_get_libc_version as *const ())
}

pub fn is_supported() -> bool {
    let version = || {
        // SAFETY: the function exists, and returns a static string such as "2.36".
        let text = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) };
        let mut numbers = text.to_bytes().split(|&byte| byte == b'.').map(|part| parse(part, 10));
        numbers.next()?.zip(numbers.next()?)
    };
    is_present() && version().is_some_and(|own| own >= OLDEST)
}

/// Whether `dlsym` and its kin can be called. An old glibc has them only if the program uses libdl.
pub fn has_libdl() -> bool {
    exists(libc::dladdr1 as *const ())
}

/// The public part of `struct link_map`.
#[repr(C)]
pub(crate) struct LinkMap {
    pub(crate) bias: u64,
    name: *const core::ffi::c_char,
    pub(crate) dynamic: u64,
    pub(crate) next: Option<&'static LinkMap>,
}

impl LinkMap {
    pub(crate) fn is_libc(&self) -> bool {
        // SAFETY: the loader keeps a module's name as long as the module.
        !self.name.is_null()
            && unsafe { CStr::from_ptr(self.name) }.to_bytes().ends_with(b"/libc.so.6")
    }
}

/// The list of modules that the loader keeps for debuggers.
pub(crate) fn link_map() -> Option<&'static LinkMap> {
    #[repr(C)]
    struct Rendezvous {
        version: i32,
        first: *const LinkMap,
    }
    unsafe extern "C" {
        static _r_debug: Rendezvous;
        /// musl's.
        static _dl_debug_addr: *const Rendezvous;
    }
    // SAFETY: the loader has filled it in before any library's code runs.
    unsafe {
        // Without link-time optimisation, each object has to say this for itself.
        core::arch::asm!(".weak _dl_debug_addr", options(nomem, nostack, preserves_flags));
        let rendezvous = if is_present() { &raw const _r_debug } else { _dl_debug_addr };
        (*rendezvous).first.as_ref()
    }
}

/// Lets a library load with any C library. It asks for the first version of each function that has
/// moved into libc, and does without those that are absent. The names are further such functions.
/// The command's build script completes this.
#[macro_export]
macro_rules! load_with_any_libc {
    ($($name:ident),*) => {
        $crate::weak_imports!(
            $($name @ "2.2.5",)*
            dlerror @ "2.2.5", dlvsym @ "2.2.5", dladdr @ "2.2.5",
            dladdr1 @ "2.3.3", dlinfo @ "2.3.3",
            pthread_key_create @ "2.2.5", pthread_key_delete @ "2.2.5",
            pthread_getspecific @ "2.2.5", pthread_setspecific @ "2.2.5",
            gnu_get_libc_version @ "2.2.5", on_exit @ "2.2.5", __register_atfork @ "2.3.2",
            _r_debug, _dl_debug_addr,
            _IO_2_1_stdin_ @ "2.2.5", _IO_2_1_stdout_ @ "2.2.5", _IO_2_1_stderr_ @ "2.2.5",
        );
    };
}
