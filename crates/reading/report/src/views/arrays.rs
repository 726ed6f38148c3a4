//! Operations, bytes and latency by global array.

use std::io;

use skewline_query::views::{self, ArrayRow, Traffic};
use skewline_query::{Profile, latency_period};
use skewline_text::units::{count, duration, percent, size};

use crate::page::{self, Page, shortened};

pub(crate) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = views::arrays(profile);
    if rows.is_empty() {
        return page.line("The run has no global arrays. If GA is linked in, add `skewline config --libs ga` before its libraries.");
    }
    write_grid(profile, &rows, [20, 3], page)
}

/// `usual` is how many arrays are shown, and how many of each one's sites.
pub(crate) fn write_grid(
    profile: &Profile,
    rows: &[ArrayRow],
    usual: [usize; 2],
    page: &mut Page,
) -> io::Result<()> {
    let (about, room) =
        (if latency_period(profile.run).is_some() { "~" } else { "" }, page.width - 48);
    let texts = |traffic: Traffic, label: String| {
        let remote = traffic.remote_bytes().filter(|_| traffic.bytes > 0);
        vec![
            format!("{:>9}", format!("{about}{}", duration(traffic.latency_ns))),
            count(traffic.operations.max(traffic.waits)),
            size(traffic.bytes),
            remote.map(|remote| percent(remote, traffic.bytes)).unwrap_or_default(),
            label,
        ]
    };
    let (shown, mut lines) = (page.limit(rows.len(), usual[0]), Vec::new());
    for row in &rows[..shown] {
        lines.push(texts(row.traffic, shortened(row.name, room)));
        for site in &row.sites[..page.limit(row.sites.len(), usual[1])] {
            let place =
                page::position(site.file, site.line).map(|it| it + "  ").unwrap_or_default();
            let path = page::path(&site.path, site.path.1, room.saturating_sub(place.len() + 2));
            lines.push(texts(site.traffic, format!("  {place}{path}")));
        }
    }
    page.grid(
        &[">latency", ">operations", ">bytes", ">remote", "array, and its costliest lines"],
        &lines,
    )?;
    page.note_hidden(rows.len() - shown, "arrays")
}
