//! The summary's lines on the heap and on files.

use std::io;

use skewline_query::{Profile, views};
use skewline_text::units::{counted, duration, percent, size};

use crate::page::{self, Page};

pub(crate) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let total = |name| Some(profile.aggregates.metric(name)?.total?.max(0) as u64);
    let room = page.path_room();
    let most = |name| {
        let (node, part) = profile.aggregates.metric(name)?.heaviest(&profile.tree)?;
        let path = page::path(&profile.tree.path(node), &profile.run.functions, room);
        Some(format!(", {} from {path}", percent(part as u64, total(name)?)))
    };
    if let Some(heap) = &profile.aggregates.heap {
        let [_, peak, last] = heap.bytes.map(|bytes| size(bytes as u64));
        let (largest_bytes, label) = &heap.largest;
        let spread = match heap.processes {
            1 => String::new(),
            count => format!(
                " over {count} processes (at most {}, in {label})",
                size(*largest_bytes as u64)
            ),
        };
        let [calls, bytes] = ["memory.allocations", "memory.allocated_bytes"];
        let lines = [
            format!(
                "Peak {peak}{spread}{}; {last} in use at the end",
                most("memory.peak_bytes").unwrap_or_default()
            ),
            format!(
                "{} allocated in {}{}",
                size(total(bytes).unwrap_or(0)),
                counted(total(calls).unwrap_or(0), "call"),
                most(calls).unwrap_or_default()
            ),
        ];
        page.line("")?;
        page.line("Heap")?;
        lines.iter().try_for_each(|line| page.paragraph("  ", line))?;
    }
    if let Some(operations) = total("io.operations") {
        let [read, written, ns] =
            ["io.read_bytes", "io.written_bytes", "io.ns"].map(|name| total(name).unwrap_or(0));
        page.line("")?;
        page.line("Input and output")?;
        let line = format!(
            "{} read and {} written, in {} on {} that took {}",
            size(read),
            size(written),
            counted(operations, "operation"),
            counted(views::files(profile).len() as u64, "file"),
            duration(ns)
        );
        page.paragraph("  ", &line)?;
    }
    Ok(())
}
