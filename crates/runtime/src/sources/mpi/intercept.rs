//! Where every wrapper leads.

use core::ffi::c_int;

use skewline_recorder::{PerThread, Recording, Thread};
use skewline_sys::symbol::{lookup_anywhere, lookup_next};

use super::call::{Call, forward};
use super::function::{Function, Kind};
use super::{collectives, communicators, completion, messages, one_sided, startup};

/// `MPI_ERR_OTHER`, or at least an error, in every interface.
const NO_SUCH_FUNCTION: c_int = 16;

/// The wrapper that the thread is in. Libraries call their own functions, and bindings and other
/// tools go from `MPI_` to `PMPI_`; only the outermost call is the program's.
#[derive(Clone, Copy)]
pub struct OuterCall {
    /// 0 for none.
    anchor: usize,
    is_poll: bool,
    /// False inside a call, and in a thread that makes none, such as one of the library's own.
    pub is_between_calls: bool,
}

// SAFETY: zeros stand for no call.
pub static OUTER_CALL: PerThread<OuterCall> = unsafe { PerThread::new() };

/// An error handler may have jumped or thrown out of the outer call, which closed its region.
#[cold]
fn is_inside(outer: OuterCall, anchor: usize, recording: &mut Recording) -> bool {
    let is_open =
        || recording.calls().iter().rev().any(|call| call.entry.stack_pointer == outer.anchor);
    anchor < outer.anchor && (outer.is_poll || { is_open }())
}

/// # Safety
/// `arguments` are those of the program's call of `function`, and a spare word, in the wrapper's
/// frame.
#[inline(never)]
pub unsafe fn intercept(
    function: &'static Function,
    is_profiling: bool,
    arguments: &mut [usize],
) -> c_int {
    if matches!(function.kind, Kind::Init | Kind::Session | Kind::Newcomer) {
        prepare(function.kind);
    }
    let real = function.real[usize::from(is_profiling)].address();
    if real == 0 {
        return NO_SUCH_FUNCTION;
    }
    // SAFETY: see above.
    unsafe { measure(function, real, arguments).unwrap_or_else(|| forward(real, arguments)) }
}

#[cold]
fn prepare(kind: Kind) {
    if startup::has_new_modules() {
        skewline_sys::weak::unbind(super::is_wrapped, |name| {
            lookup_next(name).or_else(|| lookup_anywhere(name))
        });
    }
    match kind {
        Kind::Init => startup::detect(),
        Kind::Session => startup::note_session(),
        _ => {}
    }
}

/// `None` if the call is not to be recorded, and has not been made.
#[inline(always)]
unsafe fn measure(
    function: &'static Function,
    real: usize,
    arguments: &mut [usize],
) -> Option<c_int> {
    let (abi, anchor) = (startup::abi_for(function.kind)?, arguments.as_ptr() as usize);
    let mut recording = Recording::quickly().or_else(Recording::for_event)?;
    let thread: &Thread = recording.thread;
    let outer = OUTER_CALL.of(thread)?;
    if outer.get().anchor != 0 && is_inside(outer.get(), anchor, &mut recording) {
        return None;
    }
    // SAFETY: the caller vouches for the arguments.
    let mut call = unsafe { Call::begin(recording, function, abi, real, arguments) }?;
    outer.set(OuterCall { anchor, is_poll: function.is_poll, is_between_calls: false });
    let result = match function.kind {
        Kind::Message(flags) => messages::message(&mut call, flags),
        Kind::Complete(completes) => completion::complete(&mut call, completes),
        Kind::Start | Kind::FreeRequest | Kind::Cancel => completion::handle_requests(&call),
        Kind::Collective(pattern, spread) => collectives::collective(&call, pattern, spread),
        Kind::File(direction, is_collective) => {
            collectives::file_access(&call, direction, is_collective)
        }
        Kind::Create(creates) => communicators::create(&call, creates),
        Kind::Free => communicators::free(&call),
        Kind::Access(kind) => one_sided::access(&call, kind),
        Kind::Epoch(step) => one_sided::synchronise(&call, step),
        Kind::Init => startup::init(&call),
        Kind::Finalize => startup::finalize(&call),
        Kind::Plain | Kind::Session | Kind::Newcomer => plain(&call),
    };
    outer.set(OuterCall { anchor: 0, is_poll: false, is_between_calls: true });
    Some(result)
}

#[inline(never)]
fn plain(call: &Call) -> c_int {
    call.run(|_| {})
}
