//! How the time and the memory of a report grow, on generated runs and on a real one.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use skewline_synthetic::{Delay, Exchange, MS, Ring};
use tempfile::TempDir;

use crate::bench::{self, Bench, Report, SKEWLINE};
use crate::command::{Finished, run};
use crate::mpi::launch_on;
use crate::series::Series;
use crate::table::{Row, print_title};
use crate::traced::Traced;

const ROUNDS: usize = 5;
const DELAY_NS: u64 = 3000 * MS;
const CAUSES: [&str; 3] = ["report", "--view", "causes"];
const REPLAY: [&str; 3] = ["what-if", "--faster", "planted=2"];

/// A finished run in which one rank is late once.
struct Generated {
    ring: Ring,
    folder: TempDir,
}

impl Generated {
    fn new(bench: &Bench, ring: Ring) -> Generated {
        let (rank, step) = (ring.ranks / 2, ring.steps / 2);
        let delays = vec![Delay { rank, step, ns: DELAY_NS, is_before_barrier: false }];
        let generated = Generated { ring: Ring { delays, ..ring }, folder: bench.folder() };
        generated.ring.write(generated.folder.path()).unwrap();
        generated
    }

    fn finished(bench: &Bench, ring: Ring) -> Generated {
        let generated = Generated::new(bench, ring);
        let messages = Report::of(generated.folder.path(), "messages");
        assert_eq!((messages.sum("count"), messages.gaps), (generated.ring.messages(), vec![]));
        let late = generated.ring.delays[0].rank;
        let is_planted = |row: &&Value| row["rank"] == late + 1 && row["cause_rank"] == late;
        let waits = Report::of(generated.folder.path(), "waits").rows;
        let longest_ns = waits.iter().filter(is_planted).filter_map(|row| row["wait_ns"].as_u64());
        assert!(longest_ns.max() > Some(DELAY_NS - MS), "the planted delay was not found");
        generated
    }

    fn command(&self, launcher: Vec<String>, options: &[&str]) -> Command {
        let mut words = launcher.into_iter().chain([SKEWLINE.to_owned()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).arg("report").arg(self.folder.path()).args(options);
        command
    }

    fn waits(&self) -> Finished {
        timed_waits(self.command(Vec::new(), &[]))
    }

    /// A command that has to name the planted delay.
    fn blame(&self, words: [&str; 3]) -> Finished {
        let finished = run(Command::new(SKEWLINE).args(words).arg(self.folder.path()));
        assert!(finished.stdout.contains("planted"), "{}", finished.stdout);
        finished
    }

    /// As the first report on a finished run, which has to fit the clocks.
    fn first_waits(&self) -> Finished {
        std::fs::remove_file(self.folder.path().join(skewline_format::files::CLOCKS)).unwrap();
        self.waits()
    }

    /// Each worker has one thread.
    fn distributed(&self, workers: u32) -> Finished {
        let mut command = self.command(launch_on(workers, &[]), &["--distributed"]);
        command.env("RAYON_NUM_THREADS", "1");
        timed_waits(command)
    }

    fn rate(&self, rounds: &[Finished]) -> Series {
        Series::of(rounds, |cost| self.ring.messages() as f64 / cost.wall_ns * 1e3)
    }

    fn title(&self) -> String {
        let millions = self.ring.messages() as f64 / 1e6;
        format!("{} ranks and {millions} million messages", self.ring.ranks)
    }
}

fn timed_waits(mut command: Command) -> Finished {
    let finished = run(command.args(["--view", "waits"]));
    let text = &finished.stdout;
    assert!(text.contains(" waits for ") && text.contains("Gaps: none"), "{text}");
    finished
}

fn megabytes(cost: &Finished) -> f64 {
    cost.peak_bytes / 1e6
}

fn seconds(cost: &Finished) -> f64 {
    cost.wall_ns / 1e9
}

/// The whole command, from opening the run to printing the view `waits`.
pub fn waits(bench: &Bench) {
    let ring = Generated::finished(bench, Ring::new(16, 1_000_000));
    let [alone, one, two] = bench
        .interleave(ROUNDS, [&|| ring.waits(), &|| ring.distributed(1), &|| ring.distributed(2)]);
    assert!(one.iter().chain(&two).all(|shared| shared.stdout == alone[0].stdout));
    print_title(&format!("Waits of {}", ring.title()));
    Row::new("Messages per second", " M", ring.rate(&alone)).at_least(5.0).print();
    Row::new("  with one single-threaded worker", " M", ring.rate(&one)).print();
    Row::new("Two such workers against one", "x", Series::ratio(&one, &two, seconds))
        .at_least(1.6)
        .print();
    let per_message = |bytes: &f64| bytes / ring.ring.messages() as f64;
    let bytes = Series::of(&[bench::total_bytes(ring.folder.path())], per_message);
    Row::new("Finished directory per message", " B", bytes).print();

    let many = Generated::finished(bench, Ring::new(10_000, 200));
    for (name, ring) in [("16 ranks", &ring), ("10,000 ranks", &many)] {
        let [of_waits, of_causes, of_replay] =
            bench.interleave(3, [&|| ring.waits(), &|| ring.blame(CAUSES), &|| ring.blame(REPLAY)]);
        for (command, own) in [("The view causes", of_causes), ("A replay", of_replay)] {
            let row = Row::new(
                &format!("{command} of {name}"),
                "x",
                Series::ratio(&own, &of_waits, seconds),
            );
            row.beside("memory", Series::ratio(&own, &of_waits, megabytes)).at_most(2.0).print();
        }
    }

    let halo = Ring { exchange: Exchange::Halo, ..Ring::new(16, 125_000) };
    let [halo, hosts] = [halo, Ring { hosts: 4, ..Ring::new(16, 250_000) }]
        .map(|it| Generated::finished(bench, it));
    let [of_halo, of_hosts] = bench.interleave(ROUNDS, [&|| halo.waits(), &|| hosts.first_waits()]);
    Row::new("Long non-blocking messages per second", " M", halo.rate(&of_halo)).print();
    Row::new("Messages per second, clocks to be fitted", " M", hosts.rate(&of_hosts)).print();
}

/// Both short runs are long enough to fill the grid of moments and each rank's chunk, which are fixed.
pub fn growth(bench: &Bench) {
    let rings = [(16, 100_000), (16, 1_000_000), (1000, 200), (10_000, 200)];
    let [short, long, few, many] =
        rings.map(|(ranks, steps)| Generated::finished(bench, Ring::new(ranks, steps)));
    let [of_short, of_long, of_few, of_many] = bench.interleave(
        ROUNDS,
        [&|| short.waits(), &|| long.waits(), &|| few.waits(), &|| many.waits()],
    );
    print_title(&format!("Waits of {}, against a tenth of the events", long.title()));
    Row::new("Time", "x", Series::ratio(&of_long, &of_short, seconds)).at_most(12.0).print();
    print_memory(&of_long, &of_short);
    for (name, words) in [("The view causes", CAUSES), ("A replay", REPLAY)] {
        let [of_short, of_long] =
            bench.interleave(3, [&|| short.blame(words), &|| long.blame(words)]);
        print_title(&format!("{name} of {}, against a tenth of the events", long.title()));
        print_memory(&of_long, &of_short);
    }
    print_title(&format!("Waits of {}, against a tenth of the ranks", many.title()));
    Row::new("Time", "x", Series::ratio(&of_many, &of_few, seconds)).at_most(12.0).print();
    Row::new("  in all", " s", Series::of(&of_many, seconds)).print();
    Row::new("Peak memory", " MB", Series::of(&of_many, megabytes))
        .beside("a tenth", Series::of(&of_few, megabytes))
        .print();

    let halo =
        |ranks| Ring { exchange: Exchange::Halo, hosts: ranks / 100, ..Ring::new(ranks, 300) };
    let [few, many] = [1000, 10_000].map(|ranks| Generated::finished(bench, halo(ranks)));
    let [of_few, of_many, again] =
        bench.interleave(3, [&|| few.first_waits(), &|| many.first_waits(), &|| many.waits()]);
    print_title(&format!(
        "Waits of {} on 100 hosts, against a tenth of the ranks and hosts",
        many.title()
    ));
    Row::new("Time", "x", Series::ratio(&of_many, &of_few, seconds)).at_most(12.0).print();
    Row::new("  in all", " s", Series::of(&of_many, seconds))
        .beside("once the clocks are fitted", Series::of(&again, seconds))
        .print();

    let list_twice = |ranks| {
        let empty = Generated::new(bench, Ring::new(ranks, 1));
        let list = || run(&mut empty.command(Vec::new(), &["--view", "threads"]));
        (list(), list())
    };
    let ([rounds], per_rank) = (bench.interleave(3, [&|| list_twice(10_000)]), 1e3 * 10_000.0);
    print_title("10000 ranks with next to no events");
    let finishing = Series::of(&rounds, |(first, again)| (first.cpu_ns - again.cpu_ns) / per_rank);
    Row::new("CPU time to finish a rank", " µs", finishing).print();
    Row::new("  and to open it", " µs", Series::of(&rounds, |it| it.1.cpu_ns / per_rank)).print();
    Row::new("Memory for a rank", " kB", Series::of(&rounds, |it| it.1.peak_bytes / per_rank))
        .print();
}

/// The peak varies by some pages from run to run.
fn print_memory(long: &[Finished], short: &[Finished]) {
    Row::new("Peak memory", " MB", Series::of(long, megabytes))
        .beside("a tenth", Series::of(short, megabytes))
        .print();
    Row::new("  against a tenth", "x", Series::ratio(long, short, megabytes)).at_most(1.05).print();
}

pub fn billion(bench: &Bench) {
    let [long, short] = [41, 36].map(|size| Traced::fib(bench, size, 1));
    assert!(long.events() >= 1e9);
    let folders = [&long, &short].map(|traced| {
        let folder = bench.folder();
        traced.record(folder.path());
        folder
    });
    let profile = |traced: &Traced, directory: &Path| {
        let report = Report::of(directory, "flat");
        assert_eq!(report.sum("calls"), traced.calls, "Skewline miscounted: {:?}", report.gaps);
        report.cost
    };
    let [of_long, of_short] = bench.interleave(
        3,
        [&|| profile(&long, folders[0].path()), &|| profile(&short, folders[1].path())],
    );
    print_title(&format!("Profile of {}", long.title));
    Row::new("Time", " s", Series::of(&of_long, seconds)).at_most(10.0).print();
    let tenfold = 10.0 * short.events() / long.events();
    let growth =
        Series::paired(&of_long, &of_short, |long, short| tenfold * seconds(long) / seconds(short));
    Row::new("  against a tenth of the events", "x", growth).at_most(12.0).print();
    Row::new("Peak memory", " MB", Series::of(&of_long, megabytes)).at_most(200.0).print();
    let growth = Series::ratio(&of_long, &of_short, megabytes);
    Row::new("  against a tenth of the events", "x", growth).at_most(1.05).print();
}
