//! `skewline export`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use skewline_interop::{Source, folded, otf2, parquet, perfetto, pprof};
use skewline_query::lines::Reach;
use skewline_query::summary::{Basis, Summary};
use skewline_query::{Passes, Profile, open};
use skewline_report::html;
use skewline_store::Gaps;

use super::staging::{Shape, Stage, cannot_write};
use super::watch::{Interrupts, with_progress};
use crate::narrowing::Narrowing;
use crate::opening::Directory;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    directory: Directory,
    /// The format to write
    #[arg(long, value_name = "FORMAT")]
    to: Format,
    /// The file or folder to create; - writes a file to stdout
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    narrowing: Narrowing,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Format {
    /// A folder with the trace PATH/traces.otf2, for Vampir and Scalasca
    Otf2,
    /// A timeline for ui.perfetto.dev
    Perfetto,
    /// A profile for pprof
    Pprof,
    /// Stacks for flame graphs
    Folded,
    /// A folder of tables for DuckDB, pandas and Polars
    Parquet,
    /// A report in one page
    Html,
}

pub fn export(options: &Options) -> Result<()> {
    let Options { to: format, output, .. } = options;
    let shape =
        if matches!(format, Format::Otf2 | Format::Parquet) { Shape::Folder } else { Shape::File };
    let (stage, _watch) = if output == Path::new("-") {
        ensure!(shape == Shape::File, "this format is a folder, which cannot go to stdout");
        (None, None)
    } else {
        let (interrupts, stage) = (Interrupts::hold(), Stage::new(output, shape)?);
        let watch = interrupts.remove_first(stage.folder().to_owned());
        (Some(stage), Some(watch))
    };
    let ((gaps, basis), hint) = with_progress("Exporting", |progress| -> Result<_> {
        let run = open(&options.directory.path()?)?;
        let selection = options.narrowing.selection(&run)?;
        let source = Source { run: &run, selection: &selection, progress };
        write(source, *format, stage.as_ref().map(Stage::path))
            .map(|written| (written, options.narrowing.hint(&run)))
            .with_context(|| cannot_write(output))
    })?;
    stage.map_or(Ok(()), Stage::publish)?;
    hint.into_iter().for_each(skewline_text::warn);
    super::warn_of(&gaps);
    if basis == Some(Basis::Timed) {
        skewline_text::warn(
            "there are few samples, so the stacks have the elapsed time in recorded calls",
        );
    }
    Ok(())
}

/// Without a `path`, to stdout. Returns the gaps, and the kind of time of folded stacks.
fn write(
    source: Source,
    format: Format,
    path: Option<PathBuf>,
) -> io::Result<(Gaps, Option<Basis>)> {
    let mut out: BufWriter<Box<dyn Write>> = BufWriter::new(match (format, path) {
        (Format::Otf2, Some(folder)) => return Ok((otf2::write(source, &folder)?, None)),
        (Format::Parquet, Some(folder)) => return Ok((parquet::write(source, &folder)?, None)),
        (_, Some(file)) => Box::new(File::create_new(file)?),
        (_, None) => Box::new(io::stdout().lock()),
    });
    let written = match format {
        Format::Perfetto => (perfetto::write(source, &mut out)?, None),
        Format::Html => (html::write(source.run, source.selection, &mut out)?, None),
        _ => {
            let lines = if format == Format::Pprof { Reach::Stacks } else { Reach::None };
            let profile =
                Profile::new(source.run, source.selection, Passes { lines, ..Passes::default() });
            let (basis, is_folded) =
                (Summary::new(&profile).basis_of_stacks(&profile), format == Format::Folded);
            (if is_folded { folded::write } else { pprof::write })(&profile, basis, &mut out)?;
            (profile.gaps, is_folded.then_some(basis))
        }
    };
    out.flush().map(|()| written)
}
