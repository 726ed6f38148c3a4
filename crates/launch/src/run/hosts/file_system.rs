//! Which file systems other hosts may share.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The kind of network file system that `path` is on.
pub fn network_file_system(path: &Path) -> Option<&'static str> {
    skewline_sys::file::network_file_system(&CString::new(path.as_os_str().as_bytes()).ok()?)
}
