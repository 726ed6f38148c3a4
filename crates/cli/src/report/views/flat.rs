//! Time by function.

use std::io;

use skewline_analysis::{FlatRow, Profile, flat};

use super::measures::{COLUMNS, Cells};
use crate::report::table::Table;
use crate::report::text::{Page, shortened};

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let (functions, cells) = (&profile.run.functions, Cells::new(profile));
    let row = move |row: FlatRow| {
        cells
            .values(
                &functions[row.function],
                row.own,
                row.total,
                row.counts.iter().map(|[_, total]| *total),
            )
            .into()
    };
    Table::new(&COLUMNS, flat(&profile.tree, profile.run).into_iter().map(row))
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let (functions, cells) = (&profile.run.functions, Cells::new(profile));
    let rows = flat(&profile.tree, profile.run);
    let shown = page.limit(rows.len(), 40);
    let room = if page.shows_all { usize::MAX } else { page.width / 2 };
    let texts = |row: &FlatRow| {
        let function = &functions[row.function];
        let file = function.file.as_deref().and_then(|file| file.rsplit('/').next());
        let place = match (file, function.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            _ => function.module.clone().unwrap_or_default(),
        };
        [
            cells.texts(row.own, row.total, row.counts.iter().map(|[_, total]| *total)),
            vec![shortened(&function.name, room), place],
        ]
        .concat()
    };
    cells.grid(
        &["function", "where"],
        &rows[..shown].iter().map(texts).collect::<Vec<_>>(),
        page,
    )?;
    page.note_hidden(rows.len() - shown, "functions")
}
