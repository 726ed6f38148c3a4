//! Calls, time and bytes by MPI function.

use std::io;

use serde_json::json;
use skewline_analysis::Profile;
use skewline_analysis::mpi::Usage;
use skewline_analysis::units::{count, duration, size};
use skewline_store::{FunctionId, Functions};

use crate::report::table::Table;
use crate::report::text::Page;

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let all = profile.communication.iter().flat_map(|communication| &communication.functions);
    let row = |&(function, usage): &(FunctionId, Usage)| {
        json!([
            profile.run.functions[function].name,
            usage.calls,
            usage.total_ns,
            usage.wait_ns,
            usage.bytes
        ])
    };
    Table::new(&["name", "calls", "total_ns", "wait_ns", "bytes"], all.map(row))
}

pub(super) fn write_text(
    usages: &[(FunctionId, Usage)],
    functions: &Functions,
    page: &mut Page,
) -> io::Result<()> {
    let unless_zero =
        |value: u64, text: fn(u64) -> String| if value == 0 { String::new() } else { text(value) };
    let texts = |&(function, usage): &(FunctionId, Usage)| {
        let name = functions[function].name.clone();
        vec![
            duration(usage.total_ns),
            unless_zero(usage.wait_ns, duration),
            count(usage.calls),
            unless_zero(usage.bytes, size),
            name,
        ]
    };
    page.grid(
        &[">time", ">waiting", ">calls", ">bytes", "function"],
        &usages.iter().map(texts).collect::<Vec<_>>(),
    )
}
