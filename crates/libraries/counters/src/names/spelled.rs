//! Names that spell out their event, in perf's syntax.

use std::fs;

use super::{malformed, number};
use crate::{Domain, Encoding, Event, Result};

/// `rHEX`
pub fn raw(name: &str) -> Result<Option<Event>> {
    let config = name.strip_prefix('r').and_then(|digits| u64::from_str_radix(digits, 16).ok());
    Ok(config.map(|config| {
        Event::plain(name, "A raw hardware event", Encoding::of(Encoding::RAW, config))
    }))
}

/// `mem:ADDRESS[/LENGTH][:ACCESS]`
pub fn breakpoint(name: &str) -> Result<Option<Event>> {
    let Some(rest) = name.strip_prefix("mem:") else { return Ok(None) };
    let (place, access) = rest.split_once(':').unwrap_or((rest, "rw"));
    let parse = || {
        let (bp_type, what, usual_length) = match access {
            "r" => (1, "Reads of", "4"),
            "w" => (2, "Writes to", "4"),
            "rw" | "wr" => (3, "Reads and writes of", "4"),
            "x" => (4, "Executions of", "8"),
            _ => return None,
        };
        let (address, length) = place.split_once('/').unwrap_or((place, usual_length));
        let (config1, config2) = (number(address)?, number(length)?);
        let encoding =
            Encoding { bp_type, config1, config2, ..Encoding::of(Encoding::BREAKPOINT, 0) };
        Some(Event::plain(name, &format!("{what} address {config1:#x}"), encoding))
    };
    parse()
        .map(Some)
        .ok_or_else(|| malformed(name, "a breakpoint is mem:ADDRESS[/LENGTH][:r|w|rw|x]"))
}

/// `SUBSYSTEM:EVENT`
pub fn tracepoint(name: &str) -> Result<Option<Event>> {
    let Some((subsystem, event)) = name.split_once(':').filter(|_| !name.contains(['/', '.']))
    else {
        return Ok(None);
    };
    let id = fs::read_to_string(format!("/sys/kernel/tracing/events/{subsystem}/{event}/id"));
    Ok(id.ok().and_then(|id| number(id.trim())).map(|id| {
        Event::plain(name, "A kernel tracepoint", Encoding::of(Encoding::TRACEPOINT, id))
            .confined_to(Domain::All)
    }))
}
