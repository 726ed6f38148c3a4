//! What `run` prepares for an OpenACC runtime.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};
use skewline_format::files::{ACC_HOOK_LIBRARY, ACC_VARIABLE};
use skewline_format::manifest::{self, MAX_ACC_TOOLS};

fn is_on(requests: &[String]) -> bool {
    requests.iter().any(|request| request == "openacc")
}

/// The manifest's lines for `--acc-tool`.
pub(super) fn tool_lines(tools: &[PathBuf], requests: &[String]) -> Result<Vec<u8>> {
    ensure!(tools.is_empty() || is_on(requests), "--acc-tool needs the source `openacc`");
    ensure!(tools.len() <= MAX_ACC_TOOLS, "--acc-tool can be given at most {MAX_ACC_TOOLS} times");
    let mut paths = Vec::new();
    for tool in tools {
        let path = check(tool).with_context(|| format!("--acc-tool {}", tool.display()))?;
        ensure!(!paths.contains(&path), "--acc-tool {} is given twice", tool.display());
        paths.push(path);
    }
    let lines = paths.iter().map(|path| path.as_os_str().as_bytes());
    Ok(lines.flat_map(|path| manifest::line(manifest::ACC_TOOL, path)).collect())
}

/// The library is not loaded here, since it may need the program's own libraries.
fn check(tool: &Path) -> Result<PathBuf> {
    ensure!(fs::metadata(tool)?.is_file(), "it is not a file");
    let bytes = fs::read(tool)?;
    let file = ElfFile64::<Endianness>::parse(&bytes[..]).ok();
    let mut symbols = file.as_ref().context("it is not a 64-bit ELF library")?.dynamic_symbols();
    ensure!(
        symbols.any(|symbol| !symbol.is_undefined() && symbol.name() == Ok("acc_register_library")),
        "it does not define acc_register_library"
    );
    Ok(std::path::absolute(tool)?)
}

/// `ACC_PROFLIB` with our hook last, so that the user's tools run outside our regions. The hook of
/// an outer `skewline run` gives way.
pub(super) fn variable(runtime: &Path, requests: &[String]) -> Option<(&'static str, OsString)> {
    let (theirs, hook) =
        (env::var_os(ACC_VARIABLE).unwrap_or_default(), runtime.with_file_name(ACC_HOOK_LIBRARY));
    let kept = theirs.as_bytes().split(|&byte| byte == b';');
    let kept = kept.filter(|path| !path.is_empty() && !path.ends_with(ACC_HOOK_LIBRARY.as_bytes()));
    let all: Vec<_> = kept.chain([hook.as_os_str().as_bytes()]).collect();
    is_on(requests).then(|| (ACC_VARIABLE, OsString::from_vec(all.join(&b';'))))
}
