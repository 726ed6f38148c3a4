//! A bar for each rank or thread, divided by how it spent its time.

use std::io;

use skewline_text::units::{duration, share};

use crate::page::{Page, shortened};

const CELLS: usize = 20;
pub(crate) const USUAL: usize = 8;

pub(crate) struct Bar {
    pub label: String,
    pub host: String,
    /// The first is the work proper.
    pub parts_ns: Vec<u64>,
}

/// The name of each part starts with its shade.
pub(crate) fn write(title: &str, parts: &[&str], bars: &[Bar], page: &mut Page) -> io::Result<()> {
    let length = |entry: &Bar| entry.parts_ns.iter().copied().fold(0, u64::saturating_add);
    let Some(longest_ns) = bars.iter().map(length).max().filter(|&ns| ns > 0) else {
        return Ok(());
    };
    // Of many, the busiest and the idlest say the most.
    let mut shown: Vec<usize> = (0..bars.len()).collect();
    if page.limit(bars.len(), USUAL) < bars.len() {
        shown.sort_by_key(|&index| bars[index].parts_ns[0]);
        shown.drain(USUAL / 2..bars.len() - USUAL / 2);
        shown.sort_unstable();
    }
    let has_hosts = bars.iter().any(|entry| entry.host != bars[0].host);
    let row = |entry: &Bar| {
        let (mut bar, mut sum_ns) = (String::new(), 0u64);
        for (&ns, shade) in
            entry.parts_ns.iter().zip(parts.iter().filter_map(|part| part.chars().next()))
        {
            sum_ns = sum_ns.saturating_add(ns);
            let cells = (share(sum_ns, longest_ns) * CELLS as f64).round() as usize;
            bar.extend(std::iter::repeat_n(shade, cells - bar.chars().count()));
        }
        let host = if has_hosts { entry.host.clone() } else { String::new() };
        let times = entry
            .parts_ns
            .iter()
            .map(|&ns| if ns >= longest_ns.div_ceil(200) { duration(ns) } else { String::new() });
        [format!("  {}", shortened(&entry.label, 32)), host, bar].into_iter().chain(times).collect()
    };
    let headings: Vec<String> = parts.iter().map(|part| format!(">{part}")).collect();
    let headings: Vec<&str> =
        [title, "", ""].into_iter().chain(headings.iter().map(String::as_str)).collect();
    page.line("")?;
    page.grid(&headings, &shown.iter().map(|&index| row(&bars[index])).collect::<Vec<_>>())?;
    page.note_hidden(bars.len() - shown.len(), "between these")
}
