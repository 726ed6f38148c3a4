//! Whether the summary finds the delay in generated programs, and none where there is none.

use std::time::Duration;

use super::blames;
use super::generator::{Program, Variant};
use crate::support::{Lab, Report, Row, in_one_of_three};

struct Trial {
    program: Program,
    lab: Lab,
}

impl Trial {
    fn new(seed: u64, has_delay: bool) -> Trial {
        let (program, lab) =
            (Program::new(seed, Variant { has_delay, ..Variant::default() }), Lab::alone());
        program.build(&lab);
        Trial { program, lab }
    }

    /// The summary, and what the delay has cost by the program's own clock.
    fn run(&self) -> (Report, Duration) {
        let output = self.program.measure(&self.lab).stdout;
        let planted_ns: u64 = output.lines().map(|line| line.parse::<u64>().unwrap()).sum();
        (self.lab.report("summary"), Duration::from_nanos(planted_ns * self.program.victims))
    }

    fn is_named_by(&self, finding: &Row) -> bool {
        finding["cause_rank"] == self.program.rank
            && finding
                .text("finding")
                .split([' ', ',', '.'])
                .any(|word| word == self.program.function)
    }
}

#[test]
fn the_first_finding_names_the_planted_delay() {
    for seed in 0..6 {
        let trial = Trial::new(seed, true);
        in_one_of_three(|times| {
            let (summary, truth) = trial.run();
            let first = &summary.rows[0];
            if times.within(
                format!("seed {seed}: {first:?}"),
                first.time("cost_ns"),
                truth,
                truth.mul_f64(0.15),
            ) {
                assert!(trial.is_named_by(first), "{first:?}\n{}", trial.program.source);
            }
        });
    }
}

#[test]
fn without_a_delay_no_function_is_blamed() {
    for seed in 0..3 {
        let trial = Trial::new(seed, false);
        in_one_of_three(|times| {
            let summary = trial.run().0;
            times.at_most(
                format!("seed {seed}: {summary:?}"),
                summary.time("cost_ns", blames),
                Duration::ZERO,
            );
        });
    }
}

#[test]
#[ignore = "takes ten minutes; it measures the figures of docs/reference/causes.md"]
fn accuracy_over_many_seeds() {
    let (mut named, mut priced, mut innocent) = (0, 0, 0);
    for seed in 0..250 {
        let trial = Trial::new(seed, seed < 200);
        let (summary, truth) = trial.run();
        let first = summary.rows.first().filter(|first| seed < 200 && trial.is_named_by(first));
        let is_priced = first.is_some_and(|it| {
            Duration::from(it.time("cost_ns")).abs_diff(truth) <= truth.mul_f64(0.15)
        });
        let is_innocent = seed >= 200 && !summary.rows.iter().any(blames);
        (named, priced) = (named + u32::from(first.is_some()), priced + u32::from(is_priced));
        innocent += u32::from(is_innocent);
        if !is_priced && !is_innocent {
            let Program { source, library, ranks, .. } = &trial.program;
            println!(
                "seed {seed}, {ranks} ranks of {library:?}, {truth:?}\n{source}{}",
                summary.column("finding")
            );
        }
    }
    println!(
        "Of 200, {named} are named and {priced} also within 15%. Of 50, {innocent} blame nothing."
    );
    assert!(priced >= 190 && innocent == 50);
}
