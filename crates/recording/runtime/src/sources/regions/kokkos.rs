//! Kokkos's kernels, regions, sections and events, through its interface for tools.
//!
//! Kokkos loads the library that a variable names, and looks each callback up in it. We answer
//! its `getenv` and do not set the variable: Kokkos aborts if a job then names a tool by the other one.
//! Nor do we export the callbacks, where they would take the place of another tool's own.

use core::ffi::{CStr, c_char, c_void};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use skewline_recorder::Name;
use skewline_sys::file::File;
use skewline_sys::signal::Blocked;
use skewline_sys::{glibc, symbol};

use super::{bytes_of, kept, process, ranges, record};
use crate::follow::lookups::{Dlsym, Lookup};
use crate::follow::{Environment, own_library};

/// From Kokkos 3.7 on, and before that.
const VARIABLES: [&str; 2] = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"];

/// The start of the options that name a tool.
const OPTION: &str = "--kokkos-tools-lib";

/// Of the command line that is searched for it.
const MOST_BYTES: usize = 4096;
/// `Kokkos::initialize`, with a command line and with settings.
const INITIALIZE: &[u8] = b"_ZN6Kokkos10initializeERiPPc";
const INITIALIZE_WITH_SETTINGS: &[u8] = b"_ZN6Kokkos10initializeENS_13InitArgumentsE";

/// Loading a tool would replace the callbacks that a module has set through `Kokkos::Tools::Experimental`.
fn has_own_callbacks() -> bool {
    symbol::is_imported_where(|name| {
        name.starts_with(b"_ZN6Kokkos5Tools12Experimental")
            && holds(name, "set_")
            && holds(name, "callback")
    })
}

fn holds(bytes: &[u8], text: &str) -> bool {
    // SAFETY: both are slices.
    !unsafe { libc::memmem(bytes.as_ptr().cast(), bytes.len(), text.as_ptr().cast(), text.len()) }
        .is_null()
}

/// Kernels nest with kernels, and regions with regions.
const KERNELS: u32 = u32::MAX;
const REGIONS: u32 = u32::MAX - 1;

/// What Kokkos is told in place of a variable's value. `None` if it is to get the true one.
pub fn tool(variable: Lookup) -> Option<&'static CStr> {
    let asked = variable.name_from(&VARIABLES)?;
    // The name lies in Kokkos's own module. One that was built without `dlopen` would only warn.
    let place = asked.as_ptr() as usize;
    symbol::is_imported_by(place, b"dlopen").then_some(())?;
    // The texts there tell the release. A newer one would warn of the older variable, and one before 3.4
    // cannot be asked to leave out its fences.
    let [newer, older] = VARIABLES;
    let knows = |text: &str| symbol::segment_at(place).is_some_and(|texts| holds(texts, text));
    let is_older = asked.to_bytes() == older.as_bytes() && !knows(newer) && knows("tool_settings");
    (asked.to_bytes() == newer.as_bytes() || is_older).then_some(())?;
    let (process, environment) = (process()?, Environment::own());
    let mut arguments = [0; MOST_BYTES];
    let arguments = File::read_start(c"/proc/self/cmdline", &mut arguments).unwrap_or_default();
    let option = Some(OPTION).filter(|option| holds(arguments, option));
    let variable = VARIABLES.into_iter().find(|name| environment.get(name).is_some());
    // An older Kokkos aborts if the program's code names another tool than the variable does.
    let may_name_tool = || {
        !symbol::is_imported(INITIALIZE)
            || symbol::is_imported(INITIALIZE_WITH_SETTINGS)
            || arguments.len() == MOST_BYTES
    };
    let reason = match variable.or(option) {
        Some(name) => ["are left to another tool: ", name, " names one"],
        None if has_own_callbacks() => {
            ["are left to another tool: ", "the program", " sets callbacks"]
        }
        None if is_older && may_name_tool() => [
            "are not recorded: before 3.7, ",
            "Kokkos",
            " aborts if the program names a tool too, which this one might",
        ],
        None => return own_library(),
    };
    if first_time!() {
        let [start, name, end] = reason;
        let message = format_args!("Kokkos's kernels and regions {start}{name}{end}");
        process.report_gap("lost-events", 1, message, &Blocked::all());
    }
    None
}

pub fn answer_to(lookup: Lookup) -> Option<Dlsym> {
    let name = lookup.name_from(&["kokkosp_"]).filter(|_| glibc::is_own_handle(lookup.handle))?;
    callback(name).map(|_| find as Dlsym)
}

unsafe extern "C" fn find(_: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: the program passes a C string.
    callback(unsafe { CStr::from_ptr(name) }).map_or(0, |it| it as usize)
}

fn callback(name: &CStr) -> Option<*const ()> {
    Some(match name.to_bytes().strip_prefix(b"kokkosp_")? {
        b"request_tool_settings" => request_settings as _,
        b"begin_parallel_for" | b"begin_parallel_reduce" | b"begin_parallel_scan" => {
            begin_kernel as _
        }
        b"end_parallel_for" | b"end_parallel_reduce" | b"end_parallel_scan" => end_kernel as _,
        b"push_profile_region" => push_region as _,
        b"pop_profile_region" => pop_region as _,
        b"create_profile_section" => create_section as _,
        b"start_profile_section" => start_section as _,
        b"stop_profile_section" => stop_section as _,
        b"destroy_profile_section" => destroy_section as _,
        b"profile_event" => event as _,
        _ => return None,
    })
}

/// Unless a tool declines, Kokkos waits for the device before and after each kernel.
extern "C" fn request_settings(count: u32, requires_fences: &mut bool) {
    *requires_fences &= count == 0;
}

unsafe extern "C" fn begin_kernel(name: *const c_char, _device: u32, id: &mut u64) {
    *id = 0;
    // SAFETY: Kokkos passes a C string, here and below.
    record(|recording| recording.enter_in_family(unsafe { bytes_of(name) }, KERNELS));
}

extern "C" fn end_kernel(_id: u64) {
    record(|recording| recording.exit_family(KERNELS, b"the end of a Kokkos kernel"));
}

unsafe extern "C" fn push_region(name: *const c_char) {
    // SAFETY: see above.
    record(|recording| recording.enter_in_family(unsafe { bytes_of(name) }, REGIONS));
}

extern "C" fn pop_region() {
    record(|recording| recording.exit_family(REGIONS, b"Kokkos::Profiling::popRegion"));
}

unsafe extern "C" fn event(name: *const c_char) {
    // SAFETY: see above.
    record(|recording| recording.mark(unsafe { bytes_of(name) }));
}

/// Sections may overlap, so each passage is a range. A section's id is its place here.
struct Section {
    /// The id of its name; 0 if the place is free.
    name: AtomicU64,
    /// The range that is open, or 0.
    range: AtomicU64,
}

static SECTIONS: [Section; 1024] =
    [const { Section { name: AtomicU64::new(0), range: AtomicU64::new(0) } }; _];

unsafe extern "C" fn create_section(name: *const c_char, id: &mut u32) {
    // SAFETY: see above.
    let place = Name::of(unsafe { bytes_of(name) }).and_then(|name| {
        SECTIONS
            .iter()
            .position(|it| it.name.compare_exchange(0, name.id().into(), Relaxed, Relaxed).is_ok())
    });
    *id = kept(place).map_or(u32::MAX, |place| place as u32);
}

extern "C" fn start_section(id: u32) {
    if let Some(section) = SECTIONS.get(id as usize).filter(|it| it.range.load(Relaxed) == 0)
        && let Some(name) = Name::with_id(section.name.load(Relaxed) as u32)
    {
        section.range.store(ranges::start(name.text()), Relaxed);
    }
}

extern "C" fn stop_section(id: u32) {
    let range = SECTIONS.get(id as usize).map(|it| it.range.swap(0, Relaxed));
    range.into_iter().filter(|&range| range != 0).for_each(ranges::end);
}

extern "C" fn destroy_section(id: u32) {
    stop_section(id);
    SECTIONS.get(id as usize).inspect(|it| it.name.store(0, Relaxed));
}
