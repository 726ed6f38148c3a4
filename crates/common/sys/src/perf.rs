//! Opening the kernel's perf events.

use crate::file::File;
use crate::{Errno, Result, keeping_errno, seccomp, syscall};

/// The start of `perf_event_attr`, which every kernel since 3.0 accepts.
#[derive(Default)]
#[repr(C)]
pub struct Attributes {
    pub kind: u32,
    /// Set as it is opened.
    pub size: u32,
    pub config: u64,
    /// 0 for an event that never overflows.
    pub sample_period: u64,
    pub sample_type: u64,
    pub read_format: u64,
    pub flags: u64,
    pub wakeup_events: u32,
    pub bp_type: u32,
    pub config1: u64,
    pub config2: u64,
}

const _: () = assert!(size_of::<Attributes>() == 72);

/// The bits of [`Attributes::flags`].
pub mod flags {
    pub const DISABLED: u64 = 1;
    pub const INHERIT: u64 = 1 << 1;
    /// The group counts all the time, or reports that it cannot.
    pub const PINNED: u64 = 1 << 2;
    pub const EXCLUDE_USER: u64 = 1 << 4;
    pub const EXCLUDE_KERNEL: u64 = 1 << 5;
    pub const EXCLUDE_HYPERVISOR: u64 = 1 << 6;

    /// The union of those whose condition holds.
    pub fn chosen<const N: usize>(choices: [(bool, u64); N]) -> u64 {
        choices.iter().fold(0, |all, &(is_set, flag)| if is_set { all | flag } else { all })
    }
}

/// These two are for [`Attributes::read_format`]: the times enabled and running, and all members' counts.
pub const READ_TIMES: u64 = 1 | 1 << 1;
pub const READ_GROUP: u64 = 1 << 3;

/// The requests of `ioctl`.
pub const ENABLE: usize = 0x2400;
pub const DISABLE: usize = 0x2401;
pub const SET_PERIOD: usize = 0x4008_2404;
pub const GET_ID: usize = 0x8008_2407;

/// What an event counts. -1 stands for any, and thread 0 for the caller.
#[derive(Clone, Copy)]
pub struct Subject {
    pub thread: i32,
    pub cpu: i32,
}

pub const CALLER: Subject = Subject { thread: 0, cpu: -1 };

impl Attributes {
    /// The descriptor is closed on `exec`. Unlike the rest of this crate, it goes through libc,
    /// where a test can preload a stand-in for the hardware.
    pub fn open(self, subject: Subject, leader: Option<i32>) -> Result<File> {
        self.open_by(subject, leader, |all @ [attributes, thread, cpu, leader, flags]| {
            seccomp::check(libc::SYS_perf_event_open, &all)?;
            // SAFETY: the attributes have the size that they state.
            keeping_errno(|| unsafe {
                match libc::syscall(
                    libc::SYS_perf_event_open,
                    attributes,
                    thread,
                    cpu,
                    leader,
                    flags,
                ) {
                    -1 => Err(Errno(*libc::__errno_location())),
                    descriptor => Ok(descriptor as usize),
                }
            })
        })
    }

    fn open_by(
        mut self,
        Subject { thread, cpu }: Subject,
        leader: Option<i32>,
        call: impl FnOnce([usize; 5]) -> Result<usize>,
    ) -> Result<File> {
        const CLOSE_ON_EXEC: usize = 8;
        self.size = size_of::<Attributes>() as u32;
        let [thread, cpu, leader] = [thread, cpu, leader.unwrap_or(-1)].map(|it| it as usize);
        call([&raw mut self as usize, thread, cpu, leader, CLOSE_ON_EXEC]).map(|it| File(it as i32))
    }
}

/// An event on the calling thread's time in user mode, which overflows after each `period_ns`
/// unless that is 0.
pub fn open_task_clock(period_ns: u64) -> Result<File> {
    const SOFTWARE: u32 = 1;
    const TASK_CLOCK: u64 = 1;
    let attributes = Attributes {
        kind: SOFTWARE,
        config: TASK_CLOCK,
        sample_period: period_ns,
        flags: flags::EXCLUDE_KERNEL | flags::EXCLUDE_HYPERVISOR,
        ..Attributes::default()
    };
    attributes.open_by(CALLER, None, |[attributes, thread, cpu, leader, flags]| {
        // SAFETY: the attributes have the size that they state.
        unsafe { syscall!(libc::SYS_perf_event_open, attributes, thread, cpu, leader, flags) }
    })
}

/// The commands of `fcntl` that the `libc` crate lacks.
pub(crate) const F_SETSIG: i32 = 10;
pub(crate) const F_SETOWN_EX: i32 = 15;

/// Has an event send the calling thread `signal` when it overflows.
pub fn route_to_thread(event: &File, signal: i32) -> Result<()> {
    const F_OWNER_TID: u32 = 0;
    let owner = [F_OWNER_TID, crate::process::tid()];
    event.control(F_SETOWN_EX, owner.as_ptr() as usize)?;
    event.control(F_SETSIG, signal as usize)?;
    event.control(libc::F_SETFL, libc::O_ASYNC as usize).map(drop)
}
