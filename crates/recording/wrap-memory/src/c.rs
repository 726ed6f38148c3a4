//! The C library's allocation functions.

use core::ffi::c_int;

use skewline_sys::symbol::Next;

use crate::{allocation, forward, freeing, hooks};

macro_rules! functions {
    ($($name:ident)*) => {
        #[allow(non_upper_case_globals)]
        pub mod next {
            $(pub static $name: super::Next = super::Next::new(concat!(stringify!($name), "\0"));)*
        }
        pub static FUNCTIONS: &[&Next] = &[$(&next::$name),*];
    };
}

functions!(malloc free calloc realloc reallocarray posix_memalign aligned_alloc memalign valloc pvalloc
    free_sized free_aligned_sized);

macro_rules! allocating {
    ($($name:ident($first:ident, $second:ident) => $bytes:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($first: usize, $second: usize) -> usize {
            // SAFETY: the program's own call.
            let allocate = || unsafe { forward(&next::$name, [$first, $second, 0]) }.unwrap_or(0);
            allocation(next::$name.name(), $bytes, allocate)
        }
    )*};
}

allocating! {
    malloc(bytes, none) => bytes;
    calloc(count, bytes) => count.wrapping_mul(bytes);
    aligned_alloc(alignment, bytes) => bytes;
    memalign(alignment, bytes) => bytes;
    valloc(bytes, none) => bytes;
    pvalloc(bytes, none) => bytes;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(place: *mut usize, alignment: usize, bytes: usize) -> c_int {
    let mut error = libc::ENOMEM;
    // SAFETY: the program's own call; when it succeeds, it has filled in the place.
    allocation(next::posix_memalign.name(), bytes, || unsafe {
        let result = forward(&next::posix_memalign, [place as usize, alignment, bytes]);
        error = result.map_or(error, |result| result as c_int);
        if error == 0 { *place } else { 0 }
    });
    error
}

/// It counts as freeing the old block and allocating the new one, even in place.
///
/// # Safety
/// The arguments are valid for the function.
#[inline(always)]
unsafe fn resize(function: &'static Next, arguments: [usize; 3], bytes: usize) -> usize {
    let old = freeing(arguments[0]);
    // SAFETY: see above.
    let address =
        allocation(function.name(), bytes, || unsafe { forward(function, arguments) }.unwrap_or(0));
    if address == 0
        && bytes != 0
        && old.region != 0
        && let Some(hooks) = hooks()
    {
        (hooks.kept)(arguments[0], old);
    }
    address
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(address: usize, bytes: usize) -> usize {
    // SAFETY: the program's own call.
    unsafe { resize(&next::realloc, [address, bytes, 0], bytes) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reallocarray(address: usize, count: usize, bytes: usize) -> usize {
    // SAFETY: the program's own call.
    unsafe { resize(&next::reallocarray, [address, count, bytes], count.saturating_mul(bytes)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(address: usize) {
    freeing(address);
    // SAFETY: the program's own call.
    unsafe { forward(&next::free, [address, 0, 0]) };
}

/// C23 has these. The size is only a hint, so `free` does where the allocator lacks them.
macro_rules! freeing_with_size {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(address: usize, second: usize, third: usize) {
            freeing(address);
            let arguments = [address, second, third];
            // SAFETY: the program's own call.
            unsafe { forward(&next::$name, arguments).or_else(|| forward(&next::free, arguments)) };
        }
    )*};
}

freeing_with_size!(free_sized free_aligned_sized);
