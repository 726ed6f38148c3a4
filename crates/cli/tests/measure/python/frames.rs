//! Python's frames in samples and calls.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::{DEBIAN, finding, lab_with, line, plain_path, with_packages};
use crate::support::{Lab, Row, in_one_of_three, ms, tool};

pub(super) fn check_frames(python: &str) {
    in_one_of_three(|times| {
        let lab = lab_with(Lab::alone(), "frames.py");
        lab.build("gcc -O1 -shared -fPIC", "python/callbacks.c");
        lab.measure(&format!("-- {python} frames.py"));
        let tree = lab.report("tree");
        for path in [
            "<module>/main/step/burn",
            "<module>/main/numbers/burn",
            "<module>/main/run/*/fetch/burn",
            "<module>/main/größe/burn",
            "<module>/main/call_back/inner/compute",
            "<module>/main/call_back/inner/call_again/innermost/burn",
            &format!("<module>/main/{}burn", "descend/".repeat(301)),
            "native_thread/background/burn",
            "run/step/burn",
        ] {
            let is_meant = |row: &Row| match (plain_path(row, "path"), path.split_once('*')) {
                (own, Some((start, end))) => own.starts_with(start) && own.ends_with(end),
                (own, None) => own == path,
            };
            times.within(
                path,
                tree.assert_complete().time("total_cpu_ns", is_meant),
                ms(100),
                ms(40),
            );
        }
        let (lines, flat) = (lab.report("lines"), lab.report("flat"));
        for comment in ["in a generator", "in a coroutine", "in a library"] {
            let is_meant = |row: &Row| {
                row["module"] == "frames.py" && row["line"] == line("frames.py", comment)
            };
            times.within(comment, lines.time("total_cpu_ns", is_meant), ms(100), ms(40));
        }
        let whole = 100
            * tree
                .rows
                .iter()
                .filter(|it| it.key().starts_with("[partial"))
                .map(|it| it.number("self_samples"))
                .sum::<u64>();
        assert!(whole <= tree.sum("self_samples"), "{python}");
        assert!(flat.rows.iter().all(|row| !row.text("name").contains("PyEval")), "{python}");
        let names = lab.report("threads").column("name");
        assert_eq!(
            names,
            json!(["frames.py", "frames.py", "a thread with a long name"]),
            "{python}"
        );
    });
}

#[test]
fn frames_lie_between_the_native_ones_with_their_lines() {
    check_frames(DEBIAN);
}

pub(super) fn check_places(python: &str) {
    let lab = lab_with(Lab::new(), "places.py");
    let seen: Vec<Value> =
        serde_json::from_str(&lab.measure(&format!("-- {python} places.py")).stdout).unwrap();
    assert_eq!(seen.len(), 300);
    let tree = lab.report("tree");
    let sleeps = tree.rows.iter().filter(|row| row.key().ends_with("/pause/[asleep]"));
    let callers = BTreeSet::from_iter(
        sleeps.map(|row| (row.names("path")[1].to_owned(), row.number("calls"))),
    );
    assert_eq!(
        callers,
        seen.iter().map(|it| (it[0].as_str().unwrap().to_owned(), 1)).collect(),
        "{python}"
    );
    // Each function also burns where it sleeps, so its samples have that line.
    let lines = lab.report("lines");
    let made_up = Vec::from_iter(
        lines.rows.iter().filter(|row| row["file"] == "/made/up.py" && row["self_cpu_ns"] == 0),
    );
    assert!(made_up.len() > 30, "{python}: {}", made_up.len());
    for row in made_up.into_iter().filter(|row| row["name"] != "<module>") {
        assert!(
            seen.contains(&json!([row["name"], row["file"], row["line"]])),
            "{python}: {row:?}"
        );
    }
}

#[test]
fn a_function_at_the_address_of_a_freed_one_has_its_own_name_and_line() {
    check_places(DEBIAN);
}

#[test]
fn an_interpreter_may_be_loaded_and_unloaded() {
    let lab = lab_with(Lab::with("gcc -O1", "python/embedding.c"), "work.py");
    let library = lab.stdout(&format!("{DEBIAN} -m sysconfig"));
    let name = library.split_once("INSTSONAME = \"").unwrap().1.split('"').next().unwrap();
    lab.measure(&format!("-- env PYTHONHOME=/usr ./embedding {name}"));
    assert!(
        lab.report("tree")
            .assert_complete()
            .row("main/run_script/<module>/burn")
            .number("total_cpu_ns")
            > 0
    );
}

#[test]
fn an_unknown_version_has_native_frames_and_a_gap() {
    let lab = Lab::with("gcc -O1 -rdynamic", "python/impostor.c");
    lab.measure("-- ./impostor");
    let tree = lab.report("tree");
    assert!(tree.gap("unmeasured-python").contains("CPython 3.9 to"));
    assert!(tree.row("main").number("total_cpu_ns") > 0);
}

#[test]
fn without_the_source_the_interpreter_is_shown() {
    let lab = lab_with(Lab::new(), "work.py");
    lab.write("job.py", "import work; work.burn(0.1)");
    lab.measure(&format!("-x python -- {DEBIAN} job.py"));
    assert!(lab.report("flat").row("_PyEval_EvalFrameDefault").number("total_cpu_ns") > 0);
}

#[test]
fn allocations_and_files_have_python_callers() {
    let lab = Lab::new();
    lab.write("job.py", "def save():\n    open('out', 'wb').write(bytes(3_000_000))\nsave()\n");
    lab.measure(&format!("-e io -e memory -- {DEBIAN} job.py"));
    let text = lab.stdout("skewline report run");
    assert!(text.contains("<module> > save > calloc"), "{text}");
    let files = lab.stdout("skewline report run --view files");
    assert!(files.contains("<module> > save > write"), "{files}");
}

pub(super) fn check_numba(python: &str) {
    let lab = lab_with(Lab::new(), "compiled.py");
    lab.measure(&format!(
        "-- env NUMBA_THREADING_LAYER=omp NUMBA_NUM_THREADS=2 {python} compiled.py"
    ));
    let tree = lab.report("tree");
    assert!(tree.row("<module>/main/serial").number("self_samples") > 10);
    let loops =
        Vec::from_iter(tree.rows.iter().map(Row::key).filter(|it| it.ends_with("/parallel loop")));
    assert!(
        !loops.is_empty() && loops.iter().all(|it| it.starts_with("<module>/main/kernel/")),
        "{loops:?}"
    );
    let unknown = tree.rows.iter().filter(|row| row.key().ends_with("[unknown]"));
    assert!(
        100 * unknown.map(|row| row.number("self_samples")).sum::<u64>()
            <= tree.sum("self_samples")
    );
}

#[test]
fn code_from_numba_has_its_name_and_its_caller() {
    check_numba(&with_packages());
}

#[test]
fn imports_that_dominate_are_a_finding() {
    let lab = lab_with(Lab::new(), "work.py");
    fs::create_dir_all(lab.path("site-packages/bulky")).unwrap();
    fs::rename(lab.path("work.py"), lab.path("site-packages/bulky/work.py")).unwrap();
    lab.write("site-packages/bulky/__init__.py", "from . import work; work.burn(0.4)");
    lab.write("job.py", "import bulky");
    lab.measure(&format!("-- env PYTHONPATH=site-packages {DEBIAN} job.py"));
    let summary = lab.report("summary");
    assert!(
        finding(&summary, "import").text("finding").ends_with(" for bulky."),
        "{:?}",
        summary.rows
    );
}

#[test]
fn shares_agree_with_py_spy() {
    in_one_of_three(|times| {
        let lab = lab_with(Lab::alone(), "shares.py");
        // Both watch the same run, so only sampling makes them differ.
        let spy = format!(
            "{} record --format raw --rate 500 --nonblocking -o spied",
            tool("py-spy", "py-spy")
        );
        lab.start_run(&format!("-- env {spy} -- {DEBIAN} shares.py")).finish();
        let spied = fs::read_to_string(lab.path("spied")).unwrap();
        let stacks = Vec::from_iter(spied.lines().map(|it| it.rsplit_once(' ').unwrap()));
        let samples = |part: &str| -> f64 {
            stacks
                .iter()
                .filter(|it| it.0.contains(part))
                .map(|it| it.1.parse::<f64>().unwrap())
                .sum()
        };
        let lines = lab.report("lines");
        let is_own = |row: &Row| row["module"] == "shares.py";
        let all = lines.time("total_cpu_ns", |row| is_own(row) && row["name"] == "<module>");
        for (name, line) in
            [("squares", None), ("words", None), ("squares", Some(6)), ("squares", Some(7))]
        {
            let part = format!(
                "{name} (shares.py:{}",
                line.map(|it| format!("{it})")).unwrap_or_default()
            );
            let ours = lines.time("total_cpu_ns", |row| {
                is_own(row) && row["name"] == name && line.is_none_or(|it| row["line"] == it)
            });
            // Four standard errors of the difference, at the worst share.
            let error = 4.0 * (0.5 / samples("shares.py")).sqrt();
            times.within(&part, ours, all * (samples(&part) / samples("shares.py")), all * error);
        }
    });
}
