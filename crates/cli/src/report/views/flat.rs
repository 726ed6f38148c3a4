//! Time by function.

use std::io;

use skewline_analysis::{FlatRow, Profile, flat};

use super::measures::{COLUMNS, Cells};
use crate::report::table::Table;
use crate::report::text::{Page, shortened};

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let cells = Cells::new(profile);
    let row = move |row: FlatRow| {
        cells
            .values(
                (row.function, false),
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
    let mut rows = flat(&profile.tree, profile.run);
    let all = rows.len();
    let cheap = rows.split_off(page.limit(all, 40));
    rows.extend(cheap.into_iter().filter(|row| cells.is_notable(|column| row.counts[column][1])));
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
            vec![shortened(&function.name, room) + cells.mark(row.function), place],
        ]
        .concat()
    };
    cells.grid(&["function", "where"], &rows.iter().map(texts).collect::<Vec<_>>(), page)?;
    page.note_hidden(all - rows.len(), "functions")?;
    cells.explain_mark(page)
}
