//! `skewline scaling`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Error, Result};
use skewline_model::Selection;
use skewline_query::scaling::Scaling;
use skewline_query::{Passes, narrowed, summary};
use skewline_report::{Page, html, scaling, width_of, write_rows};

#[derive(clap::ValueEnum, Clone, Copy)]
enum Format {
    Text,
    Json,
    Csv,
    Html,
}

#[derive(clap::Args)]
pub struct Options {
    /// Runs of one program with different numbers of ranks or threads
    #[arg(value_name = "DIR", required = true, num_args = 2..)]
    directories: Vec<PathBuf>,
    /// The problem grows with the number of ranks or threads
    #[arg(long)]
    weak: bool,
    /// Extrapolate to this many ranks or threads; needs runs at five sizes
    #[arg(long, value_name = "RANKS", value_parser = clap::value_parser!(u64).range(1..))]
    predict: Option<u64>,
    /// Only the time inside this function or region, such as MPI_Pcontrol
    #[arg(long, value_name = "NAME")]
    within: Option<String>,
    /// Print text, rows for a program, or one page with plots
    #[arg(long, default_value = "text")]
    format: Format,
    /// Print every call path as text too, not only the worst
    #[arg(long)]
    all: bool,
}

pub fn scaling(options: &Options) -> Result<()> {
    let mut all = Scaling::new(options.weak, options.predict);
    for directory in &options.directories {
        let run = crate::opening::opened(directory)?;
        let selection = options
            .within
            .as_ref()
            .map(|name| narrowed(&run, Selection::default(), name).map_err(Error::msg));
        let selection = selection
            .transpose()
            .with_context(|| directory.display().to_string())?
            .unwrap_or_default();
        let passes = Passes { causes: false, ..Passes::FINDINGS };
        skewline_text::with_progress("Analysing", || {
            all.add(&summary::profile(&run, &selection, passes))
        });
    }
    all.finish().map_err(Error::msg)?;
    let mut out = BufWriter::new(io::stdout().lock());
    match options.format {
        Format::Text => scaling::write_text(
            &all,
            &mut Page::new(&mut out, width_of(io::stdout()), options.all),
        )?,
        Format::Json => {
            write_rows(all.table(), skewline_report::Format::Json, &all.gaps, &mut out)?
        }
        Format::Csv => write_rows(all.table(), skewline_report::Format::Csv, &all.gaps, &mut out)?,
        Format::Html => html::scaling::write(&all, &mut out)?,
    }
    Ok(out.flush()?)
}
