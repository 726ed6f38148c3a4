//! The processor's own event names, from libpfm4 if it is installed.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{iter, mem};

use super::malformed;
use skewline_sys::perf::Attributes;

use crate::{Domain, Encoding, Event, Result};

const FOR_PERF_EVENT: c_int = 1;
const USER_MODE: c_int = 8;
const NOT_FOUND: c_int = -4;
const CORE_PMU: c_int = 1;
const UNCORE_PMU: c_int = 2;
const UNIT_MASK: c_int = 1;
/// Above every PMU's id. The library refuses those that it does not know.
const PMU_LIMIT: c_int = 2048;

// In these four, a size of 0 stands for the first version of the layout.

#[repr(C)]
struct PmuInfo {
    name: *const c_char,
    description_and_size: [usize; 2],
    id: c_int,
    kind: c_int,
    event_count: c_int,
    first_event: c_int,
    counters: [c_int; 3],
    /// Bit 0: the PMU is present.
    flags: u32,
}

#[repr(C)]
struct EventInfo {
    name: *const c_char,
    description: *const c_char,
    alias_size_and_code: [usize; 3],
    pmu: c_int,
    type_and_index: [c_int; 2],
    attribute_count: c_int,
    rest: [c_int; 2],
}

#[repr(C)]
struct AttributeInfo {
    name: *const c_char,
    description: *const c_char,
    alias_size_and_code: [usize; 3],
    kind: c_int,
    rest: [c_int; 7],
}

#[repr(C)]
struct Translation {
    attributes: *mut Attributes,
    full_name_and_size: [usize; 2],
    index: c_int,
    rest: [c_int; 3],
}

struct Library {
    strerror: unsafe extern "C" fn(c_int) -> *const c_char,
    pmu_info: unsafe extern "C" fn(c_int, *mut PmuInfo) -> c_int,
    next_event: unsafe extern "C" fn(c_int) -> c_int,
    event_info: unsafe extern "C" fn(c_int, c_int, *mut EventInfo) -> c_int,
    attribute_info: unsafe extern "C" fn(c_int, c_int, c_int, *mut AttributeInfo) -> c_int,
    encode: unsafe extern "C" fn(*const c_char, c_int, c_int, *mut Translation) -> c_int,
}

/// The library is not safe for threads.
fn library() -> Option<MutexGuard<'static, Library>> {
    static LIBRARY: OnceLock<Option<Mutex<Library>>> = OnceLock::new();
    let library = LIBRARY.get_or_init(|| Library::load().map(Mutex::new)).as_ref()?;
    Some(library.lock().unwrap_or_else(PoisonError::into_inner))
}

/// # Safety
/// `F` is the type of the function `name`.
unsafe fn function<F>(handle: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the handle is open, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(handle, name.as_ptr());
        (!address.is_null()).then(|| mem::transmute_copy(&address))
    }
}

/// # Safety
/// Zeros are a `T`.
unsafe fn filled<T>(fill: impl FnOnce(*mut T) -> c_int) -> Option<T> {
    // SAFETY: the caller vouches for it.
    let mut value = unsafe { mem::zeroed() };
    (fill(&raw mut value) == 0).then_some(value)
}

/// # Safety
/// `string` is null or a C string.
unsafe fn text(string: *const c_char) -> String {
    if string.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into()
}

impl Library {
    fn load() -> Option<Library> {
        // SAFETY: the types are those of version 4, which the file's name promises.
        unsafe {
            let handle = libc::dlopen(c"libpfm.so.4".as_ptr(), libc::RTLD_NOW);
            if handle.is_null()
                || function::<unsafe extern "C" fn() -> c_int>(handle, c"pfm_initialize")?() != 0
            {
                // The program's next `dlerror` must not tell of this.
                libc::dlerror();
                return None;
            }
            Some(Library {
                strerror: function(handle, c"pfm_strerror")?,
                pmu_info: function(handle, c"pfm_get_pmu_info")?,
                next_event: function(handle, c"pfm_get_event_next")?,
                event_info: function(handle, c"pfm_get_event_info")?,
                attribute_info: function(handle, c"pfm_get_event_attr_info")?,
                encode: function(handle, c"pfm_get_os_event_encoding")?,
            })
        }
    }

    fn pmu(&self, id: c_int) -> Option<PmuInfo> {
        // SAFETY: the struct is plain data.
        unsafe { filled(|info| (self.pmu_info)(id, info)) }
    }

    fn info(&self, index: c_int) -> Option<EventInfo> {
        // SAFETY: the struct is plain data.
        unsafe { filled(|info| (self.event_info)(index, FOR_PERF_EVENT, info)) }
    }

    /// The name and description of each variant of an event.
    fn unit_masks(&self, index: c_int, info: &EventInfo) -> Vec<(String, String)> {
        // SAFETY: the struct is plain data, and the library fills it with C strings.
        let mask = |number| unsafe {
            let attribute: AttributeInfo =
                filled(|info| (self.attribute_info)(index, number, FOR_PERF_EVENT, info))?;
            (attribute.kind == UNIT_MASK)
                .then(|| (text(attribute.name), text(attribute.description)))
        };
        (0..info.attribute_count).filter_map(mask).collect()
    }

    fn event(&self, name: &str) -> std::result::Result<Event, c_int> {
        let c_name = CString::new(name).map_err(|_| NOT_FOUND)?;
        // The library may write fields of a newer `perf_event_attr` than ours.
        let mut room: [Attributes; 4] = Default::default();
        let mut translation = Translation {
            attributes: room.as_mut_ptr(),
            full_name_and_size: [0; 2],
            index: 0,
            rest: [0; 3],
        };
        // SAFETY: both pointers are valid.
        match unsafe {
            (self.encode)(c_name.as_ptr(), USER_MODE, FOR_PERF_EVENT, &raw mut translation)
        } {
            0 => {}
            failure => return Err(failure),
        }
        let Attributes { kind, config, config1, config2, .. } = room[0];
        let encoding = Encoding { config1, config2, ..Encoding::of(kind, config) };
        let info = self.info(translation.index).ok_or(NOT_FOUND)?;
        // SAFETY: the library has filled in a C string.
        let event = Event::plain(name, &unsafe { text(info.description) }, encoding);
        let is_uncore = self.pmu(info.pmu).is_some_and(|pmu| pmu.kind == UNCORE_PMU);
        let is_in_kernel =
            kind == Encoding::TRACEPOINT || super::generic::happens_only_in_kernel(encoding);
        Ok(if is_uncore || is_in_kernel { event.confined_to(Domain::All) } else { event })
    }

    fn events_of(&self, pmu: &PmuInfo) -> Vec<Event> {
        // SAFETY: the call takes a number.
        let next = |&index: &c_int| Some(unsafe { (self.next_event)(index) });
        let indexes = iter::successors(Some(pmu.first_event), next);
        let mut events = Vec::new();
        for (index, info) in indexes.map_while(|index| Some((index, self.info(index)?))) {
            // SAFETY: the library has filled in C strings.
            let name = unsafe { format!("{}::{}", text(pmu.name), text(info.name)) };
            events.extend(self.event(&name));
            for (mask, meaning) in self.unit_masks(index, &info) {
                let described = |event: Event| Event {
                    description: format!("{}: {meaning}", event.description),
                    ..event
                };
                events.extend(self.event(&format!("{name}:{mask}")).map(described));
            }
        }
        events
    }
}

pub fn is_installed() -> bool {
    library().is_some()
}

pub fn find(name: &str) -> Result<Option<Event>> {
    // The library would take the first of a list, and ignore the rest.
    let Some(library) = library().filter(|_| !name.contains(',')) else { return Ok(None) };
    match library.event(name) {
        Ok(event) => Ok(Some(event)),
        Err(failure) if failure == NOT_FOUND || name.is_empty() => Ok(None),
        // SAFETY: the call gives a C string.
        Err(failure) => Err(malformed(name, unsafe { text((library.strerror)(failure)) })),
    }
}

/// The cores' events. A server has the uncore's again for each of a hundred boxes, and no thread can
/// count them.
pub fn all() -> Vec<Event> {
    let Some(library) = library() else { return Vec::new() };
    let pmus = (0..PMU_LIMIT).filter_map(|id| library.pmu(id));
    let present = pmus.filter(|pmu| pmu.flags & 1 != 0 && pmu.kind == CORE_PMU);
    present.flat_map(|pmu| library.events_of(&pmu)).collect()
}
