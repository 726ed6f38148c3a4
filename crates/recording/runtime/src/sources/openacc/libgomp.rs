//! Keeping libgomp from harming a program once a tool has registered. It would abort at a directive
//! that is reached from inside a compute construct, and hang in a child that was forked at a bad time.
//!
//! Both take a write to its private state. So only versions on which that has been tried are
//! admitted, and nothing is written until the program uses OpenACC.

use core::mem::{offset_of, transmute};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::Relaxed};

use skewline_acc::abi::{Arguments, DEVICE_HOST, Info, event, valid};
use skewline_sys::arch;
use skewline_sys::memory::is_readable;
use skewline_sys::symbol::{self, Bindings, is_beside, is_in_program, lookup_beside};

const THREAD_STATE: &core::ffi::CStr = c"GOMP_PLUGIN_goacc_thread";
/// libgomp does not tell its release, but nearly every one adds a version of `GOMP_` symbols.
/// These are all that GCC 10 to 16 have.
const TRIED_VERSIONS: &str = "1.0 2.0 3.0 4.0 4.0.1 4.5 5.0 5.0.1 5.1 5.1.1 5.1.2 5.1.3 6.0 6.0.1";

/// `acc_prof_register` in each copy of libgomp, such as Python's wheels bring; then zeros.
static LIBRARIES: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; _];

static HAS_SENT_EVENTS: AtomicBool = AtomicBool::new(false);

/// Why a runtime is left alone: it may be a libgomp that cannot be kept from harming the program.
pub enum Refusal {
    LinkedIn,
    Untried,
}

/// `address` is the runtime's `acc_prof_register`.
pub fn admit_runtime(address: usize) -> Result<(), Refusal> {
    if is_in_program(address) {
        return Err(Refusal::LinkedIn);
    } else if !is_beside(address, THREAD_STATE) {
        return Ok(());
    }
    let is_tried = |version: &[u8]| match version.strip_prefix(b"GOMP_") {
        Some(number @ [b'0'..=b'9', ..]) => {
            TRIED_VERSIONS.split(' ').any(|tried| tried.as_bytes() == number)
        }
        _ => true,
    };
    // Where the compiler has not inlined the taking of the lock, it cannot be found.
    let is_safe = symbol::has_only_versions(address, is_tried)
        && (!has_directives() || find_lock(address).is_some());
    let claim = |place: &AtomicUsize| {
        place
            .compare_exchange(0, address, Relaxed, Relaxed)
            .err()
            .is_none_or(|other| other == address)
    };
    (is_safe && LIBRARIES.iter().any(claim)).then_some(()).ok_or(Refusal::Untried)
}

/// Whether the program has code that GCC has made of OpenACC's directives.
pub fn has_directives() -> bool {
    symbol::is_imported(b"GOACC_")
}

fn libraries() -> impl Iterator<Item = usize> {
    LIBRARIES.iter().map(|place| place.load(Relaxed)).take_while(|&library| library != 0)
}

/// Call this at each event.
pub fn note_use() {
    if !HAS_SENT_EVENTS.load(Relaxed) {
        HAS_SENT_EVENTS.store(true, Relaxed);
    }
}

/// The lock that libgomp takes at each event. It has no symbol, but is the only one that the function
/// `acc_prof_register` at `register` takes.
fn find_lock(register: usize) -> Option<&'static AtomicI32> {
    const CODE_BYTES: usize = 512;
    (is_readable(register) && is_readable(register + CODE_BYTES)).then_some(())?;
    // SAFETY: both ends are readable, and less than a page apart.
    let code = unsafe { core::slice::from_raw_parts(register as *const u8, CODE_BYTES) };
    let word = arch::first_locked_word(code).filter(|&at| at % 4 == 0 && is_readable(at))?;
    // SAFETY: the word is aligned, and libgomp itself changes it atomically.
    Some(unsafe { AtomicI32::from_ptr(word as *mut i32) })
}

/// A child may inherit the lock as held by a thread that it does not have.
pub fn free_lock_in_child() {
    /// Without and with waiters.
    const HELD: [i32; 2] = [1, -1];
    if HAS_SENT_EVENTS.load(Relaxed) {
        let locks = libraries().filter_map(find_lock);
        locks
            .filter(|lock| HELD.contains(&lock.load(Relaxed)))
            .for_each(|lock| lock.store(0, Relaxed));
    }
}

/// What libgomp asserts on is a pair of pointers to the outer event, which only a device's plugin
/// has a use for. They are found by their values, so another layout is left alone.
///
/// # Safety
/// The arguments are those of a callback for `kind`.
pub unsafe fn allow_nesting(kind: i32, Arguments { info, api, .. }: Arguments) {
    /// The state has had at least this many words since the interface came with GCC 9.
    const WORDS: usize = 8;
    static FUNCTIONS: Bindings = Bindings::NONE;
    // SAFETY: the function takes nothing and returns null or the calling thread's own state.
    unsafe {
        let device = valid::<_, i32>(info, offset_of!(Info, device_type)).map(|field| *field);
        if kind != event::COMPUTE || device != Some(DEVICE_HOST) {
            return;
        }
        for library in libraries() {
            let function: Option<unsafe extern "C" fn() -> *mut [usize; WORDS]> =
                transmute(FUNCTIONS.remembered(library, || lookup_beside(library, THREAD_STATE)));
            if let Some(words) = function.and_then(|function| function().as_mut())
                && let Some(place) =
                    words.windows(2).position(|pair| pair == [info as usize, api as usize])
            {
                words[place..][..2].fill(0);
            }
        }
    }
}
