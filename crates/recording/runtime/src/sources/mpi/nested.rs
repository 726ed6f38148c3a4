//! Calls that are made inside another.
//!
//! Most are no calls of the program's: libraries call their own functions, and bindings and other
//! tools go from `MPI_` to `PMPI_`. But a callback of the program may communicate too.

use skewline_recorder::Recording;
use skewline_recorder::code::AddressMap;
use skewline_sys::signal::Blocked;

use super::function::{Function, Kind};
use super::startup;

#[derive(Clone, Copy, PartialEq)]
enum Caller {
    Library,
    /// Of Fortran or C++, which call either name.
    Binding,
    /// The program or a tool.
    Other,
}

impl Caller {
    fn named(file_name: &[u8]) -> Caller {
        const BINDINGS: [&str; 7] = [
            "libmpi_mpifh",
            "libmpi_use",
            "libmpi_cxx",
            "libmpifort",
            "libmpicxx",
            "libmpichfort",
            "libmpichcxx",
        ];
        const LIBRARIES: [&str; 7] =
            ["libmpi.", "libmpi_", "libmpi-", "libmpich", "libopen-", "libmca_", "mca_"];
        let is_any = |starts: &[&str]| starts.iter().any(|it| file_name.starts_with(it.as_bytes()));
        match (is_any(&BINDINGS), is_any(&LIBRARIES)) {
            (true, _) => Caller::Binding,
            (_, true) => Caller::Library,
            _ => Caller::Other,
        }
    }
}

/// By the region of the inner call.
static CALLERS: AddressMap<Caller> = AddressMap::new();

/// Whether a call of `inner` during one of `outer` is to be recorded.
///
/// # Safety
/// `anchor` lies in the frame of the inner call's wrapper.
#[inline(never)]
pub unsafe fn is_recorded(
    recording: &mut Recording,
    [outer, inner]: [&'static Function; 2],
    is_profiling: bool,
    anchor: usize,
) -> bool {
    let is_passed_on = is_profiling && core::ptr::eq(outer, inner);
    let is_silent = matches!(
        inner.kind,
        Kind::Plain | Kind::Init | Kind::Finalize | Kind::OpenSession | Kind::CloseSession
    );
    // SAFETY: see above.
    let region = (!is_passed_on && !is_silent)
        .then(|| unsafe { recording.call_region(inner.name(), anchor) });
    let Some(region) = region.flatten() else { return false };
    let caller = CALLERS.get(region as usize).unwrap_or_else(|| {
        let module = recording.calling_module(anchor);
        let caller = module.map_or(Caller::Library, |name| Caller::named(name.as_ref()));
        CALLERS.get_or_insert(region as usize, caller, &Blocked::all())
    });
    let is_programs = caller == Caller::Binding || caller == Caller::Other && !is_profiling;
    // A poll gets its region only afterwards, so nothing can be recorded within it.
    if is_programs && outer.is_poll {
        let message = "a callback communicated from inside a test or a probe, and its calls were not recorded";
        if first_time!() {
            startup::report(recording.thread.process, message);
        }
    }
    is_programs && !outer.is_poll
}

/// For a call that an error handler has left by a jump or an exception. A send that failed so
/// shows as a message without a receive.
#[cold]
pub fn note_abandoned(recording: &Recording, function: &Function) {
    if matches!(
        function.kind,
        Kind::Collective(..) | Kind::Create(_) | Kind::Access(_) | Kind::Read(..) | Kind::Write(_)
    ) {
        let message = "an error handler jumped or threw out of a call, which counts as made; later waits may be wrong";
        if first_time!() {
            startup::report(recording.thread.process, message);
        }
    }
}
