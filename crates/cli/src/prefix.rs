//! Everything but the binary that an installation holds. `package/package.py` packs it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::{Command, ValueEnum};
use clap_complete::Shell;

use skewline_launch::config::{self, Files, Library};
use skewline_launch::runtime::{self, cache};

const VERSION: &str = env!("CARGO_PKG_VERSION");

const FOR_BUILD_SYSTEMS: [(&str, &str); 4] = [
    ("lib/pkgconfig/skewline.pc", include_str!("../package/skewline.pc")),
    ("lib/pkgconfig/skewline-papi.pc", include_str!("../package/skewline-papi.pc")),
    ("lib/cmake/skewline/skewline-config.cmake", include_str!("../package/skewline-config.cmake")),
    (
        "lib/cmake/skewline/skewline-config-version.cmake",
        include_str!("../package/skewline-config-version.cmake"),
    ),
];

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions/skewline"),
    (Shell::Zsh, "share/zsh/site-functions/_skewline"),
    (Shell::Fish, "share/fish/vendor_completions.d/skewline.fish"),
];

pub fn write(prefix: &Path, command: &Command) -> Result<()> {
    let own = prefix.join(cache::INSTALLED);
    for (name, bytes) in cache::libraries() {
        write_file(&own.join(runtime::FOLDER).join(name), bytes)?;
    }
    for Files { folder, library, all } in Library::value_variants().iter().map(|set| set.files()) {
        let folder = own.join(folder);
        for (name, bytes) in all {
            write_file(&folder.join(name), bytes)?;
            // The others have the names of other projects' headers, and must not hide those.
            if name.starts_with("include/skewline") {
                write_file(&prefix.join(name), bytes)?;
            }
        }
        library.map_or(Ok(()), |name| config::link(name, &folder.join(all[0].0)))?;
    }
    for (name, text) in FOR_BUILD_SYSTEMS {
        write_file(&prefix.join(name), text.replace("@VERSION@", VERSION).as_bytes())?;
    }
    let mut command = without_hidden(command);
    for (shell, name) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command.clone(), "skewline", &mut script);
        write_file(&prefix.join(name), &script)?;
    }
    command.build();
    write_manual(&prefix.join("share/man/man1"), &command)
}

/// Shells would offer the hidden commands too.
fn without_hidden(command: &Command) -> Command {
    Command::new("skewline")
        .version(VERSION)
        .about(command.get_about().cloned().unwrap_or_default())
        .after_help(command.get_after_help().cloned().unwrap_or_default())
        .disable_help_subcommand(true)
        .subcommand_required(true)
        .subcommands(command.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}

fn write_manual(folder: &Path, command: &Command) -> Result<()> {
    let page = clap_mangen::Man::new(command.clone()).source(format!("Skewline {VERSION}"));
    let mut text = Vec::new();
    page.render(&mut text)?;
    write_file(&folder.join(page.get_filename()), &text)?;
    command.get_subcommands().try_for_each(|command| write_manual(folder, command))
}

fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}
