//! From a table to wrappers. No frame here may need cleaning up: a thread that is cancelled in
//! `read` unwinds through it.

use core::ffi::CStr;
use core::mem::MaybeUninit;

use skewline_sys::symbol::Next;

use crate::hooks::{Call, Effect, Target};

/// # Safety
/// The arguments are valid for the function.
#[inline(always)]
pub unsafe fn forward(function: &Next, given: &[usize]) -> isize {
    type Function =
        Option<unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize) -> isize>;
    let word = |index: usize| given.get(index).copied().unwrap_or(0);
    // SAFETY: see above; a function ignores arguments beyond its own.
    unsafe {
        let Some(real) = core::mem::transmute::<usize, Function>(function.address()) else {
            *libc::__errno_location() = libc::ENOSYS;
            return -1;
        };
        real(word(0), word(1), word(2), word(3), word(4), word(5), word(6))
    }
}

/// Makes the call, which is reported as one of `name`.
///
/// # Safety
/// The arguments are valid for the function, and `target` is among them.
#[inline(always)]
pub unsafe fn measure(
    (name, function): (&'static CStr, &Next),
    arguments: &[usize],
    target: Target,
    effect: impl FnOnce(isize) -> Effect,
) -> isize {
    let mut call = Call { function: name, target, notes: MaybeUninit::uninit() };
    // SAFETY: see above.
    unsafe {
        let hooks = crate::hooks().filter(|hooks| (hooks.begin)(&mut call));
        let result = forward(function, arguments);
        if let Some(hooks) = hooks {
            (hooks.end)(&call, &effect(result));
        }
        result
    }
}

/// Defines `next::NAME` for each name, and the list `FUNCTIONS`.
macro_rules! functions {
    ($($name:ident)*) => {
        #[allow(non_upper_case_globals)]
        mod next {
            use skewline_sys::symbol::Next;
            $(pub static $name: Next = Next::new(concat!(stringify!($name), "\0"));)*
        }
        pub static FUNCTIONS: &[&skewline_sys::symbol::Next] = &[$(&next::$name),*];
    };
}

/// A line is `NAMES (ARGUMENTS) TARGET => |result| EFFECT;`. After a name, `[NAME(FIXED)]` is the
/// variadic function of which it is the `va_list` form.
macro_rules! measured {
    ($($($name:ident $([$variadic:ident $fixed:tt])?),+: $arguments:tt $target:expr => $effect:expr;)*) => {
        functions!($($($name)+)*);
        $($(
            measured!(@define [unsafe(no_mangle)] $name, next::$name.name(), $name, $arguments, $target, $effect);
            $(const _: () = {
                static NAME: skewline_sys::symbol::Next = skewline_sys::symbol::Next::new(concat!(stringify!($variadic), "\0"));
                measured!(@define [inline(never)] listed, NAME.name(), $name, $arguments, $target, $effect);
                skewline_sys::export_with_va_list!($variadic $fixed => listed);
            };)?
        )+)*
    };
    (@define [$attribute:meta] $wrapper:ident, $name:expr, $real:ident, ($($argument:ident),*), $target:expr, $effect:expr) => {
        #[$attribute]
        unsafe extern "C" fn $wrapper($($argument: usize),*) -> isize {
            // SAFETY: the program's own call. An effect reads only what a successful one has filled.
            unsafe { $crate::wrap::measure(($name, &next::$real), &[$($argument),*], $target, $effect) }
        }
    };
}
