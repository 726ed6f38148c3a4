//! Event codes and names.

mod enumerate;
mod info;
pub mod natives;

use skewline_counters::{Event, Preset};

use crate::abi::*;
use crate::status::{Result, status};
use crate::{components, library};

pub use enumerate::{PAPI_enum_event, available_presets};
pub use info::describe;

fn is_preset(code: i32) -> bool {
    code & UE_MASK == PRESET_MASK
}

fn preset(code: i32) -> Result<&'static Preset> {
    Ok(Preset::all().get((code & PRESET_AND_MASK) as usize).ok_or(ENOTPRESET)?)
}

/// What a code stands for. It may still not open.
pub fn event(code: i32) -> Result<Event> {
    components::require_counters()?;
    if is_preset(code) { Ok(Event::find(preset(code)?.name())?) } else { natives::event(code) }
}

pub fn code(name: &str) -> Result<i32> {
    let name = name.strip_prefix("perf_event:::").unwrap_or(name);
    match Preset::all().iter().position(|preset| preset.name().eq_ignore_ascii_case(name)) {
        Some(index) => Ok(PRESET_MASK | index as i32),
        None => natives::code(name),
    }
}

pub fn name(code: i32) -> Result<String> {
    Ok(if is_preset(code) {
        preset(code)?.name().into()
    } else {
        natives::event(code)?.name().into()
    })
}

fn probe(code: i32) -> Result<()> {
    Ok(event(code)?.probe()?)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_event_name_to_code(name: Text, found: Out<i32>) -> i32 {
    status(|| {
        library::require_initialized()?;
        found.set(code(&name.get()?)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_event_code_to_name(code: i32, buffer: Array<u8>) -> i32 {
    status(|| {
        let name = Chars::<{ MAX_STR_LEN as usize }>::new(name(code)?);
        // Programs get away with shorter buffers, so nothing is written after the terminator.
        let terminated = &name.0[..=name.bytes().len()];
        // SAFETY: the buffer has room for `MAX_STR_LEN` bytes.
        unsafe { buffer.first(terminated.len()) }.map(|buffer| buffer.copy_from_slice(terminated))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_query_event(code: i32) -> i32 {
    status(|| probe(code))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_query_named_event(name: Text) -> i32 {
    status(|| probe(code(&name.get()?)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_event_component(code: i32) -> i32 {
    crate::status::number(|| name(code).map(|_| components::COUNTERS))
}
