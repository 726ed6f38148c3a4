//! Time by call path.

use std::io;

use skewline_analysis::{NodeId, Profile};

use super::measures::{COLUMNS, Cells};
use super::names;
use crate::report::table::Table;
use crate::report::text::{Page, shortened};

/// Deeper rows state their depth instead of moving further right.
const MAX_INDENT: usize = 30;
const USUAL_ROWS: usize = 100;

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let (tree, functions, cells) = (&profile.tree, &profile.run.functions, Cells::new(profile));
    let (totals, counts) = (tree.totals(), tree.total_counts(profile.run.counters.len()));
    let rows = tree.in_order(&totals, functions).into_iter().map(move |(id, _)| {
        let path = tree.path(id);
        let values = cells.values(
            (tree[id].function, path.iter().any(|&caller| functions[caller].is_annotation())),
            tree[id].own,
            totals[id.index()],
            counts.iter().map(|column| column[id.index()]),
        );
        std::iter::once(names(&path, functions)).chain(values).collect()
    });
    Table::new(&[&["path"], &COLUMNS[..]].concat(), rows)
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let (tree, functions, cells) = (&profile.tree, &profile.run.functions, Cells::new(profile));
    let (totals, counts) = (tree.totals(), tree.total_counts(profile.run.counters.len()));
    let mut rows = tree.in_order(&totals, functions);
    let all = rows.len();
    let cost = |id: NodeId| totals[id.index()].cpu_ns.max(totals[id.index()].timed_ns);
    if !page.shows_all && all > USUAL_ROWS {
        // A caller costs at least as much as its callee, so what stays is still a tree.
        let mut costs: Vec<u64> = rows.iter().map(|&(id, _)| cost(id)).collect();
        let least = *costs.select_nth_unstable(all - USUAL_ROWS).1;
        let least = least.max(cost(NodeId::ROOT) / 500).max(1);
        let mut room = 0..2 * USUAL_ROWS;
        rows.retain(|&(id, _)| {
            cost(id) >= least && room.next().is_some()
                || cells.is_notable(|column| counts[column][id.index()])
        });
    }
    let room = if page.shows_all { usize::MAX } else { page.width * 2 / 3 };
    let texts = |&(id, depth): &(NodeId, usize)| {
        let level = if depth > MAX_INDENT { format!("[{depth}] ") } else { String::new() };
        let name =
            shortened(&functions[tree[id].function].name, room) + cells.mark(tree[id].function);
        let mut texts = cells.texts(
            tree[id].own,
            totals[id.index()],
            counts.iter().map(|column| column[id.index()]),
        );
        texts.push(format!("{}{level}{name}", " ".repeat(depth.min(MAX_INDENT))));
        texts
    };
    cells.grid(&["call path"], &rows.iter().map(texts).collect::<Vec<_>>(), page)?;
    page.note_hidden(all - rows.len(), "paths")?;
    cells.explain_mark(page)
}
