//! C++'s `new` and `delete`. Those of the standard libraries call `malloc` and `free`, and are seen
//! there; jemalloc and tcmalloc have their own, which do not.
//!
//! A C program, such as Python, may load C++ libraries later and out of the global scope. These
//! wrappers then find nothing behind them, and do what the standard libraries' operators do.

use core::ffi::CStr;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_sys::symbol::{self, Next};

use crate::{allocation, c, call, forward, freeing, look_up};

static ARE_THE_ALLOCATORS: AtomicBool = AtomicBool::new(false);

pub fn note_allocator() {
    let (new, malloc) = (next::_Znwm.known_address(), c::next::malloc.known_address());
    ARE_THE_ALLOCATORS.store(new != 0 && symbol::is_in_one_library(new, malloc), Relaxed);
}

/// # Safety
/// The arguments are valid for the operator.
#[inline(always)]
unsafe fn new(
    operator: &Next,
    name: &'static CStr,
    arguments: [usize; 3],
    is_aligned: bool,
) -> usize {
    look_up();
    // SAFETY: see above.
    unsafe {
        match operator.known_address() {
            0 => new_alone(operator, arguments, is_aligned),
            real if ARE_THE_ALLOCATORS.load(Relaxed) => {
                allocation(name, arguments[0], || call(real, arguments).unwrap_or(0))
            }
            real => call(real, arguments).unwrap_or(0),
        }
    }
}

/// # Safety
/// As for [`new`].
#[inline(never)]
unsafe fn new_alone(operator: &Next, arguments: [usize; 3], is_aligned: bool) -> usize {
    let (bytes, alignment) = (arguments[0].max(1), arguments[1]);
    // SAFETY: see above.
    unsafe {
        let block = if is_aligned { libc::memalign(alignment, bytes) } else { libc::malloc(bytes) };
        if !block.is_null() {
            return block as usize;
        }
        // Only a real one can run the program's handler, and throw.
        call(symbol::lookup_anywhere(operator.name()).unwrap_or(0), arguments).unwrap_or(0)
    }
}

/// # Safety
/// As for [`new`].
#[inline(always)]
unsafe fn delete(operator: &Next, arguments: [usize; 3]) {
    if ARE_THE_ALLOCATORS.load(Relaxed) {
        freeing(arguments[0]);
    }
    // SAFETY: see above.
    unsafe {
        if forward(operator, arguments).is_none() {
            libc::free(arguments[0] as *mut _);
        }
    }
}

macro_rules! operators {
    (@new $($new:ident $name:literal $is_aligned:literal,)* @delete $($delete:ident)*) => {
        #[allow(non_upper_case_globals)]
        mod next {
            $(pub static $new: super::Next = super::Next::new(concat!(stringify!($new), "\0"));)*
            $(pub static $delete: super::Next = super::Next::new(concat!(stringify!($delete), "\0"));)*
        }
        pub static FUNCTIONS: &[&Next] = &[$(&next::$new,)* $(&next::$delete),*];

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $new(bytes: usize, second: usize, third: usize) -> usize {
                // SAFETY: the program's own call.
                unsafe { new(&next::$new, $name, [bytes, second, third], $is_aligned) }
            }
        )*
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $delete(address: usize, second: usize, third: usize) {
                // SAFETY: the program's own call.
                unsafe { delete(&next::$delete, [address, second, third]) }
            }
        )*
    };
}

operators! {
    @new
    _Znwm c"operator new" false,
    _ZnwmRKSt9nothrow_t c"operator new" false,
    _ZnwmSt11align_val_t c"operator new" true,
    _ZnwmSt11align_val_tRKSt9nothrow_t c"operator new" true,
    _Znam c"operator new[]" false,
    _ZnamRKSt9nothrow_t c"operator new[]" false,
    _ZnamSt11align_val_t c"operator new[]" true,
    _ZnamSt11align_val_tRKSt9nothrow_t c"operator new[]" true,
    @delete
    _ZdlPv _ZdlPvm _ZdlPvRKSt9nothrow_t
    _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdlPvSt11align_val_tRKSt9nothrow_t
    _ZdaPv _ZdaPvm _ZdaPvRKSt9nothrow_t
    _ZdaPvSt11align_val_t _ZdaPvmSt11align_val_t _ZdaPvSt11align_val_tRKSt9nothrow_t
}
