//! Operations, bytes and time by file.

use std::io;

use skewline_query::{Profile, views};
use skewline_text::units::{count, duration, size};

use crate::page::{self, Page, shortened, unless_zero};

pub(crate) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = views::files(profile);
    if rows.is_empty() {
        return page.line(match profile.run.has_source("io") {
            true => "No file was used.",
            false => "The run has no input or output; record them with `skewline run -e io`.",
        });
    }
    let room = page.room((page.width - 30) / 2);
    let headings = [">time", ">operations", ">read", ">written", "file", "costliest path"];
    page.list((&rows, 40, "files"), &headings, |row| {
        let [read, written] =
            [row.read_bytes, row.written_bytes].map(|bytes| unless_zero(bytes, size));
        let path = page::path(&row.costliest_path, &profile.run.functions, room);
        vec![
            duration(row.total_ns),
            count(row.operations),
            read,
            written,
            shortened(row.name, room),
            path,
        ]
    })
}
