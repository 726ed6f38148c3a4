//! The GPU's kernels and copies, and its part of the summary.

use std::io;

use skewline_query::Profile;
use skewline_query::causality::Kind;
use skewline_query::summary::who;
use skewline_query::views::{self, CopyRow, KernelRow};
use skewline_text::units::{count, counted, duration, percent, size};

use crate::page::{self, Page, bar, shortened};

const FROM: &str = "           from ";

/// `None` for a kernel whose resources are not known.
fn describe(row: &KernelRow) -> Option<String> {
    let [grid, block] = [row.grid?, row.block?].map(|[x, y, z]| format!("{x}×{y}×{z}"));
    let bytes = [row.static_shared_bytes?, row.dynamic_shared_bytes?, row.local_bytes?];
    let ([fixed, dynamic, local], registers) =
        (bytes.map(|it| size(it.into())), counted(row.registers_per_thread?.into(), "register"));
    Some(format!(
        "grid {grid}, block {block}; shared {fixed} static, {dynamic} dynamic; {registers} and {local} local per thread"
    ))
}

pub(crate) fn write_kernels(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = views::kernels(profile);
    if rows.is_empty() {
        return page.line("The run has no GPU kernels.");
    }
    let shown = page.limit(rows.len(), 10);
    for row in &rows[..shown] {
        page.line(format!(
            "{:>9}  {}",
            duration(row.total_ns),
            shortened(row.name, page.room(page.width - 11))
        ))?;
        let values = row.metrics.0.iter().filter_map(|&(counter, value)| {
            Some(format!("{counter} = {:.*}", if value?.fract() == 0.0 { 0 } else { 3 }, value?))
        });
        let details = Vec::from_iter(
            [counted(row.calls, "call")].into_iter().chain(describe(row)).chain(values),
        );
        page.paragraph(&" ".repeat(11), &details.join("; "))?;
        page.path(FROM, &row.launch_path)?;
    }
    page.note_hidden(rows.len() - shown, "kernels")
}

pub(crate) fn write_copies(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let rows = views::copies(profile);
    if rows.is_empty() {
        return page.line("The run has no GPU copies or memsets.");
    }
    let shown = page.limit(rows.len(), 15);
    for CopyRow { kind, pageable, path, calls, bytes, total_ns, bytes_per_second } in &rows[..shown]
    {
        let (memory, calls) = (if *pageable { ", pageable" } else { "" }, counted(*calls, "call"));
        let rate = bytes_per_second.map(|rate| format!(", {}/s", size(rate))).unwrap_or_default();
        page.line(format!(
            "{:>9}  {kind}{memory}: {} in {calls}{rate}",
            duration(*total_ns),
            size(*bytes)
        ))?;
        page.path(FROM, path)?;
    }
    page.note_hidden(rows.len() - shown, "paths")
}

pub(crate) fn write_summary(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let Some(idlest) = views::devices(profile).max_by_key(|device| device.idle_ns) else {
        return Ok(());
    };
    let title = match profile.gpu.devices.len() {
        1 => "GPU: ".to_owned(),
        devices => format!("GPU, summed over {}: ", count(devices as u64)),
    };
    let (busy_ns, idle_ns) = (profile.gpu.busy_ns(), profile.gpu.idle_ns());
    let waits = views::waits(profile).filter(|wait| wait.dependency == Kind::Device);
    let [busy, idle, waited] =
        [busy_ns, idle_ns, waits.map(|it| it.wait_ns).fold(0, u64::saturating_add)].map(duration);
    let part = percent(idle_ns, busy_ns.saturating_add(idle_ns));
    page.line("")?;
    page.paragraph(
        &title,
        &format!("busy {busy}, idle {idle} ({part}); the host waits {waited} for it"),
    )?;
    let mut rows = Vec::from_iter(
        views::kernels(profile).iter().map(|it| (it.name.to_owned(), it.calls, it.total_ns)),
    );
    rows.extend(
        views::copies(profile).iter().map(|it| (format!("[{}]", it.kind), it.calls, it.total_ns)),
    );
    rows.sort_by_key(|&(.., total_ns)| std::cmp::Reverse(total_ns));
    let all_ns = rows.iter().map(|&(.., total_ns)| total_ns).fold(0, u64::saturating_add);
    for &(ref name, calls, total_ns) in &rows[..page.limit(rows.len(), 3)] {
        let calls = format!("  ({})", counted(calls, "call"));
        let name = shortened(name, (page.width - 28).saturating_sub(calls.len()).max(8));
        let (time, part) = (duration(total_ns), percent(total_ns, all_ns));
        page.line(format!("{time:>9} {part:>5} {}  {name}{calls}", bar(total_ns, all_ns, 10)))?;
    }
    let Some((thread, path)) = idlest.cause_thread.zip(idlest.cause_path) else { return Ok(()) };
    let (who, path) = (who(idlest.rank, thread), page::path(&path, path.1, page.path_room()));
    page.paragraph("  ", &format!("While it is idle, {who} is in {path}"))
}
