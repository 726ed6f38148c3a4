//! The wrappers, and the way to the functions behind them.
//!
//! A shared library's are found by the loader. A program that has the library linked in hands them
//! over through [`skewline_ga_attach`], if it was linked with `skewline config --libs ga`.

#![allow(non_snake_case, non_upper_case_globals, reason = "these are the library's names")]

use core::ffi::{CStr, c_char};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_sys::symbol::{self, Anywhere};

use super::arguments::Style::{self, C, C64, Fortran, Fortran2d};
use super::arguments::{Item, List, Shape};
use super::intercept::Kind::{
    self, Collective, Create, Destroy, Element, Field, GetGhosts, Opaque, Patch, Points, Register,
    Started, UpdateGhosts, Wait,
};
use super::intercept::intercept;
use crate::real::{OfWords, Words, forward};

pub struct Real {
    shared: Anywhere,
    linked: AtomicUsize,
}

impl Real {
    const fn new(name: &'static str) -> Real {
        Real { shared: Anywhere::new(name), linked: AtomicUsize::new(0) }
    }

    pub fn name(&self) -> &CStr {
        self.shared.name()
    }

    /// 0 if there is none.
    #[inline(always)]
    pub fn address(&self) -> usize {
        match self.linked.load(Relaxed) {
            0 => self.shared.address(),
            address => address,
        }
    }

    /// # Safety
    /// The function exists, and takes these arguments.
    pub unsafe fn ask<const N: usize>(&self, arguments: [usize; N]) -> usize {
        let words: Words = core::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        // SAFETY: see above.
        unsafe { forward(self.address(), &words) }
    }
}

#[repr(C)]
pub struct Function {
    /// Where the exported function jumps to; see [`choose`].
    target: AtomicUsize,
    pub real: Real,
    pub style: Style,
    pub kind: Kind,
}

/// Another library may have a function of one of these names, with any arguments and result. So
/// unless Global Arrays is there and is measured, a call jumps past the wrapper.
extern "C" fn choose(function: &Function) -> usize {
    crate::start::ensure_started();
    let is_measured = super::PERIOD.load(Relaxed) != 0 && is_present();
    let wrapper = || find(function.real.name())?.1;
    let target = is_measured.then(wrapper).flatten().unwrap_or_else(|| function.real.address());
    function.target.store(target, Relaxed);
    target
}

skewline_sys::define_chooser!(choose_and_jump => choose);

macro_rules! functions {
    ($($style:ident, $kind:expr => $($name:ident)+;)* ? $($question:ident)*) => {
        mod rows {
            use super::*;
            $($(pub static $name: Function = Function {
                target: AtomicUsize::new(0),
                real: Real::new(concat!(stringify!($name), "\0")),
                style: $style,
                kind: $kind,
            };)+)*
        }

        $($(skewline_sys::export_chosen!($name => rows::$name, choose_and_jump);)+)*

        $(pub static $question: Real = Real::new(concat!(stringify!($question), "\0"));)*

        fn is_present() -> bool {
            [$(&$question),*].iter().all(|question| question.address() != 0)
        }

        /// With its wrapper, if it has one.
        fn find(name: &CStr) -> Option<(&'static Real, Option<usize>)> {
            /// Apart from the rows, whose pages the loader would otherwise write to in every process.
            static ALL: &[(&Function, OfWords)] = &[$($((&rows::$name, {
                unsafe extern "C" fn wrapper(
                    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
                    i: usize, j: usize, k: usize,
                ) -> usize {
                    // SAFETY: the program's own call.
                    unsafe { intercept(&rows::$name, ($style, $kind), &[a, b, c, d, e, f, g, h, i, j, k]) }
                }
                wrapper
            })),+),*];
            if let Some(&(function, wrapper)) = ALL.iter().find(|(row, _)| row.real.name() == name) {
                return Some((&function.real, Some(wrapper as usize)));
            }
            [$(&$question),*].into_iter().find(|real| real.name() == name).map(|real| (real, None))
        }
    };
}

include!("table.rs");

/// The program calls through `target`, which starts as the real function or null.
#[repr(C)]
struct Slot {
    name: *const c_char,
    target: usize,
}

/// Relinked programs call this as they start, so its name and arguments never change.
#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_ga_attach(slots: *mut Slot, count: usize) {
    crate::start::ensure_started();
    if super::PERIOD.load(Relaxed) == 0 {
        return;
    }
    // SAFETY: the program passes its own table.
    for slot in unsafe { core::slice::from_raw_parts_mut(slots, count) } {
        // SAFETY: as above.
        let name = unsafe { CStr::from_ptr(slot.name) };
        // Calls of a shared library come to the wrappers anyway.
        if let Some((real, wrapper)) =
            find(name).filter(|_| slot.target != 0 && !symbol::is_ours(slot.target))
            && symbol::lookup_next(name).is_none()
            && real.linked.compare_exchange(0, slot.target, Relaxed, Relaxed).is_ok()
        {
            slot.target = wrapper.unwrap_or(slot.target);
        }
    }
}
