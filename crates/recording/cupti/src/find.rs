//! Where CUPTI is.

use core::ffi::{CStr, c_void};

use skewline_sys::text::Path;

/// Names the one library to use.
pub const PATH_VARIABLE: &CStr = c"SKEWLINE_CUPTI";
/// The second place is for NVIDIA's wheels of CUDA 12, and the others are for toolkits.
const FROM_RUNTIME: [&str; 4] =
    ["", "../../cuda_cupti/lib/", "../extras/CUPTI/lib64/", "../../../extras/CUPTI/lib64/"];
const FROM_TOOLKIT: [&str; 2] = ["/lib64/", "/extras/CUPTI/lib64/"];

/// It is never unloaded.
pub struct Library {
    handle: *mut c_void,
    /// As the loader has it.
    pub path: &'static CStr,
}

impl Library {
    /// Runs the library's constructors, and leaves no error for the program's next `dlerror`.
    pub fn open(path: &CStr) -> Option<Library> {
        /// The start of the loader's `link_map`.
        #[repr(C)]
        struct Link {
            bias: usize,
            path: *const core::ffi::c_char,
        }
        // SAFETY: the path is terminated, and the loader keeps its entry for an open library.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
            let mut link = core::ptr::null::<Link>();
            if handle.is_null()
                || libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut link).cast()) != 0
            {
                libc::dlerror();
                return None;
            }
            Some(Library { handle, path: CStr::from_ptr((*link).path) })
        }
    }

    /// The library with this file name in the same directory.
    pub fn open_beside(&self, name: &str) -> Option<Library> {
        Library::open(joined(&[directory_of(self.path.to_bytes()), name.as_bytes()]).as_c_str())
    }

    /// `name` ends in a NUL.
    pub fn symbol(&self, name: &str) -> Option<usize> {
        let name = CStr::from_bytes_with_nul(name.as_bytes()).ok()?;
        // SAFETY: the handle is open.
        unsafe {
            let address = libc::dlsym(self.handle, name.as_ptr()) as usize;
            if address == 0 {
                libc::dlerror();
            }
            (address != 0).then_some(address)
        }
    }
}

/// Loads one CUPTI after another until `accept` gives a value. If the user names one or the process
/// already has one, no other is tried.
pub fn find<T>(mut accept: impl FnMut(Library) -> Option<T>) -> Option<T> {
    let mut attempt = |parts: &[&[u8]]| accept(Library::open(joined(parts).as_c_str())?);
    if let Some(path) = variable(PATH_VARIABLE) {
        return attempt(&[path]);
    }
    if let Some(path) = loaded(&["libcupti.", "libcupti-"]) {
        return attempt(&[path.as_bytes()]);
    }
    let runtime = loaded(&["libcudart.", "libcudart-"]);
    let runtime = runtime.as_ref().map(Path::as_bytes);
    let mut names: [&[u8]; 2] = [b"libcupti.so.13", b"libcupti.so.12"];
    if runtime.is_some_and(|path| path.windows(6).any(|part| part == b".so.12")) {
        names.reverse();
    }
    let toolkits = [variable(c"CUDA_HOME"), variable(c"CUDA_PATH"), Some(b"/usr/local/cuda")];
    let near = runtime.into_iter().flat_map(|path| FROM_RUNTIME.map(|to| (directory_of(path), to)));
    let installed = toolkits.into_iter().flatten().flat_map(|top| FROM_TOOLKIT.map(|to| (top, to)));
    // With no directory, the loader searches.
    let mut places = near.chain([(&b""[..], "")]).chain(installed);
    places
        .find_map(|(from, to)| names.iter().find_map(|name| attempt(&[from, to.as_bytes(), name])))
}

fn joined(parts: &[&[u8]]) -> Path {
    let mut path = Path::new();
    parts.iter().for_each(|part| path.push(part));
    path
}

/// With its last slash.
fn directory_of(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)]
}

fn variable(name: &CStr) -> Option<&'static [u8]> {
    // SAFETY: libc never frees the strings of the environment.
    let value = unsafe { libc::getenv(name.as_ptr()).as_ref().map(|value| CStr::from_ptr(value)) };
    value.map(CStr::to_bytes).filter(|value| !value.is_empty())
}

/// The path of a loaded library whose file name has one of these starts.
fn loaded(starts: &[&str]) -> Option<Path> {
    skewline_sys::modules::find_map(|module| {
        let path = module.path().to_bytes();
        let name = &path[directory_of(path).len()..];
        starts.iter().any(|start| name.starts_with(start.as_bytes())).then(|| Path::of(path))
    })
}
