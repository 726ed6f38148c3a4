//! The work that the end of the run had to wait for.

use std::io;

use serde_json::json;
use skewline_analysis::bounds::timeline_end_ns;
use skewline_analysis::units::{duration, percent};
use skewline_analysis::{Profile, Stretch};

use super::{names, who};
use crate::report::table::Table;
use crate::report::text::{self, Page, bar};

/// Between ranks if there are any, and else between the threads of a process.
fn stretches<'a>(profile: &'a Profile) -> &'a [Stretch] {
    profile
        .communication
        .as_ref()
        .map_or(&profile.synchronisation.critical_path, |all| &all.critical_path)
}

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let all = stretches(profile).iter();
    let row = |row: &Stretch| {
        json!([row.rank, row.thread, names(&row.path, &profile.run.functions), row.total_ns])
    };
    Table::new(&["rank", "thread", "path", "total_ns"], all.map(row))
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let (stretches, functions) = (stretches(profile), &profile.run.functions);
    if stretches.is_empty() {
        return page.line(match timeline_end_ns(profile.run) {
            Some(end_ns) => format!("The size limit ended the timeline at {}; an earlier --until gives the path up to then.", duration(end_ns)),
            None => "The run has no MPI calls and no threads that wait.".to_owned(),
        });
    }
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
