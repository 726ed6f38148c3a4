//! The `skewline` command.

mod annotate;
mod demo;
mod diff;
mod doctor;
mod exchange;
mod list;
mod list_gpu;
mod narrowing;
mod opening;
mod prefix;
mod report;
mod scaling;
mod summary;
mod view;
mod what_if;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use skewline_launch::{config, filter, gpu, run};
use skewline_text::warn;

/// Measures parallel programs and says where their time goes.
#[derive(Parser)]
#[command(version, after_help = "Start with: skewline run -- mpirun -n 4 ./app")]
enum Command {
    /// Measure a command and its descendants, then print a summary
    Run(run::Options),
    /// Measure a small built-in threaded program with a planted imbalance
    Demo(demo::Options),
    /// Report on a run, finished or still going
    Report(report::Options),
    /// Print the source of the hottest functions, with time, waits and loops in the margin
    Annotate(annotate::Options),
    /// Compare two runs: what changed, largest first
    Diff(diff::Options),
    /// Predict what a change would gain, or rank the most rewarding ones
    WhatIf(what_if::Options),
    /// Compare runs at several sizes: what does not scale, and what will dominate
    Scaling(scaling::Options),
    /// Write a run in another tool's format
    Export(exchange::export::Options),
    /// Turn another tool's OTF2 trace into a run
    Import(exchange::import::Options),
    /// Show a run in the browser, or compare two
    View(view::Options),
    /// List what can be measured here, and why not
    List(list::Options),
    /// Print the flags and paths for building against Skewline
    Config(config::Options),
    /// Check this machine, and say how to mend what limits measurement
    Doctor,
    #[command(hide = true)]
    DemoProgram { bodies: usize },
    #[command(hide = true, subcommand)]
    ProbeGpu(gpu::Question),
    #[command(hide = true)]
    ReadOtf2 { anchor: PathBuf, output: PathBuf },
    #[command(hide = true)]
    ApplyFilter { module: PathBuf, ranges: PathBuf },
    #[command(hide = true)]
    Launch(run::hosts::Handed),
    #[command(hide = true)]
    Supervise(run::hosts::Handed),
    #[command(hide = true)]
    WritePrefix { prefix: PathBuf },
}

fn main() -> ExitCode {
    run::survive_size_limit();
    let command = Command::parse();
    let failure_status: fn(&anyhow::Error) -> ExitCode = match command {
        Command::Run(_) => run::failure_status,
        Command::Diff(_) => |_| diff::FAILURE_STATUS.into(),
        _ => |_| ExitCode::FAILURE,
    };
    let done = |()| ExitCode::SUCCESS;
    let result = match command {
        Command::Run(options) => run::run(&options, summary::print),
        Command::Demo(options) => demo::demo(options).map(done),
        Command::Report(options) => report::report(&options).map(done),
        Command::Annotate(options) => annotate::annotate(&options).map(done),
        Command::Diff(options) => diff::diff(&options),
        Command::WhatIf(options) => what_if::what_if(&options).map(done),
        Command::Scaling(options) => scaling::scaling(&options).map(done),
        Command::Export(options) => exchange::export::export(&options).map(done),
        Command::Import(options) => exchange::import::import(&options),
        Command::ReadOtf2 { anchor, output } => exchange::import::read(&anchor, &output).map(done),
        Command::View(options) => view::view(&options).map(done),
        Command::List(options) => list::list(&options).map(done),
        Command::Config(options) => config::config(&options).map(done),
        Command::Doctor => doctor::doctor(),
        Command::DemoProgram { bodies } => {
            demo::program(bodies);
            Ok(ExitCode::SUCCESS)
        }
        Command::ProbeGpu(question) => gpu::answer(question).map(done),
        Command::ApplyFilter { module, ranges } => filter::apply(module, &ranges).map(done),
        Command::Launch(launcher) => run::hosts::launch(&launcher),
        Command::Supervise(rank) => run::hosts::supervise(&rank),
        Command::WritePrefix { prefix } => prefix::write(&prefix, &Command::command()).map(done),
    };
    result.unwrap_or_else(|error| {
        if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        warn(format_args!("{error:#}"));
        failure_status(&error)
    })
}
