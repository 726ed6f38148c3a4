//! Stepping from one event to the next.

use skewline_counters::Preset;

use super::{info, is_preset, natives, preset, probe};
use crate::abi::*;
use crate::components::{self, COUNTERS};
use crate::library;
use crate::status::{Result, number, require};

fn presets() -> impl Iterator<Item = i32> {
    (0..Preset::all().len() as i32).map(|index| PRESET_MASK | index)
}

pub fn available_presets() -> impl Iterator<Item = i32> {
    presets().filter(|&code| probe(code).is_ok())
}

fn next_preset(code: i32, step: i32) -> Option<i32> {
    let is_wanted = |&next: &i32| match step {
        PRESET_ENUM_AVAIL => probe(next).is_ok(),
        PRESET_ENUM_MSC..=PRESET_ENUM_FP => {
            preset(next).is_ok_and(|preset| info::categories(preset) & 1 << step != 0)
        }
        _ => true,
    };
    presets().filter(|&next| step == ENUM_FIRST || next > code).find(is_wanted)
}

fn next_native(code: i32, step: i32) -> Option<i32> {
    let mut codes = natives::available().iter().copied();
    match step {
        ENUM_FIRST => codes.next(),
        ENUM_EVENTS | PRESET_ENUM_AVAIL => codes.skip_while(|&known| known != code).nth(1),
        _ => None,
    }
}

fn next(code: i32, step: i32, component: i32) -> Result<Option<i32>> {
    library::require_initialized()?;
    components::check(component)?;
    if is_preset(code) {
        return Ok(next_preset(code, step));
    }
    require(code & NATIVE_MASK != 0, EINVAL)?;
    let has_events = component == COUNTERS
        && code & UE_MASK == NATIVE_MASK
        && components::require_counters().is_ok();
    Ok(has_events.then(|| next_native(code, step)).flatten())
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_enum_cmp_event(code: Option<&mut i32>, step: i32, component: i32) -> i32 {
    number(|| {
        let code = code.ok_or(EINVAL)?;
        // The end of the list is not a failure to report.
        Ok(next(*code, release::enumeration_step(step), component)?
            .map(|next| *code = next)
            .map_or(ENOEVNT, |()| OK))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_enum_event(code: Option<&mut i32>, step: i32) -> i32 {
    PAPI_enum_cmp_event(code, step, COUNTERS)
}
