//! The options that bound the cost of a run.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use skewline_format::bounds::{
    DEFAULT_HOT_CALLS, DEFAULT_HOT_NS, DEFAULT_PROCESS_BYTES, FREE_PARTS,
};
use skewline_format::{files, manifest};

use skewline_text::Time;

use super::interrupt::interrupt_ns;

#[derive(clap::Args, Default)]
pub struct Bounds {
    /// Record every call, however hot
    #[arg(long, conflicts_with_all = ["hot_calls", "hot_time"])]
    keep_all: bool,
    /// Only count a short function after N calls in a thread [default: 100000]
    #[arg(long, value_name = "N", value_parser = count)]
    hot_calls: Option<u64>,
    /// A function is short if its calls average less own time than this [default: 1us]
    #[arg(long, value_name = "TIME", value_parser = hot_time_ns)]
    hot_time: Option<u64>,
    /// Limit the whole run's size, as in 500MB or 2GiB; near it, keep only totals and samples
    /// [default: 1GB a process, and a quarter of the free space]
    #[arg(long, value_name = "SIZE", value_parser = size_bytes)]
    max_size: Option<u64>,
}

fn hot_time_ns(text: &str) -> Result<u64, &'static str> {
    /// Hardly any timed call is shorter than a tenth of this.
    const LEAST_NS: u64 = 200;
    let time: Time = text.parse()?;
    time.hint("--hot-time", LEAST_NS, "us").into_iter().for_each(skewline_text::warn);
    Ok(time.ns)
}

fn count(text: &str) -> Result<u64, &'static str> {
    text.parse()
        .ok()
        .filter(|&count| count > 0)
        .ok_or("expected a whole number from 1, as in 100000")
}

impl Bounds {
    /// `output` need not exist yet.
    pub(super) fn manifest_lines(&self, output: Option<&Path>, is_sampled: bool) -> Vec<u8> {
        let unless_kept = |value| (!self.keep_all).then_some(value);
        let room_bytes =
            free_bytes(output.unwrap_or(Path::new("."))).map(|bytes| bytes / FREE_PARTS);
        let numbers = [
            (manifest::HOT_CALLS, unless_kept(self.hot_calls.unwrap_or(DEFAULT_HOT_CALLS))),
            (manifest::HOT_NS, unless_kept(self.hot_time.unwrap_or(DEFAULT_HOT_NS))),
            (manifest::MAX_SIZE, self.max_size.or(room_bytes)),
            (manifest::ROOM, room_bytes),
            (manifest::MAX_PROCESS_SIZE, self.max_size.is_none().then_some(DEFAULT_PROCESS_BYTES)),
            (manifest::INTERRUPT_NS, is_sampled.then(interrupt_ns).flatten()),
        ];
        let mut lines = Vec::new();
        for (key, number) in numbers {
            number
                .inspect(|number| lines.extend(manifest::line(key, number.to_string().as_bytes())));
        }
        if self.keep_all {
            lines.extend(manifest::line(manifest::KEEP_ALL, b""));
        }
        lines
    }
}

/// Puts an empty size counter in place, unless another rank of the job has.
pub(super) fn open_size_counter(directory: &Path) -> io::Result<()> {
    let size_counter = directory.join(files::SIZE_COUNTER);
    if size_counter.exists() {
        return Ok(());
    }
    let private = fs::Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new()
        .prefix(skewline_format::files::PARTIAL_PREFIX)
        .permissions(private)
        .tempdir_in(directory)?;
    File::create(folder.path().join("0"))?;
    // A folder that is not empty is never replaced.
    fs::rename(folder.path(), &size_counter)
        .or_else(|error| if size_counter.is_dir() { Ok(()) } else { Err(error) })
}

/// A process that outlives the command still needs it.
pub(super) fn close_size_counter(directory: &Path) {
    let is_log = |entry: fs::DirEntry| entry.path().extension() == Some(files::LOG_SUFFIX.as_ref());
    if fs::read_dir(directory).is_ok_and(|entries| !entries.flatten().any(is_log)) {
        let _ = fs::remove_dir_all(directory.join(files::SIZE_COUNTER));
    }
}

/// `None` where the file system does not say.
fn free_bytes(path: &Path) -> Option<u64> {
    let path = std::path::absolute(path).ok()?;
    let status = path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok())?;
    (status.f_blocks > 0).then(|| status.f_bavail.saturating_mul(status.f_frsize))
}

/// `MB` is 10^6 bytes and `MiB` 2^20. A letter alone is taken as the first, which is the smaller.
fn size_bytes(text: &str) -> Result<u64, &'static str> {
    let bytes = parse_size::parse_size(text).ok().filter(|&bytes| bytes > 0);
    bytes.ok_or("expected a size above 0, as in 500MB, 2GiB or a number of bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_decimal_and_binary_units() {
        assert_eq!(
            ["4096", "1.5GB", "2 MiB", "20M", "3k"].map(size_bytes),
            [4096, 1_500_000_000, 2 << 20, 20_000_000, 3000].map(Ok)
        );
        let wrong = ["", "0", "-1MB", "MB", "1 lot", "inf", "1e30"];
        assert!(wrong.into_iter().all(|text| size_bytes(text).is_err()));
    }
}
