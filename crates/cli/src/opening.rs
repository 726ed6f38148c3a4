//! The options that say which run a command is about, and who works on it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use skewline_model::Selection;
use skewline_query::{newest_run, open, open_with};
use skewline_store::Run;
use skewline_text::with_progress;

use crate::narrowing::Narrowing;

#[derive(clap::Args)]
pub struct Directory {
    /// The run directory [default: the newest one here]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

impl Directory {
    pub fn path(&self) -> std::io::Result<PathBuf> {
        self.directory.clone().map_or_else(newest_run, Ok)
    }
}

pub fn selected(run: &Run, narrowing: &Narrowing) -> Result<Selection> {
    let selection = with_progress("Reading", || narrowing.selection(run))?;
    narrowing.hint(run).filter(|_| run.workers.is_lead()).into_iter().for_each(skewline_text::warn);
    Ok(selection)
}

#[derive(clap::Args)]
pub struct Opening {
    #[command(flatten)]
    directory: Directory,
    /// Share the work with the other processes of a launch, as in `mpirun -n 8 skewline report ...`
    #[arg(long)]
    distributed: bool,
    #[command(flatten)]
    narrowing: Narrowing,
}

pub fn opened(path: &Path) -> Result<Run> {
    Ok(with_progress("Opening", || open(path))?)
}

impl Opening {
    /// The outer error of `work` must be one that all workers meet. The inner one is this worker's own.
    pub fn open(&self, work: impl FnOnce(&Run, &Selection) -> Result<Result<()>>) -> Result<()> {
        let path = self.directory.path();
        let narrowed = |run: &Run| work(run, &selected(run, &self.narrowing)?);
        match skewline_transport::Launch::around_us().filter(|_| self.distributed) {
            None => narrowed(&opened(&path?)?)?,
            Some(launch) => launch
                .work_together(path, |directory, workers| narrowed(&open_with(directory, workers))),
        }
    }
}
