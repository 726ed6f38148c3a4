//! `skewline report`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use skewline_model::Selection;
use skewline_query::views::View;
use skewline_query::{Passes, Profile};
use skewline_report::{Format, Page, next_filter, width_of, write_rows, write_text};
use skewline_store::Run;
use skewline_text::with_progress;

use crate::opening::Opening;

#[derive(clap::Args)]
pub struct Options {
    /// What to report
    #[arg(long, default_value = "summary")]
    view: View,
    /// Print text, or rows for a program
    #[arg(long, default_value = "text")]
    format: Format,
    /// Print every row as text too, not only the costliest
    #[arg(long)]
    all: bool,
    /// Also write a filter for the next run, which excludes short functions that are called often.
    /// With -, print it in place of the report
    #[arg(long, value_name = "FILE")]
    write_filter: Option<PathBuf>,
    #[command(flatten)]
    opening: Opening,
}

pub fn report(options: &Options) -> Result<()> {
    options.opening.open(|run, selection| Ok(print(options, run, selection)))
}

fn print(options: &Options, run: &Run, selection: &Selection) -> Result<()> {
    if let Some(path) = &options.write_filter {
        // A function that is short in one part of the run may be long in another.
        let whole = with_progress("Analysing", || {
            Profile::new(run, &Selection::default(), Passes::default())
        });
        if run.workers.is_lead() {
            next_filter::write(&whole, path)?;
        }
        if next_filter::is_stdout(path) {
            return Ok(());
        }
    }
    let profile = with_progress("Analysing", || options.view.profile(run, selection));
    if !run.workers.is_lead() {
        return Ok(());
    }
    let mut out = BufWriter::new(io::stdout().lock());
    if options.format == Format::Text {
        let mut page = Page::new(&mut out, width_of(io::stdout()), options.all);
        write_text(options.view, &profile, &mut page)?;
        page.gaps(&profile.gaps)?;
    } else {
        write_rows(options.view.table(&profile), options.format, &profile.gaps, &mut out)?;
    }
    Ok(out.flush()?)
}
