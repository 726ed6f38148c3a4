//! `skewline demo`: a threaded program with a classic mistake, measured like any other.

use std::hint::black_box;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::run;
use skewline_launch::runtime::Runtime;

#[derive(clap::Args)]
pub struct Options {
    /// Record into DIR, which must be new or empty [default: skewline-DATE-TIME]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn demo(options: Options) -> Result<()> {
    let mut out = io::stdout();
    writeln!(
        out,
        "The demo sums the energy of all pairs of bodies. Each thread gets as many rows of"
    )?;
    writeln!(out, "that triangle as the others, so the last one gets the longest rows.\n")?;
    let path = measure(options.output, 32_000, &Runtime::install()?)?;
    out.write_all(&crate::summary::text(&path, skewline_report::width_of(&out))?)?;
    Ok(writeln!(out, "\nNext: `skewline report --view tree`, or `skewline run -- YOUR_PROGRAM`.")?)
}

/// Returns the run's directory.
pub fn measure(output: Option<PathBuf>, bodies: usize, runtime: &Runtime) -> Result<PathBuf> {
    let ourselves = std::env::current_exe().context("cannot find the skewline binary")?;
    let command = vec![ourselves.into(), "demo-program".into(), bodies.to_string().into()];
    let measured =
        run::measure(&run::Options { output, command, ..run::Options::default() }, runtime)?;
    ensure!(measured.status.success(), "the built-in program ended with {}", measured.status);
    Ok(measured.path)
}

pub fn program(bodies: usize) {
    let threads = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 4);
    let place = |body: usize| [1.0, 1.3, 1.7].map(|pace| (pace * body as f64).sin());
    let positions: &[[f64; 3]] = &(0..bodies).map(place).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        for number in 1..=threads {
            let rows = bodies * (number - 1) / threads..bodies * number / threads;
            std::thread::Builder::new()
                .name(format!("worker-{number}"))
                .spawn_scoped(scope, move || black_box(sum_rows(positions, rows)))
                .expect("a thread can be started");
        }
    });
}

#[inline(never)]
fn sum_rows(positions: &[[f64; 3]], rows: Range<usize>) -> f64 {
    let mut energy = 0.0;
    for row in rows {
        energy += pair_energy(positions[row], &positions[..row]);
    }
    energy
}

/// Plain indexing keeps the time in this function even in a build without optimisation.
#[inline(never)]
fn pair_energy(body: [f64; 3], mut others: &[[f64; 3]]) -> f64 {
    let mut energy = 0.0;
    while let [other, rest @ ..] = others {
        let (x, y, z) = (body[0] - other[0], body[1] - other[1], body[2] - other[2]);
        energy += 1.0 / (x * x + y * y + z * z + 0.01);
        others = rest;
    }
    energy
}
