//! Writes a [`Ring`] from the command line.

use std::path::Path;
use std::process::ExitCode;

use skewline_synthetic::{Delay, Exchange, MS, Ring};

const USAGE: &str = "usage: ./dev generate DIR RANKS STEPS [--hosts N] [--halo] [--killed] [--delay RANK:STEP:MS]...";

fn parse<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<(&'a Path, Ring)> {
    let directory = Path::new(words.next()?);
    let mut ring = Ring::new(words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    while let Some(option) = words.next() {
        match option {
            "--hosts" => ring.hosts = words.next()?.parse().ok()?,
            "--halo" => ring.exchange = Exchange::Halo,
            "--killed" => ring.is_killed = true,
            "--delay" => {
                let numbers = words.next()?.split(':').map(|number| number.parse::<u32>().ok());
                let [rank, step, ms] = numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?;
                let (rank, step, ns) = (rank as usize, step.into(), u64::from(ms) * MS);
                ring.delays.push(Delay { rank, step, ns, is_before_barrier: false });
            }
            _ => return None,
        }
    }
    let is_inside = |delay: &Delay| delay.rank < ring.ranks && delay.step < ring.steps;
    ((1..=ring.ranks).contains(&ring.hosts) && ring.delays.iter().all(is_inside))
        .then_some((directory, ring))
}

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let Some((directory, ring)) = parse(words.iter().map(String::as_str)) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    if let Err(error) = std::fs::create_dir(directory).and_then(|()| ring.write(directory)) {
        eprintln!("cannot write {}: {error}", directory.display());
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
