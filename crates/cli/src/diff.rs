//! `skewline diff`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use skewline_query::diff::Diff;
use skewline_report::diff::{relative, write_text};
use skewline_report::{Format, Page, width_of, write_rows};
use skewline_text::warn;

/// As with `diff` and `grep`, status 1 is an answer and not a failure.
pub const FAILURE_STATUS: u8 = 2;

use crate::opening::opened;

#[derive(clap::Args)]
pub struct Options {
    /// The earlier run
    before: PathBuf,
    /// The later run
    after: PathBuf,
    /// Print text, or rows for a program
    #[arg(long, default_value = "text")]
    format: Format,
    /// Print every change as text too, not only the largest
    #[arg(long)]
    all: bool,
    /// Compare the mean of a rank instead of the sum of all, as for weak scaling
    #[arg(long)]
    per_rank: bool,
    /// Exit with status 1 if the elapsed time grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or("expected a percentage, as in 5 or 2.5")
}

pub fn diff(options: &Options) -> Result<ExitCode> {
    let runs = [opened(&options.before)?, opened(&options.after)?];
    let profiles =
        runs.each_ref().map(|run| skewline_text::with_progress("Analysing", || Diff::profile(run)));
    let diff = Diff::new(profiles.each_ref(), options.per_rank);
    let mut out = BufWriter::new(io::stdout().lock());
    let written = match options.format {
        Format::Text => write_text(
            &diff,
            [&options.before, &options.after],
            options.per_rank,
            &mut Page::new(&mut out, width_of(io::stdout()), options.all),
        ),
        format => write_rows(diff.table(), format, &diff.gaps, &mut out),
    };
    // The verdict stands even if the reader has seen enough.
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => {
            options.fail_above.map_or(Ok(ExitCode::SUCCESS), |limit| verdict(&diff, limit, options))
        }
    }
}

fn verdict(diff: &Diff, limit_percent: f64, options: &Options) -> Result<ExitCode> {
    for (totals, path) in diff.totals.iter().zip([&options.before, &options.after]) {
        if totals.is_cut_short || totals.elapsed_ns == 0 {
            bail!(
                "--fail-above needs whole runs, and {} is damaged or did not reach its end",
                path.display()
            );
        }
    }
    let elapsed_ns = diff.totals.each_ref().map(|totals| totals.elapsed_ns);
    if elapsed_ns[1] as f64 <= elapsed_ns[0] as f64 * (1.0 + limit_percent / 100.0) {
        return Ok(ExitCode::SUCCESS);
    }
    warn(format_args!(
        "the elapsed time is {}, beyond the limit of {limit_percent}%",
        relative(elapsed_ns)
    ));
    Ok(ExitCode::FAILURE)
}
