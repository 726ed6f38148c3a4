//! Messages and one-sided transfers between each pair of ranks.

use std::cmp::Reverse;
use std::io;

use serde_json::json;
use skewline_analysis::Profile;
use skewline_analysis::mpi::Messages;
use skewline_analysis::units::{count, size};

use crate::report::table::Table;
use crate::report::text::{Page, bar};

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let all = profile.communication.iter().flat_map(|communication| &communication.messages);
    Table::new(
        &["kind", "from", "to", "count", "bytes"],
        all.map(|row| json!([row.kind, row.from, row.to, row.count, row.bytes])),
    )
}

pub(super) fn write_text(messages: &[Messages], page: &mut Page) -> io::Result<()> {
    let mut rows = Vec::from_iter(messages);
    rows.sort_by_key(|row| Reverse(row.bytes));
    let Some(most) = rows.first().map(|row| row.bytes) else {
        return page.line(
            "There are no point-to-point or one-sided messages; `--view mpi` has the collectives.",
        );
    };
    let shown = page.limit(rows.len(), 40);
    let texts = |row: &&Messages| {
        let to = row.to.map_or("another job".to_owned(), |rank| rank.to_string());
        vec![
            row.kind.to_owned(),
            row.from.to_string(),
            to,
            count(row.count),
            size(row.bytes / row.count),
            size(row.bytes),
            bar(row.bytes, most, 20),
        ]
    };
    page.grid(
        &["kind", ">from", ">to", ">count", ">mean", ">bytes", ""],
        &rows[..shown].iter().map(texts).collect::<Vec<_>>(),
    )?;
    page.note_hidden(rows.len() - shown, "pairs")
}
