//! The GPU's kernels and copies, and its part of the summary.

use std::io;

use serde_json::{Map, Value, json};
use skewline_analysis::Profile;
use skewline_analysis::gpu::{Amount, Copies, Device, Kernel, Shape};
use skewline_analysis::units::{count, counted, duration, percent, size};
use skewline_store::FunctionId;

use super::{names, who};
use crate::report::table::Table;
use crate::report::text::{self, Page, bar, shortened};

pub(super) fn kernel_table<'a>(profile: &'a Profile) -> Table<'a> {
    const COLUMNS: [&str; 13] = [
        "name",
        "calls",
        "total_ns",
        "registers_per_thread",
        "static_shared_bytes",
        "dynamic_shared_bytes",
        "local_bytes",
        "grid",
        "block",
        "longest_ns",
        "launch_path",
        "metrics",
        "counted_calls",
    ];
    let functions = &profile.run.functions;
    let row = |Kernel { function, amount, longest_ns, shape, path, counts }: &Kernel| {
        let metric = |&counter: &&str| (counter.to_owned(), json!(counts.value(counter)));
        json!([
            functions[*function].name,
            amount.calls,
            amount.total_ns,
            shape.map(|shape| shape.registers_per_thread),
            shape.map(|shape| shape.static_shared_bytes),
            shape.map(|shape| shape.dynamic_shared_bytes),
            shape.map(|shape| shape.local_bytes),
            shape.map(|shape| shape.grid),
            shape.map(|shape| shape.block),
            longest_ns,
            names(path, functions),
            profile.gpu.counters.iter().map(metric).collect::<Map<_, _>>(),
            counts.launches(),
        ])
    };
    let device = |device: &Device| {
        json!({
            "rank": device.process.rank,
            "pid": device.process.pid,
            "device": device.number,
            "streams": device.streams,
            "busy_ns": device.busy_ns,
            "idle_ns": device.idle_ns,
            "cause_thread": device.meanwhile.as_ref().map(|(thread, _)| thread.number),
            "cause_path": device.meanwhile.as_ref().map(|(_, path)| names(path, functions)),
        })
    };
    let mut table = Table::new(&COLUMNS, profile.gpu.kernels.iter().map(row));
    table.extra.push(("devices", profile.gpu.devices.iter().map(device).collect::<Value>()));
    table
}

pub(super) fn copy_table<'a>(profile: &'a Profile) -> Table<'a> {
    let row = |Copies { kind, is_pageable, path, amount }: &Copies| {
        let (path, rate) = (names(path, &profile.run.functions), amount.bytes_per_second());
        json!([kind, is_pageable, path, amount.calls, amount.bytes, amount.total_ns, rate])
    };
    Table::new(
        &["kind", "pageable", "path", "calls", "bytes", "total_ns", "bytes_per_second"],
        profile.gpu.copies.iter().map(row),
    )
}

fn write_path(
    lead: &str,
    path: &[FunctionId],
    profile: &Profile,
    page: &mut Page,
) -> io::Result<()> {
    let path = text::path(path, &profile.run.functions, page.path_room());
    page.paragraph(&format!("{lead:>15} "), &path)
}

fn describe(shape: Shape) -> String {
    let [grid, block] = [shape.grid, shape.block].map(|[x, y, z]| format!("{x}×{y}×{z}"));
    let [fixed, dynamic, local] =
        [shape.static_shared_bytes, shape.dynamic_shared_bytes, shape.local_bytes]
            .map(|bytes| size(bytes.into()));
    let registers = counted(shape.registers_per_thread.into(), "register");
    format!(
        "grid {grid}, block {block}; shared {fixed} static, {dynamic} dynamic; {registers} and {local} local per thread"
    )
}

pub(super) fn write_kernels(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let kernels = &profile.gpu.kernels;
    if kernels.is_empty() {
        return page.line("The run has no GPU kernels.");
    }
    let shown = page.limit(kernels.len(), 10);
    for Kernel { function, amount, shape, path, counts, .. } in &kernels[..shown] {
        let name = &profile.run.functions[*function].name;
        let name = shortened(name, if page.shows_all { usize::MAX } else { page.width - 11 });
        page.line(format!("{:>9}  {name}", duration(amount.total_ns)))?;
        let calls = counted(amount.calls, "call");
        let values = profile.gpu.counters.iter().filter_map(|counter| {
            let value = counts.value(counter)?;
            Some(format!("{counter} = {value:.*}", if value.fract() == 0.0 { 0 } else { 3 }))
        });
        let details: Vec<_> =
            [calls].into_iter().chain(shape.map(describe)).chain(values).collect();
        page.paragraph(&" ".repeat(11), &details.join("; "))?;
        write_path("from", path, profile, page)?;
    }
    page.note_hidden(kernels.len() - shown, "kernels")
}

pub(super) fn write_copies(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let copies = &profile.gpu.copies;
    if copies.is_empty() {
        return page.line("The run has no GPU copies or memsets.");
    }
    let shown = page.limit(copies.len(), 15);
    for Copies { kind, is_pageable, path, amount } in &copies[..shown] {
        page.line(format!(
            "{:>9}  {kind}{}: {} in {}{}",
            duration(amount.total_ns),
            if *is_pageable { ", pageable" } else { "" },
            size(amount.bytes),
            counted(amount.calls, "call"),
            amount.bytes_per_second().map(|rate| format!(", {}/s", size(rate))).unwrap_or_default(),
        ))?;
        write_path("from", path, profile, page)?;
    }
    page.note_hidden(copies.len() - shown, "paths")
}

pub(super) fn write_summary(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let gpu = &profile.gpu;
    let Some(idlest) = gpu.devices.iter().max_by_key(|device| device.idle_ns) else {
        return Ok(());
    };
    let (busy_ns, idle_ns) = (gpu.busy_ns(), gpu.idle_ns());
    let title = match gpu.devices.len() {
        1 => "GPU: ".to_owned(),
        devices => format!("GPU, summed over {}: ", count(devices as u64)),
    };
    page.line("")?;
    page.paragraph(
        &title,
        &format!(
            "busy {}, idle {} ({}); the host waits {} for it",
            duration(busy_ns),
            duration(idle_ns),
            percent(idle_ns, busy_ns.saturating_add(idle_ns)),
            duration(gpu.wait_ns())
        ),
    )?;
    let name =
        |kernel: &Kernel| (profile.run.functions[kernel.function].name.clone(), kernel.amount);
    let mut rows: Vec<(String, Amount)> = gpu.kernels.iter().map(name).collect();
    rows.extend(gpu.copies.iter().map(|copies| (format!("[{}]", copies.kind), copies.amount)));
    rows.sort_by_key(|(_, amount)| std::cmp::Reverse(amount.total_ns));
    let all_ns = rows.iter().map(|(_, amount)| amount.total_ns).fold(0, u64::saturating_add);
    for (name, Amount { calls, total_ns, .. }) in &rows[..page.limit(rows.len(), 3)] {
        let calls = format!("  ({})", counted(*calls, "call"));
        page.line(format!(
            "{:>9} {:>5} {}  {}{calls}",
            duration(*total_ns),
            percent(*total_ns, all_ns),
            bar(*total_ns, all_ns, 10),
            shortened(name, (page.width - 28).saturating_sub(calls.len()).max(8))
        ))?;
    }
    let Some((thread, path)) = &idlest.meanwhile else { return Ok(()) };
    let who = who(idlest.process.rank, thread.number);
    let path = text::path(path, &profile.run.functions, page.path_room());
    page.paragraph("  ", &format!("While it is idle, {who} is in {path}"))
}
