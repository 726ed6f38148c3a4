//! Open MPI passes a variable to other hosts only if it is named by `-x` or in the parameter
//! `mca_base_env_list`, and refuses a job that uses both. So ours go where the user's are.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use super::forward::{Variables, extended, name_in, option_name, own_words, with_our_preload};

const LIST: &str = "mca_base_env_list";
const DELIMITER: &str = "mca_base_env_list_delimiter";

pub(super) fn forward(launcher: &Path, arguments: &mut Vec<OsString>, variables: &mut Variables) {
    let parts = own_words(arguments);
    let after = |options: &[&str]| -> Vec<usize> {
        let is_wanted = |&index: &usize| {
            option_name(&arguments[index]).is_some_and(|name| options.contains(&name))
        };
        let found = parts.iter().cloned().flatten().filter(is_wanted);
        found.map(|index| index + 1).filter(|&index| index < arguments.len()).collect()
    };
    let value_of = |parameter| {
        let names = after(&["mca", "gmca", "omca", "gomca"]).into_iter();
        let values = names.filter(|&index| arguments[index] == parameter).map(|index| index + 1);
        values.rev().find(|&index| index < arguments.len())
    };
    let files: Vec<_> = after(&["tune", "am", "app"])
        .into_iter()
        .flat_map(|index| {
            let list = arguments[index].to_string_lossy();
            list.split([',', ':']).filter_map(|path| fs::read(path).ok()).collect::<Vec<_>>()
        })
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .collect();
    // What the user's own files set stays as it is, even if ranks then go unmeasured.
    let is_in_files = |name: &str| files.iter().any(|text| text.contains(name));
    if is_in_files(LIST) {
        return;
    }
    let mut wanted = variables.clone();
    wanted.retain(|name, _| !is_in_files(name));

    let (on_the_line, exports) = (value_of(LIST), after(&["x"]));
    // With a `-x`, there is no list. Asking takes a moment.
    let known = if exports.is_empty() { parameters(launcher) } else { Vec::new() };
    let setting = |name: &'static str| match value_of(name) {
        Some(index) => Some(arguments[index].clone()),
        None => env::var_os(format!("OMPI_MCA_{name}")).or_else(|| known_value(&known, name)),
    };
    if let Some(list) = setting(LIST) {
        let delimiter = setting(DELIMITER).and_then(|text| text.as_bytes().first().copied());
        let list = extended(list.as_bytes(), delimiter.unwrap_or(b';'), &wanted);
        match on_the_line {
            Some(index) => arguments[index] = list,
            None => drop(variables.insert(format!("OMPI_MCA_{LIST}"), list)),
        }
        return;
    }
    for part in parts.into_iter().rev() {
        let mut missing = wanted.clone();
        for &index in exports.iter().filter(|index| part.contains(index)) {
            let setting = with_our_preload(arguments[index].as_bytes(), variables);
            missing.retain(|name, _| name.as_bytes() != name_in(&setting));
            arguments[index] = OsString::from_vec(setting);
        }
        let options = missing.into_keys().flat_map(|name| ["-x".into(), name.into()]);
        arguments.splice(part.start..part.start, options);
    }
}

/// Only Open MPI knows where its site's and its user's files of parameters are.
fn parameters(launcher: &Path) -> Vec<u8> {
    let mut command = Command::new(launcher.with_file_name("ompi_info"));
    command.args(["--parsable", "--level", "9", "--param", "mca", "base"]).stdin(Stdio::null());
    command.output().map(|output| output.stdout).unwrap_or_default()
}

fn known_value(parameters: &[u8], name: &str) -> Option<OsString> {
    let start = format!("mca:mca:base:param:{name}:value:");
    let mut lines = parameters.split(|&byte| byte == b'\n');
    let value = lines.find_map(|line| line.strip_prefix(start.as_bytes()))?;
    // A value with a colon comes in quotes.
    let unquoted = value.strip_prefix(b"\"").and_then(|value| value.strip_suffix(b"\""));
    (!value.is_empty()).then(|| OsString::from_vec(unquoted.unwrap_or(value).to_vec()))
}
