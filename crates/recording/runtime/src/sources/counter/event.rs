//! A perf event on one thread.

use skewline_format::counter::{MAX_PARTS, Part};
use skewline_sys::file::{self, File};
use skewline_sys::perf::{self, Attributes, DISABLE, ENABLE, GET_ID, flags};
use skewline_sys::{Errno, Result, syscall};

/// All zeros stand for none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Event {
    pub descriptor: i32,
    /// The kernel's id for it, which is never 0.
    id: u64,
}

/// What a group's leader says, in the kernel's layout.
#[derive(Default)]
#[repr(C)]
pub(super) struct Reading {
    count: u64,
    pub enabled_ns: u64,
    pub running_ns: u64,
    /// In the order in which the members were opened.
    pub values: [u64; MAX_PARTS],
}

fn id_of(descriptor: i32) -> u64 {
    let mut id = 0u64;
    // SAFETY: the kernel writes one word, and only for a perf event.
    let _ = unsafe { syscall!(libc::SYS_ioctl, descriptor, GET_ID, &raw mut id) };
    id
}

impl Event {
    /// Without a leader it starts disabled. It overflows each `period`, unless that is 0.
    pub fn open(part: &Part, period: u64, leader: Option<Event>) -> Result<Event> {
        let [config, config1, config2] = part.config;
        let attributes = Attributes {
            kind: part.kind,
            bp_type: part.breakpoint_kind,
            sample_period: period,
            read_format: perf::READ_TIMES | perf::READ_GROUP,
            flags: flags::chosen([
                (leader.is_none(), flags::DISABLED),
                (part.excludes_user, flags::EXCLUDE_USER),
                (part.excludes_kernel, flags::EXCLUDE_KERNEL | flags::EXCLUDE_HYPERVISOR),
            ]),
            ..Attributes { config, config1, config2, ..Attributes::default() }
        };
        let file = attributes.open(perf::CALLER, leader.map(|leader| leader.descriptor))?;
        // The program's own need for descriptors comes first.
        if file.0 as u64 > file::soft_limit(libc::RLIMIT_NOFILE) / 2 {
            return Err(Errno(libc::EMFILE));
        }
        let descriptor = core::mem::ManuallyDrop::new(file.out_of_the_way()).0;
        Ok(Event { descriptor, id: id_of(descriptor) })
    }

    pub fn exists(self) -> bool {
        self.id != 0
    }

    /// The program may have closed the descriptor, and have a file of its own under that number.
    fn file(self) -> Option<core::mem::ManuallyDrop<File>> {
        (self.exists() && id_of(self.descriptor) == self.id).then(|| File::borrow(self.descriptor))
    }

    pub fn read(self) -> Option<Reading> {
        let mut reading = Reading::default();
        // SAFETY: the kernel writes at most the reading's size, and any bits are a valid one.
        unsafe { syscall!(libc::SYS_read, self.file()?.0, &raw mut reading, size_of::<Reading>()) }
            .ok()?;
        (reading.count > 0).then_some(reading)
    }

    pub fn set_enabled(self, is_enabled: bool) {
        // SAFETY: these requests take no argument, and mean nothing to any other file.
        let _ = unsafe {
            syscall!(libc::SYS_ioctl, self.descriptor, if is_enabled { ENABLE } else { DISABLE }, 0)
        };
    }

    pub fn set_signalling(self, is_on: bool) {
        let flags = if is_on { libc::O_ASYNC } else { 0 };
        self.file().inspect(|file| _ = file.control(libc::F_SETFL, flags as usize));
    }

    pub fn close(self) {
        drop(self.file().map(core::mem::ManuallyDrop::into_inner));
    }
}
