//! Timed calls when a thread changes stacks, or when an unwinder passes our wrappers by.

use crate::support::{Lab, Report, TRACED, ms};

const STATIC: &str = "-static-libstdc++ -static-libgcc";

/// Plays a scenario of `coroutines.c` with every way of switching, and every place for the stacks.
fn with_each_switch(lab: &Lab, scenario: &str, check: impl Fn(&Report)) {
    for way in ["context", "assembly", "jump"] {
        for place in ["heap", "frame"] {
            println!("{way} {place}");
            lab.measure(&format!("-q -- ./coroutines {way} {place} {scenario}"));
            check(lab.report("tree").assert_complete());
        }
    }
}

/// A call lasts at least as long as the CPU time that it uses, however busy the machine is.
#[track_caller]
fn assert_lasts(tree: &Report, path: &str, cpu_ms: u64) {
    let own = tree.row(path).time("self_ns");
    assert!(ms(cpu_ms - 1) <= own.into(), "{path} has {own:?} in {tree:#?}");
}

#[test]
fn coroutines_have_paths_and_times_of_their_own() {
    for compiler in ["gcc -O0", "gcc -O2", "clang -O2"] {
        println!("{compiler}");
        let lab = Lab::with(&format!("{compiler} -finstrument-functions"), "stacks/coroutines.c");
        with_each_switch(&lab, "turns", |tree| {
            tree.assert_calls(&[
                ("main", 1),
                ("main/turns", 1),
                ("main/turns/transfer", 10),
                ("main/turns/consume", 10),
                ("first", 1),
                ("first/transfer", 10),
                ("first/leaf", 9),
                ("second", 1),
                ("second/produce", 10),
                ("second/produce/transfer", 10),
                ("second/produce/leaf", 9),
            ]);
            assert_lasts(tree, "main/turns/consume", 50);
        });
    }
}

#[test]
fn a_coroutine_may_take_over_a_stack_or_move_between_threads() {
    let lab = Lab::with(TRACED, "stacks/coroutines.c");
    with_each_switch(&lab, "abandons", |tree| {
        tree.assert_calls(&[
            ("main", 1),
            ("main/abandons", 1),
            ("main/abandons/transfer", 12),
            ("second", 6),
            ("second/produce", 12),
            ("second/produce/transfer", 12),
            ("second/produce/leaf", 6),
        ]);
    });
    with_each_switch(&lab, "migrates", |tree| {
        tree.assert_calls(&[
            ("main", 1),
            ("main/migrates", 1),
            ("worker", 4),
            ("worker/transfer", 4),
            ("worker/leaf", 4),
            ("second", 1),
            ("second/produce", 4),
            ("second/produce/transfer", 4),
            ("second/produce/leaf", 3),
        ]);
    });
}

#[test]
fn hot_functions_in_coroutines_are_counted_exactly() {
    let lab = Lab::with(TRACED, "stacks/coroutines.c");
    for way in ["context", "assembly"] {
        lab.measure(&format!("-q -- ./coroutines {way} heap hot"));
        let flat = lab.report("flat");
        flat.assert_calls(&[
            ("main", 1),
            ("hot", 1),
            ("second", 1),
            ("transfer", 240_000),
            ("produce", 120_000),
            ("leaf", 119_999),
        ]);
        assert_eq!(flat.row("leaf")["counted_only"], true);
        assert!(flat.gaps.iter().all(|gap| gap["kind"] != "unmatched-exits"), "{flat:#?}");
    }
}

#[test]
fn time_follows_a_switch_without_a_call_nearby() {
    let lab = Lab::with(TRACED, "stacks/coroutines.c");
    // Only a sample tells of a switch in assembly.
    with_each_switch(&lab, "bare", |tree| assert_lasts(tree, "main/bare", 70));
    lab.measure("-- ./coroutines context heap links");
    assert_lasts(lab.report("tree").assert_complete(), "main/links", 50);
    lab.measure("-- ./coroutines context heap flickers");
    assert_lasts(lab.report("tree").assert_complete(), "main/flickers", 200);
    lab.measure("-- ./coroutines assembly heap flickers");
    assert!(lab.report("tree").gap("misplaced-calls").contains("wrong coroutine"));
}

#[test]
fn follows_the_fibers_of_boost() {
    for compiler in ["g++", "clang++"] {
        let flags = "-O2 -finstrument-functions -l:libboost_context.a";
        let lab = Lab::with(&format!("{compiler} {flags}"), "stacks/fibers.cpp");
        lab.measure("-- ./fibers");
        let tree = lab.report("tree");
        let calls = tree.assert_complete().calls();
        assert_eq!(calls["main/consume"], 11);
        for (end, count) in [("/producer", 1), ("/producer/yield", 10), ("/producer/leaf", 9)] {
            let row = tree.only(|row| row.key().ends_with(end) && !row["calls"].is_null());
            assert!(row["calls"] == count && !row.key().starts_with("main"), "{row:?}");
        }
    }
}

#[test]
fn an_exception_ends_calls_however_its_libraries_are_linked() {
    for compiler in [
        format!("clang++ -O0 {STATIC}"),
        format!("clang++ -O2 {STATIC}"),
        format!("g++ -O2 {STATIC}"),
        "clang++ -O2 -static-libstdc++".to_owned(),
        "clang++ -O2".to_owned(),
    ] {
        println!("{compiler}");
        let lab = Lab::with(&format!("{compiler} -finstrument-functions"), "stacks/throws.cpp");
        lab.measure("-- ./throws");
        let tree = lab.report("tree");
        tree.assert_complete().assert_calls(&[
            ("main", 1),
            ("main/goes_on", 1),
            ("main/goes_on/parse", 1),
            ("main/goes_on/solve", 1),
            ("main/works_itself", 1),
            ("main/works_itself/inlined", 1),
            ("main/works_itself/mark", 1),
            ("main/retries", 1),
            ("main/retries/parse", 2),
            ("main/retries/reject", 1),
            ("main/descend", 1),
            ("main/descend/descend", 1),
            ("main/descend/descend/descend", 1),
            ("main/descend/descend/descend/descend", 1),
            ("main/descend/mark", 1),
        ]);
        assert_lasts(&tree, "main/works_itself", 20);
    }
}

#[test]
fn a_destructor_is_under_its_caller_or_is_a_gap() {
    for flags in ["", STATIC] {
        let compiler = format!("clang++ -O2 -finstrument-functions {flags}");
        let lab = Lab::with(&compiler, "stacks/guards.cpp");
        lab.measure("-- ./guards");
        lab.report("tree").assert_complete().assert_calls(&[
            ("main", 1),
            ("main/caller", 1),
            ("main/caller/plain", 1),
            ("main/caller/plain/thrower", 1),
            ("main/caller/Outer::~Outer", 1),
        ]);
        lab.measure("-- ./guards both");
        assert!(lab.report("tree").gap("misplaced-calls").contains("destructors"));
    }
}

#[test]
fn a_jump_that_is_not_seen_is_a_gap() {
    let lab = Lab::with(TRACED, "stacks/unseen.c");
    lab.measure("-- ./unseen");
    let tree = lab.report("tree");
    tree.assert_calls(&[("main", 1), ("main/jumper", 1)]);
    assert!(tree.gap("misplaced-calls").contains("not seen"));
}
