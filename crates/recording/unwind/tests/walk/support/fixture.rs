//! `frames.c`, compiled and loaded.

use std::ffi::{CStr, CString, c_void};
use std::process::Command;

pub type Callback = extern "C" fn();

#[derive(Clone, Copy)]
pub struct Fixture {
    pub build: &'static str,
    pub chain: extern "C" fn(Callback),
    pub library_calls: extern "C" fn(),
    pub jumps: extern "C" fn(),
}

pub const BUILDS: [&str; 6] = [
    "gcc -O0",
    "gcc -O2",
    "gcc -O2 -fstack-clash-protection -fcf-protection",
    "clang -O0",
    "clang -O2",
    "clang -O2 -mstackrealign",
];

impl Fixture {
    /// A fresh copy, with nothing bound yet. It stays loaded.
    pub fn load(build: &'static str) -> Fixture {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let library = folder.path().join("frames.so");
        let mut words = build.split(' ');
        let status = Command::new(words.next().unwrap())
            .args(words)
            .args(["-shared", "-fPIC", "-Wl,-z,lazy", "-o"])
            .arg(&library)
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/frames.c"))
            .status()
            .unwrap_or_else(|error| panic!("cannot run {build}: {error}"));
        assert!(status.success(), "{build} failed");

        let path = CString::new(library.to_str().unwrap()).unwrap();
        // SAFETY: the library has no constructors, and the fields' types match its functions.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
            assert!(!handle.is_null());
            Fixture {
                build,
                chain: function(handle, c"chain"),
                library_calls: function(handle, c"library_calls"),
                jumps: function(handle, c"jumps"),
            }
        }
    }
}

/// # Safety
///
/// `handle` must come from `dlopen`, and `F` must be the function's type.
unsafe fn function<F>(handle: *mut c_void, name: &CStr) -> F {
    // SAFETY: the caller's promise.
    unsafe {
        let symbol = libc::dlsym(handle, name.as_ptr());
        assert!(!symbol.is_null());
        std::mem::transmute_copy(&symbol)
    }
}
