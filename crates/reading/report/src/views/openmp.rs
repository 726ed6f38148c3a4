//! OpenMP's parallel regions.

use std::io;

use skewline_query::Profile;
use skewline_query::views::{self, RegionRow};
use skewline_text::units::{count, duration, percent};

use crate::page::Page;

pub(crate) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    if profile.causality.regions.is_empty() {
        return page.line("The run has no parallel regions.");
    }
    write_grid(&Vec::from_iter(views::openmp(profile)), 20, page)
}

/// Imbalance is a part of the team's whole time in the region.
pub(crate) fn write_grid(rows: &[RegionRow], usual: usize, page: &mut Page) -> io::Result<()> {
    let room = page.room(page.width.saturating_sub(68));
    let rows = Vec::from_iter(rows.iter().map(|row| (row, page.distinct_path(&row.path, room))));
    let headings = [">elapsed", ">calls", "threads", ">imbalance", ">serial before", "region"];
    page.list((&rows, usual, "regions"), &headings, |(region, path)| {
        let most_ns = region.shares_ns.iter().copied().max().unwrap_or(0);
        // Eight marks stand for any number of threads.
        let marks =
            region.shares_ns.chunks(region.shares_ns.len().div_ceil(8).max(1)).map(|shares| {
                let mean_ns = shares.iter().sum::<u64>() / shares.len() as u64;
                ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█']
                    [(7.0 * mean_ns as f64 / most_ns.max(1) as f64).round() as usize]
            });
        let all_ns =
            region.shares_ns.iter().copied().fold(region.imbalance_ns, u64::saturating_add);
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
            path.clone(),
        ]
    })
}
