//! Who waits for whom.

use std::io;

use serde_json::json;
use skewline_analysis::Profile;
use skewline_analysis::mpi::Wait;
use skewline_analysis::units::{counted, duration};
use skewline_store::Functions;

use super::{names, who};
use crate::report::table::Table;
use crate::report::text::{self, Page};

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    const COLUMNS: [&str; 9] = [
        "kind",
        "rank",
        "thread",
        "path",
        "wait_ns",
        "cause_rank",
        "cause_thread",
        "cause_path",
        "count",
    ];
    let row = |wait: &Wait| {
        let [path, cause_path] =
            [&wait.path, &wait.cause_path].map(|path| names(path, &profile.run.functions));
        json!([
            wait.kind.name(),
            wait.rank,
            wait.thread,
            path,
            wait.wait_ns,
            wait.cause_rank,
            wait.cause_thread,
            cause_path,
            wait.count
        ])
    };
    Table::new(
        &COLUMNS,
        profile.communication.iter().flat_map(|communication| &communication.waits).map(row),
    )
}

pub(super) fn write_text(waits: &[Wait], functions: &Functions, page: &mut Page) -> io::Result<()> {
    if waits.is_empty() {
        return page.line("No rank waited for another.");
    }
    let shown = page.limit(waits.len(), 10);
    for wait in &waits[..shown] {
        let (waiter, cause) =
            (who(wait.rank, wait.thread), who(wait.cause_rank, wait.cause_thread));
        page.line(format!(
            "{:>9}  {waiter} waits for {cause}: {}, {}",
            duration(wait.wait_ns),
            wait.kind.name(),
            counted(wait.count, "time")
        ))?;
        for (lead, path) in [("in", &wait.path), ("meanwhile", &wait.cause_path)] {
            page.paragraph(
                &format!("{lead:>20} "),
                &text::path(path, functions, page.path_room()),
            )?;
        }
    }
    page.note_hidden(waits.len() - shown, "waits")
}
