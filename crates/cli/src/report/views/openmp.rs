//! OpenMP's parallel regions.

use std::io;

use serde_json::json;
use skewline_analysis::Profile;
use skewline_analysis::threads::ParallelRegion;
use skewline_analysis::units::{count, duration, percent};
use skewline_store::Functions;

use super::names;
use crate::report::table::Table;
use crate::report::text::{self, Page};

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    const COLUMNS: [&str; 8] =
        ["name", "path", "calls", "threads", "total_ns", "shares_ns", "imbalance_ns", "serial_ns"];
    let functions = &profile.run.functions;
    let row = |region: &ParallelRegion| {
        json!([
            region.path.last().map(|&last| &functions[last].name),
            names(&region.path, functions),
            region.calls,
            region.shares_ns.len(),
            region.total_ns,
            region.shares_ns,
            region.imbalance_ns,
            region.serial_ns
        ])
    };
    Table::new(&COLUMNS, profile.synchronisation.regions.iter().map(row))
}

pub(super) fn write_text(
    regions: &[ParallelRegion],
    functions: &Functions,
    page: &mut Page,
) -> io::Result<()> {
    if regions.is_empty() {
        return page.line("The run has no parallel regions.");
    }
    write_grid(regions, functions, 20, page)
}

/// Imbalance is a part of the team's whole time in the region.
pub(super) fn write_grid(
    regions: &[ParallelRegion],
    functions: &Functions,
    usual: usize,
    page: &mut Page,
) -> io::Result<()> {
    let room = if page.shows_all { usize::MAX } else { page.width.saturating_sub(68) };
    let texts = |region: &ParallelRegion| {
        let most_ns = region.shares_ns.iter().copied().max().unwrap_or(0);
        // Eight marks stand for any number of threads.
        let marks =
            region.shares_ns.chunks(region.shares_ns.len().div_ceil(8).max(1)).map(|shares| {
                let mean_ns = shares.iter().sum::<u64>() / shares.len() as u64;
                ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█']
                    [(7.0 * mean_ns as f64 / most_ns.max(1) as f64).round() as usize]
            });
        let all_ns = region.work_ns().saturating_add(region.imbalance_ns);
        vec![
            format!("{:>9}", duration(region.total_ns)),
            count(region.calls),
            format!("{} {}", region.shares_ns.len(), String::from_iter(marks)),
            format!(
                "{} {:>4}",
                duration(region.imbalance_ns),
                percent(region.imbalance_ns, all_ns)
            ),
            duration(region.serial_ns),
            text::path(&region.path, functions, room),
        ]
    };
    let shown = page.limit(regions.len(), usual);
    page.grid(
        &[">elapsed", ">calls", "threads", ">imbalance", ">serial before", "region"],
        &regions[..shown].iter().map(texts).collect::<Vec<_>>(),
    )?;
    page.note_hidden(regions.len() - shown, "regions")
}
