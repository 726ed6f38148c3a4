//! What each descriptor stands for. The kernel is asked at its first use, so it does not matter how
//! the process came by it.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use skewline_format::aggregate::io::{FAMILY, class};
use skewline_recorder::{Process, Thread};
use skewline_sys::signal::Blocked;
use skewline_sys::text::Path;

use super::names;
use super::streams::Marks;
use super::unseen::Unseen;

/// Higher ones are looked up at every use.
const DESCRIPTORS: usize = 1 << 16;

pub struct Descriptor {
    /// 0 if it is not known.
    subject: AtomicU32,
    pub marks: Marks,
}

pub struct Files {
    descriptors: &'static [Descriptor],
    /// No descriptor from here on has been used.
    used: AtomicU32,
    pub has_wide_streams: AtomicBool,
    pub unseen: Unseen,
    /// The subject of calls on names, or 0.
    metadata: AtomicU32,
}

impl Files {
    pub fn new() -> skewline_sys::Result<&'static mut Files> {
        let table = skewline_sys::memory::allocate(DESCRIPTORS * size_of::<Descriptor>())?;
        skewline_sys::memory::leak(Files {
            // SAFETY: the pages are new, large enough and never unmapped; zeros are valid entries.
            descriptors: unsafe { core::slice::from_raw_parts(table.as_ptr().cast(), DESCRIPTORS) },
            used: AtomicU32::new(0),
            has_wide_streams: AtomicBool::new(false),
            unseen: Unseen::new(),
            metadata: AtomicU32::new(0),
        })
    }

    #[inline]
    pub fn descriptor(&self, number: i32) -> Option<&'static Descriptor> {
        self.descriptors.get(number as usize)
    }

    pub fn in_use(&self) -> &'static [Descriptor] {
        &self.descriptors[..self.used.load(Relaxed) as usize]
    }

    #[inline]
    pub fn known_subject(&self, number: i32) -> Option<u32> {
        Some(self.descriptor(number)?.subject.load(Relaxed)).filter(|&subject| subject != 0)
    }

    /// `None` if the descriptor is not open.
    #[inline]
    pub fn subject(&self, process: &Process, number: i32) -> Option<u32> {
        self.known_subject(number).or_else(|| self.look_up(process, number))
    }

    #[cold]
    pub fn look_up(&self, process: &Process, number: i32) -> Option<u32> {
        let blocked = Blocked::all();
        let ask = || Files::ask_kernel(process, number);
        let subject =
            Thread::registered().map_or_else(ask, |thread| thread.on_own_stack(&blocked, ask))?;
        // The child of a `vfork` shares this table, but has descriptors of its own.
        if let Some(descriptor) = self.descriptor(number).filter(|_| process.is_caller()) {
            self.used.fetch_max(number as u32 + 1, Relaxed);
            descriptor.subject.store(subject, Relaxed);
        }
        Some(subject)
    }

    #[inline(never)]
    fn ask_kernel(process: &Process, number: i32) -> Option<u32> {
        let mut name = Path::new();
        let class = names::describe(number, &mut name)?;
        process.subject(&FAMILY, class, name.as_bytes())
    }

    /// The subject of all calls that failed to open a file.
    #[cold]
    pub fn unopened(&self, process: &Process) -> Option<u32> {
        process.subject(&FAMILY, class::STORAGE, b"[not opened]")
    }

    pub fn metadata(&self, process: &Process) -> Option<u32> {
        if self.metadata.load(Relaxed) == 0 {
            self.metadata.store(process.subject(&FAMILY, class::STORAGE, b"[metadata]")?, Relaxed);
        }
        Some(self.metadata.load(Relaxed))
    }

    pub fn forget(&self, first: u32, last: u32) {
        let all = self.in_use().iter().take(last as usize + 1).skip(first as usize);
        all.for_each(|descriptor| descriptor.subject.store(0, Relaxed));
    }
}
