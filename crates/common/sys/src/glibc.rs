//! The C library that the process has. The preloaded libraries also reach children in a chroot or a
//! container with an older one, or with musl. There they must load, and pass every call on.

use core::ffi::CStr;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::exports::next_definition;
use crate::text::parse;

const OLDEST: (u64, u64) = (2, 28);
/// From this version on, libc itself has the functions of libdl and libpthread.
const MERGED: (u64, u64) = (2, 34);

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
    is_at_least(OLDEST)
}

/// If not, a program has threads and `dlopen` only if it, or a library that it loads, asks for them.
pub fn is_merged() -> bool {
    is_at_least(MERGED)
}

fn is_at_least(least: (u64, u64)) -> bool {
    version().is_some_and(|own| own >= least)
}

/// Such as (2, 36); `None` for another C library.
pub fn version() -> Option<(u64, u64)> {
    // SAFETY: the function exists, and returns a static string.
    let text = is_present().then(|| unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) })?;
    let mut numbers = text.to_bytes().split(|&byte| byte == b'.').map(|part| parse(part, 10));
    numbers.next()?.zip(numbers.next()?)
}

/// Whether `dlsym` and its kin can be called. An old glibc has them only if the program uses libdl.
pub fn has_libdl() -> bool {
    exists(libc::dladdr1 as *const ())
}

/// Whether the program has started with threads at hand. If not, a plugin may yet bring them.
pub fn has_libpthread() -> bool {
    exists(libc::pthread_key_create as *const ())
}

/// `pthread_key_create` and `pthread_setspecific`, once the process has them.
pub fn key_functions() -> Option<[usize; 2]> {
    match has_libpthread() {
        true => Some(
            [libc::pthread_key_create as *const (), libc::pthread_setspecific as *const ()]
                .map(|it| it as usize),
        ),
        false => Some([
            next_definition(c"pthread_key_create")?,
            next_definition(c"pthread_setspecific")?,
        ]),
    }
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

    /// Whether it is the library that this code is part of.
    pub(crate) fn is_ours(&self) -> bool {
        unsafe extern "C" {
            static _DYNAMIC: u8;
        }
        self.dynamic == &raw const _DYNAMIC as u64
    }
}

/// Whether `dlopen` has returned this handle for the library that this code is part of.
pub fn is_own_handle(handle: *mut core::ffi::c_void) -> bool {
    let own = link_maps().find(|it| it.is_ours());
    own.is_some_and(|own| core::ptr::eq(own, handle.cast()))
}

/// How many modules, at the front of the loader's list, came with the program. Those are never unloaded.
static PERMANENT_MODULES: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// Nothing has been loaded with `dlopen` yet.
pub unsafe fn note_permanent_modules() {
    PERMANENT_MODULES.store(link_maps().count(), Relaxed);
}

/// Whether the module that lies in `extent` is known never to be unloaded. This takes no lock.
pub fn is_permanent(extent: &Range<usize>) -> bool {
    let mut permanent = link_maps().take(PERMANENT_MODULES.load(Relaxed));
    permanent.any(|module| extent.contains(&(module.dynamic as usize)))
}

pub(crate) fn link_maps() -> impl Iterator<Item = &'static LinkMap> {
    core::iter::successors(link_map(), |it| it.next)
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
        // Without link-time optimisation, each object has to say this for itself. A closure
        // that used the variable could land in another object.
        core::arch::asm!(".weak _dl_debug_addr", options(nomem, nostack, preserves_flags));
        // The compiler takes the variable to exist, and might otherwise read it in any case.
        let rendezvous = match is_present() {
            true => &raw const _r_debug,
            false => (&raw const _dl_debug_addr).read_volatile(),
        };
        (*rendezvous).first.as_ref()
    }
}

/// Lets a library load with any C library: it does without the functions that an old one keeps in other
/// libraries, or that another lacks. The names are further such functions. It takes a build with one unit
/// of code, as the `runtime` profile is, and the command's build script completes it.
#[macro_export]
macro_rules! load_with_any_libc {
    ($($name:ident),*) => {
        core::arch::global_asm!(
            $(concat!(".weak ", stringify!($name)),)*
            ".weak dlerror, dlvsym, dladdr, dladdr1, dlinfo",
            ".weak pthread_key_create, pthread_key_delete, pthread_getspecific, pthread_setspecific",
            ".weak gnu_get_libc_version, on_exit, __register_atfork, _r_debug, _dl_debug_addr",
            ".weak _IO_2_1_stdin_, _IO_2_1_stdout_, _IO_2_1_stderr_",
        );
    };
}
