//! One counter of the kernel's.

pub mod fork;
mod page;
mod refusal;
pub mod watchdog;

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use skewline_sys::syscall;

use crate::{Encoding, Error, ErrorKind, Options, Result, Target};
pub use page::Page;

/// The start of `perf_event_attr`, which every kernel since 3.0 accepts.
#[derive(Default)]
#[repr(C)]
pub struct Attributes {
    pub kind: u32,
    pub size: u32,
    pub config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    wakeup_events: u32,
    pub bp_type: u32,
    pub config1: u64,
    pub config2: u64,
}

const _: () = assert!(size_of::<Attributes>() == 72);

const FORMAT_TIMES: u64 = 1 | 2;
const FORMAT_GROUP: u64 = 8;
const FLAG_CLOSE_ON_EXEC: libc::c_long = 8;
const IOCTL_ENABLE: usize = 0x2400;
const IOCTL_DISABLE: usize = 0x2401;
const IOCTL_PERIOD: usize = 0x4008_2404;

/// What to open.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub encoding: Encoding,
    pub options: Options,
    pub leader: Option<&'a Counter>,
    /// One `read` is to give the whole group.
    pub reads_group: bool,
    /// 0 for a counter that never overflows.
    pub period: u64,
}

impl Request<'_> {
    fn attributes(&self) -> Attributes {
        let Encoding { kind, config, config1, config2, bp_type, exclude_user, exclude_kernel } =
            self.encoding;
        // In the order of their bits. A pinned group counts all the time or reports that it cannot.
        let (disabled, pinned) =
            (self.leader.is_none(), self.leader.is_none() && !self.options.multiplex);
        let (exclusive, exclude_hv) = (false, exclude_user || exclude_kernel);
        let flags = [
            disabled,
            self.options.inherit,
            pinned,
            exclusive,
            exclude_user,
            exclude_kernel,
            exclude_hv,
        ];
        let first_bit = |bit: usize| if cfg!(target_endian = "big") { 63 - bit } else { bit };
        Attributes {
            size: size_of::<Attributes>() as u32,
            sample_period: self.period,
            read_format: FORMAT_TIMES | if self.reads_group { FORMAT_GROUP } else { 0 },
            flags: flags
                .iter()
                .enumerate()
                .map(|(bit, &is_set)| u64::from(is_set) << first_bit(bit))
                .sum(),
            ..Attributes { kind, config, config1, config2, bp_type, ..Attributes::default() }
        }
    }

    fn open(&self) -> io::Result<Counter> {
        let (thread, cpu): (libc::c_long, libc::c_long) = match self.options.target {
            Target::Caller => (0, -1),
            Target::CallerOnCpu(cpu) => (0, cpu.into()),
            // Such an id would pass for the caller, or for "any".
            Target::Thread(id) if id as i32 <= 0 => {
                return Err(io::Error::from_raw_os_error(libc::ESRCH));
            }
            Target::Thread(id) => (id.into(), -1),
            Target::Cpu(cpu) => (-1, cpu.into()),
        };
        let leader = libc::c_long::from(self.leader.map_or(-1, Counter::descriptor));
        let mut attributes = self.attributes();
        skewline_sys::seccomp::check(libc::SYS_perf_event_open, &[])
            .map_err(|errno| io::Error::from_raw_os_error(errno.0))?;
        // SAFETY: the attributes are as long as they say. Going through libc lets a test preload a
        // stand-in for the PMU.
        match unsafe {
            libc::syscall(
                libc::SYS_perf_event_open,
                &raw mut attributes,
                thread,
                cpu,
                leader,
                FLAG_CLOSE_ON_EXEC,
            )
        } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new.
            descriptor => Ok(Counter(unsafe { OwnedFd::from_raw_fd(descriptor as RawFd) })),
        }
    }
}

pub struct Counter(OwnedFd);

impl Counter {
    pub fn open(request: Request) -> Result<Counter> {
        request.open().map_err(|failure| refusal::explain(request, &failure))
    }

    #[inline(always)]
    pub fn descriptor(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    /// For a leader, this switches its whole group.
    pub fn switch(&self, is_on: bool) -> Result<()> {
        self.control(if is_on { IOCTL_ENABLE } else { IOCTL_DISABLE }, 0)
    }

    /// Begins a whole period, whatever was left of the last.
    pub fn restart_period(&self, period: u64) -> Result<()> {
        self.control(IOCTL_PERIOD, &raw const period as usize)
    }

    fn control(&self, request: usize, argument: usize) -> Result<()> {
        // SAFETY: the requests above read at most the one word that they are given.
        unsafe { syscall!(libc::SYS_ioctl, self.descriptor(), request, argument) }
            .map(drop)
            .map_err(|_| closed())
    }

    /// Fills all of `words`.
    #[inline(always)]
    pub fn read<'a>(&self, words: &'a mut [MaybeUninit<u64>]) -> Result<&'a [u64]> {
        let size = size_of_val(words);
        // SAFETY: the buffer has that size.
        match unsafe { syscall!(libc::SYS_read, self.descriptor(), words.as_mut_ptr(), size) } {
            // SAFETY: the kernel has written every word.
            Ok(read) if read == size => Ok(unsafe { words.assume_init_ref() }),
            Ok(_) => Err(Error::new(
                ErrorKind::Lost,
                "other users of the PMU have left too few counters",
            )),
            Err(_) => Err(closed()),
        }
    }
}

fn closed() -> Error {
    Error::new(ErrorKind::Lost, "the counter's file descriptor has been closed")
}

pub fn thread_id() -> u32 {
    // SAFETY: the call takes nothing, and cannot fail.
    unsafe { syscall!(libc::SYS_gettid) }.unwrap_or(0) as u32
}
