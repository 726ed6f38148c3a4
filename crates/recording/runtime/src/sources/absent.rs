//! Keeping our wrappers from posing as functions that the process does not have. A program asks for
//! those by `dlsym` or by a weak reference, and calls what it finds.

use core::ffi::{CStr, c_char, c_void};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use skewline_sys::{glibc, symbol, weak};

use crate::follow::lookups::{Dlsym, Lookup, real_dlsym};

/// The starts of the names in libraries that a program may lack.
const OPTIONAL: [&str; 14] = [
    "MPI_",
    "PMPI_",
    "GA_",
    "NGA_",
    "ga_",
    "nga_",
    "GOMP_",
    "omp_",
    "__kmpc_",
    "JVM_",
    "JNI_CreateJavaVM",
    "_ZN4c10d",
    "_Unwind_SetIP",
    "__cxa_begin_catch",
];
/// An old glibc has these only with libpthread.
const OF_THREADS: [&str; 5] = ["pthread_", "sem_", "thrd_", "mtx_", "cnd_"];

/// By the minor version of glibc that brought them.
const NEWER: [(u64, &[&CStr]); 8] = [
    (
        30,
        &[
            c"pthread_cond_clockwait",
            c"pthread_mutex_clocklock",
            c"pthread_rwlock_clockrdlock",
            c"pthread_rwlock_clockwrlock",
            c"sem_clockwait",
        ],
    ),
    (31, &[c"pthread_clockjoin_np"]),
    (33, &[c"stat", c"stat64", c"lstat", c"lstat64", c"fstatat", c"fstatat64"]),
    (34, &[c"_Fork", c"close_range", c"closefrom", c"execveat"]),
    (35, &[c"epoll_pwait2"]),
    (38, &[c"__isoc23_fscanf", c"__isoc23_scanf", c"__isoc23_vfscanf", c"__isoc23_vscanf"]),
    (39, &[c"pidfd_spawn", c"pidfd_spawnp"]),
    (43, &[c"openat2", c"free_sized", c"free_aligned_sized"]),
];

/// Kept from the start, since a sanitizer looks such names up while libc cannot be called.
static GLIBC_MINOR: AtomicU64 = AtomicU64::new(u64::MAX);

fn newer_than_libc() -> impl Iterator<Item = &'static CStr> {
    NEWER.iter().filter(|it| it.0 > GLIBC_MINOR.load(Relaxed)).flat_map(|it| it.1).copied()
}

/// Whether `address` is in the runtime or in a library of wrappers.
fn is_wrapper(address: usize) -> bool {
    let is_beside = |name| symbol::is_in_one_library(address, symbol::lookup_global(name));
    symbol::is_ours(address)
        || address != 0
            && glibc::has_libdl()
            && [c"skewline_io_attach", c"skewline_memory_attach"].into_iter().any(is_beside)
}

/// What is to run in place of a `dlsym` that would find a mere wrapper.
pub(super) fn hide(lookup: Lookup) -> Option<Dlsym> {
    unsafe extern "C" fn find_behind(_: *mut c_void, name: *const c_char) -> usize {
        // SAFETY: the program's name. If this fails, it leaves the error for its `dlerror`.
        let found = unsafe { real_dlsym()(libc::RTLD_NEXT, name) };
        // After a tail call, the search would start from the program and so find ours.
        core::hint::black_box(found)
    }
    (!symbol::is_ours(lookup.from)).then_some(())?;
    let is_next = lookup.handle == libc::RTLD_NEXT;
    // SAFETY: the program's own call.
    let found = |name: &CStr| unsafe { real_dlsym()(lookup.handle, name.as_ptr()) };
    if let Some(name) = newer_than_libc().find(|name| lookup.is_for(name)) {
        // Only a caller that precedes us finds ours next. Another must not be led back to itself.
        let is_early = || symbol::is_in_first_module(lookup.from) || is_wrapper(lookup.from);
        let finds_ours = if is_next { is_early() } else { is_wrapper(found(name)) };
        return finds_ours.then_some(find_behind);
    }
    let of_threads =
        || (!is_next).then(|| lookup.name_from(&OF_THREADS))?.filter(|_| !glibc::is_merged());
    let name = lookup.name_from(&OPTIONAL).or_else(of_threads)?;
    let real = || symbol::lookup_next(name).or_else(|| symbol::lookup_anywhere(name));
    ((is_next || symbol::is_ours(found(name))) && real().is_none()).then_some(find_behind)
}

/// Whether a reference to `name` has found one of our wrappers, with nothing behind it.
pub fn is_mere_wrapper(address: usize, name: &CStr) -> bool {
    is_wrapper(address) && symbol::lookup_next(name).is_none()
}

/// Clears the weak references that have found a mere wrapper.
pub fn unbind() {
    GLIBC_MINOR.store(glibc::version().map_or(u64::MAX, |(_, minor)| minor), Relaxed);
    weak::unbind(
        |name| {
            OPTIONAL.iter().any(|start| name.starts_with(start.as_bytes()))
                || super::cuda::is_wrapped(name)
                || newer_than_libc().any(|newer| newer.to_bytes() == name)
        },
        is_mere_wrapper,
    );
}
