//! The `java` source, on the JDK that is first in `PATH`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use serde_json::json;

use crate::support::{Job, Lab, Report, Row, Times, in_one_of_three, line_of};

/// A lab that holds the classes of all Java programs. They are compiled once.
fn lab() -> Lab {
    static CLASSES: OnceLock<Vec<(String, Vec<u8>)>> = OnceLock::new();
    let (lab, files) = (Lab::new(), |folder: &Path, extension: &'static str| {
        let all = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        all.filter(move |path| path.extension() == Some(extension.as_ref()))
    });
    let classes = CLASSES.get_or_init(|| {
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/java");
        Job::start(lab.command("javac -d .").args(files(&sources, "java"))).finish().exits(0);
        let named = |path: PathBuf| {
            (path.file_name().unwrap().to_str().unwrap().to_owned(), fs::read(path).unwrap())
        };
        files(&lab.path(""), "class").map(named).collect()
    });
    classes.iter().for_each(|(name, bytes)| fs::write(lab.path(name), bytes).unwrap());
    lab
}

fn gap_count(report: &Report, kind: &str) -> u64 {
    report.gaps.iter().filter(|gap| gap["kind"] == kind).map(|gap| gap.number("count")).sum()
}

#[track_caller]
fn assert_whole_stacks(tree: &Report) {
    let partial = tree.rows.iter().find(|row| row.key() == "[partial stack]");
    let partial = partial.map_or(0, |row| row.number("total_samples"));
    assert_eq!(partial, gap_count(tree, "partial-stacks"));
    assert!(50 * partial <= tree.sum("self_samples"), "{:#?}", tree.gaps);
    // A walk that is lost, or guesses, may end at an address that is no code.
    let unknown = tree.rows.iter().filter(|row| row["name"] == "[unknown]");
    let unknown: u64 = unknown.map(|row| row.number("total_samples")).sum();
    assert!(unknown <= partial + gap_count(tree, "guessed-stacks"), "{unknown} {:#?}", tree.gaps);
}

#[track_caller]
fn assert_hot(tree: &Report, times: &Times) {
    assert_whole_stacks(tree);
    times.about_ms(tree.row("Hot.main/Hot.heavy/Hot.churn"), "total_cpu_ns", 600);
    times.about_ms(tree.row("Hot.main/Hot.light/Hot.fib"), "total_cpu_ns", 200);
}

#[test]
fn a_hot_method_tops_the_profile_though_it_is_inlined() {
    let lab = lab();
    in_one_of_three(|times| {
        lab.measure("-- java Hot");
        assert_hot(lab.report("tree").assert_complete(), times);
        let flat = lab.report("flat");
        let top = flat.rows.iter().max_by_key(|row| row["self_samples"].as_u64()).unwrap();
        let line = line_of("java/Hot.java", "hottest");
        assert_eq!(
            json!([top["name"], top["module"], top["file"], top["line"]]),
            json!(["Hot.mix", "[java]", "Hot.java", line])
        );
        let summary = lab.report("summary");
        let finding = summary.only(|row| row.text("finding").starts_with("Hot.mix takes"));
        assert!(finding.text("advice").ends_with(&format!("Hot.java:{line}.")), "{finding:?}");
    });
}

#[test]
fn walks_interpreted_frames_and_those_of_the_first_compiler() {
    let lab = lab();
    for mode in ["-Xint", "-XX:TieredStopAtLevel=3"] {
        in_one_of_three(|times| {
            lab.measure(&format!("-- java {mode} Hot"));
            assert_hot(lab.report("tree").assert_complete(), times);
        });
    }
}

#[test]
fn neither_skips_nor_invents_a_frame_that_is_half_built() {
    let lab = lab();
    for mode in ["-XX:+Inline", "-XX:-Inline", "-XX:-Inline -XX:CompileCommand=exclude,Ring.second"]
    {
        lab.measure(&format!("-e cpu@5kHz -- java {mode} Ring"));
        let tree = lab.report("tree");
        assert_whole_stacks(tree.assert_complete());
        let is_wrong = |row: &&Row| {
            let ring = ["Ring.first", "Ring.second", "Ring.third"].into_iter().cycle();
            let found = row.names("path").into_iter().filter(|name| name.starts_with("Ring."));
            row.names("path")[0] != "[partial stack]"
                && found.zip(["Ring.main"].into_iter().chain(ring)).any(|(name, due)| name != due)
        };
        let wrong: Vec<&Row> = tree.rows.iter().filter(is_wrong).collect();
        let count: u64 = wrong.iter().map(|row| row.number("self_samples")).sum();
        assert!(500 * count <= tree.sum("self_samples"), "{mode}: {wrong:#?}");
        assert!(tree.row("Ring.main/Ring.first").number("total_samples") >= 10, "{mode}");
    }
}

#[test]
fn joins_java_and_native_frames_in_a_program_that_embeds_a_jvm() {
    let lab = lab();
    let javac = fs::canonicalize(lab.stdout("which javac").trim()).unwrap();
    let home = javac.ancestors().nth(2).unwrap().display();
    let flags = format!("-I{home}/include -I{home}/include/linux -L{home}/lib/server -ljvm");
    lab.build(&format!("gcc -O2 {flags} -Wl,-rpath,{home}/lib/server"), "java/host.c");
    in_one_of_three(|times| {
        lab.measure("-- ./host");
        let tree = lab.report("tree");
        assert_whole_stacks(tree.assert_complete());
        let ours =
            ["main", "call", "Guest.outer", "Guest.visit", "visit", "Guest.inner", "Hot.heavy"];
        let own_path = |row: &Row| {
            Vec::from_iter(row.names("path").into_iter().filter(|name| ours.contains(name)))
                .join("/")
        };
        let ending_in = |name| {
            let row = tree.rows.iter().find(|row| row.names("path").last() == Some(&name));
            row.unwrap_or_else(|| panic!("no {name} in {tree:#?}"))
        };
        let (heavy, burn) = (ending_in("Hot.heavy"), ending_in("burn_ms"));
        assert_eq!(
            own_path(heavy),
            "main/call/Guest.outer/Guest.visit/visit/call/Guest.inner/Hot.heavy"
        );
        assert_eq!(own_path(burn), "main/call/Guest.outer/Guest.visit/visit");
        times.about_ms(heavy, "total_cpu_ns", 200);
        times.about_ms(burn, "total_cpu_ns", 200);
    });
}

#[test]
fn survives_faults_deoptimisation_and_unloading_at_a_high_rate() {
    let lab = lab();
    in_one_of_three(|times| {
        assert_eq!(lab.measure("-e cpu@5kHz -- java -Xss220k Hazards").stdout, "20\n");
        // The tree of an overflowing stack has gigabytes of paths.
        let flat = lab.report("flat");
        assert_whole_stacks(flat.assert_complete());
        times.about_ms(flat.row("Hazards.dispatch"), "total_cpu_ns", 240);
        times.about_ms(flat.row("Hazards.copy"), "total_cpu_ns", 200);
        assert_eq!(flat.row("itable stub")["module"], "[jdk]");
        // Ten copies of the class are one function.
        times.about_ms(flat.row("Hot.churn"), "total_cpu_ns", 150);
    });
}

#[test]
fn a_stack_that_is_too_deep_is_a_gap() {
    let lab = lab();
    lab.measure("-e cpu@2kHz -- java -Xss4m -Xint Hazards faults");
    let tree = lab.report("flat");
    let partial = tree.row("[partial stack]").number("total_samples");
    assert!(partial > 0 && partial == gap_count(&tree, "partial-stacks"), "{:#?}", tree.gaps);
}

#[test]
fn names_threads_in_full_and_leaves_the_options_as_they_were() {
    let lab = lab();
    lab.write(
        "launch.sh",
        "env -i JAVA_TOOL_OPTIONS=-Dtheirs=1 \"$(which java)\" -Xcheck:jni Names; exit",
    );
    let (alone, measured) = (lab.execute("sh launch.sh"), lab.measure("-q -- sh launch.sh"));
    assert_eq!(alone.stdout, "[-Dtheirs=1, -Xcheck:jni]\n");
    assert_eq!((measured.stdout, measured.stderr), (alone.stdout, alone.stderr));
    let threads = lab.report("threads");
    for name in [
        "main",
        "Reference Handler",
        "named at birth, café 😀",
        "renamed by the thread itself",
        "renamed by another thread",
    ] {
        threads.assert_complete().row(name);
    }
}

#[test]
fn names_survive_a_kill() {
    let lab = lab();
    in_one_of_three(|times| {
        let job = lab.start_run("-- java Hot wait").ready();
        job.signal_group(libc::SIGKILL);
        job.wait();
        assert_hot(&lab.report("tree"), times);
        lab.report("threads").row("the main thread, after its work");
    });
}

#[test]
fn the_jvm_keeps_its_signals() {
    let lab = lab();
    let job = lab.start_run("-q -- java Hot wait").ready();
    job.signal(libc::SIGTERM);
    assert!(job.wait().exits(128 + libc::SIGTERM).stdout.ends_with("hook\n"));
    assert_eq!(lab.report("threads").row("the main thread, after its work")["state"], "exited");
}

#[test]
fn counts_and_times_the_pauses_as_the_jvm_does() {
    in_one_of_three(|times| {
        let lab = lab();
        for collector in ["Serial", "Parallel"] {
            let output =
                lab.measure(&format!("-- java -Xmx256m -XX:+Use{collector}GC Garbage")).stdout;
            let [count, ms] =
                [0, 1].map(|index| output.split_whitespace().nth(index).unwrap().parse().unwrap());
            let flat = lab.report("flat");
            let pauses = flat.assert_complete().row("[garbage collection]");
            // The JVM counts two collections where one pause has a young and a full one.
            assert!((10..=count).contains(&pauses.number("calls")), "{count} {pauses:?}");
            times.about_ms(pauses, "total_ns", ms);
            let (mut waits, threads) = (lab.report("waits"), lab.report("threads"));
            waits.rows.retain(|row| row.key().ends_with("[garbage collection]"));
            let [main, collector] = ["main", "VM Thread"].map(|name| &threads.row(name)["thread"]);
            assert!(waits.rows.iter().all(|wait| wait["cause_thread"] == *collector), "{waits:#?}");
            // The JDK's own threads wake after a collection, and may be sampled.
            waits.rows.retain(|wait| wait["thread"] == *main);
            // On a busy machine a thread may be without a core for long enough to seem asleep.
            let waited_ns = waits.sum("wait_ns");
            assert!(waited_ns > 0 && waited_ns <= pauses.number("total_ns") + 1000, "{waits:#?}");
            crate::scale::assert_distributes(&lab, &["waits"]);
            let summary = lab.report("summary");
            summary.only(|row| row["kind"] == "garbage-collection");
            let asleep = summary.time("cost_ns", |row| row["kind"] == "asleep");
            times.at_most("the time that is blamed on sleep", asleep, Duration::ZERO);
            assert!(!summary.column("advice").to_string().contains("libjvm"), "{summary:#?}");
        }
    })
}

#[test]
fn blames_a_wait_at_a_monitor_on_its_holder() {
    in_one_of_three(|times| {
        let lab = lab();
        let output = lab.measure("-- java Locks").stdout;
        let waited =
            Vec::from_iter(output.lines().map(|ns| Duration::from_nanos(ns.parse().unwrap())));
        let (waits, threads) = (lab.report("waits"), lab.report("threads"));
        for (round, &waited) in waited[..2].iter().enumerate() {
            let holder = &threads.row(&format!("the holder of round {round}"))["thread"];
            let wait = waits.assert_complete().only(|row| {
                row.key() == "Locks.main/Locks.want/monitor enter" && row["cause_thread"] == *holder
            });
            assert_eq!(
                (wait.text("kind"), &wait["thread"]),
                ("lock", &threads.row("main")["thread"])
            );
            times.within_a_tenth("the wait", wait.time("wait_ns"), waited);
            assert!(
                wait.names("cause_path").join("/").contains("Locks.hold/Hot.heavy"),
                "{wait:?}"
            );
        }
        let flat = lab.report("flat");
        assert_eq!(flat.row("monitor wait").number("calls"), 1);
        times.within_a_tenth("Object.wait", flat.row("monitor wait").time("total_ns"), waited[2]);
        let summary = lab.report("summary");
        let finding = summary.only(|row| row["kind"] == "lock").text("finding");
        assert!(finding.contains("monitor enter under Locks.want"), "{finding}");
    })
}

#[test]
fn has_the_waits_of_java_util_concurrent_and_of_a_join() {
    let lab = lab();
    let run = lab.measure("-q -- java -Xcheck:jni Parks");
    assert_eq!([run.stdout, run.stderr], ["", ""]);
    let (waits, threads) = (lab.report("waits"), lab.report("threads"));
    let of_main = |call: &str| {
        let wait = waits.assert_complete().only(|row| {
            row.key().starts_with("Parks.main/") && row.names("path").last() == Some(&call)
        });
        assert!(wait["kind"] == "condition" && wait.number("wait_ns") > 50_000_000, "{wait:?}");
        wait
    };
    let park = of_main("thread park");
    assert!(park.key().contains("ReentrantLock.lock/"), "{park:?}");
    assert_eq!(park["cause_thread"], threads.row("holder")["thread"]);
    assert!(of_main("monitor wait")["cause_thread"].is_null());
    assert!(
        lab.report("critical-path").gap("partial-critical-path").contains("cause is not known")
    );
}

#[test]
fn names_a_deadlock_of_monitors() {
    let lab = lab();
    let _job = lab.start_run("-- java Locks deadlock").ready();
    let summary = lab.report("summary");
    let finding = summary.only(|row| row["kind"] == "deadlock").text("finding");
    assert_eq!(finding.matches("monitor enter under Locks.embrace").count(), 2, "{finding}");
}

#[test]
fn records_the_calls_that_the_filter_leaves() {
    let lab = lab();
    let rules = "SCOREP_REGION_NAMES_BEGIN EXCLUDE * INCLUDE Calls.* java.lang.IllegalState* \
        EXCLUDE *.skip?ed SCOREP_REGION_NAMES_END \
        SCOREP_FILE_NAMES_BEGIN EXCLUDE lang/*.java SCOREP_FILE_NAMES_END";
    lab.write("rules", rules);
    lab.measure("-e java:methods --filter rules -- java Calls");
    let tree = lab.report("tree");
    let mut calls = tree.assert_complete().calls();
    calls.retain(|path, _| !path.ends_with(']') && !path.contains("monitor "));
    let expected = [
        ("Calls.main", 1),
        ("Calls.main/Calls.step", 20_000),
        ("Calls.main/Calls.step/Calls.add(double)", 40_000),
        ("Calls.main/Calls.step/Calls.add(int)", 20_000),
        ("Calls.main/Calls.step/Calls.fail", 20_000),
    ];
    assert_eq!(calls, expected.map(|(path, calls)| (path.to_owned(), calls)).into());
    lab.report("summary").only(|row| row.text("advice").contains("java:methods"));
}

#[test]
fn records_the_calls_of_the_jdk_without_a_filter() {
    let lab = lab();
    lab.measure("-e java:methods -- java Calls");
    let flat = lab.report("flat");
    let constructor = flat
        .assert_complete()
        .only(|row| row.key().starts_with("java.lang.IllegalStateException.<init>"));
    assert_eq!(constructor.number("calls"), 20_000);
}

#[test]
fn stays_out_of_a_jvm_that_refuses_agents() {
    let lab = lab();
    lab.write("options", "-XX:ArchiveClassesAtExit=calls.jsa");
    lab.execute("jar cf calls.jar Calls.class").exits(0);
    for option in ["-XX:ArchiveClassesAtExit=calls.jsa", "-XX:VMOptionsFile=options"] {
        lab.measure(&format!("-- java {option} -cp calls.jar Calls"));
        fs::remove_file(lab.path("calls.jsa")).unwrap();
        assert!(lab.report("flat").gap("unmeasured-java").contains("archive"));
    }
}

#[test]
fn can_be_turned_off_and_refuses_other_settings() {
    let lab = lab();
    lab.measure("-x java -- java Names");
    let names = lab.report("threads").column("name").to_string();
    assert!(!names.contains("renamed by another thread"), "{names}");
    let refused = lab.execute("skewline run -e java:all -- java Names").exits(125);
    assert!(refused.stderr.contains("java:methods"), "{refused:?}");
}

#[test]
fn a_program_without_a_jvm_finds_none() {
    let lab = Lab::with("gcc -O2", "java/no_jvm.c");
    assert_eq!(lab.measure("-q -- ./no_jvm").stderr, "");
    lab.report("flat").assert_complete();
}
