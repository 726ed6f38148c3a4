//! Leaving word of a launch's size, by which a reader misses the ranks that the runtime did not reach.

use skewline_format::files::RANKS_PREFIX;
use skewline_format::launchers;
use skewline_sys::file::File;
use skewline_sys::text::{Path, parse};

use super::Environment;

#[inline(never)]
pub(super) fn note(directory: &[u8], environment: Environment) {
    let number = |name: &str| parse(environment.get(name)?, 10)?.try_into().ok();
    if let Some(ranks @ 2..) = launchers::announced_ranks(number) {
        let mut path = Path::of(directory);
        path.append(format_args!("/{RANKS_PREFIX}{ranks}"));
        let _ = File::open(path.as_c_str(), libc::O_WRONLY | libc::O_CREAT);
    }
}
