//! `skewline annotate`, and the lines in exports.

use std::fs;

use super::{KERNELS, at};
use crate::exchange::readers::{pprof, query};
use crate::support::{Lab, line_of};

/// Built from a copy in `src`, which is changed by `edit` before that.
fn measured(edit: impl Fn(String) -> String) -> Lab {
    let lab = Lab::new();
    lab.copy(KERNELS);
    lab.stdout("mkdir src");
    lab.write("src/kernels.c", &edit(fs::read_to_string(lab.path("kernels.c")).unwrap()));
    lab.stdout("rm kernels.c");
    lab.stdout("gcc -O3 -g src/kernels.c -o kernels");
    lab.measure("-- ./kernels");
    lab
}

fn margin<'a>(text: &'a str, code: &str) -> &'a str {
    text.lines()
        .find_map(|line| Some(line.split_once(code)?.0))
        .unwrap_or_else(|| panic!("{code} in {text}"))
}

#[test]
fn the_source_is_found_where_it_has_moved_and_a_change_is_noticed() {
    let lab = measured(|text| text);
    let text = lab.stdout("skewline annotate --all");
    assert!(
        margin(&text, "/* vector */").contains("128 bits")
            && margin(&text, "/* scalar */").contains(" scalar ")
    );
    assert!(margin(&text, "state = (state").contains("ms") && !text.contains("The file"), "{text}");

    lab.stdout("mkdir -p new/tree");
    lab.stdout("cp -r src new/tree");
    lab.stdout("rm -r src kernels");
    let lost = lab.stdout("skewline annotate --function scramble");
    assert!(
        lost.contains("The file is not there; --source-path") && !lost.contains("state"),
        "{lost}"
    );
    let moved = "skewline annotate --function scramble --source-path new/tree";
    let found = lab.stdout(moved);
    assert!(
        found.contains("state = (state")
            && !found.contains("The file")
            && !found.contains("y[i] *"),
        "{found}"
    );
    lab.write("new/tree/src/kernels.c", "/* Something else. */\n");
    assert!(lab.stdout(moved).contains("The file has changed since the build"));

    let refusal = |options| lab.execute(&format!("skewline annotate {options}")).exits(1).stderr;
    assert!(refusal("--function scrambel").contains("the nearest is scramble"));
    assert!(refusal("--source-path nowhere").contains("nowhere is not a directory"));
}

#[test]
fn a_change_between_the_build_and_the_run_is_noticed() {
    let lab = measured(|text| text);
    lab.stdout("touch -d tomorrow src/kernels.c");
    lab.measure("-- ./kernels");
    assert!(lab.stdout("skewline annotate").contains("The file is newer than the build"));
}

#[test]
fn source_text_stays_text_and_stays_out_of_the_run() {
    let lab = measured(|text| {
        format!(
            "\u{feff}{}",
            text.replace('\n', "\r\n").replace("/* integer */", "/*\tsecret\x1b[2J */")
        )
    });
    let text = lab.stdout("skewline annotate --function scramble");
    assert!(
        text.contains("/*    secret\\u{1b}[2J */\n") && !text.contains(['\r', '\x1b']),
        "{text}"
    );
    lab.stdout("skewline export --to html -o page.html");
    lab.execute("grep -r secret run page.html").exits(1);
}

#[test]
fn pprof_and_parquet_have_the_sampled_lines() {
    let lab = Lab::with("gcc -O3", KERNELS);
    lab.measure("-- ./kernels");
    let (lines, line) = (lab.report("lines"), line_of(KERNELS, "state = (state"));
    let hot = at(&lines, KERNELS, "state = (state");
    let found = &pprof(&lab)["lines"];
    assert_eq!(found[format!("scramble:{line}")], hot["total_cpu_ns"]);
    let call = at(&lines, KERNELS, "/* calls carry */");
    assert_eq!(found[format!("main:{}", call["line"])], call["total_cpu_ns"]);

    lab.stdout("skewline export run --to parquet -o tables");
    let sql = format!(
        "select count(*) from 'tables/samples.parquet' where name = 'scramble' and line = {line}"
    );
    assert_eq!(query(&lab, &sql)[0][0], hot["self_samples"]);
}
