//! Operations, bytes and latency by global array.

use std::io;

use serde_json::{Value, json};
use skewline_analysis::units::{count, duration, percent, size};
use skewline_analysis::{ArrayRow, ArraySite, Profile, Traffic, array_rows, latency_period};

use super::names;
use crate::report::table::Table;
use crate::report::text::{self, Page, shortened};

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    const COLUMNS: [&str; 9] = [
        "name",
        "operations",
        "bytes",
        "latency_ns",
        "is_estimate",
        "local_bytes",
        "remote_bytes",
        "waits",
        "sites",
    ];
    let site = |ArraySite { node, position, traffic }| {
        json!({
            "path": names(&profile.tree.path(node), &profile.run.functions),
            "file": position.map(|(file, _)| &**file),
            "line": position.map(|(_, line)| line),
            "operations": traffic.operations,
            "bytes": traffic.bytes,
            "latency_ns": traffic.latency_ns,
            "local_bytes": traffic.local_bytes,
            "remote_bytes": traffic.remote_bytes(),
            "waits": traffic.waits,
        })
    };
    let row = move |ArrayRow { name, traffic, sites }| {
        let Traffic { operations, bytes, latency_ns, local_bytes, waits } = traffic;
        let (is_estimate, sites) =
            (latency_period(profile.run).is_some(), Value::from_iter(sites.into_iter().map(site)));
        json!([
            name,
            operations,
            bytes,
            latency_ns,
            is_estimate,
            local_bytes,
            traffic.remote_bytes(),
            waits,
            sites
        ])
    };
    Table::new(&COLUMNS, array_rows(profile).into_iter().map(row))
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = array_rows(profile);
    if rows.is_empty() {
        return page.line("The run has no global arrays. If GA is linked in, add `skewline config --libs ga` before its libraries.");
    }
    write_grid(profile, &rows, [20, 3], page)
}

/// `usual` is how many arrays are shown, and how many of each one's sites.
pub(super) fn write_grid(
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
            let place = site
                .position
                .map(|(file, line)| format!("{}:{line}  ", file.rsplit('/').next().unwrap_or(file)))
                .unwrap_or_default();
            let path = text::path(
                &profile.tree.path(site.node),
                &profile.run.functions,
                room.saturating_sub(place.len() + 2),
            );
            lines.push(texts(site.traffic, format!("  {place}{path}")));
        }
    }
    page.grid(
        &[">latency", ">operations", ">bytes", ">remote", "array, and its costliest lines"],
        &lines,
    )?;
    page.note_hidden(rows.len() - shown, "arrays")
}
