//! VampirTrace's plugin interface, as in `crates/libraries/api/include/vt_plugin_cntr.h`.

use core::ffi::{CStr, c_char, c_void};

use skewline_format::annotation::series_flags::{
    ABSOLUTE, ACCUMULATED, DOUBLE, FROM_START, POINT, SIGNED, SINCE_LAST, UNSIGNED, UNTIL_NEXT,
};

use super::interface::{
    Clock, Current, Interface, Kind, LACKS_FUNCTION, List, Metric, Returned, Subscribe, Switch,
    UNKNOWN_KIND,
};

pub const ENTRY: &CStr = c"get_info";

#[repr(C)]
struct Info {
    version: u32,
    init: Option<unsafe extern "C" fn() -> i32>,
    get_event_info: Option<unsafe extern "C" fn(*mut c_char) -> *const c_void>,
    add_counter: Option<unsafe extern "C" fn(*mut c_char) -> i32>,
    enable_counter: Option<Switch>,
    disable_counter: Option<Switch>,
    is_thread_registered: Option<unsafe extern "C" fn() -> i32>,
    run_per: u32,
    synch: u32,
    get_current_value: Option<Current>,
    set_pform_wtime_function: Option<unsafe extern "C" fn(Clock)>,
    get_all_values: Option<List>,
    set_callback_function: Option<Subscribe>,
    finalize: Option<unsafe extern "C" fn()>,
}

#[repr(C)]
struct MetricInfo {
    name: *mut c_char,
    unit: *const c_char,
    properties: u32,
}

const _: () = assert!(size_of::<Info>() == 104 && size_of::<MetricInfo>() == 24);

/// # Safety
/// `entry` is a plugin's [`ENTRY`].
pub unsafe fn interface(entry: usize) -> Result<Interface, &'static str> {
    // SAFETY: see above.
    let info =
        unsafe { core::mem::transmute::<usize, extern "C" fn() -> Returned<Info>>(entry) }().info;
    let kind = match info.synch {
        0 => info.get_current_value.map(Kind::Current),
        1 => info.get_all_values.map(Kind::ListAtEvents),
        2 => info.get_all_values.map(Kind::ListAtEnd),
        3 => info.set_callback_function.map(Kind::Pushed),
        _ => return Err(UNKNOWN_KIND),
    };
    Ok(Interface {
        scope: info.run_per,
        kind: kind.ok_or(LACKS_FUNCTION)?,
        rest_ticks: 0,
        gives_lists_away: false,
        set_clock: info.set_pform_wtime_function,
        init: info.init.ok_or(LACKS_FUNCTION)?,
        describe: info.get_event_info.ok_or(LACKS_FUNCTION)?,
        metric,
        add_counter: info.add_counter.ok_or(LACKS_FUNCTION)?,
        enable: info.enable_counter,
        disable: info.disable_counter,
        is_own_thread: info.is_thread_registered,
        synchronize: None,
        finalize: info.finalize,
    })
}

unsafe fn metric(all: *const c_void, index: usize) -> Option<Metric> {
    // SAFETY: the caller stops at the entry without a name, of which only that is read.
    let info = unsafe {
        let entry = all.cast::<MetricInfo>().add(index);
        (!(*entry).name.is_null()).then(|| &*entry)?
    };
    let has = |bit: u32| info.properties & 1 << bit != 0;
    let choose = |choices: &[(u32, u32)], usual| {
        choices.iter().find(|&&(bit, _)| has(bit)).map_or(usual, |&(_, flag)| flag)
    };
    // As in VampirTrace's traces, a counter that says nothing is accumulated from the start.
    let mode = choose(&[(1, ABSOLUTE)], ACCUMULATED);
    let usual = if mode == ABSOLUTE { POINT } else { FROM_START };
    let interval = choose(&[(2, FROM_START), (3, POINT), (4, SINCE_LAST), (5, UNTIL_NEXT)], usual);
    let value_type = choose(&[(9, DOUBLE), (8, DOUBLE), (6, SIGNED)], UNSIGNED);
    Some(Metric {
        name: info.name,
        unit: info.unit,
        flags: mode | interval | value_type,
        exponent: 0,
        is_single: has(8) && !has(9),
    })
}
