//! Programs whose symptoms point away from their causes.

use serde_json::Value;

use super::{COMPILERS, blames, lab};
use crate::mpi::library::{DEBIAN, Library};
use crate::support::{Lab, Report, Times, in_one_of_three, ms};

/// The first finding is about `only_first`, which takes 120 ms in all.
#[track_caller]
fn assert_blames_the_first(lab: &Lab, times: &Times, start: &str) {
    let (summary, causes) = (lab.report("summary"), lab.report("causes"));
    assert_eq!(causes.sum("cost_ns"), lab.report("waits").sum("wait_ns"));
    let of = |name| causes.time("cost_ns", |row| row.key().contains(name));
    times.within("its cost", of("only_first"), ms(120), ms(25));
    times.at_most("the balanced work", of("balanced"), ms(20));
    times.at_most(
        "other findings",
        summary.time("cost_ns", |row| row["kind"] == "placement"),
        ms(0),
    );
    if times.agree() {
        assert!(summary.rows[0].text("finding").starts_with(start), "{summary:#?}");
        assert!(summary.rows[0].names("cause_path").contains(&"only_first"), "{summary:#?}");
        assert_eq!(summary.rows.iter().filter(|row| blames(row)).count(), 1, "{summary:#?}");
    }
}

#[test]
fn a_wait_is_charged_to_what_only_the_late_rank_did() {
    for library in DEBIAN {
        let lab = lab(library, "");
        in_one_of_three(|times| {
            library.measure(&lab, 2, "./causes rank");
            assert_blames_the_first(
                &lab,
                times,
                "In rank 0, only_first under first_rank makes rank 1 wait",
            );
        });
    }
}

#[test]
fn a_wait_is_charged_to_what_only_the_late_thread_did() {
    for compiler in COMPILERS {
        let lab = lab(Library::Mpich, compiler);
        in_one_of_three(|times| {
            Library::Mpich.measure(&lab, 1, "./causes thread");
            let start = "In OpenMP thread 0 of rank 0, only_first under first_thread makes OpenMP thread 1 of rank 0 wait";
            assert_blames_the_first(&lab, times, start);
        });
    }
}

#[test]
fn the_end_of_a_chain_is_charged_with_the_waits_of_all() {
    let lab = lab(Library::OpenMpi, "");
    in_one_of_three(|times| {
        Library::OpenMpi.measure(&lab, 16, "./causes chain");
        let (summary, causes) = (lab.report("summary"), lab.report("causes"));
        let last =
            causes.time("cost_ns", |row| row["rank"] == 15 && row.key().contains("slow_boundary"));
        if times.at_least("the last rank's part", last, causes.time("cost_ns", |_| true) * 0.8) {
            let finding = summary.only(blames).text("finding");
            assert!(
                finding.contains(
                    "rank 15, time off the CPU in slow_boundary under chain makes ranks 0-14 wait"
                ),
                "{finding}"
            );
        }
    });
}

fn advises(summary: &Report, text: &str) -> bool {
    summary.rows.iter().any(|row| row.text("advice").contains(text))
}

#[test]
fn work_between_polls_is_work() {
    for library in DEBIAN {
        let lab = lab(library, "");
        in_one_of_three(|times| {
            // A poll that yields the core takes as long as the work.
            lab.measure(&format!(
                "-- {} -n 2 ./causes overlap",
                library.launcher().replace("when_idle 1", "when_idle 0")
            ));
            let json = lab.stdout("skewline report run --format json");
            let efficiency = serde_json::from_str::<Value>(&json).unwrap()["efficiency"].take();
            let part = efficiency["parallel_efficiency"].as_f64().unwrap();
            let runtime = crate::support::Row(efficiency).time("runtime_ns");
            if times.at_least("useful time", runtime * part, runtime * 0.75) {
                assert!(!advises(&Report::parse(&json), "less data"), "{json}");
            }
        });
    }
}

#[test]
fn equal_work_in_an_ordered_loop_is_serialisation() {
    for compiler in COMPILERS {
        let lab = lab(Library::Mpich, compiler);
        in_one_of_three(|times| {
            Library::Mpich.measure(&lab, 1, "./causes ordered");
            let summary = lab.report("summary");
            let cost = summary.time("cost_ns", |row| row["kind"] == "serialisation");
            if times.within("the waits", cost, ms(540), ms(100)) {
                assert!(
                    summary.rows[0].text("advice").starts_with("The ordered part"),
                    "{summary:#?}"
                );
                assert!(!advises(&summary, "dynamic"), "{summary:#?}");
            }
        });
    }
}

#[test]
fn short_waits_for_input_are_not_charged_to_the_work_around_them() {
    let lab = lab(Library::Mpich, "");
    in_one_of_three(|times| {
        Library::Mpich.measure(&lab, 2, "./causes input");
        let causes = lab.report("causes");
        let of = |kind| causes.time("cost_ns", |row| row["rank"] == 0 && row["kind"] == kind);
        times.at_least("time off the CPU", of("asleep"), ms(90));
        times.at_most("work", of("work"), ms(30));
    });
}
