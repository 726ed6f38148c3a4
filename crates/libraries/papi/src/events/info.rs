//! Describing an event.

use skewline_counters::Preset;

use super::{is_preset, natives, preset, probe};
use crate::abi::*;
use crate::status::{Result, require, status};

/// A category, and the parts of a preset's name that put it there.
const CATEGORIES: [(i32, &str); 11] = [
    (PRESET_BIT_INS, "_INS _IIS _VEC_"),
    (PRESET_BIT_IDL, "_IDL _STL _STAL _MEM_"),
    (PRESET_BIT_BR, "_BR _BTAC"),
    (PRESET_BIT_CND, "_CSR_ _BR_CN _BR_UCN _BR_TKN _BR_NTK _BR_MSP _BR_PRC"),
    (PRESET_BIT_MEM, "_MEM_ _CSR_ _LD_ _SR_ _LST_ _LSU_"),
    (PRESET_BIT_CACH, "_L1_ _L2_ _L3_ _CA_ _PRF_"),
    (PRESET_BIT_L1, "_L1_"),
    (PRESET_BIT_L2, "_L2_"),
    (PRESET_BIT_L3, "_L3_"),
    (PRESET_BIT_TLB, "_TLB_"),
    (PRESET_BIT_FP, "_FP _FM _FAD _FDV _FSQ _FNV _SP _DP"),
];

pub fn categories(preset: &Preset) -> i32 {
    let holds = |parts: &str| parts.split(' ').any(|part| preset.name().contains(part));
    match CATEGORIES.iter().filter(|(_, parts)| holds(parts)).map(|(bit, _)| bit).sum() {
        0 => PRESET_BIT_MSC,
        bits => bits,
    }
}

/// PAPI's name for a kind of sum, and its formula in reverse Polish notation if it needs one.
fn derivation(coefficients: &[i64]) -> (&'static str, String) {
    let step = |(index, coefficient): (usize, &i64)| {
        let sign = if *coefficient < 0 { '-' } else { '+' };
        format!("N{index}|{}|*|{sign}|", coefficient.abs())
    };
    match coefficients {
        [] | [1] => ("NOT_DERIVED", String::new()),
        [1, rest @ ..] if rest.iter().all(|&factor| factor == 1) => ("DERIVED_ADD", String::new()),
        [1, rest @ ..] if rest.iter().all(|&factor| factor == -1) => ("DERIVED_SUB", String::new()),
        _ => (
            "DERIVED_POSTFIX",
            coefficients.iter().enumerate().map(step).fold("0|".into(), |all, step| all + &step),
        ),
    }
}

fn named(code: i32, name: &str, description: &str) -> EventInfo {
    let (symbol, short_description) = (Chars::new(name), Chars::new(description));
    EventInfo {
        code,
        symbol,
        short_description,
        description: Chars::new(description),
        ..EventInfo::default()
    }
}

fn of_preset(code: i32) -> Result<EventInfo> {
    let preset = preset(code)?;
    let mut info = EventInfo {
        categories: categories(preset),
        ..named(code, preset.name(), preset.description())
    };
    let terms = match probe(code) {
        Ok(()) => preset.terms()?,
        Err(failure) => {
            info.note = Chars::new(failure.reason());
            Vec::new()
        }
    };
    for ((_, term), (code, name)) in
        terms.iter().zip(info.term_codes.iter_mut().zip(&mut info.term_names))
    {
        (*code, *name) = (natives::code(term.name())?, Chars::new(term.name()));
        info.term_count += 1;
    }
    let (kind, postfix) = derivation(&terms.iter().map(|term| term.0).collect::<Vec<_>>());
    Ok(EventInfo { derivation: Chars::new(kind), postfix: Chars::new(postfix), ..info })
}

fn of_native(code: i32) -> Result<EventInfo> {
    let event = natives::event(code)?;
    Ok(EventInfo {
        unit: Chars::new(event.unit()),
        ..named(code, event.name(), event.description())
    })
}

pub fn describe(code: i32) -> Result<EventInfo> {
    if is_preset(code) { of_preset(code) } else { of_native(code) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PAPI_get_event_info(code: i32, place: *mut EventInfo) -> i32 {
    status(|| {
        let info = describe(code)?;
        require(!place.is_null(), EINVAL)?;
        // SAFETY: the program passes the structure of its release.
        unsafe { release::write_event_info(place, info) };
        Ok(())
    })
}
