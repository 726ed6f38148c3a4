//! `skewline doctor`: what limits measurement on this machine, and the mend for each.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use rustix::fs::{Access, access, statfs};
use rustix::process::{Resource, getrlimit};
use skewline_model::Selection;
use skewline_query::{Passes, Profile};
use skewline_store::Run;
use skewline_text::units::counted;

use skewline_launch::run::hosts::network_file_system;
use skewline_launch::runtime::{Runtime, Support};
use skewline_text::printable;

enum Verdict {
    Fine(String),
    /// What is wrong, and what to do about it.
    Limited(String, &'static str),
    Broken(String),
}
use Verdict::{Broken, Fine, Limited};

/// Fails only if nothing can be measured.
pub fn doctor() -> Result<ExitCode> {
    let mut checks = vec![
        ("clock".to_owned(), clock()),
        ("directory".to_owned(), directory()),
        ("limits".to_owned(), limits()),
    ];
    match Runtime::install() {
        Ok(runtime) => {
            checks.push((
                "runtime".to_owned(),
                Fine(format!("loads from {}", runtime.path.display())),
            ));
            for source in runtime.catalog.sources() {
                let verdict = match runtime.catalog.support(&source) {
                    Support::Full => Fine("is available".to_owned()),
                    Support::Limited(reason) | Support::Missing(reason) => Limited(reason, ""),
                };
                checks.push((format!("source {}", source.name), verdict));
            }
            checks.push((
                "trial run".to_owned(),
                trial(&runtime).unwrap_or_else(|error| Broken(format!("{error:#}"))),
            ));
        }
        Err(error) => checks.push(("runtime".to_owned(), Broken(format!("{error:#}")))),
    }
    let mut out = io::stdout().lock();
    for (subject, verdict) in &checks {
        let (word, finding, mend) = match verdict {
            Fine(finding) => ("ok", finding, ""),
            Limited(finding, mend) => ("limited", finding, *mend),
            Broken(finding) => ("broken", finding, ""),
        };
        writeln!(out, "{word:<9}{subject:<20}{}", printable(finding))?;
        if !mend.is_empty() {
            writeln!(out, "{:29}{mend}", "")?;
        }
    }
    Ok(ExitCode::from(u8::from(checks.iter().any(|(_, verdict)| matches!(verdict, Broken(_))))))
}

fn clock() -> Verdict {
    if skewline_sys::clock::cycles_are_reliable() {
        Fine("the kernel trusts the cycle counter".to_owned())
    } else {
        Limited(
            "there is no trusted cycle counter, so each event reads the slower system clock"
                .to_owned(),
            "In a virtual machine, ask for an invariant TSC; otherwise exclude hot functions with --filter.",
        )
    }
}

fn directory() -> Verdict {
    const ELSEWHERE: &str = "Record elsewhere, with `skewline run -o DIR`.";
    let Ok(system) = access(".", Access::WRITE_OK).and_then(|()| statfs(".")) else {
        return Limited("this directory is not writable".to_owned(), ELSEWHERE);
    };
    let free_gb = system.f_bavail as f64 * system.f_bsize as f64 / 1e9;
    match network_file_system(".".as_ref()) {
        _ if free_gb < 1.0 => {
            Limited(format!("only {:.0} MB are free here", 1e3 * free_gb), ELSEWHERE)
        }
        Some(name) => Fine(format!(
            "runs can be written here, on {name}; live buffers go to a folder of each host"
        )),
        None => Fine(format!("runs can be written here, with {free_gb:.0} GB free")),
    }
}

fn limits() -> Verdict {
    match getrlimit(Resource::Fsize).current {
        Some(bytes) => Limited(
            format!("files may have only {}, and recording stops there", counted(bytes, "byte")),
            "Raise the limit with `ulimit -f unlimited`.",
        ),
        None => Fine("file sizes are not limited".to_owned()),
    }
}

fn trial(runtime: &Runtime) -> Result<Verdict> {
    let scratch = tempfile::tempdir()?;
    let run = Run::open(&crate::demo::measure(Some(scratch.path().join("run")), 16_000, runtime)?)?;
    let profile = Profile::new(&run, &Selection::default(), Passes::default());
    let (samples, gap) = (profile.sum(|totals| totals.samples), profile.gaps.iter().next());
    ensure!(
        samples > 0,
        "a busy program gave no samples: {}",
        gap.map_or("is /proc mounted?".to_owned(), |gap| gap.message)
    );
    Ok(match profile.gaps.iter().next() {
        Some(gap) => Limited(gap.message, ""),
        None => Fine(format!(
            "a threaded program gave {}, with whole stacks",
            counted(samples, "sample")
        )),
    })
}
