//! The functions that code from GCC calls. LLVM's runtime has them too; there they are only passed
//! on, since `ompt` records what they do.
//!
//! Recursive tasks pass through these at every level, so they leave no frame or a small one.

#![allow(non_snake_case, reason = "these are the runtime's names")]

mod binding;
mod parallel;
mod thunks;
mod waits;

use skewline_recorder::Thread;

use super::constructs::{
    self, BARRIER_NAME, LOOP_NAME, SECTIONS_NAME, TASKGROUP_NAME, TASKWAIT_NAME,
};
use super::exclusion::{ATOMIC, CRITICAL, NEST_LOCK, ORDERED, SIMPLE_LOCK};
use crate::real::{Words, forward};
use binding::{Bound, function};

/// Among the flags of a loop of tasks.
const NO_GROUP: usize = 1 << 11;
/// Among the flags of a task.
const HAS_DEPENDENCES: usize = 1 << 3;

/// Exports each name as `$body`, which has the bound function and all arguments, or only the first.
macro_rules! exports {
    ($($($name:ident)+ => |$call:ident, $first:ident $(, $words:ident)?| $body:expr;)*) => {
        $(exports!(@each [$($name)+] $call $first [$($words)?] $body);)*
    };
    (@each [$($name:ident)+] $call:ident $first:ident $words:tt $body:expr) => {$(
        const _: () = {
            skewline_sys::export_with_return_address!($name => wrapper);
            exports!(@wrapper $name $call $first $words $body);
        };
    )+};
    (@wrapper $name:ident $call:ident $first:ident [] $body:expr) => {
        unsafe extern "C" fn wrapper($first: usize, from: skewline_sys::arch::ReturnAddress) -> usize {
            let $call = Bound::new(function!($name), from.get());
            // SAFETY: the program's own call.
            unsafe { $body }
        }
    };
    (@wrapper $name:ident $call:ident $first:ident [$words:ident] $body:expr) => {
        #[allow(clippy::too_many_arguments, reason = "the longest of these functions has so many")]
        unsafe extern "C" fn wrapper(
            $first: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
            i: usize, j: usize, k: usize, from: skewline_sys::arch::ReturnAddress,
        ) -> usize {
            let $call = (function!($name), from.get());
            let $words = move |first| [first, b, c, d, e, f, g, h, i, j, k];
            // SAFETY: the program's own call.
            unsafe { $body }
        }
    };
}

exports! {
    GOMP_parallel => |call, body, words| parallel::run(call.0, &mut words(body), None, false);
    GOMP_parallel_loop_static GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided
    GOMP_parallel_loop_runtime GOMP_parallel_loop_nonmonotonic_dynamic
    GOMP_parallel_loop_nonmonotonic_guided GOMP_parallel_loop_nonmonotonic_runtime
    GOMP_parallel_loop_maybe_nonmonotonic_runtime
        => |call, body, words| parallel::run(call.0, &mut words(body), Some(LOOP_NAME), false);
    GOMP_parallel_sections => |call, body, words| parallel::run(call.0, &mut words(body), Some(SECTIONS_NAME), false);
    GOMP_parallel_reductions => |call, body, words| parallel::run(call.0, &mut words(body), None, true);
    GOMP_parallel_start GOMP_parallel_loop_static_start GOMP_parallel_loop_dynamic_start
    GOMP_parallel_loop_guided_start GOMP_parallel_loop_runtime_start GOMP_parallel_sections_start
        => |call, body, words| forward(open_as_of_old(Bound::new(call.0, body)), &words(body));

    GOMP_task => |call, body, words| {
        let (real, thunk) = thunks::prepare(call.0, body);
        let (words, is_recorded) = (words(thunk), thunk != body);
        let is_undeferred = words[5] as u8 == 0;
        if is_undeferred && is_recorded && words[6] & HAS_DEPENDENCES != 0 {
            return await_dependences(real, call.1, words);
        }
        forward(real, &words)
    };
    // LLVM's runtime tells nothing of these waits through OMPT.
    __kmpc_omp_wait_deps __kmpc_omp_taskwait_deps_51 => |call, first, words| {
        let bound = Bound::new(call.0, call.1);
        match bound.state.and(Thread::registered()).map_or(0, Thread::team_region) {
            0 => forward(bound.real, &words(first)),
            _ => await_dependences(bound.real, call.1, words(first)),
        }
    };
    GOMP_loop_doacross_start GOMP_loop_doacross_static_start GOMP_loop_doacross_dynamic_start
    GOMP_loop_doacross_guided_start GOMP_loop_doacross_runtime_start
    GOMP_loop_ull_doacross_start GOMP_loop_ull_doacross_static_start
    GOMP_loop_ull_doacross_dynamic_start GOMP_loop_ull_doacross_guided_start
    GOMP_loop_ull_doacross_runtime_start __kmpc_doacross_init
        => |call, first, words| forward(start_doacross(Bound::new(call.0, call.1)), &words(first));
    GOMP_taskloop GOMP_taskloop_ull => |call, body, words| {
        let (real, thunk) = thunks::prepare(call.0, body);
        let (words, is_recorded) = (words(thunk), thunk != body);
        let name = (is_recorded && words[5] & NO_GROUP == 0).then_some(TASKGROUP_NAME);
        waits::waiting(name, call.1, || forward(real, &words))
    };

    GOMP_loop_start GOMP_loop_static_start GOMP_loop_dynamic_start GOMP_loop_guided_start
    GOMP_loop_runtime_start GOMP_loop_nonmonotonic_dynamic_start GOMP_loop_nonmonotonic_guided_start
    GOMP_loop_nonmonotonic_runtime_start GOMP_loop_maybe_nonmonotonic_runtime_start
    GOMP_loop_ordered_start GOMP_loop_ordered_static_start GOMP_loop_ordered_dynamic_start
    GOMP_loop_ordered_guided_start GOMP_loop_ordered_runtime_start
    GOMP_loop_ull_start GOMP_loop_ull_static_start GOMP_loop_ull_dynamic_start
    GOMP_loop_ull_guided_start GOMP_loop_ull_runtime_start GOMP_loop_ull_nonmonotonic_dynamic_start
    GOMP_loop_ull_nonmonotonic_guided_start GOMP_loop_ull_nonmonotonic_runtime_start
    GOMP_loop_ull_maybe_nonmonotonic_runtime_start
    GOMP_loop_ull_ordered_start GOMP_loop_ull_ordered_static_start
    GOMP_loop_ull_ordered_dynamic_start GOMP_loop_ull_ordered_guided_start
    GOMP_loop_ull_ordered_runtime_start
        => |call, first, words| forward(start_loop(Bound::new(call.0, call.1), LOOP_NAME), &words(first));
    GOMP_sections_start GOMP_sections2_start
        => |call, first, words| forward(start_loop(Bound::new(call.0, call.1), SECTIONS_NAME), &words(first));
    GOMP_loop_end_nowait GOMP_sections_end_nowait => |call, unused| waits::end_loop(call, None, unused);
    GOMP_loop_end GOMP_loop_end_cancel GOMP_sections_end GOMP_sections_end_cancel
        => |call, unused| waits::end_loop(call, Some(BARRIER_NAME), unused);

    GOMP_barrier GOMP_barrier_cancel GOMP_single_copy_end => |call, first| waits::wait(call, BARRIER_NAME, first);
    GOMP_single_copy_start => |call, unused| waits::await_copy(call, unused);
    GOMP_taskwait GOMP_taskwait_depend => |call, first| waits::wait(call, TASKWAIT_NAME, first);
    GOMP_taskgroup_end => |call, unused| waits::wait(call, TASKGROUP_NAME, unused);

    GOMP_critical_start => |call, unused| waits::exclude(call, (CRITICAL, waits::UNNAMED), unused);
    GOMP_critical_end => |call, unused| waits::admit(call, (CRITICAL, waits::UNNAMED), unused);
    GOMP_critical_name_start => |call, name| waits::exclude(call, (CRITICAL, name), name);
    GOMP_critical_name_end => |call, name| waits::admit(call, (CRITICAL, name), name);
    GOMP_atomic_start => |call, unused| waits::exclude(call, (ATOMIC, waits::ALL_ATOMICS), unused);
    GOMP_atomic_end => |call, unused| waits::admit(call, (ATOMIC, waits::ALL_ATOMICS), unused);
    GOMP_ordered_start => |call, unused| waits::exclude(call, (ORDERED, waits::order()), unused);
    GOMP_ordered_end => |call, unused| waits::admit(call, (ORDERED, waits::order()), unused);

    omp_set_lock => |call, lock| waits::set_lock(call, (SIMPLE_LOCK, function!(omp_test_lock)), lock);
    omp_set_lock_ => |call, lock| waits::set_lock(call, (SIMPLE_LOCK, function!(omp_test_lock_)), lock);
    omp_set_nest_lock => |call, lock| waits::set_lock(call, (NEST_LOCK, function!(omp_test_nest_lock)), lock);
    omp_set_nest_lock_ => |call, lock| waits::set_lock(call, (NEST_LOCK, function!(omp_test_nest_lock_)), lock);
    omp_unset_lock omp_unset_lock_ => |call, lock| waits::unset_lock(call, SIMPLE_LOCK, lock);
    omp_unset_nest_lock omp_unset_nest_lock_ => |call, lock| waits::unset_lock(call, NEST_LOCK, lock);
    omp_test_lock omp_test_lock_ omp_test_nest_lock omp_test_nest_lock_ => |call, lock| waits::test_lock(call, lock);
}

/// For a call that waits for earlier tasks, and may then run one itself.
#[inline(never)]
unsafe fn await_dependences(real: usize, from: usize, words: Words) -> usize {
    // SAFETY: the program's own call.
    waits::waiting(Some(TASKWAIT_NAME), from, || unsafe { forward(real, &words) })
}

/// Iterations wait for one another too often and too briefly to record it. Returns the real function.
#[inline(never)]
fn start_doacross(call: Bound) -> usize {
    if call.state.is_some() && first_time!() {
        constructs::report_gap(
            "in a loop with dependences across iterations, waiting counts as work; the samples have it as [OpenMP]",
        );
    }
    call.real
}

/// As GCC before 4.9 opened a region. Returns the real function.
#[inline(never)]
fn open_as_of_old(call: Bound) -> usize {
    if call.recorded().is_some() && first_time!() {
        constructs::report_gap("parallel regions from GCC before 4.9 are only sampled");
    }
    call.real
}

/// Returns the real function.
#[inline(never)]
fn start_loop(call: Bound, name: &'static core::ffi::CStr) -> usize {
    if call.is_in_team() {
        constructs::enter_loop(name, 0);
    }
    call.real
}
