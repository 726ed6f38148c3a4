//! Adding our variables to those that a launcher passes on. Hydra and `srun` pass on all, unless
//! the user has told them otherwise.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use skewline_format::files::is_wrapper_library;

use super::stage::is_our_library;
use crate::run::program;

pub(super) const PRELOAD: &str = "LD_PRELOAD";

pub(super) type Variables = BTreeMap<String, OsString>;

/// Without its dashes.
pub(super) fn option_name(word: &OsStr) -> Option<&str> {
    skewline_format::launchers::option_name(word.as_bytes())
}

/// The launcher's own words in each part of a line such as `-n 1 ./a : -n 2 ./b`. They end at the
/// first that could be a program, so a program's arguments are never among them.
pub(super) fn own_words(arguments: &[OsString]) -> Vec<Range<usize>> {
    let is_program = |word: &OsString| {
        option_name(word).is_none()
            && program::find(word)
                .or_else(|| Some(Path::new(".").join(word)))
                .is_some_and(|path| path.is_file() && program::is_executable(&path))
    };
    let mut start = 0;
    let range_of = |part: &[OsString]| {
        let mut length = 0;
        while let Some(word) = part.get(length).filter(|word| !is_program(word) && *word != "--") {
            length += match option_name(word) {
                Some(name) if name.ends_with("mca") || name.ends_with("env") => 3,
                Some("x" | "launcher" | "launcher-exec" | "bootstrap" | "launch-agent") => 2,
                _ => 1,
            };
        }
        let range = start..start + length.min(part.len());
        start += part.len() + 1;
        range
    };
    arguments.split(|word| word == ":").map(range_of).collect()
}

/// The user's own list of libraries for the ranks, with ours in their usual places around it.
fn merged_preload(theirs: &[u8], variables: &Variables) -> Vec<u8> {
    let paths = |list| <[u8]>::split(list, |byte| b": ".contains(byte));
    let ours =
        paths(variables.get(PRELOAD).map_or(&[][..], |list| list.as_bytes())).filter(|&path| {
            is_our_library(path)
                || crate::run::child::FOR_PLUGINS.map(str::as_bytes).contains(&path)
        });
    let (wrappers, runtime): (Vec<_>, Vec<_>) = ours.partition(|path| is_wrapper_library(path));
    let kept = paths(theirs).filter(|path| !path.is_empty() && !is_our_library(path));
    [wrappers, kept.collect(), runtime].concat().join(&b':')
}

/// `NAME` or `NAME=VALUE`, with our libraries added if it sets the preloaded ones.
pub(super) fn with_our_preload(setting: &[u8], variables: &Variables) -> Vec<u8> {
    match setting.strip_prefix(b"LD_PRELOAD=") {
        Some(theirs) => [b"LD_PRELOAD=", &merged_preload(theirs, variables)[..]].concat(),
        None => setting.to_vec(),
    }
}

pub(super) fn name_in(setting: &[u8]) -> &[u8] {
    setting.split(|&byte| byte == b'=').next().unwrap_or_default()
}

/// A list of settings, followed by the names of our variables that it lacks.
pub(super) fn extended(list: &[u8], separator: u8, variables: &Variables) -> OsString {
    let theirs = list.split(|&byte| byte == separator).filter(|setting| !setting.is_empty());
    let mut settings: Vec<_> = theirs.map(|setting| with_our_preload(setting, variables)).collect();
    for name in variables.keys() {
        if !settings.iter().any(|setting| name_in(setting) == name.as_bytes()) {
            settings.push(name.as_bytes().to_vec());
        }
    }
    OsString::from_vec(settings.join(&separator))
}

pub(super) fn through_srun(arguments: &mut [OsString], variables: &mut Variables) {
    let exported = |list: &[u8], variables: &Variables| match &list.to_ascii_uppercase()[..] {
        b"ALL" => OsStr::from_bytes(list).to_owned(),
        b"NONE" => extended(b"", b',', variables),
        _ => extended(list, b',', variables),
    };
    for index in own_words(arguments).into_iter().flatten() {
        if let Some(list) = arguments[index].as_bytes().strip_prefix(b"--export=") {
            arguments[index] = OsString::from_iter(["--export=".into(), exported(list, variables)]);
        } else if arguments[index] == "--export"
            && let Some(list) = arguments.get_mut(index + 1)
        {
            *list = exported(list.as_bytes(), variables);
        }
    }
    let lists = ["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"]
        .map(|name| Some((name.to_owned(), exported(env::var_os(name)?.as_bytes(), variables))));
    variables.extend(lists.into_iter().flatten());
}

pub(super) fn through_hydra(arguments: &mut Vec<OsString>, variables: &Variables) {
    let (mut is_restricted, mut missing) = (false, variables.clone());
    for index in own_words(arguments).into_iter().flatten() {
        let [option, rest @ ..] = &mut arguments[index..] else { continue };
        match (option_name(option), rest) {
            (Some("genvnone" | "genvlist" | "envnone" | "envlist"), _) => is_restricted = true,
            (Some(option @ ("genv" | "env")), [setting, rest @ ..]) => {
                if option == "genv" {
                    missing.retain(|name, _| name.as_bytes() != name_in(setting.as_bytes()));
                }
                match rest.first_mut().filter(|_| setting == PRELOAD) {
                    Some(value) => {
                        *value = OsString::from_vec(merged_preload(value.as_bytes(), variables));
                    }
                    None => {
                        *setting =
                            OsString::from_vec(with_our_preload(setting.as_bytes(), variables));
                    }
                }
            }
            _ => {}
        }
    }
    if is_restricted {
        let options = missing.into_iter().map(|(name, value)| ["-genv".into(), name.into(), value]);
        arguments.splice(..0, options.flatten());
    }
}
