//! Every event that is not a preset. It gets a code when its name is first used.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use skewline_counters::Event;

use crate::abi::*;
use crate::shared::Shared;
use crate::status::Result;

struct Known {
    events: Vec<Event>,
    codes: BTreeMap<String, i32>,
}

static KNOWN: Shared<Known> = Shared::new(Known { events: Vec::new(), codes: BTreeMap::new() });

fn remember(event: Event) -> i32 {
    KNOWN.with(|Known { events, codes }| {
        *codes.entry(event.name().into()).or_insert_with(|| {
            events.push(event);
            NATIVE_MASK | (events.len() - 1) as i32
        })
    })
}

pub fn code(name: &str) -> Result<i32> {
    match KNOWN.with(|known| known.codes.get(name).copied()) {
        Some(code) => Ok(code),
        None => Ok(remember(Event::find(name)?)),
    }
}

pub fn event(code: i32) -> Result<Event> {
    Ok(KNOWN
        .with(|known| known.events.get((code ^ NATIVE_MASK) as usize).cloned())
        .ok_or(ENOEVNT)?)
}

/// The codes of the events that open. Each variant of a processor's event is one of its own.
pub fn available() -> &'static [i32] {
    static CODES: OnceLock<Vec<i32>> = OnceLock::new();
    let listed = |event: Event| match event.name() {
        name if name.starts_with("PAPI_") || event.probe().is_err() => None,
        name if name.contains([':', '/']) => Some(remember(event)),
        // PAPI's users know the kernel's generic events by libpfm4's spelling.
        name => code(&format!("perf::{}", name.to_ascii_uppercase())).ok(),
    };
    CODES.get_or_init(|| Event::all().into_iter().filter_map(listed).collect())
}
