//! NVTX. Each module that contains it loads the library named in `NVTX_INJECTION64_PATH`, and has
//! it fill in tables of functions.
//!
//! The handle of a domain or a registered string is the id of its [`Name`].

use core::ffi::{c_char, c_int, c_uint, c_void};

use libc::wchar_t;
use skewline_format::annotation::NVTX_VARIABLE;
use skewline_format::files::RUNTIME_LIBRARY;
use skewline_recorder::{Name, Process, Thread, code};
use skewline_sys::signal::Blocked;
use skewline_sys::text::{Lossy, Text};

use super::{bytes_of, kept, process, ranges, record};
use crate::follow::Environment;

/// Longer names are cut.
type Label = Text<512>;
/// What NVTX itself returns from a push or a pop when no tool is attached.
const NO_DEPTH: c_int = -2;

#[repr(C)]
struct Attributes {
    version: u16,
    size: u16,
    category_colour_and_payload: [u32; 7],
    message_type: i32,
    message: *const c_void,
}

const _: () = assert!(size_of::<Attributes>() == 48);

/// The forms in which a name arrives.
trait Message: Copy {
    /// # Safety
    /// The pointer is null or as NVTX requires. This holds for every function in the tables.
    unsafe fn append_to(self, label: &mut Label);
}

type Narrow = *const c_char;
type Wide = *const wchar_t;
type Rich = *const Attributes;

impl Message for Narrow {
    unsafe fn append_to(self, label: &mut Label) {
        // SAFETY: see the trait.
        label.push(unsafe { bytes_of(self) });
    }
}

impl Message for Wide {
    unsafe fn append_to(self, label: &mut Label) {
        // SAFETY: see the trait. A null pointer ends the units before the first.
        let units = (0..).map_while(|index| unsafe { self.wrapping_add(index).as_ref() });
        for &unit in units.take_while(|&&unit| unit != 0) {
            let character = char::from_u32(u32::from_ne_bytes(unit.to_ne_bytes()))
                .unwrap_or(char::REPLACEMENT_CHARACTER);
            label.push(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
}

impl Message for Rich {
    unsafe fn append_to(self, label: &mut Label) {
        // SAFETY: see the trait; the type says what the message points to.
        unsafe {
            if self.is_null() || usize::from((*self).size) < size_of::<Attributes>() {
                return;
            }
            match ((*self).message_type, (*self).message) {
                (1, message) => (message as Narrow).append_to(label),
                (2, message) => (message as Wide).append_to(label),
                (3, handle) => label.push(text_of(handle as usize)),
                _ => {}
            }
        }
    }
}

fn text_of(handle: usize) -> &'static [u8] {
    Name::with_id(handle as u32).map_or(b"", Name::text)
}

/// `DOMAIN:MESSAGE`, or only the message in the default domain.
unsafe fn label(domain: usize, message: impl Message) -> Label {
    let mut label = Label::of(text_of(domain));
    label.push(if domain == 0 { b"" } else { b":" });
    let start = label.as_bytes().len();
    // SAFETY: see `Message`.
    unsafe { message.append_to(&mut label) };
    if label.as_bytes().len() == start {
        label.push(b"[unnamed]");
    }
    if label.is_full() {
        report_cut(label.as_bytes().len());
    }
    label
}

#[cold]
fn report_cut(bytes: usize) {
    if let Some(process) = process().filter(|_| first_time!()) {
        let message = format_args!(
            "names from NVTX end after {bytes} bytes, and those that start alike are one"
        );
        process.report_gap("cut-names", 1, message, &Blocked::all());
    }
}

/// NVTX loads one tool, and only once the program uses it.
pub(super) fn report_other_tool(process: &Process, blocked: &Blocked) {
    let environment = Environment::own();
    let file_name = |path| <[u8]>::rsplit(path, |&byte| byte == b'/').next();
    let tool = environment.get(NVTX_VARIABLE).and_then(file_name);
    let tool = tool.filter(|name| !name.is_empty() && !name.ends_with(RUNTIME_LIBRARY.as_bytes()));
    // A link may lead to a file with a version after its name.
    let is_loaded =
        |tool: &&[u8]| code::is_mapped(|path| path.windows(tool.len()).any(|part| part == *tool));
    if let Some(tool) = tool.filter(is_loaded) {
        let message =
            format_args!("NVTX is left to another tool: {NVTX_VARIABLE} names {}", Lossy(tool));
        process.report_gap("lost-events", 1, message, blocked);
    }
}

/// Each domain has a stack of its own. Family 0 is that of Skewline's annotations.
fn family(domain: usize) -> u32 {
    (domain as u32).wrapping_add(1)
}

unsafe extern "C" fn mark_in<M: Message>(domain: usize, message: M) {
    // SAFETY: see `Message`.
    record(|recording| recording.mark(unsafe { label(domain, message) }.as_bytes()));
}

unsafe extern "C" fn push_in<M: Message>(domain: usize, message: M) -> c_int {
    // SAFETY: see `Message`.
    let label = unsafe { label(domain, message) };
    record(|recording| recording.enter_in_family(label.as_bytes(), family(domain)));
    NO_DEPTH
}

extern "C" fn pop_in(domain: usize) -> c_int {
    record(|recording| recording.exit_family(family(domain), b"nvtxRangePop"));
    NO_DEPTH
}

unsafe extern "C" fn start_in<M: Message>(domain: usize, message: M) -> u64 {
    // SAFETY: see `Message`.
    ranges::start(unsafe { label(domain, message) }.as_bytes())
}

extern "C" fn end_in(_domain: usize, range: u64) {
    ranges::end(range);
}

unsafe extern "C" fn handle_in<M: Message>(_domain: usize, message: M) -> usize {
    // SAFETY: see `Message`.
    kept(Name::of(unsafe { label(0, message) }.as_bytes())).map_or(0, |name| name.id() as usize)
}

macro_rules! in_default_domain {
    ($($name:ident => $general:ident $(-> $result:ty)?;)*) => {$(
        unsafe extern "C" fn $name<M: Message>(message: M) $(-> $result)? {
            // SAFETY: see `Message`.
            unsafe { $general(0, message) }
        }
    )*};
}

in_default_domain! {
    mark => mark_in;
    push => push_in -> c_int;
    start => start_in -> u64;
    handle => handle_in -> usize;
}

extern "C" fn pop() -> c_int {
    pop_in(0)
}

extern "C" fn end(range: u64) {
    ranges::end(range);
}

unsafe extern "C" fn name_thread<M: Message>(tid: u32, message: M) {
    if let Some(process) = process() {
        // SAFETY: see `Message`.
        Thread::give_name_by_tid(process, tid, unsafe { label(0, message) }.as_bytes());
    }
}

type Function = *const ();

#[repr(C)]
struct Callbacks {
    size: usize,
    /// Gives a module's table, whose entries point to the places of its functions.
    table_of: unsafe extern "C" fn(c_int, &mut *const *mut Function, &mut c_uint) -> c_int,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(
    export_table: unsafe extern "C" fn(u32) -> Option<&'static Callbacks>,
) -> c_int {
    const CALLBACKS: u32 = 1;
    const CORE: c_int = 1;
    const DOMAINS: c_int = 5;
    let functions = [
        (CORE, 1, mark::<Rich> as Function),
        (CORE, 2, mark::<Narrow> as _),
        (CORE, 3, mark::<Wide> as _),
        (CORE, 4, start::<Rich> as _),
        (CORE, 5, start::<Narrow> as _),
        (CORE, 6, start::<Wide> as _),
        (CORE, 7, end as _),
        (CORE, 8, push::<Rich> as _),
        (CORE, 9, push::<Narrow> as _),
        (CORE, 10, push::<Wide> as _),
        (CORE, 11, pop as _),
        (CORE, 14, name_thread::<Narrow> as _),
        (CORE, 15, name_thread::<Wide> as _),
        (DOMAINS, 1, mark_in::<Rich> as _),
        (DOMAINS, 2, start_in::<Rich> as _),
        (DOMAINS, 3, end_in as _),
        (DOMAINS, 4, push_in::<Rich> as _),
        (DOMAINS, 5, pop_in as _),
        (DOMAINS, 10, handle_in::<Narrow> as _),
        (DOMAINS, 11, handle_in::<Wide> as _),
        (DOMAINS, 12, handle::<Narrow> as _),
        (DOMAINS, 13, handle::<Wide> as _),
    ];
    // SAFETY: NVTX passes its own function. A table has a null after its last entry, and its size
    // is the number of that last one or, in some releases, of the null.
    unsafe {
        let Some(callbacks) = process().and_then(|_| export_table(CALLBACKS)) else { return 0 };
        for (module, number, function) in functions {
            let (mut table, mut size) = (core::ptr::null(), 0);
            if (callbacks.table_of)(module, &mut table, &mut size) != 0
                && number <= size
                && let Some(place) = (*table.add(number as usize)).as_mut()
            {
                *place = function;
            }
        }
    }
    1
}
