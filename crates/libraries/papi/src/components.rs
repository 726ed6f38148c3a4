//! The two components: one that counts, and one that describes the machine.

use std::ffi::CString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use skewline_counters::{Event, EventSet, Options, overflow_signal};

use crate::abi::*;
use crate::events::{self, natives};
use crate::machine::read_text;
use crate::options::defaults;
use crate::shared::Shared;
use crate::status::{Result, number, require, status};
use crate::{library, library::PAPI_is_initialized};

pub const COUNTERS: i32 = 0;
pub const MAX_MULTIPLEXED: i32 = 384;
/// More than any processor has.
const MAX_COUNTERS: usize = 32;

/// Name, short name and description.
const NAMES: [[&str; 3]; 2] = [
    ["perf_event", "perf", "Skewline's counters, over Linux's perf_event"],
    ["sysdetect", "sysdetect", "Describes the processors of this machine"],
];

static IS_DISABLED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
/// Programs keep the pointers, so each is made once and then updated in place.
static INFOS: Shared<[Option<Box<PaddedInfo>>; 2]> = Shared::new([None, None]);
type PaddedInfo = (ComponentInfo, release::ComponentBytes);

pub fn check(component: i32) -> Result<usize> {
    require((component as usize) < NAMES.len(), ENOCMP).map(|()| component as usize)
}

pub fn require_counters() -> Result<()> {
    require(!IS_DISABLED[COUNTERS as usize].load(SeqCst), ECMP_DISABLED)
}

/// How many of an event that needs a general-purpose counter the kernel accepts in one group.
fn hardware_counters() -> i32 {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        let mut set = EventSet::new(Options::default());
        (0..MAX_COUNTERS).map_while(|_| set.add(Event::find("branch-misses").ok()?).ok()).count()
    }) as i32
}

fn features() -> u32 {
    let reads_directly = read_text("/sys/bus/event_source/devices/cpu/rdpmc")
        .parse()
        .is_ok_and(|mode: u32| mode > 0);
    // In the header's order. Attaching needs no ptrace, but programs wait for their targets only if
    // they are told that it does.
    let features = [
        ("hardware_intr", true),
        ("precise_intr", false),
        ("posix1b_timers", false),
        ("kernel_profile", false),
        ("kernel_multiplex", true),
        ("fast_counter_read", reads_directly),
        ("fast_real_timer", true),
        ("fast_virtual_timer", false),
        ("attach", true),
        ("attach_must_ptrace", true),
        ("cntr_umasks", false),
        ("cpu", true),
        ("inherit", true),
    ];
    (0..).zip(features).map(|(bit, (_, is_on))| u32::from(is_on) << bit).sum()
}

fn describe(index: usize) -> ComponentInfo {
    let [name, short_name, description] = NAMES[index];
    let mut info = ComponentInfo {
        name: Chars::new(name),
        short_name: Chars::new(short_name),
        description: Chars::new(description),
        versions: [env!("CARGO_PKG_VERSION"), "", &read_text("/proc/sys/kernel/osrelease")]
            .map(Chars::new),
        index: index as i32,
        default_domain: DOM_USER,
        domains: DOM_USER,
        default_granularity: GRN_THR,
        granularities: GRN_THR,
        ..ComponentInfo::default()
    };
    if info.index != COUNTERS || require_counters().is_err() {
        return info;
    }
    let names = natives::available().iter().filter_map(|&code| events::name(code).ok());
    let mut pmus: Vec<String> =
        names.filter_map(|name| Some(name.split_once([':', '/'])?.0.into())).collect();
    pmus.dedup();
    for (place, pmu) in info.pmu_names.as_flattened_mut().iter_mut().zip(pmus) {
        *place = CString::new(pmu).unwrap_or_default().into_raw() as usize;
    }
    if let Err(reason) = Event::find("task-clock").and_then(|event| event.probe()) {
        (info.disabled, info.disabled_reason) = (EPERM, Chars::new(reason.to_string()));
    }
    ComponentInfo {
        counters: hardware_counters(),
        multiplexed_counters: MAX_MULTIPLEXED,
        presets: events::available_presets().count() as i32,
        natives: natives::available().len() as i32,
        domains: defaults::available_domains(),
        granularities: GRN_THR | GRN_SYS,
        signal: overflow_signal(),
        features: features(),
        ..info
    }
}

/// Brings the descriptions that have been handed out up to date.
pub fn refresh() {
    INFOS.with(|infos| {
        for (info, shown) in infos.iter_mut().flatten().map(|it| &mut **it) {
            if IS_DISABLED[info.index as usize].load(SeqCst) {
                (info.disabled, info.disabled_reason) =
                    (ECMP_DISABLED, Chars::new("The program has disabled it"));
            }
            if info.index == COUNTERS {
                (info.default_domain, info.default_granularity) =
                    (defaults::domain(), defaults::granularity());
            }
            info.initialized = (info.disabled == OK).into();
            release::write_component_info(shown, info);
        }
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_component_info(component: i32) -> *const release::ComponentBytes {
    let Ok(index) = check(component) else { return std::ptr::null() };
    // Describing may load libpfm4, which must not happen under the lock.
    let fresh = INFOS.with(|infos| infos[index].is_none()).then(|| describe(index));
    let info = INFOS.with(|infos| {
        &raw const infos[index]
            .get_or_insert_with(|| Box::new((fresh.unwrap_or_default(), [0; _])))
            .1
    });
    refresh();
    info
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_num_components() -> i32 {
    NAMES.len() as i32
}

fn index_of(name: Text) -> Result<i32> {
    let name = name.get()?;
    Ok(NAMES.iter().position(|names| names[0] == name).ok_or(ENOCMP)? as i32)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_component_index(name: Text) -> i32 {
    number(|| index_of(name))
}

fn disable(component: i32) -> Result<()> {
    // PAPI uses this code for "too late" as well.
    require(PAPI_is_initialized() == NOT_INITED, ENOINIT)?;
    IS_DISABLED[check(component)?].store(true, SeqCst);
    refresh();
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_disable_component(component: i32) -> i32 {
    status(|| disable(component))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_disable_component_by_name(name: Text) -> i32 {
    status(|| disable(index_of(name)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_num_cmp_hwctrs(component: i32) -> i32 {
    number(|| {
        library::require_initialized()?;
        check(component)?;
        Ok(if component == COUNTERS { hardware_counters() } else { 0 })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_num_hwctrs() -> i32 {
    PAPI_num_cmp_hwctrs(COUNTERS)
}
