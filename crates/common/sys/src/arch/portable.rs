//! Plain stand-ins for processors without a tuned path.

use core::ffi::c_void;
use core::sync::atomic::{AtomicU32, Ordering};

pub const CYCLE_CLOCKSOURCE: Option<&[u8]> = None;
/// That of AArch64. A filter for another processor then seems to forbid everything.
pub const AUDIT_ARCH: u32 = 0xc000_00b7;
pub const MAX_PAGE_BYTES: usize = 65536;

/// A value on pages of its own.
#[repr(C, align(65536))]
pub struct PageAligned<T>(pub T);

/// # Safety
/// The arguments must be valid for the call.
pub unsafe fn syscall(number: libc::c_long, [a, b, c, d, e, f]: [usize; 6]) -> isize {
    // SAFETY: the caller vouches for the arguments.
    crate::keeping_errno(|| unsafe {
        match libc::syscall(number, a, b, c, d, e, f) {
            -1 => -(*libc::__errno_location() as isize),
            value => value as isize,
        }
    })
}

pub fn cycles() -> u64 {
    0
}

/// # Safety
/// Nothing is required here.
pub unsafe fn event_counter(_index: u32) -> Option<u64> {
    None
}

/// 0 where it cannot be had.
pub fn interrupted_address(_context: &libc::ucontext_t) -> usize {
    #[cfg(target_arch = "aarch64")]
    return _context.uc_mcontext.pc as usize;
    #[cfg(not(target_arch = "aarch64"))]
    0
}

/// A pthread key plus one. glibc's first 32 keys are read and written without allocating.
static KEY: AtomicU32 = AtomicU32::new(0);

pub fn thread_slot() -> usize {
    match KEY.load(Ordering::Acquire) {
        0 => 0,
        // SAFETY: the key has been created.
        key => unsafe { libc::pthread_getspecific(key - 1) as usize },
    }
}

pub fn set_thread_slot(value: usize) {
    let mut key = 0;
    // SAFETY: `key` is a valid place, and only a created key is used.
    unsafe {
        if KEY.load(Ordering::Acquire) == 0 {
            if libc::pthread_key_create(&mut key, None) != 0 {
                return;
            }
            let _ = KEY.compare_exchange(0, key + 1, Ordering::AcqRel, Ordering::Acquire);
        }
        libc::pthread_setspecific(KEY.load(Ordering::Acquire) - 1, value as *const c_void);
    }
}

/// There are none here: every entry takes the slow path.
pub fn set_shortcuts(_table: Option<&'static [super::Shortcut; super::SHORTCUTS]>) {}

pub fn has_shortcut(_function: usize) -> bool {
    false
}

/// # Safety
/// `place` is valid and aligned.
pub unsafe fn add_in_place(place: *mut u64, amount: u64) {
    // SAFETY: the caller vouches for the place.
    unsafe { core::sync::atomic::AtomicU64::from_ptr(place) }.fetch_add(amount, Ordering::Relaxed);
}

/// Stays on the current stack.
///
/// # Safety
/// `body(argument)` must be sound.
pub unsafe fn call_on_stack(
    argument: *mut c_void,
    body: unsafe extern "C" fn(*mut c_void),
    _top: usize,
) {
    // SAFETY: the caller vouches for it.
    unsafe { body(argument) }
}

pub fn is_after_syscall(_context: &libc::ucontext_t) -> bool {
    false
}

/// # Safety
/// None here; the tuned path reads the buffer.
pub unsafe fn jump_target(_buffer: *const c_void) -> Option<super::Target> {
    None
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let local = 0u8;
    core::hint::black_box(&raw const local) as usize
}

/// Exports `$name(a, b)` as a call of `$target(a, b, Caller)`, with an approximate stack pointer.
#[macro_export]
macro_rules! export_with_caller {
    ($name:ident => $target:path) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(first: usize, second: usize) -> usize {
            let stack_pointer = &raw const first as usize;
            let caller = $crate::arch::Caller { stack_pointer, return_address: 0 };
            // SAFETY: targets take two words and a `Caller`; a result is a word or is not used.
            unsafe {
                let target: unsafe extern "C" fn(usize, usize, $crate::arch::Caller) -> usize =
                    core::mem::transmute($target as *const ());
                target(first, second, caller)
            }
        }
    };
}

/// The versions differ between processors, so the library needs the C library that it was built with.
#[macro_export]
macro_rules! weak_imports {
    ($($name:ident $(@ $version:literal)?,)*) => {};
}

/// As [`export_with_caller`], with `$slow` for the target.
#[macro_export]
macro_rules! export_enter_hook {
    ($name:ident => $quick:path, $slow:path) => {
        const _: *const () = $quick as *const ();
        $crate::export_with_caller!($name => $slow);
    };
}

/// This takes assembly, so the function is not wrapped.
#[macro_export]
macro_rules! export_with_return_address {
    ($name:ident => $target:path) => {
        const _: *const () = $target as *const ();
    };
}

/// This takes assembly, so the function is not wrapped.
#[macro_export]
macro_rules! export_observed {
    ($name:ident => $observer:path) => {
        const _: *const () = $observer as *const ();
    };
}

/// This takes assembly, so the function is not wrapped.
#[macro_export]
macro_rules! export_with_list {
    ($name:ident => $target:path) => {
        const _: *const () = $target as *const ();
    };
}

/// This takes assembly, so the function is not wrapped.
#[macro_export]
macro_rules! export_with_va_list {
    ($name:ident($fixed:tt) => $target:path) => {
        const _: *const () = $target as *const ();
    };
}

/// This takes assembly, so the function is not wrapped.
#[macro_export]
macro_rules! export_chosen {
    ($name:ident => $row:path, $chooser:path) => {};
}

#[macro_export]
macro_rules! define_chooser {
    ($name:ident => $choose:path) => {
        const _: *const () = $choose as *const ();
    };
}

/// Code is not decoded here.
pub fn first_locked_word(_code: &[u8]) -> Option<usize> {
    None
}
