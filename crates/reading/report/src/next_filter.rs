//! `--write-filter`: a filter for the next run.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use skewline_format::files;
use skewline_query::{Profile, bounds};
use skewline_store::{Function, Paradigm};
use skewline_text::units::counted;

use skewline_text::printable;

pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

/// The run's own filter is carried over, since what it excluded has no calls to be judged by.
pub fn write(profile: &Profile, path: &Path) -> Result<()> {
    let earlier = match fs::read(profile.run.path.join(files::FILTER)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        result => result.context("cannot read the run's own filter")?,
    };
    let patterns = patterns(profile);
    let text = skewline_filter::excluding(&earlier, patterns.iter().copied());
    if is_stdout(path) {
        return Ok(io::stdout().write_all(text.as_bytes())?);
    }
    let present = if path.is_file() { fs::read(path).ok() } else { Some(Vec::new()) };
    ensure!(
        present
            .is_some_and(|bytes| bytes.is_empty() || bytes == earlier || bytes == text.as_bytes()),
        "{} exists and is not this run's filter; choose another name, or remove it",
        path.display()
    );
    fs::write(path, text).with_context(|| format!("cannot write the filter {}", path.display()))?;
    let count = counted(
        patterns.len() as u64,
        if earlier.is_empty() { "function" } else { "more function" },
    );
    let path = printable(&path.display().to_string());
    let _ = match patterns.is_empty() {
        true => writeln!(
            io::stderr(),
            "{path} excludes {count}: none is known to be both short and frequent."
        ),
        false => writeln!(
            io::stderr(),
            "{path} excludes {count}; use it with `skewline run --filter {path}`."
        ),
    };
    Ok(())
}

fn without_parameters(function: &Function) -> &str {
    function.name.split('(').next().unwrap_or_default()
}

/// A name is left out if it would also take a function that is worth recording.
fn patterns<'a>(profile: &Profile<'a>) -> Vec<&'a str> {
    let functions = &profile.run.functions;
    let (hot, cold): (Vec<_>, Vec<_>) =
        bounds::filterable(profile).into_iter().partition(|row| row.1);
    let cold = cold.into_iter().map(|(id, _)| &functions[id]);
    let mut taken: BTreeSet<&str> =
        cold.flat_map(|function| [&function.signature, without_parameters(function)]).collect();
    let hot = hot.into_iter().map(|(id, _)| &functions[id]);
    // Code without a symbol has no name that a filter knows.
    hot.filter(|function| !function.is_nameless())
        .map(|function| {
            if function.paradigm == Paradigm::Java {
                without_parameters(function)
            } else {
                &function.signature
            }
        })
        .filter(|pattern| taken.insert(pattern))
        .collect()
}
