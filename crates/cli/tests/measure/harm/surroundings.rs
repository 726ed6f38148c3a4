//! Where the program runs. Unless a test says otherwise, `skewline` runs there too.

use std::fs;

use skewline_needs::needs;

use super::{BOUT, assert_recorded, assert_unharmed, warnings_of, with_habits};
use crate::support::{Lab, Report, SKEWLINE, TRACED};

#[track_caller]
fn assert_whole(lab: &Lab, prefix: &str) {
    assert_recorded(&assert_unharmed(lab, &format!("{prefix} $RUN ./habits none")), 3 * BOUT);
}

#[test]
fn few_descriptors() {
    assert_whole(&with_habits(), "prlimit --nofile=16");
}

#[test]
fn a_soft_limit_on_descriptors_is_all_the_programs() {
    let script = "prlimit --nofile=16:64 $RUN ./habits hoards-descriptors";
    let mut report = assert_unharmed(&with_habits(), script);
    // A sample may be the first in some library while there is no descriptor to look that up with.
    report.gaps.retain(|gap| gap["kind"] != "unknown-code");
    assert_recorded(&report, 2 * BOUT);
}

#[test]
fn a_limit_on_file_size_stops_the_recording() {
    let lab = with_habits();
    // The runtime's library is unpacked without the limit.
    lab.measure("-- true");
    for (bytes, kind, least_calls) in [
        (460_000, "lost-events", BOUT),
        (4096, "unmeasured-threads", 0),
        (2048, "unmeasured-process", 0),
    ] {
        warnings_of(&lab, &format!("prlimit --fsize={bytes} $RUN ./habits none"));
        let flat = lab.report("flat");
        flat.gap(kind);
        assert!(flat.sum("calls") >= least_calls, "{flat:#?}");
    }
}

#[test]
fn a_limit_on_file_size_that_only_skewline_meets_leaves_the_status() {
    let lab = with_habits();
    lab.measure("-- true");
    let script = "prlimit --fsize=4096: $RUN prlimit --fsize=100000000: ./habits none";
    assert!(warnings_of(&lab, script).contains("File too large"));
    assert_eq!(lab.report("flat").row("work")["calls"], 3 * BOUT);
}

/// `skewline` may lack the room to finish the run, which the allocator would say on stderr.
#[test]
fn little_address_space() {
    let lab = with_habits();
    warnings_of(&lab, "prlimit --as=100000000 --stack=8388608 $RUN ./habits none 2>/dev/null");
    assert_recorded(&lab.report("flat"), 3 * BOUT);
}

#[test]
fn no_address_space_left() {
    let script = "$RUN prlimit --as=50000000 ./habits hoards-memory";
    let flat = assert_unharmed(&with_habits(), script);
    assert!(flat.gap("lost-events").contains("memory"));
    assert_eq!(flat.row("work")["calls"], BOUT);
}

#[test]
fn the_status_is_kept_if_skewline_cannot_finish_the_run() {
    let lab = with_habits();
    let warnings = warnings_of(&lab, "RUST_MIN_STACK=1000000000000000 $RUN ./habits none");
    assert!(warnings.contains("gave up"), "{warnings}");
    assert_recorded(&lab.report("flat"), 3 * BOUT);
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Opens the lab to `nobody`, and returns the words that make a command that user's.
fn as_ordinary_user(lab: &Lab) -> &'static str {
    fs::copy(SKEWLINE, lab.path("skewline")).unwrap();
    lab.stdout("chmod -R a+rwX .");
    if is_root() { "setpriv --reuid 65534 --regid 65534 --clear-groups" } else { "" }
}

#[test]
fn an_ordinary_user_without_a_home_or_locked_memory() {
    let lab = with_habits();
    let user = as_ordinary_user(&lab);
    warnings_of(&lab, &format!("HOME=/none prlimit --memlock=0 {user} $RUN ./habits none"));
    let report = lab.stdout(&format!("{user} ./skewline report run --view flat --format json"));
    assert_recorded(&Report::parse(&report), 3 * BOUT);
    lab.stdout(&format!("{user} find . -mindepth 1 -maxdepth 1 -type d -exec rm -r {{}} +"));
}

#[track_caller]
fn assert_starts_without_the_runtime(lab: &Lab, before: &str) {
    let script = format!("XDG_CACHE_HOME=$PWD/cache $RUN {before} ./habits none");
    assert!(assert_unharmed(lab, &script).gap("unmeasured-process").contains("habits"));
}

#[test]
fn a_child_starts_without_a_runtime_that_was_removed() {
    assert_starts_without_the_runtime(&with_habits(), "sh -c 'rm -rf cache; exec \"$@\"' sh");
}

#[needs(root)]
#[test]
fn a_child_of_another_user_starts_without_a_runtime_that_it_cannot_read() {
    let lab = with_habits();
    assert_starts_without_the_runtime(&lab, as_ordinary_user(&lab));
}

#[test]
fn perf_events_denied() {
    let lab = with_habits();
    lab.build("gcc", "deny_perf.c");
    assert_whole(&lab, "./deny_perf");
}

#[test]
fn another_preloaded_library() {
    let lab = with_habits();
    lab.build_as("gcc -shared -fPIC", "harm/neighbour.c", "neighbour.so");
    assert_whole(&lab, "LD_PRELOAD=$PWD/neighbour.so");
    assert_whole(&lab, "LD_PRELOAD='libjemalloc.so.2 ./neighbour.so'");
}

#[test]
fn spaces_and_other_letters_in_every_path() {
    let lab = Lab::new();
    lab.build_as(TRACED, "harm/habits.c", "built");
    let script = r#"place="$PWD/größe 日本 'x'"; mkdir -p "$place"; cp built "$place/habits"; cd "$place"
        export HOME="$place" XDG_CACHE_HOME="$place"
        [ -n "$RUN" ] && set -- ../skewline run -q -o "mess ung ä" --
        "$@" "$place/habits" clears; status=$?
        [ -n "$RUN" ] && mv "mess ung ä" ../run; exit $status"#;
    assert_recorded(&assert_unharmed(&lab, script), 3 * BOUT + 200);
}
