//! One counter of the kernel's.

pub mod fork;
mod page;
mod refusal;
pub mod watchdog;

use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use skewline_sys::perf::{self, Attributes, Subject, flags};
use skewline_sys::syscall;

use crate::{Encoding, Error, ErrorKind, Options, Result, Target};
pub use page::Page;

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
        let is_leader = self.leader.is_none();
        Attributes {
            sample_period: self.period,
            read_format: perf::READ_TIMES | if self.reads_group { perf::READ_GROUP } else { 0 },
            flags: flags::chosen([
                (is_leader, flags::DISABLED),
                (self.options.inherit, flags::INHERIT),
                (is_leader && !self.options.multiplex, flags::PINNED),
                (exclude_user, flags::EXCLUDE_USER | flags::EXCLUDE_HYPERVISOR),
                (exclude_kernel, flags::EXCLUDE_KERNEL | flags::EXCLUDE_HYPERVISOR),
            ]),
            ..Attributes { kind, config, config1, config2, bp_type, ..Attributes::default() }
        }
    }

    fn open(&self) -> io::Result<Counter> {
        let (thread, cpu) = match self.options.target {
            Target::Caller => (0, -1),
            Target::CallerOnCpu(cpu) => (0, cpu as i32),
            // Such an id would pass for the caller, or for "any".
            Target::Thread(id) if id as i32 <= 0 => {
                return Err(io::Error::from_raw_os_error(libc::ESRCH));
            }
            Target::Thread(id) => (id as i32, -1),
            Target::Cpu(cpu) => (-1, cpu as i32),
        };
        let event =
            self.attributes().open(Subject { thread, cpu }, self.leader.map(Counter::descriptor));
        let event =
            ManuallyDrop::new(event.map_err(|errno| io::Error::from_raw_os_error(errno.0))?);
        // SAFETY: the descriptor is new, and nothing else closes it.
        Ok(Counter(unsafe { OwnedFd::from_raw_fd(event.0) }))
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
        self.control(if is_on { perf::ENABLE } else { perf::DISABLE }, 0)
    }

    /// Begins a whole period, whatever was left of the last.
    pub fn restart_period(&self, period: u64) -> Result<()> {
        self.control(perf::SET_PERIOD, &raw const period as usize)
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
