//! The work that the end of the run had to wait for.

use std::io;

use serde_json::json;
use skewline_analysis::Profile;
use skewline_analysis::mpi::Stretch;
use skewline_analysis::units::{duration, percent};
use skewline_store::Functions;

use super::{names, who};
use crate::report::table::Table;
use crate::report::text::{self, Page, bar};

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let all = profile.communication.iter().flat_map(|communication| &communication.critical_path);
    let row = |row: &Stretch| {
        json!([row.rank, row.thread, names(&row.path, &profile.run.functions), row.total_ns])
    };
    Table::new(&["rank", "thread", "path", "total_ns"], all.map(row))
}

pub(super) fn write_text(
    stretches: &[Stretch],
    functions: &Functions,
    page: &mut Page,
) -> io::Result<()> {
    let (all_ns, shown) =
        (stretches.iter().map(|row| row.total_ns).sum(), page.limit(stretches.len(), 15));
    page.line(format!(
        "The critical path takes {}. Only shortening these shortens the run.",
        duration(all_ns)
    ))?;
    for Stretch { rank, thread, path, total_ns } in &stretches[..shown] {
        let lead = format!(
            "{:>9} {:>5} {}  {:<9} ",
            duration(*total_ns),
            percent(*total_ns, all_ns),
            bar(*total_ns, all_ns, 10),
            who(*rank, *thread)
        );
        page.paragraph(&lead, &text::path(path, functions, page.path_room()))?;
    }
    page.note_hidden(stretches.len() - shown, "paths")
}
