//! Score-P's metric plugin interface, as in `crates/libraries/api/include/scorep`.

use core::ffi::{c_char, c_void};

use skewline_format::annotation::series_flags::{
    ABSOLUTE, ACCUMULATED, BINARY, DOUBLE, FROM_START, POINT, RELATIVE, SIGNED, SINCE_LAST,
    UNSIGNED, UNTIL_NEXT,
};
use skewline_sys::text::Text;

use super::interface::{
    Clock, Current, Interface, Kind, LACKS_FUNCTION, List, Metric, Optional, Returned, UNKNOWN_KIND,
};

pub fn entry(plugin: &str) -> Text<512> {
    Text::formatted(format_args!("SCOREP_MetricPlugin_{plugin}_get_info"))
}

#[repr(C)]
struct Info {
    plugin_version: u32,
    run_per: u32,
    sync: u32,
    delta_t: u64,
    initialize: Option<unsafe extern "C" fn() -> i32>,
    finalize: Option<unsafe extern "C" fn()>,
    get_event_info: Option<unsafe extern "C" fn(*mut c_char) -> *const c_void>,
    add_counter: Option<unsafe extern "C" fn(*mut c_char) -> i32>,
    get_current_value: Option<Current>,
    get_optional_value: Option<Optional>,
    set_clock_function: Option<unsafe extern "C" fn(Clock)>,
    get_all_values: Option<List>,
    /// In version 0 this is reserved, and may hold anything.
    synchronize: Option<unsafe extern "C" fn(bool, u32)>,
}

#[repr(C)]
struct Properties {
    name: *mut c_char,
    description: *const c_char,
    mode: u32,
    value_type: u32,
    base: u32,
    exponent: i64,
    unit: *const c_char,
}

const _: () = assert!(size_of::<Info>() == 96 && size_of::<Properties>() == 48);

/// # Safety
/// `entry` is a plugin's [`entry`].
pub unsafe fn interface(entry: usize) -> Result<Interface, &'static str> {
    // SAFETY: see above.
    let info =
        unsafe { core::mem::transmute::<usize, extern "C" fn() -> Returned<Info>>(entry) }().info;
    if info.plugin_version > 1 {
        return Err("it needs a later interface than Score-P's version 1");
    }
    let kind = match info.sync {
        0 => info.get_current_value.map(Kind::Current),
        1 => info.get_optional_value.map(Kind::Optional),
        2 => info.get_all_values.map(Kind::ListAtEvents),
        3 => info.get_all_values.map(Kind::ListAtEnd),
        _ => return Err(UNKNOWN_KIND),
    };
    Ok(Interface {
        scope: info.run_per,
        kind: kind.ok_or(LACKS_FUNCTION)?,
        rest_ticks: if info.sync == 0 { 0 } else { info.delta_t },
        gives_lists_away: true,
        set_clock: info.set_clock_function,
        init: info.initialize.ok_or(LACKS_FUNCTION)?,
        describe: info.get_event_info.ok_or(LACKS_FUNCTION)?,
        metric,
        add_counter: info.add_counter.ok_or(LACKS_FUNCTION)?,
        enable: None,
        disable: None,
        is_own_thread: None,
        synchronize: info.synchronize.filter(|_| info.plugin_version == 1),
        finalize: info.finalize,
    })
}

unsafe fn metric(all: *const c_void, index: usize) -> Option<Metric> {
    // SAFETY: the caller stops at the entry without a name, of which only that is read.
    let info = unsafe {
        let entry = all.cast::<Properties>().add(index);
        (!(*entry).name.is_null()).then(|| &*entry)?
    };
    let mode = match info.mode {
        0 => ACCUMULATED | FROM_START,
        mode @ 1..=9 => {
            let place = mode as usize - 1;
            [ACCUMULATED, ABSOLUTE, RELATIVE][place / 3]
                | [POINT, SINCE_LAST, UNTIL_NEXT][place % 3]
        }
        _ => ABSOLUTE | POINT,
    };
    let value_type = match info.value_type {
        0 => SIGNED,
        2 => DOUBLE,
        _ => UNSIGNED,
    };
    Some(Metric {
        name: info.name,
        unit: info.unit,
        flags: mode | value_type | if info.base == 0 { BINARY } else { 0 },
        exponent: info.exponent,
        is_single: false,
    })
}
