//! Measures Skewline beside the floor and its peers; `docs/reference/performance.md` has the method.
//!
//! A run whose result is wrong ends the benchmark. A missed target is only reported, since a busy
//! machine can cause one.

mod aggregates;
mod bench;
mod bounds;
mod command;
mod earlier;
mod ga;
mod java;
mod mpi;
mod openacc;
mod papi;
mod programs;
mod python;
mod recording;
mod regions;
mod report;
mod sampling;
mod scale;
mod series;
mod shell_loop;
mod start;
mod table;
mod threads;
mod traced;
mod view;

use std::process::ExitCode;

use bench::Bench;

type Benchmark = (&'static str, fn(&Bench));

const BENCHMARKS: &[Benchmark] = &[
    ("recording", recording::measure),
    ("bounds", bounds::measure),
    ("report", report::measure),
    ("view", view::measure),
    ("sampling", sampling::measure),
    ("start", start::measure),
    ("shell-loop", shell_loop::measure),
    ("threads", threads::measure),
    ("openmp", threads::parallel_regions),
    ("openacc", openacc::measure),
    ("java", java::measure),
    ("python", python::measure),
    ("papi", papi::measure),
    ("memory", aggregates::memory),
    ("io", aggregates::io),
    ("regions", regions::measure),
    ("ga", ga::measure),
    ("ping-pong", mpi::ping_pong),
    ("calls", mpi::calls),
    ("lammps", programs::lammps),
    ("nwchem", programs::nwchem),
    ("hpcc", programs::hpcc),
    ("waits", scale::waits),
    ("growth", scale::growth),
    ("billion", scale::billion),
    ("earlier", earlier::measure),
];

/// The chosen benchmarks and the number of rounds, if one is given.
fn parse(mut arguments: impl Iterator<Item = String>) -> Option<(Vec<Benchmark>, Option<usize>)> {
    let (mut chosen, mut rounds) = (Vec::new(), None);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" => {}
            "--rounds" => rounds = Some(arguments.next()?.parse().ok().filter(|&count| count > 0)?),
            name => chosen.push(*BENCHMARKS.iter().find(|benchmark| benchmark.0 == name)?),
        }
    }
    Some((if chosen.is_empty() { BENCHMARKS.to_vec() } else { chosen }, rounds))
}

fn main() -> ExitCode {
    // `cargo test --all-targets` runs this too, without the flag and without optimisation.
    if !std::env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let Some((chosen, rounds)) = parse(std::env::args().skip(1)) else {
        let names: Vec<_> = BENCHMARKS.iter().map(|benchmark| benchmark.0).collect();
        eprintln!("usage: ./dev bench [--rounds N] [{}]...", names.join("|"));
        return ExitCode::from(2);
    };
    let bench = Bench::new(rounds);
    table::print_heading();
    chosen.iter().for_each(|(_, measure)| measure(&bench));
    ExitCode::SUCCESS
}
