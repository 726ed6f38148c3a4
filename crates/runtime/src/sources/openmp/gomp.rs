//! The functions that code from GCC calls. LLVM's runtime has them too; there they are only passed
//! on, since `ompt` records what they do.

#![allow(non_snake_case, reason = "these are the runtime's names")]

use core::ffi::CStr;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use skewline_format::threads::wait_kind::LOCK;
use skewline_recorder::{Awaited, Release, Thread};
use skewline_sys::arch::ReturnAddress;
use skewline_sys::symbol::{self, Bindings};

use super::constructs::{
    self, BARRIER_NAME, LOOP_NAME, SECTIONS_NAME, TASKGROUP_NAME, TASKWAIT_NAME, Team,
};
use super::exclusion::{self, ATOMIC, CRITICAL, NEST_LOCK, Names, ORDERED, SIMPLE_LOCK};
use super::{State, thunks};
use crate::real::{Words, forward};

pub type Body = unsafe extern "C" fn(usize);

/// One of the runtime's functions. A process may have several runtimes, each for its own callers.
#[derive(Clone, Copy)]
struct Function(&'static CStr, &'static Bindings);

macro_rules! function {
    ($name:ident) => {{
        static BINDINGS: Bindings = Bindings::NONE;
        Function(const { crate::real::c_name(concat!(stringify!($name), "\0")) }, &BINDINGS)
    }};
}

#[derive(Clone, Copy)]
enum Kind {
    /// With the loop or sections that are all of it.
    Parallel(Option<&'static CStr>),
    /// The runtime reads the first word of the region's data.
    ParallelWithReductions,
    /// As GCC before 4.9 opened a region.
    OldParallel,
    Task,
    LoopStart(&'static CStr),
    /// With the wait that follows.
    LoopEnd(Option<&'static CStr>),
    Wait(&'static CStr),
    Exclude(Names, Object),
    Admit(Names, Object),
    /// With the function that tries it.
    SetLock(Names, Function),
    UnsetLock(Names),
    TestLock,
}

/// What tells one critical section from another.
#[derive(Clone, Copy)]
enum Object {
    Argument,
    Name,
    Team,
}

macro_rules! exports {
    ($($kind:expr => $($name:ident)+;)*) => {$($(
        const _: () = {
            skewline_sys::export_with_return_address!($name => wrapper);

            #[allow(clippy::too_many_arguments, reason = "the longest of these functions has so many")]
            unsafe extern "C" fn wrapper(
                a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
                i: usize, j: usize, k: usize, from: ReturnAddress,
            ) -> usize {
                static ROW: (Function, Kind) = (function!($name), $kind);
                // SAFETY: the program's own call.
                unsafe { intercept(&ROW, &mut [a, b, c, d, e, f, g, h, i, j, k], from.get()) }
            }
        };
    )+)*};
}

exports! {
    Kind::Parallel(None) => GOMP_parallel;
    Kind::Parallel(Some(LOOP_NAME)) =>
        GOMP_parallel_loop_static GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided
        GOMP_parallel_loop_runtime GOMP_parallel_loop_nonmonotonic_dynamic
        GOMP_parallel_loop_nonmonotonic_guided GOMP_parallel_loop_nonmonotonic_runtime
        GOMP_parallel_loop_maybe_nonmonotonic_runtime;
    Kind::Parallel(Some(SECTIONS_NAME)) => GOMP_parallel_sections;
    Kind::ParallelWithReductions => GOMP_parallel_reductions;
    Kind::OldParallel =>
        GOMP_parallel_start GOMP_parallel_loop_static_start GOMP_parallel_loop_dynamic_start
        GOMP_parallel_loop_guided_start GOMP_parallel_loop_runtime_start GOMP_parallel_sections_start;
    Kind::Task => GOMP_task GOMP_taskloop GOMP_taskloop_ull;
    Kind::LoopStart(LOOP_NAME) =>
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
        GOMP_loop_ull_ordered_runtime_start;
    Kind::LoopStart(SECTIONS_NAME) => GOMP_sections_start GOMP_sections2_start;
    Kind::LoopEnd(None) => GOMP_loop_end_nowait GOMP_sections_end_nowait;
    Kind::LoopEnd(Some(BARRIER_NAME)) =>
        GOMP_loop_end GOMP_loop_end_cancel GOMP_sections_end GOMP_sections_end_cancel;
    Kind::Wait(BARRIER_NAME) => GOMP_barrier GOMP_barrier_cancel;
    Kind::Wait(TASKWAIT_NAME) => GOMP_taskwait GOMP_taskwait_depend;
    Kind::Wait(TASKGROUP_NAME) => GOMP_taskgroup_end;
    Kind::Exclude(CRITICAL, Object::Name) => GOMP_critical_start;
    Kind::Admit(CRITICAL, Object::Name) => GOMP_critical_end;
    Kind::Exclude(CRITICAL, Object::Argument) => GOMP_critical_name_start;
    Kind::Admit(CRITICAL, Object::Argument) => GOMP_critical_name_end;
    Kind::Exclude(ATOMIC, Object::Name) => GOMP_atomic_start;
    Kind::Admit(ATOMIC, Object::Name) => GOMP_atomic_end;
    Kind::Exclude(ORDERED, Object::Team) => GOMP_ordered_start;
    Kind::Admit(ORDERED, Object::Team) => GOMP_ordered_end;
    Kind::SetLock(SIMPLE_LOCK, function!(omp_test_lock)) => omp_set_lock;
    Kind::SetLock(SIMPLE_LOCK, function!(omp_test_lock_)) => omp_set_lock_;
    Kind::SetLock(NEST_LOCK, function!(omp_test_nest_lock)) => omp_set_nest_lock;
    Kind::SetLock(NEST_LOCK, function!(omp_test_nest_lock_)) => omp_set_nest_lock_;
    Kind::UnsetLock(SIMPLE_LOCK) => omp_unset_lock omp_unset_lock_;
    Kind::UnsetLock(NEST_LOCK) => omp_unset_nest_lock omp_unset_nest_lock_;
    Kind::TestLock => omp_test_lock omp_test_lock_ omp_test_nest_lock omp_test_nest_lock_;
}

#[inline(never)]
unsafe fn intercept(
    &(Function(name, bindings), kind): &(Function, Kind),
    words: &mut Words,
    from: usize,
) -> usize {
    let state = State::current();
    let running = state.map_or(0, |state| state.running.get());
    let has_body = matches!(
        kind,
        Kind::Parallel(_) | Kind::ParallelWithReductions | Kind::OldParallel | Kind::Task
    );
    // After a tail call, the return address is not in the code that made it.
    let caller = match from {
        _ if has_body => words[0],
        _ if symbol::is_ours(from) => running,
        _ => from,
    };
    let real = bindings.address_for(name, caller);
    // SAFETY: the program's own call, to the function that it would have been bound to.
    let call = |words: &Words| unsafe { forward(real, words) };
    let Some(state) = state else { return call(words) };
    let object = |names: Names, object| match object {
        Object::Argument => words[0],
        Object::Name => names.0.to_bytes().len(),
        Object::Team => {
            Thread::registered().map_or(0, |thread| (thread.team_region() as usize) << 8)
        }
    };
    match kind {
        Kind::TestLock => {
            state.is_testing.set(true);
            let result = call(words);
            state.is_testing.set(false);
            result
        }
        Kind::Parallel(_) | Kind::ParallelWithReductions | Kind::OldParallel if has_ompt(real) => {
            announce(state, words, call)
        }
        Kind::Parallel(whole) => parallel(words, (whole, 0), call),
        // SAFETY: the runtime reads the same word.
        Kind::ParallelWithReductions => {
            parallel(words, (None, unsafe { *(words[1] as *const usize) }), call)
        }
        Kind::OldParallel => {
            static IS_REPORTED: AtomicBool = AtomicBool::new(false);
            if !IS_REPORTED.swap(true, Relaxed) {
                constructs::report_gap("parallel regions from GCC before 4.9 are only sampled");
            }
            call(words)
        }
        Kind::Task if running == 0 => announce(state, words, call),
        _ if running == 0 => call(words),
        Kind::Task => {
            words[0] = thunks::recorded(words[0]);
            // Only a loop of tasks waits for them.
            let waits = name.count_bytes() > "GOMP_task".len() && words[5] & NO_GROUP == 0;
            waiting(waits.then_some(TASKGROUP_NAME), from, || call(words))
        }
        Kind::LoopStart(name) => {
            constructs::enter_loop(name, 0);
            call(words)
        }
        Kind::LoopEnd(wait) => {
            constructs::exit_loop();
            waiting(wait, from, || call(words))
        }
        Kind::Wait(name) => waiting(Some(name), from, || call(words)),
        Kind::Exclude(names, which) => {
            exclusion::acquiring(state, names, object(names, which));
            let result = call(words);
            exclusion::acquired(state, names, object(names, which));
            result
        }
        Kind::Admit(names, which) => {
            let (release, result) = (exclusion::releasing(object(names, which)), call(words));
            exclusion::record(release, names);
            result
        }
        Kind::SetLock(names, Function(test, bindings)) => {
            // SAFETY: the test takes the same lock.
            if unsafe { forward(bindings.address_for(test, caller), words) } as u32 == 0 {
                let awaited = Awaited { kind: LOCK, object: words[0], holder: 0 };
                let wait = constructs::recording().and_then(|mut recording| {
                    exclusion::begin_wait(&mut recording, names, awaited)
                });
                call(words);
                wait.into_iter().for_each(|wait| wait.end());
            }
            0
        }
        Kind::UnsetLock(names) => {
            let (release, result) = (Release::if_due(words[0]), call(words));
            exclusion::record(release, names);
            result
        }
    }
}

/// Among the flags of a loop of tasks.
const NO_GROUP: usize = 1 << 11;

/// Whether a function belongs to a runtime that reports through OMPT.
fn has_ompt(function: usize) -> bool {
    /// Addresses times two, plus the answer.
    static KNOWN: [AtomicUsize; 13] = [const { AtomicUsize::new(0) }; _];
    let place = &KNOWN[function % KNOWN.len()];
    let mut known = place.load(Relaxed);
    if known / 2 != function {
        known = function * 2 + usize::from(symbol::is_beside(function, c"ompt_start_tool"));
        place.store(known, Relaxed);
    }
    known % 2 == 1
}

fn announce(state: &State, words: &Words, call: impl FnOnce(&Words) -> usize) -> usize {
    state.announced.set(words[0]);
    let result = call(words);
    state.announced.set(0);
    result
}

#[inline(always)]
fn waiting(name: Option<&'static CStr>, from: usize, call: impl FnOnce() -> usize) -> usize {
    let entered = name.and_then(|name| constructs::enter_wait(name, from));
    let result = call();
    entered.inspect(|()| constructs::exit_wait());
    result
}

/// What the runtime passes to each member in place of the region's data.
#[repr(C, align(64))]
struct Job {
    first_word: usize,
    body: usize,
    data: usize,
    whole: Option<&'static CStr>,
    opener: libc::pthread_t,
    team: Team,
    thread_number: usize,
}

#[inline(always)]
fn parallel(
    words: &mut Words,
    (whole, first_word): (Option<&'static CStr>, usize),
    call: impl FnOnce(&Words) -> usize,
) -> usize {
    let [body, data, ..] = *words;
    let Some(team) = constructs::open(body, words.as_ptr() as usize) else { return call(words) };
    let Function(name, bindings) = function!(omp_get_thread_num);
    // SAFETY: `pthread_self` only reads the thread pointer.
    let opener = unsafe { libc::pthread_self() };
    let job = Job {
        first_word,
        body,
        data,
        whole,
        opener,
        team,
        thread_number: bindings.address_for(name, body),
    };
    (words[0], words[1]) = (run_share as Body as usize, &raw const job as usize);
    let result = call(words);
    constructs::leave();
    result
}

unsafe extern "C" fn run_share(job: usize) {
    // SAFETY: the job outlives the region, and its functions are the program's and the runtime's.
    unsafe {
        let job = &*(job as *const Job);
        let is_opener = job.opener == libc::pthread_self();
        if !is_opener {
            constructs::join(
                job.team,
                core::mem::transmute::<usize, extern "C" fn() -> u32>(job.thread_number)(),
            );
        }
        job.whole.and_then(|name| constructs::enter_loop(name, job.body));
        run_body(job.body, job.data);
        if job.whole.is_some() {
            constructs::exit_loop();
        }
        if is_opener {
            constructs::enter_closing_barrier();
        } else {
            constructs::leave();
        }
    }
}

/// # Safety
/// `body` is the function of a region or task, and `data` is its argument.
#[inline(always)]
pub unsafe fn run_body(body: usize, data: usize) {
    let outer = State::current().map(|state| (state, state.running.replace(body)));
    // SAFETY: see above.
    unsafe { core::mem::transmute::<usize, Body>(body)(data) };
    outer.inspect(|(state, outer)| state.running.set(*outer));
}
