//! `skewline report`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use skewline_model::Selection;
use skewline_query::views::View;
use skewline_query::{Passes, Profile, newest_run, open, open_with};
use skewline_report::{Format, Page, next_filter, width_of, write_rows, write_text};
use skewline_store::Run;

use crate::narrowing::Narrowing;

#[derive(clap::Args)]
pub struct Options {
    /// The run directory [default: the newest one here]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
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
    /// Share the work with the other processes of a launch, as in `mpirun -n 8 skewline report ...`
    #[arg(long)]
    distributed: bool,
    #[command(flatten)]
    narrowing: Narrowing,
}

pub fn report(options: &Options) -> Result<()> {
    let path = options.directory.clone().map_or_else(newest_run, Ok);
    match skewline_transport::Launch::around_us().filter(|_| options.distributed) {
        None => print(options, &open(&path?)?),
        Some(launch) => launch.work_together(path, |directory, workers| {
            let run = open_with(directory, workers);
            options.narrowing.selection(&run)?;
            Ok(print(options, &run))
        }),
    }
}

fn print(options: &Options, run: &Run) -> Result<()> {
    let selection = options.narrowing.selection(run)?;
    if let Some(path) = &options.write_filter {
        // A function that is short in one part of the run may be long in another.
        let whole = Profile::new(run, &Selection::default(), Passes::default());
        if run.workers.is_lead() {
            next_filter::write(&whole, path)?;
        }
        if next_filter::is_stdout(path) {
            return Ok(());
        }
    }
    let profile = options.view.profile(run, &selection);
    if !run.workers.is_lead() {
        return Ok(());
    }
    options.narrowing.hint(run).into_iter().for_each(skewline_text::warn);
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

pub fn summary_text(path: &Path, width: usize) -> Result<Vec<u8>> {
    let (run, mut text) = (open(path)?, Vec::new());
    let (profile, mut page) =
        (View::Summary.profile(&run, &Selection::default()), Page::new(&mut text, width, false));
    write_text(View::Summary, &profile, &mut page)?;
    page.gaps(&profile.gaps)?;
    Ok(text)
}

/// After a measured program, whose output it leaves alone.
pub fn summarise(path: &Path) -> Result<()> {
    let text = summary_text(path, width_of(io::stderr()))?;
    let _ = io::stderr().write_all(&[b"\n", &text[..]].concat());
    Ok(())
}
