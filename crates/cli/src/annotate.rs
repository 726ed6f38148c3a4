//! `skewline annotate`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use skewline_query::annotate;
use skewline_report::{Page, width_of};
use skewline_text::with_progress;

use crate::narrowing::Narrowing;
use crate::opening::{Directory, opened, selected};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    directory: Directory,
    /// Print this function instead of the hottest
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[command(flatten)]
    sources: Sources,
    /// Print every function that has samples or waits
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    narrowing: Narrowing,
}

#[derive(clap::Args)]
pub struct Sources {
    /// Look here for sources that have moved since the build
    #[arg(long, value_name = "DIR")]
    source_path: Vec<PathBuf>,
}

impl Sources {
    pub fn folders(&self) -> Result<&[PathBuf]> {
        for folder in &self.source_path {
            ensure!(folder.is_dir(), "--source-path {} is not a directory", folder.display());
        }
        Ok(&self.source_path)
    }
}

pub fn annotate(options: &Options) -> Result<()> {
    let folders = options.sources.folders()?;
    let run = opened(&options.directory.path()?)?;
    let selection = selected(&run, &options.narrowing)?;
    let profile = with_progress("Analysing", || annotate::profile(&run, &selection));
    let listings =
        annotate::listings(&profile, options.function.as_deref()).map_err(anyhow::Error::msg)?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut page =
        Page::new(&mut out, width_of(io::stdout()), options.all || options.function.is_some());
    skewline_report::annotate::write(&profile, &listings, folders, &mut page)?;
    page.gaps(&profile.gaps)?;
    Ok(out.flush()?)
}
