//! The routines that spread a struct over several arguments.

use super::strings::{Length, assign};
use crate::abi::*;
use crate::events;
use crate::library;
use crate::machine::devices::{PAPI_enum_dev_type, Value};
use crate::machine::{hardware, modules};
use crate::options::{defaults, settings};
use crate::status::{Result, require, status};

fn assign_all<const N: usize>(strings: [(Array<u8>, Length); N], texts: [&[u8]; N]) {
    strings
        .into_iter()
        .zip(texts)
        .for_each(|((string, length), text)| assign(string, length, text));
}

pub fn event(code: i32, terms: &mut i32, strings: [(Array<u8>, Length); 4]) -> i32 {
    let mut info = EventInfo::default();
    let result = status(|| events::describe(code).map(|found| info = found));
    *terms = info.term_count;
    assign_all(
        strings,
        [
            info.symbol.bytes(),
            info.description.bytes(),
            info.short_description.bytes(),
            info.note.bytes(),
        ],
    );
    result
}

pub fn executable(strings: [(Array<u8>, Length); 2], addresses: [&mut usize; 6]) -> i32 {
    let ExecutableInfo { path, map } = modules::executable();
    assign_all(strings, [path.bytes(), map.name.bytes()]);
    addresses
        .into_iter()
        .zip([map.text, map.data, map.bss].concat())
        .for_each(|(place, address)| *place = address);
    status(library::require_initialized)
}

pub fn hardware(
    numbers: [&mut i32; 5],
    strings: [(Array<u8>, Length); 2],
    revision: &mut f32,
    mhz: &mut f32,
) {
    let info = hardware::info();
    let values = [info.cpus_per_node, info.nodes, info.cpus, info.vendor, info.model];
    numbers.into_iter().zip(values).for_each(|(place, value)| *place = value);
    assign_all(strings, [info.vendor_name.bytes(), info.model_name.bytes()]);
    (*revision, *mhz) = (info.revision, info.mhz);
}

/// The domain or granularity of a set, or the default.
pub fn option(handle: i32, option: i32, allowed: [i32; 2], value: Out<i32>) -> i32 {
    status(|| {
        require(allowed.contains(&option), EINVAL)?;
        value.set(match option {
            DEFDOM => defaults::domain(),
            DEFGRN => defaults::granularity(),
            DOMAIN => settings(handle)?.domain,
            _ => settings(handle)?.granularity,
        })
    })
}

pub fn next_device_kind(kinds: i32, handle: &mut i32) -> i32 {
    let mut found = 0_usize;
    let result = PAPI_enum_dev_type(kinds, (&mut found).into());
    *handle = found as i32;
    result
}

pub fn store(value: Result<Value>, number: &mut i32, string: Array<u8>, length: Length) -> i32 {
    status(|| {
        value.map(|value| match value {
            Value::Number(value) => *number = value,
            Value::Text(text) => assign(string, length, text.to_bytes()),
        })
    })
}
