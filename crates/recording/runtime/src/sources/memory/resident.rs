//! Memory that the wrappers do not see, which the kernel's count of resident pages gives away.

use skewline_recorder::Process;
use skewline_sys::file::File;
use skewline_sys::signal::Blocked;
use skewline_sys::text::{Lossy, parse};

/// Less than this, or than half of the heap, is what stacks and an allocator's overhead take.
const LEAST_BYTES: u64 = 32 << 20;

/// The most that the process has had resident, without its code and its shared memory.
pub fn peak_bytes() -> Option<u64> {
    let mut buffer = [0; 4096];
    let status = File::read_start(c"/proc/thread-self/status", &mut buffer).ok()?;
    let field = |name: &[u8]| {
        let value = status.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(name))?;
        Some(1024 * parse(value.strip_suffix(b"kB")?.trim_ascii(), 10)?)
    };
    Some(field(b"VmHWM:")?.saturating_sub(field(b"RssFile:")? + field(b"RssShmem:")?))
}

/// True if there was a gap. A forked child has `start_bytes` from its parent.
pub fn compare(process: &Process, start_bytes: u64, heap_bytes: u64, blocked: &Blocked) -> bool {
    let resident_bytes = peak_bytes().unwrap_or(0).saturating_sub(start_bytes);
    let is_gap = resident_bytes.saturating_sub(heap_bytes) > LEAST_BYTES.max(heap_bytes / 2);
    if is_gap {
        let message = format_args!(
            "{} had {} MB resident, but its heap peaked at {} MB; the rest is from mmap, stacks, \
             static data or the allocator's overhead",
            Lossy(process.config.program.as_bytes()),
            resident_bytes / 1_000_000,
            heap_bytes / 1_000_000
        );
        process.report_gap("unmeasured-memory", 1, message, blocked);
    }
    is_gap
}
