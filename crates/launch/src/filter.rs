//! `--filter`: checking the file, and answering the runtime when it meets a module.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use skewline_filter::{Filter, MAX_FILE_BYTES, Subject};
use skewline_format::{files, manifest};
use skewline_store::Directory;
use skewline_symbols::{Module, ModuleId};

/// The file's bytes, and its rules.
pub fn read(path: &Path) -> Result<(Vec<u8>, Filter)> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the filter {}", path.display()))?;
    let filter = Filter::parse(&bytes).with_context(|| path.display().to_string())?;
    Ok((bytes, filter))
}

/// The manifest's lines by which the runtime filters Java methods, which are in no module.
pub fn for_java(filter: &Filter, requests: &[String]) -> Vec<u8> {
    let is_wanted = requests.iter().any(|request| request == "java:methods");
    let mut lines = Vec::new();
    for glob in filter.globs().iter().filter(|_| is_wanted) {
        let (verdict, subject) =
            (if glob.excludes { '-' } else { '+' }, if glob.is_for_files { 'f' } else { 'r' });
        let rule = format!("{verdict}{subject}{}", glob.pattern);
        lines.extend(manifest::line(manifest::FILTER_RULE, rule.as_bytes()));
    }
    lines
}

/// Writes the address ranges that the run's filter excludes in `module`.
pub fn apply(module: PathBuf, ranges: &Path) -> Result<()> {
    let directory = Directory::open(ranges.parent().context("the ranges belong in a run")?)?;
    let (_, filter) = read(&directory.path.join(files::FILTER))?;
    let module = Module::open(&ModuleId { path: module, ..ModuleId::default() })?;
    let excluded = module.functions(filter.uses_files()).into_iter().filter(|(_, function)| {
        filter.excludes(&Subject {
            name: &function.name,
            signature: &function.signature,
            mangled: &function.mangled,
            file: function.file.as_deref(),
        })
    });
    let bytes: Vec<u8> = excluded
        .flat_map(|(range, _)| [range.start, range.end])
        .flat_map(u64::to_le_bytes)
        .collect();
    Ok(skewline_store::write_atomically(ranges, |file| file.write_all(&bytes))?)
}
