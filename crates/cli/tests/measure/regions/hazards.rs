use serde_json::json;

use super::{assert_regions, build};
use crate::support::{Lab, OPEN_MPI, TRACED, in_one_of_three};

const PLAIN: &str = "gcc -O2";

fn lab_with(compiler: &str) -> Lab {
    let lab = Lab::new();
    build(&lab, compiler, "hazards.c");
    lab
}

#[test]
fn samples_fall_under_the_regions_that_are_open() {
    let lab = lab_with(PLAIN);
    in_one_of_three(|times| {
        lab.measure("-- ./hazards phases");
        let tree = lab.report("tree");
        assert_regions(tree.assert_complete(), &[("setup", 1), ("solve", 1), ("solve/halo", 1)]);
        for (regions, milliseconds) in
            [("setup/", 100), ("solve/", 100), ("solve/halo/", 200), ("", 60)]
        {
            times.about_ms(
                tree.row(&format!("{regions}main/phases/work")),
                "total_cpu_ns",
                milliseconds,
            );
        }
        let flat = lab.report("flat");
        times.about_ms(flat.row("solve"), "total_cpu_ns", 300);
        times.about_ms(flat.row("work"), "total_cpu_ns", 460);
        assert!(flat.row("solve").number("total_ns") >= 300_000_000);
        let summary = lab.stdout("skewline report run");
        assert!(summary.contains("Regions") && summary.contains("solve  (1 call, "), "{summary}");
    });
}

#[test]
fn among_instrumented_calls_samples_and_events_share_their_paths() {
    let lab = lab_with(TRACED);
    in_one_of_three(|times| {
        lab.measure("-- ./hazards phases");
        let tree = lab.report("tree");
        assert_eq!(tree.row("main/phases/solve/halo/work")["calls"], 1);
        times.about_ms(tree.row("main/phases/solve/halo/work"), "total_cpu_ns", 200);
    });
}

#[test]
fn a_wrong_end_is_a_gap_with_its_name_and_the_rest_is_kept() {
    let lab = lab_with(PLAIN);
    lab.measure("-- ./hazards strays");
    let flat = lab.report("flat");
    flat.assert_calls(&[("first", 2), ("second", 2), ("MPI_Send", 1), ("endless", 1)]);
    let total_ns = |name| flat.row(name).number("total_ns");
    assert!(total_ns("second") >= 100_000_000 && total_ns("first") < total_ns("second"));
    let count = |text| {
        let gap = flat.gaps.iter().find(|gap| gap.text("message").contains(text));
        gap.map(|gap| (gap.text("kind"), gap.number("count")))
    };
    assert_eq!(count("`never \"begun\"` had no begin"), Some(("unmatched-regions", 1)));
    assert_eq!(count("`first` came before"), Some(("unmatched-regions", 2)));
    assert_eq!(count("`endless` had no end"), Some(("unmatched-regions", 1)));
    assert_eq!(count("had not been defined"), Some(("counter-failed", 1)));
    assert_eq!(count("second"), None);
    assert_eq!(flat.row("MPI_Send")["module"], "[region]");
}

#[test]
fn a_region_may_begin_and_end_in_helper_functions() {
    let lab = lab_with(TRACED);
    lab.measure("-x cpu -- ./hazards timers");
    let [timed, leaf, start, stop] =
        ["timed", "leaf", "start_timer", "stop_timer"].map(|name| (name, 30000));
    let once = [("main", 1), ("timers", 1)];
    lab.report("flat")
        .assert_complete()
        .assert_calls(&[&once[..], &[timed, leaf, start, stop]].concat());
    assert_eq!(lab.report("tree").row("main/timers/timed/leaf")["calls"], 30000);
}

#[test]
fn regions_nest_with_openmp_constructs() {
    let lab = Lab::new();
    for compiler in ["gcc", "clang"] {
        build(&lab, &format!("{compiler} -O2 -fopenmp"), "team.c");
        lab.measure("-- ./team");
        let flat = lab.report("flat");
        let calls = ["around", "share", "turn", "task"].map(|name| flat.row(name).number("calls"));
        assert_eq!(calls, [1, 2, 10, 1], "{:?}", flat.assert_complete());
    }
}

#[test]
fn a_name_is_its_text_and_not_its_address() {
    let lab = lab_with(PLAIN);
    lab.measure("-- ./hazards buffer");
    lab.report("flat").assert_complete().assert_calls(&[("level 0", 2), ("level 1", 2)]);
}

#[test]
fn a_forked_child_keeps_open_regions_and_counters() {
    let lab = lab_with(PLAIN);
    lab.measure("-- ./hazards forks");
    assert_regions(lab.report("tree").assert_complete(), &[("around", 1), ("around/here", 2)]);
    let counters = lab.report("counters");
    let values = ["samples", "min", "max"].map(|field| counters.row("forked").number(field));
    assert_eq!(values, [2, 1, u64::MAX]);
}

#[test]
fn a_forked_child_keeps_the_pause_of_its_thread() {
    let lab = Lab::new();
    build(&lab, "gcc -DVTRACE", "paused_fork.c");
    lab.measure("-- ./paused_fork");
    assert_regions(&lab.report("tree"), &[("shown", 2)]);
}

#[test]
fn a_pause_holds_for_all_threads_and_keeps_the_nesting() {
    let lab = lab_with(TRACED);
    in_one_of_three(|times| {
        lab.measure("-- ./hazards pauses");
        let mut tree = lab.report("tree");
        tree.assert_calls(&[
            ("main", 1),
            ("main/pauses", 1),
            ("main/pauses/descend", 1),
            ("main/pauses/descend/leaf", 1),
            ("main/pauses/descend/descend", 1),
            ("main/pauses/descend/descend/leaf", 30002),
        ]);
        times.about_ms(tree.row("[paused]"), "self_cpu_ns", 100);
        tree.gap("paused");
        tree.gaps.retain(|gap| gap["kind"] != "paused");
        tree.assert_complete();
    });
}

#[test]
fn a_pause_loses_no_message_and_blames_nobody_else() {
    let lab = Lab::new();
    build(&lab, "mpicc.openmpi -O2", "paused_rank.c");
    lab.measure(&format!("-- {OPEN_MPI} -n 2 ./paused_rank"));
    let messages = lab.report("messages");
    assert_eq!(messages.column("count"), json!([3]));
    assert!(messages.gaps.iter().all(|gap| gap["kind"] != "unmatched-messages"), "{messages:?}");
    assert!(messages.gap("unmatched-regions").contains("`step` came from inside a library call"));
    let waits = lab.report("waits");
    let late = waits.rows.iter().filter(|row| row["kind"] == "late-sender");
    let longest = late.max_by_key(|row| row.number("wait_ns")).unwrap();
    assert!(longest.number("wait_ns") > 200_000_000, "{longest:?}");
    assert_eq!((longest.number("rank"), longest.names("cause_path")), (1, vec!["[paused]"]));
    let tree = lab.report("tree");
    assert_eq!(tree.row("step/main/exchange/MPI_Send")["calls"], 3);
    assert_eq!(tree.row("step/main/MPI_Allreduce")["calls"], 2);
}

#[test]
fn each_counter_is_drawn_over_time() {
    let lab = lab_with(PLAIN);
    lab.measure("-e counter:task-clock -e memory -- ./hazards ramps");
    let text = lab.stdout("skewline report run --view counters");
    let bars = |name: &str| -> Vec<char> {
        let line = text.lines().find(|line| line.starts_with(name)).expect(&text);
        line.chars().filter(|character| ('▁'..='█').contains(character)).collect()
    };
    let (up, mut down) = (bars("up"), bars("down"));
    down.reverse();
    for rising in [up, down] {
        assert!(rising.is_sorted() && rising.contains(&'▁') && rising.contains(&'█'), "{text}");
    }
    assert!(!bars("task-clock").is_empty() && bars("silent").is_empty(), "{text}");
    assert!(!bars("memory.heap").is_empty(), "{text}");
    assert!(lab.report("flat").row("ramp")["metrics"]["memory.allocated_bytes"].is_null());
    let counters = lab.report("counters");
    assert_eq!(
        (counters.row("silent").number("samples"), counters.row("silent")["last"].is_null()),
        (0, true)
    );

    // Values come at least 40 ms apart, so some of them lie on each side of this.
    let wall_ns = lab.report("threads").sum("wall_ns");
    let [early, late] = ["until", "since"]
        .map(|side| lab.report(&format!("counters --{side} {}", wall_ns - 100_000_000)));
    assert_eq!(early.row("up").number("samples") + late.row("up").number("samples"), 8);
    assert_eq!(early.row("up")["min"], 0.0);
}

#[test]
fn a_kill_keeps_regions_and_values() {
    let lab = lab_with(PLAIN);
    lab.start_run("-- ./hazards killed").finish().exits(137);
    let threads = lab.report("threads");
    assert!(
        threads.rows[0].names("last_path").starts_with(&["last", "main", "killed"]),
        "{threads:?}"
    );
    assert!(threads.gaps.iter().all(|gap| gap["kind"] != "unmatched-regions"), "{threads:?}");
    assert_eq!(lab.report("counters").row("level")["last"], 2.5);
}

#[test]
fn a_deep_region_has_its_samples() {
    let lab = Lab::new();
    build(&lab, TRACED, "deep.c");
    lab.measure("-- ./deep 600");
    assert!(lab.report("flat").assert_complete().row("bottom").number("total_samples") > 0);
    lab.measure("-- ./deep 2000");
    let flat = lab.report("flat");
    assert!(flat.row("bottom").number("total_samples") > 0);
    assert!(flat.gap("misplaced-calls").contains("deep"));
}
