//! Keeping the live file off a network file system, where a store to a mapping can stall or fault.

use skewline_format::files::{LIVE_SUFFIX, Stem};
use skewline_sys::file::File;
use skewline_sys::syscall;
use skewline_sys::text::Path;

use crate::Config;

/// Makes the live file in the host's own folder, and a link to it in the run directory. After a
/// failure there is neither, and the file belongs in the run directory.
pub(super) fn link_live_file(config: &Config, stem: &Stem) -> bool {
    !config.local_folder.is_empty() && link(config, stem)
}

/// Its paths take stack that a process without such a folder should not need.
#[inline(never)]
fn link(config: &Config, stem: &Stem) -> bool {
    let (link, mut target) =
        (config.path(format_args!("{stem}.{LIVE_SUFFIX}")), Path::of(config.local_folder));
    target.append(format_args!("/{stem}.{LIVE_SUFFIX}"));
    let (link, target) = (link.as_c_str(), target.as_c_str());
    // SAFETY: both paths are terminated.
    File::open(target, libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL).is_ok()
        && unsafe {
            syscall!(libc::SYS_symlinkat, target.as_ptr(), libc::AT_FDCWD, link.as_ptr())
                .or_else(|errno| {
                    syscall!(libc::SYS_unlinkat, libc::AT_FDCWD, target.as_ptr(), 0).and(Err(errno))
                })
                .is_ok()
        }
}
