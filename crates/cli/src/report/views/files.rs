//! Operations, bytes and time by file.

use std::io;

use serde_json::json;
use skewline_analysis::units::{count, duration, size};
use skewline_analysis::{FileRow, Profile, file_rows};

use super::names;
use crate::report::table::Table;
use crate::report::text::{self, Page, shortened};

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let row = |row: FileRow| {
        let path = names(&profile.tree.path(row.costliest), &profile.run.functions);
        json!([row.name, row.operations, row.read_bytes, row.written_bytes, row.total_ns, path])
    };
    Table::new(
        &["name", "operations", "read_bytes", "written_bytes", "total_ns", "costliest_path"],
        file_rows(profile).into_iter().map(row),
    )
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = file_rows(profile);
    if rows.is_empty() {
        return page.line(match profile.run.has_source("io") {
            true => "No file was used.",
            false => "The run has no input or output; record them with `skewline run -e io`.",
        });
    }
    let shown = page.limit(rows.len(), 40);
    let room = if page.shows_all { usize::MAX } else { (page.width - 30) / 2 };
    let texts = |row: &FileRow| {
        let unless_zero = |bytes| if bytes == 0 { String::new() } else { size(bytes) };
        vec![
            duration(row.total_ns),
            count(row.operations),
            unless_zero(row.read_bytes),
            unless_zero(row.written_bytes),
            shortened(row.name, room),
            text::path(&profile.tree.path(row.costliest), &profile.run.functions, room),
        ]
    };
    page.grid(
        &[">time", ">operations", ">read", ">written", "file", "costliest path"],
        &rows[..shown].iter().map(texts).collect::<Vec<_>>(),
    )?;
    page.note_hidden(rows.len() - shown, "files")
}
