//! Source text, with its figures in the margin.

use std::io;
use std::path::PathBuf;

use skewline_query::Profile;
use skewline_query::annotate::{Listing, Margin};
use skewline_query::source::Excerpt;
use skewline_text::units::{duration, percent};

use crate::page::{Page, shortened, unless_zero, vector_width};

const USUAL_FUNCTIONS: usize = 3;

fn texts(margin: Option<&Margin>) -> [String; 4] {
    let Some(it) = margin else { return Default::default() };
    let in_loop =
        it.in_loop.map(|(ns, bits)| format!("{:>7} {}", duration(ns), vector_width(bits)));
    let [own, total, waiting] =
        [it.self_cpu_ns, it.total_cpu_ns, it.wait_ns].map(|ns| unless_zero(ns, duration));
    [own, total, waiting, in_loop.unwrap_or_default().trim_end().to_owned()]
}

fn write_one(
    profile: &Profile,
    listing: &Listing,
    folders: &[PathBuf],
    page: &mut Page,
) -> io::Result<()> {
    let (name, excerpt) = (
        &profile.run.functions[listing.function].name,
        Excerpt::new(profile.run, listing, folders),
    );
    page.line(format!(
        "{}, in {}",
        shortened(name, page.room(page.width)),
        excerpt.path.display()
    ))?;
    excerpt.warning.iter().try_for_each(|warning| page.line(warning))?;
    let (mut rows, mut last) = (Vec::new(), None);
    for (line, code) in excerpt.lines {
        if last.replace(line).is_some_and(|last| last + 1 < line) && excerpt.has_text {
            rows.push([&texts(None)[..], &["…".to_owned(), String::new()]].concat());
        }
        rows.push([&texts(listing.margins.get(&line))[..], &[line.to_string(), code]].concat());
    }
    page.grid(&[">CPU self", ">CPU total", ">waiting", "loop", ">line", ""], &rows)
}

/// `folders` are where the sources may have moved to.
pub fn write(
    profile: &Profile,
    all: &[Listing],
    folders: &[PathBuf],
    page: &mut Page,
) -> io::Result<()> {
    let Some(most_ns) = all.first().map(|it| it.cost_ns) else {
        return page.line("No sample or wait has a source line in the program's own code. Build it with -g; `report --view loops` works without.");
    };
    let notable = all.iter().take_while(|it| it.cost_ns >= most_ns / 20).count();
    let shown = page.limit(all.len(), notable.min(USUAL_FUNCTIONS));
    let cpu_ns = profile.sum(|totals| totals.cpu_ns);
    let own_ns = all[..shown].iter().flat_map(|it| it.margins.values()).map(|it| it.self_cpu_ns);
    let own_ns = own_ns.fold(0, u64::saturating_add);
    page.line(format!(
        "The run has {} of CPU time. The lines below have {} of it themselves.",
        duration(cpu_ns),
        percent(own_ns, cpu_ns)
    ))?;
    for listing in &all[..shown] {
        page.line("")?;
        write_one(profile, listing, folders, page)?;
    }
    page.note_hidden(all.len() - shown, "functions")
}
