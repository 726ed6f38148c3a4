//! The releases whose binary interface this library has. It is installed once under the name of each.
//!
//! The rest of the crate has the layouts and numbers of 7.0, which 7.1 shares. What 7.2 has changed is here.

use std::ffi::CStr;
use std::sync::OnceLock;

use super::*;

/// The second number of the release, from the name of this file.
fn minor() -> i32 {
    static MINOR: OnceLock<i32> = OnceLock::new();
    // SAFETY: `dladdr` fills the structure if it succeeds, with a name that lasts as long as the library.
    let name = || unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(minor as *const _, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))
    };
    *MINOR.get_or_init(|| match name().map(CStr::to_bytes) {
        Some([.., b'7', b'.', digit @ (b'1' | b'2')]) => (digit - b'0').into(),
        _ => 0,
    })
}

pub fn version() -> i32 {
    VERSION | minor() << 16
}

/// 7.2 has put three new ways of stepping through the events among the others.
pub fn enumeration_step(given: i32) -> i32 {
    const FIRST_OF_COMPONENT: i32 = 2;
    const OF_CPU: i32 = 16;
    const AVAILABLE_ON_CPU: i32 = 17;
    match given {
        _ if minor() < 2 || given < FIRST_OF_COMPONENT => given,
        FIRST_OF_COMPONENT => ENUM_FIRST,
        OF_CPU => ENUM_EVENTS,
        AVAILABLE_ON_CPU => PRESET_ENUM_AVAIL,
        _ if given < OF_CPU => given - 1,
        _ => given - 3,
    }
}

/// In 7.2, a count of qualifiers and two arrays of their texts follow. The presets here have none.
///
/// # Safety
/// `place` has room for the release's own structure.
pub unsafe fn write_event_info(place: *mut EventInfo, info: EventInfo) {
    const QUALIFIER_BYTES: usize = 4 + 2 * 8 * 1024;
    // SAFETY: see above.
    unsafe {
        place.write(info);
        place.add(1).cast::<u8>().write_bytes(0, if minor() < 2 { 0 } else { QUALIFIER_BYTES });
    }
}

/// Room for a component's description in any release's layout.
pub type ComponentBytes = [u64; (size_of::<ComponentInfo>() + PARTIAL_BYTES).div_ceil(8)];
/// After `disabled`, 7.2 has a reason and a flag for being partly so.
const PARTIAL_BYTES: usize = 1024 + 4;

pub fn write_component_info(place: &mut ComponentBytes, info: &ComponentInfo) {
    use std::mem::offset_of;
    let (front, words) =
        (offset_of!(ComponentInfo, initialized), offset_of!(ComponentInfo, pmu_names));
    let shift = if minor() < 2 { 0 } else { PARTIAL_BYTES };
    let middle_end = offset_of!(ComponentInfo, kind) + size_of::<i32>();
    let parts = [
        (0..front, 0),
        (front..middle_end, front + shift),
        (words..size_of::<ComponentInfo>(), (middle_end + shift).next_multiple_of(8)),
    ];
    for (range, start) in parts {
        // SAFETY: each part lies in both structures.
        unsafe {
            let from = std::ptr::from_ref(info).cast::<u8>().add(range.start);
            place.as_mut_ptr().cast::<u8>().add(start).copy_from(from, range.len());
        }
    }
}
