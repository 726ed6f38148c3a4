//! The seccomp filters that the process is under, so that no call of ours is one that they punish.
//!
//! Each [`syscall!`](crate::syscall) is first put to the known filters, and fails with `EPERM`
//! unless they all allow it. A filter is known because the program was seen to install it, because
//! the image before this one handed it down, or from a [`probe`]. The kernel keeps filters for each
//! thread; here one thread's holds for all.

mod bpf;
mod probe;

use core::ffi::{CStr, c_long};
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use crate::file::File;
use crate::text::parse;
use crate::{Errno, Result, arch, memory, syscall};

/// Hands the known filters down across `exec`.
pub const VARIABLE: &str = "SKEWLINE_SECCOMP";
const PREFIX_BYTES: usize = VARIABLE.len() + 1;
const WORD_DIGITS: usize = 16;
/// The kernel passes on no variable of twice this size.
const MAX_ENTRY_BYTES: usize = 64 << 10;

/// Null if there is no filter.
static KNOWN: AtomicPtr<Filters> = AtomicPtr::new(null_mut());
/// Stands in for filters that there is no room to keep.
static FORBIDS_ALL: Filters = Filters {
    entry: c"SKEWLINE_SECCOMP=00000000ffffffff00000000000000010000000000000006".to_bytes_with_nul(),
};

/// Kept as the entry of [`VARIABLE`], since a filter may forbid the memory to build that later.
/// Its value is words in hexadecimal: the kernel's count of filters, and then the length and the
/// instructions of each program.
pub struct Filters {
    /// With its terminator.
    entry: &'static [u8],
}

impl Filters {
    #[inline(always)]
    pub fn known() -> Option<&'static Filters> {
        // SAFETY: published filters are never freed.
        unsafe { KNOWN.load(Acquire).as_ref() }
    }

    /// Those that hold once the program has installed `program` too.
    pub fn with_program(program: &[libc::sock_filter]) -> &'static Filters {
        Filters::extended(known_count() + 1, program.iter().map(bpf::word_of))
    }

    /// Strict mode leaves no call that is of use to us.
    pub fn strict() -> &'static Filters {
        &FORBIDS_ALL
    }

    fn extended(count: u64, program: impl Iterator<Item = u64> + Clone) -> &'static Filters {
        let earlier = Filters::known().map_or(&[][..], Filters::programs);
        let length = Some(program.clone().count() as u64).filter(|&length| length > 0);
        let added = length.into_iter().chain(program).flat_map(digits_of);
        Filters::keep(digits_of(count).chain(earlier.iter().copied()).chain(added))
    }

    fn keep(value: impl Iterator<Item = u8> + Clone) -> &'static Filters {
        let entry = VARIABLE.bytes().chain(*b"=").chain(value).chain([0]);
        let bytes = entry.clone().count();
        let place =
            (bytes <= MAX_ENTRY_BYTES).then(|| memory::allocate(size_of::<Filters>() + bytes));
        let Some(Ok(place)) = place else { return &FORBIDS_ALL };
        // SAFETY: the pages are new, have room for both parts, and are never unmapped.
        unsafe {
            let room = place.add(size_of::<Filters>()).as_ptr();
            let room = core::slice::from_raw_parts_mut(room, bytes);
            room.iter_mut().zip(entry).for_each(|(place, byte)| *place = byte);
            place.cast().write(Filters { entry: room });
            place.cast().as_ref()
        }
    }

    /// `SKEWLINE_SECCOMP=...`
    pub fn entry(&self) -> &'static CStr {
        CStr::from_bytes_until_nul(self.entry).unwrap_or_default()
    }

    fn value(&self) -> &'static [u8] {
        &self.entry[PREFIX_BYTES..self.entry.len() - 1]
    }

    fn programs(&self) -> &'static [u8] {
        self.value().get(WORD_DIGITS..).unwrap_or_default()
    }

    /// Arguments that are not given count as 0.
    #[inline(never)]
    pub fn allow(&self, number: c_long, arguments: &[usize]) -> bool {
        let mut words = self.programs().as_chunks().0;
        while let Some(length) = words.split_off_first() {
            let program = words.split_off(..word_from(length) as usize).unwrap_or_default();
            if !bpf::allows(|index| program.get(index).map(word_from), number, arguments) {
                return false;
            }
        }
        true
    }

    /// Makes these the known filters, and has `install` ask the kernel for the newest. It returns
    /// -1 if that fails.
    pub fn install(
        &'static self,
        is_for_all_threads: bool,
        install: impl FnOnce() -> c_long,
    ) -> c_long {
        let (may_sleep, ours) = (allows(libc::SYS_nanosleep, &[]), (&raw const *self).cast_mut());
        let earlier = KNOWN.swap(ours, SeqCst);
        if is_for_all_threads && may_sleep {
            // Another thread may have been allowed a call, and not have made it yet.
            let time = libc::timespec { tv_sec: 0, tv_nsec: 2_000_000 };
            // SAFETY: the kernel only reads `time`.
            unsafe {
                arch::syscall(libc::SYS_nanosleep, [&raw const time as usize, 0, 0, 0, 0, 0])
            };
        }
        let result = install();
        if result == -1 {
            let _ = KNOWN.compare_exchange(ours, earlier, SeqCst, Relaxed);
        }
        result
    }

    fn publish(&'static self) {
        KNOWN.store((&raw const *self).cast_mut(), SeqCst);
    }
}

fn digits_of(word: u64) -> impl Iterator<Item = u8> + Clone {
    (0..WORD_DIGITS)
        .rev()
        .map(move |place| b"0123456789abcdef"[(word >> (4 * place)) as usize & 15])
}

fn word_from(digits: &[u8; WORD_DIGITS]) -> u64 {
    digits.iter().fold(0, |word, &digit| word << 4 | u64::from((digit & 15) + 9 * (digit >> 6)))
}

fn known_count() -> u64 {
    Filters::known().and_then(|known| known.value().first_chunk()).map_or(0, word_from)
}

/// Ask this before a call that goes through libc.
#[inline(always)]
pub fn allows(number: c_long, arguments: &[usize]) -> bool {
    Filters::known().is_none_or(|known| known.allow(number, arguments))
}

/// The same, with the error that a refused [`syscall!`](crate::syscall) has.
#[inline(always)]
pub fn check(number: c_long, arguments: &[usize]) -> Result<()> {
    if allows(number, arguments) { Ok(()) } else { Err(Errno(libc::EPERM)) }
}

/// Finds out which filters the process has started with, given the value of [`VARIABLE`]. Without
/// any, that takes one system call. The calling thread must be the only one.
pub fn learn(handed_down: Option<&[u8]>) {
    match handed_down {
        Some(value) => Filters::keep(value.iter().copied()).publish(),
        // SAFETY: the call takes only numbers.
        None => match unsafe { syscall!(libc::SYS_prctl, libc::PR_GET_SECCOMP) } {
            Ok(0) | Err(Errno(libc::EINVAL)) => return,
            _ => {}
        },
    }
    match actual_count() {
        // The variable has come from another host.
        Some(0) => KNOWN.store(null_mut(), SeqCst),
        count if count.unwrap_or(1) > known_count() => {
            Filters::extended(count.unwrap_or(1), probe::program()).publish();
        }
        _ => {}
    }
}

/// `None` without `/proc`, and before Linux 5.9. The loader has just made these same calls.
fn actual_count() -> Option<u64> {
    const KEY: &[u8] = b"Seccomp_filters:\t";
    let file = File::open(c"/proc/self/status", libc::O_RDONLY).ok()?;
    let (mut buffer, mut kept) = ([0; 2048], 0);
    loop {
        let length = kept + file.read(&mut buffer[kept..]).ok().filter(|&count| count > 0)?;
        let mut lines = buffer[..length].split_inclusive(|&byte| byte == b'\n');
        if let Some(count) = lines.find_map(|line| line.strip_prefix(KEY)?.strip_suffix(b"\n")) {
            return parse(count, 10);
        }
        // The line may have been cut in two.
        kept = length.min(2 * KEY.len());
        buffer.copy_within(length - kept..length, 0);
    }
}
