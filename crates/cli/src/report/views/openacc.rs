//! OpenACC's events by call path, queue, and variable or kernel.

use std::io;

use serde_json::json;
use skewline_analysis::units::{count, duration, size};
use skewline_analysis::{OpenAccRow, Profile, openacc_rows};

use super::names;
use crate::report::table::Table;
use crate::report::text::{self, Page, shortened};

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let functions = &profile.run.functions;
    let row = |row: OpenAccRow| {
        let name = &functions[profile.tree[row.node].function].name;
        let path = names(&profile.tree.path(row.node), functions);
        json!([name, path, row.queue, row.object, row.calls, row.total_ns, row.bytes])
    };
    Table::new(
        &["name", "path", "queue", "object", "calls", "total_ns", "bytes"],
        openacc_rows(profile).into_iter().map(row),
    )
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = openacc_rows(profile);
    if rows.is_empty() {
        return page.line("The run has no OpenACC events.");
    }
    let shown = page.limit(rows.len(), 40);
    let (object_room, path_room) =
        if page.shows_all { (usize::MAX, usize::MAX) } else { (16, page.width.saturating_sub(52)) };
    let texts = |row: &OpenAccRow| {
        let queue = |queue: i64| if queue == -1 { "default".to_owned() } else { queue.to_string() };
        vec![
            duration(row.total_ns),
            count(row.calls),
            row.bytes.map(size).unwrap_or_default(),
            row.queue.map(queue).unwrap_or_default(),
            shortened(row.object.unwrap_or_default(), object_room),
            text::path(&profile.tree.path(row.node), &profile.run.functions, path_room),
        ]
    };
    page.grid(
        &[">time", ">calls", ">bytes", ">queue", "object", "event"],
        &rows[..shown].iter().map(texts).collect::<Vec<_>>(),
    )?;
    page.note_hidden(rows.len() - shown, "events")
}
