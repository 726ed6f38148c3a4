//! Counter plugins. `programs/plugins/known.c` says what it delivered, and the report must agree.

use std::fs;

use serde_json::json;

use crate::support::{Job, Lab, OPEN_MPI, Report, SKEWLINE, wait_until};

/// The interfaces, each with the flag that builds it and the prefix of its plugins' names.
const VAMPIRTRACE: (&str, &str) = ("", "vt");
const SCOREP_0: (&str, &str) = ("-DSCOREP=0", "old");
const SCOREP_1: (&str, &str) = ("-DSCOREP=1", "new");
const SCOPES: [&str; 4] = ["thread", "process", "host", "job"];

fn build(lab: &Lab, compiler: &str, source: &str, output: &str) {
    let flags = lab.stdout("skewline config --cflags api");
    lab.build_as(&format!("{compiler} {flags}"), &format!("plugins/{source}"), output);
}

/// Makes `libPREFIXKS.so` for each kind K and scope S, and returns their names.
fn plugins(lab: &Lab, (flag, prefix): (&str, &str)) -> Vec<String> {
    build(lab, &format!("gcc -O1 -shared -fPIC {flag}"), "known.c", "known.so");
    let name = |index| format!("{prefix}{}{}", index / 4, index % 4);
    let copy = |name: &String| {
        fs::copy(lab.path("known.so"), lab.path(&format!("lib{name}.so"))).unwrap();
    };
    (0..16).map(name).inspect(copy).collect()
}

fn lab_with(interface: (&str, &str)) -> Lab {
    let lab = Lab::new();
    plugins(&lab, interface);
    build(&lab, "gcc -O2", "workers.c", "workers");
    lab
}

/// For each counter that a plugin was asked to add: the rank, the program, and its number of values.
fn truth(lab: &Lab, plugin: &str) -> Vec<(String, String, u64)> {
    let text = fs::read_to_string(lab.path("truth")).unwrap_or_default();
    let lines = text.lines().map(|line| line.split(' ').collect::<Vec<_>>());
    let own = lines.filter(|words| words[0] == format!("lib{plugin}.so"));
    own.map(|words| (words[1].into(), words[2].into(), words[3].parse().unwrap())).collect()
}

/// Each counter gave 1, 2, 3, ..., so a value that is lost or doubled changes the number or the sum.
#[track_caller]
fn assert_delivered(lab: &Lab, counters: &Report, plugin: &str, expected_counters: usize) {
    let counts: Vec<u64> = truth(lab, plugin).into_iter().map(|(.., count)| count).collect();
    assert!(counts.len() == expected_counters && !counts.contains(&0), "{plugin}: {counts:?}");
    let row = counters.only(|row| row["group"] == plugin);
    assert_eq!(
        ["samples", "total", "min", "max"].map(|field| row.number(field)),
        [
            counts.iter().sum(),
            counts.iter().map(|count| count * (count + 1) / 2).sum(),
            1,
            *counts.iter().max().unwrap()
        ],
        "{plugin}"
    );
}

fn requests(names: &[String]) -> String {
    names.iter().map(|name| format!("-e plugin:./lib{name}.so:energy ")).collect()
}

#[test]
fn every_kind_and_scope_delivers_each_value_once() {
    let lab = Lab::new();
    let names =
        [VAMPIRTRACE, SCOREP_0, SCOREP_1].map(|interface| plugins(&lab, interface)).concat();
    build(&lab, "mpicc.openmpi -O2 -DWITH_MPI", "workers.c", "workers");
    lab.write("job.sh", &format!("{OPEN_MPI} -n 2 ./workers\nexit\n"));
    let options = requests(&names);
    let outside = format!("skewline run -o run -q {options} -- bash job.sh");
    let inside = format!("{OPEN_MPI} -n 2 skewline run -o run -q {options} -- ./workers");
    for command in [outside, inside] {
        let _ = (fs::remove_dir_all(lab.path("run")), fs::remove_file(lab.path("truth")));
        assert_eq!(lab.execute(&command).exits(0).stderr, "");
        let counters = lab.report("counters");
        counters.assert_complete();
        for (name, index) in names.iter().zip(0..) {
            assert_delivered(&lab, &counters, name, [4, 2, 1, 1][index % 4]);
            let row = counters.only(|row| row["group"] == name.as_str());
            assert_eq!([row.text("scope"), row.text("unit")], [SCOPES[index % 4], "J"]);
            for (rank, program, _) in truth(&lab, name) {
                assert!(program == "workers" && (rank == "0" || index % 4 != 3), "{name}: {rank}");
            }
        }
        let text = lab.stdout("skewline report run --view counters");
        let drawn = text.lines().filter(|line| line.contains(|bar| ('▁'..='█').contains(&bar)));
        assert_eq!(drawn.count(), names.len(), "{text}");
    }
}

#[test]
fn values_are_read_at_each_event_or_have_the_plugins_times() {
    let lab = lab_with(VAMPIRTRACE);
    lab.measure(
        "-x pthreads -e plugin:./libvt00.so:read -e plugin:./libvt21.so:list \
         -e plugin:./libvt01.so:float -- ./workers",
    );
    // Six events, and a reading at each end of the thread.
    assert_eq!(lab.report("counters --thread 1").row("read")["samples"], 8);
    assert_eq!(lab.report("counters").row("float")["min"], 1.5);
    // The list comes at the end, at least 60 ms after its times.
    let late_ns = lab.report("threads --thread 0").sum("wall_ns") - 30_000_000;
    let samples =
        |side| lab.report(&format!("counters --{side} {late_ns}")).row("list").number("samples");
    assert_eq!(["until", "since"].map(samples), [5, 0]);
}

#[test]
fn a_thread_that_is_still_running_at_exit_delivers_too() {
    let lab = lab_with(VAMPIRTRACE);
    let names = ["vt00", "vt10", "vt20", "vt30"].map(String::from);
    lab.measure(&format!("{} -- ./workers stays", requests(&names)));
    let counters = lab.report("counters");
    names.iter().for_each(|name| assert_delivered(&lab, counters.assert_complete(), name, 2));
}

#[test]
fn an_exec_of_a_missing_file_ends_no_plugin() {
    let lab = lab_with(VAMPIRTRACE);
    let measured = lab.measure("-q -e plugin:./libvt21.so:a -- ./workers failed-exec");
    assert_eq!(measured.stderr, "");
    assert_delivered(&lab, lab.report("counters").assert_complete(), "vt21", 1);
}

#[test]
fn a_thread_that_a_plugin_calls_its_own_gets_no_counters() {
    let lab = lab_with(VAMPIRTRACE);
    let mut command = lab.run_command("-e plugin:./libvt00.so:a -- ./workers");
    Job::start(command.env("KNOWN_OWNS_THREADS", "1")).finish().exits(0);
    assert_delivered(&lab, lab.report("counters").assert_complete(), "vt00", 1);
}

#[test]
fn each_tools_own_variables_select_plugins() {
    let lab = lab_with(VAMPIRTRACE);
    plugins(&lab, SCOREP_1);
    let run = |options: &str| {
        let mut command = lab.run_command(&format!("-q {options} -- ./workers"));
        command.env("LD_LIBRARY_PATH", lab.path("")).envs([
            ("VT_PLUGIN_CNTR_METRICS", "vt01_a_b@1:vt01_a_b@2:nonsense"),
            ("SCOREP_METRIC_PLUGINS", "new11;new32"),
            ("SCOREP_METRIC_PLUGINS_SEP", ";"),
            ("SCOREP_METRIC_NEW11", "milli;c,d:e"),
            ("KNOWN_RESTS", "1"),
        ]);
        Job::start(&mut command).finish().exits(0).stderr
    };
    let warnings = run("");
    let counters = lab.report("counters");
    assert_eq!(counters.column("name"), json!(["c,d:e", "milli", "a_b@1", "a_b@2"]));
    // It is asked at the start, at one event and at the end, and answers every other time.
    assert_eq!(counters.row("milli")["last"], 0.002);
    for text in [warnings, counters.gap("plugin-failed")] {
        assert!(text.contains("`nonsense`") && text.contains("SCOREP_METRIC_NEW32"), "{text}");
    }
    assert_eq!(run("-x plugin"), "");
    assert!(lab.report("counters").assert_complete().rows.is_empty());
}

#[test]
fn a_failure_is_a_warning_and_a_gap_and_the_program_goes_on() {
    let lab = lab_with(VAMPIRTRACE);
    fs::copy(lab.path("known.so"), lab.path("libvt70.so")).unwrap();
    let fails = |options: &str, variable: Option<(&str, &str)>, problems: &[&str]| {
        let mut command = lab.run_command(&format!("-q -x pthreads {options}"));
        let warnings = Job::start(command.envs(variable)).finish().exits(0).stderr;
        let counters = lab.report("counters");
        for text in [warnings, counters.gap("plugin-failed")] {
            assert_eq!(text.lines().count(), problems.len(), "{text}");
            assert!(problems.iter().all(|problem| text.contains(problem)), "{text}");
        }
        assert_eq!(lab.report("flat").row("work")["calls"], 6);
        counters
    };
    let counters = fails(
        "-e plugin:absent:a -e plugin:libm.so.6:a -e plugin:./libvt70.so:a \
         -e plugin:./libvt00.so:unknown -e plugin:./libvt00.so:refused -e plugin:./libvt00.so:good \
         -e plugin:./libvt21.so:epoch -e plugin:./libvt31.so:a -- ./workers",
        Some(("VT_PLUGIN_CNTR_CALLBACK_BUFFER", "10")),
        &[
            "`absent` did not load: libabsent.so",
            "`m` did not load: it has neither get_info",
            "`vt70` did not load: it is of an unknown kind",
            "`vt00` has no metric `unknown`",
            "`vt00` could not add `refused`",
            "`vt21` does not use the clock",
            "`vt31` filled its callback buffer",
        ],
    );
    assert_eq!(
        ["good", "refused", "a"].map(|name| counters.row(name).number("samples")),
        [16, 0, 10]
    );
    let list = "-e plugin:./libvt21.so:a -- ./workers";
    fails(
        list,
        Some(("KNOWN_FAILS", "1")),
        &["`vt21` did not start: its initialisation returned 7"],
    );
    fails(list, Some(("KNOWN_IS_SILENT", "1")), &["`vt21` gave no values"]);
    fails(&format!("{list} _exit"), None, &["`vt21` lost its last values"]);
    let counters =
        fails(&format!("{list} fork"), None, &["`vt21` does not run in a process that was forked"]);
    assert_eq!(counters.row("a")["samples"], 5);

    lab.measure("-e plugin:./libvt21.so:a -- sh -c :");
    assert!(lab.report("counters").gap("plugin-failed").contains("`vt21` ran in no process"));
    let refused = lab.start_run("-e plugin:vt21 -- true").finish().exits(125);
    assert!(refused.stderr.contains("name a library and a metric"), "{refused:?}");
}

fn lab_with_example() -> Lab {
    let lab = Lab::new();
    let (flags, folder) =
        (lab.stdout("skewline config --cflags api"), lab.stdout("skewline config --libdir api"));
    let source = format!("{}/../share/file.c", folder.trim());
    lab.stdout(&format!(
        "gcc -O2 -Wall -Wextra -Werror -shared -fPIC -pthread {flags} {source} -o libfile.so"
    ));
    lab
}

#[test]
fn the_example_follows_files_and_its_values_survive_a_kill() {
    let lab = lab_with_example();
    lab.write("meter", "level-a: -1.5 W\nused: 1000\n");
    let job = lab.start_run(
        "-e plugin:./libfile.so:meter,unit=W -e plugin:./libfile.so:meter,after=used:,accumulated \
         -e plugin:./libfile.so:/proc/meminfo,after=MemTotal -e plugin:./libfile.so:absent -- cat",
    );
    let has_reached = |last: f64| {
        let report = lab.execute("skewline report run --format json --view counters");
        let is_there =
            |row: &crate::support::Row| row["name"] == "meter used:" && row["last"] == last;
        report.status.success() && Report::parse(&report.stdout).rows.iter().any(is_there)
    };
    wait_until("the first values are there", || has_reached(0.0));
    lab.write("next", "level-a: 4 W\nused: 1250\n");
    fs::rename(lab.path("next"), lab.path("meter")).unwrap();
    wait_until("the change is there", || has_reached(250.0));
    job.signal_group(libc::SIGKILL);
    job.wait();

    let counters = lab.report("counters");
    let level = counters.row("meter");
    assert_eq!(json!([level["min"], level["unit"], level["scope"]]), json!([-1.5, "W", "host"]));
    assert_eq!(counters.row("meter used:")["total"], 250.0);
    assert!(counters.row("/proc/meminfo MemTotal")["min"].as_f64().unwrap() > 1000.0);
    assert!(counters.gap("plugin-failed").contains("`file` has no metric `absent`"));
}

#[test]
fn a_plugins_thread_takes_no_signal_and_has_no_events() {
    let lab = lab_with_example();
    build(&lab, "gcc -O2", "workers.c", "workers");
    lab.measure("-e plugin:./libfile.so:/proc/loadavg -- ./workers signal");
    assert_eq!(lab.report("threads").row("[plugin]")["events"], 0);
    assert_eq!(lab.report("flat").assert_complete().row("pthread_create")["calls"], 1);
}

/// Reports leave out a program that only starts others, but not what it read for the host.
#[test]
fn a_driver_that_holds_a_plugin_keeps_its_values() {
    let lab = lab_with(VAMPIRTRACE);
    lab.measure("-e plugin:./libvt22.so:a -- find workers -exec ./workers ;");
    assert_eq!(truth(&lab, "vt22")[0].1, "find");
    assert_delivered(&lab, lab.report("counters").assert_complete(), "vt22", 1);
}

#[test]
fn work_that_a_hosts_plugin_missed_is_a_gap() {
    let lab = lab_with_example();
    lab.write("script", "timeout -s KILL 0.3 sleep 9\nsleep 0.5\n");
    lab.measure("-e plugin:./libfile.so:/proc/loadavg -- sh script");
    assert!(
        lab.report("counters").gap("plugin-failed").contains("missed part of the work of sleep")
    );
}

#[test]
fn one_that_asks_for_scorep_config_builds_as_the_manual_says() {
    let (lab, here) = (Lab::new(), env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_to_string(format!("{here}/../../docs/reference/plugins.md")).unwrap();
    let script =
        manual.split("```").find_map(|it| it.strip_prefix("sh\nmkdir -p stand-in")).unwrap();
    lab.write("build.sh", &format!("skewline() {{ {SKEWLINE} \"$@\"; }}\nmkdir stand-in{script}"));
    lab.copy("plugins/CMakeLists.txt");
    lab.stdout(&format!("env SOURCES={here}/tests/programs/plugins sh -e build.sh"));
    assert!(lab.stdout("nm -D build/libnew21.so").contains("SCOREP_MetricPlugin_"));
}
