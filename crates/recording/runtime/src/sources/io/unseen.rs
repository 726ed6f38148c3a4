//! Input and output that passes the wrappers by, and is therefore a gap.
//!
//! The kernel's totals tell of bare system calls and of what libc does for itself. They lack mapped
//! files and the kernel's queues, which show in other ways.

use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use skewline_format::aggregate::io::class;
use skewline_format::programs;
use skewline_recorder::{Process, Thread, code};
use skewline_sys::signal::Blocked;
use skewline_sys::text::{Lossy, Path};
use skewline_sys::{process, traffic};

use super::names;

/// Less than this, and than a hundredth of what was seen, is the loader's and libc's own business.
const LEAST_BYTES: u64 = 1 << 20;
const MAX_NAMED_FILES: u32 = 4;

/// Bytes read and written.
#[derive(Default)]
#[repr(align(64))]
struct Bytes([AtomicU64; 2]);

impl Bytes {
    #[inline(always)]
    fn add(&self, amounts: [u64; 2]) {
        for (sum, bytes) in self.0.iter().zip(amounts).filter(|&(_, bytes)| bytes != 0) {
            sum.fetch_add(bytes, Relaxed);
        }
    }
}

/// The totals at one moment.
struct Totals {
    process: [u64; 2],
    thread: [u64; 2],
    own: [u64; 2],
    /// It grows with each child that is waited for.
    faults_of_children: i64,
}

impl Totals {
    fn now() -> Option<Totals> {
        Some(Totals {
            process: traffic::of_process()?,
            thread: traffic::of_thread()?,
            own: traffic::own(),
            faults_of_children: process::usage(libc::RUSAGE_CHILDREN)?.ru_minflt,
        })
    }
}

pub struct Unseen {
    start: Option<Totals>,
    /// In parts, so that threads rarely share one.
    explained: [Bytes; 16],
    of_ended_threads: Bytes,
    mapped_files: AtomicU32,
    has_queue: AtomicBool,
    is_settled: AtomicBool,
}

fn report(process: &Process, message: core::fmt::Arguments) {
    // Reports leave out a launcher's input and output.
    if !str::from_utf8(process.config.program.as_bytes()).is_ok_and(programs::is_launcher) {
        process.report_gap("unmeasured-io", 1, message, &Blocked::all());
    }
}

impl Unseen {
    pub fn new() -> Unseen {
        Unseen {
            start: Totals::now(),
            explained: Default::default(),
            of_ended_threads: Bytes::default(),
            mapped_files: AtomicU32::new(0),
            has_queue: AtomicBool::new(false),
            is_settled: AtomicBool::new(false),
        }
    }

    /// Wrapped calls account for this much of the kernel's totals.
    #[inline(always)]
    pub fn explain(&self, bytes: [i64; 2]) {
        let part = (skewline_sys::arch::stack_pointer() >> 16) % 251 % self.explained.len();
        self.explained[part].add(bytes.map(|bytes| bytes as u64));
    }

    pub fn end_thread(&self) {
        self.of_ended_threads.add(traffic::of_thread().unwrap_or_default());
    }

    pub fn note_queue(&self, process: &Process) {
        if !self.has_queue.swap(true, Relaxed) {
            report(
                process,
                format_args!("io_uring or Linux's own AIO was used, and is not counted"),
            );
        }
    }

    /// The program has mapped what a descriptor stands for.
    #[inline(never)]
    pub fn note_mapping(&self, process: &Process, descriptor: i32) {
        let mut name = Path::new();
        let is_stored = names::describe(descriptor, &mut name) == Some(class::STORAGE);
        let name = name.as_bytes();
        let is_memory = [&b"/dev/shm/"[..], b"/dev/hugepages/", b"/memfd:"]
            .iter()
            .any(|start| name.starts_with(start));
        if name == b"[io_uring]" {
            self.note_queue(process);
        } else if is_stored
            && !is_memory
            && self.mapped_files.fetch_add(1, Relaxed) < MAX_NAMED_FILES
        {
            let message = format_args!(
                "{} was mapped into memory, and what passes through a mapping is not counted",
                Lossy(name)
            );
            report(process, message);
        }
    }

    /// For a process that ends.
    pub fn settle(&self, process: &Process) {
        if code::is_mapped(|path| path == b"anon_inode:[io_uring]" || path == b"/[aio]") {
            self.note_queue(process);
        }
        let (Some(start), Some(end)) = (&self.start, Totals::now()) else { return };
        let unseen = |direction: usize| {
            let since = |total: fn(&Totals) -> [u64; 2]| {
                total(&end)[direction].saturating_sub(total(start)[direction])
            };
            let all = if end.faults_of_children == start.faults_of_children {
                since(|totals| totals.process)
            } else {
                let last = Thread::registered().map_or(0, |_| end.thread[direction]);
                (self.of_ended_threads.0[direction].load(Relaxed) + last)
                    .saturating_sub(start.thread[direction])
            };
            let parts = self.explained.iter().map(|part| part.0[direction].load(Relaxed));
            let explained = (parts.fold(0, u64::wrapping_add) as i64).max(0) as u64;
            let unseen = all.saturating_sub(explained + since(|totals| totals.own));
            (unseen >= LEAST_BYTES.max(explained / 100)).then_some(unseen)
        };
        let found = [("read", unseen(0)), ("wrote", unseen(1))];
        if found.iter().all(|(_, bytes)| bytes.is_none()) || self.is_settled.swap(true, Relaxed) {
            return;
        }
        for (verb, bytes) in found.into_iter().filter_map(|(verb, bytes)| Some((verb, bytes?))) {
            let message = format_args!(
                "{} {verb} {} MB more than is counted, by bare system calls or inside libc",
                Lossy(process.config.program.as_bytes()),
                bytes / 1_000_000
            );
            report(process, message);
        }
    }
}
