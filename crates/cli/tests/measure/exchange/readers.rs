//! Perfetto's and pprof's published schemas, and DuckDB, find the totals of the report.

use std::path::Path;

use serde_json::{Value, json};

use super::{Sums, add_up, assert_times, export, mpi_run, sequence, sums, sums_by};
use crate::support::{Job, Lab, Report, TRACED};

const PPROF_SCHEMA: &str = "/usr/share/gocode/src/github.com/google/pprof/proto";

#[track_caller]
fn read(lab: &Lab, package: &str, arguments: &str) -> Value {
    let python = format!("{}/../../target/tools/{package}/bin/python", env!("CARGO_MANIFEST_DIR"));
    assert!(Path::new(&python).exists(), "{python} is missing; `./dev test` installs it");
    lab.copy("exchange/read.py");
    serde_json::from_str(&lab.stdout(&format!("{python} read.py {arguments}"))).unwrap()
}

#[track_caller]
pub(crate) fn query(lab: &Lab, sql: &str) -> Value {
    lab.write("query.sql", sql);
    read(lab, "duckdb", "sql query.sql")
}

/// From an object, or from rows of a key and a number.
fn sums_in(value: &Value) -> Sums {
    let object = value.as_object().into_iter().flatten().map(|(key, value)| (&**key, value));
    let rows =
        value.as_array().into_iter().flatten().map(|row| (row[0].as_str().unwrap(), &row[1]));
    add_up(object.chain(rows).map(|(key, value)| (key.to_owned(), value.as_u64().unwrap())))
}

/// Without the time that has no samples of its own.
fn sampled_cpu_ns(report: &Report) -> Sums {
    let mut all = sums(report, "self_cpu_ns");
    all.retain(|path, _| !["[not sampled]", "[start and exit]"].contains(&path.as_str()));
    all
}

fn waits_by_kind(lab: &Lab, narrowing: &str) -> Sums {
    sums_by(
        &lab.report(&format!("waits {narrowing}")),
        |row| row.text("kind").to_owned(),
        "wait_ns",
    )
}

#[test]
fn perfetto_has_slices_samples_and_flows() {
    let lab = mpi_run("mpi/ring.c", "-finstrument-functions", 3);
    for (file, narrowing, sends, flows) in [("all", "", 9, 9), ("some", "--rank 1-2", 6, 3)] {
        export(&lab, &format!("perfetto -o {file} {narrowing}"));
        let (found, flat) = (
            read(&lab, "perfetto", &format!("perfetto {file}")),
            lab.report(&format!("flat {narrowing}")),
        );
        let (mut calls, mut self_ns) = (sums_in(&found["calls"]), sums_in(&found["self_ns"]));
        let waits = waits_by_kind(&lab, narrowing);
        for kind in ["late-sender", "late-receiver", "collective"] {
            assert_eq!(self_ns.get(kind), waits.get(kind), "{kind}");
        }
        let is_function =
            |name: &String, _: &mut u64| flat.rows.iter().any(|row| row["name"] == **name);
        [&mut calls, &mut self_ns].into_iter().for_each(|sums| sums.retain(is_function));
        assert_eq!(calls, sums(&flat, "calls"));
        assert_times(&self_ns, &sums(&flat, "self_ns"), 2 * flat.sum("calls"));
        assert_eq!(sums_in(&found["samples"]), sums(&flat, "self_samples"));
        assert_eq!(sums_in(&found["cpu_ns"]), sampled_cpu_ns(&flat));
        for end in ["send", "receive"] {
            assert_eq!(
                [&found["instants"][end], &found["bytes"][end]],
                [sends, 40 * sends],
                "{end}"
            );
        }
        assert_eq!(found["flows"], flows);
        assert_eq!(found["processes"].as_array().unwrap().len(), sends as usize / 3);
    }
}

#[test]
fn timelines_have_counters_and_gaps() {
    let lab = sequence();
    assert!(export(&lab, "perfetto -o sequence.pftrace").contains("paused"));
    let found = read(&lab, "perfetto", "perfetto sequence.pftrace");
    assert_eq!(found["values"], json!({"residual": [0.5, 0.25, 0.125], "moved": [-5, 5, 15]}));
    assert_eq!([&found["calls"]["inner"], &found["instants"]["paused"]], [3, 1]);
    export(&lab, "parquet -o tables");
    let sql = "select name, unit, list(value order by time_ns) from 'tables/counters.parquet' group by all \
               union all select kind, null, [count] from 'tables/gaps.parquet' where kind = 'paused' order by 1";
    let expected = json!([
        ["moved", "B", [-5.0, 5.0, 15.0]],
        ["paused", null, [1.0]],
        ["residual", null, [0.5, 0.25, 0.125]]
    ]);
    assert_eq!(query(&lab, sql), expected);
}

/// Sums of the columns by whole call path.
fn by_path(lab: &Lab, table: &str, columns: [&str; 2]) -> [Sums; 2] {
    let [first, second] = columns;
    let sql = format!(
        "with recursive whole as (select path, name from 'tables/paths.parquet' where parent is null \
         union all select own.path, whole.name || '/' || own.name from 'tables/paths.parquet' own \
         join whole on own.parent = whole.path) \
         select whole.name, sum({first}), sum({second}) from 'tables/{table}.parquet' join whole using (path) group by 1"
    );
    let rows = query(lab, &sql);
    [1, 2].map(|column| {
        sums_in(&rows.as_array().unwrap().iter().map(|row| json!([row[0], row[column]])).collect())
    })
}

#[track_caller]
fn assert_tables_have_the_tree(lab: &Lab) {
    export(lab, "parquet -o tables");
    let (tree, [calls, self_ns]) =
        (lab.report("tree"), by_path(lab, "calls", ["calls", "self_ns"]));
    assert_eq!(calls, sums(&tree, "calls"));
    assert_times(&self_ns, &sums(&tree, "self_ns"), 2 * tree.sum("calls"));
    assert_eq!(
        by_path(lab, "samples", ["1", "cpu_ns"]),
        [sums(&tree, "self_samples"), sampled_cpu_ns(&tree)]
    );
}

#[test]
fn duckdb_finds_calls_messages_and_waits() {
    let lab = mpi_run("mpi/ring.c", "", 3);
    assert_tables_have_the_tree(&lab);
    let sql = "select kind, rank, to_rank, count(*), sum(bytes), max(tag), count(receive_ns) \
               from 'tables/messages.parquet' group by all order by rank";
    assert_eq!(
        query(&lab, sql),
        json!([0, 1, 2].map(|rank| json!(["send", rank, (rank + 1) % 3, 3, 120, 7, 3])))
    );
    let mut found =
        sums_in(&query(&lab, "select kind, sum(wait_ns) from 'tables/waits.parquet' group by 1"));
    let mut expected = waits_by_kind(&lab, "");
    let is_of_mpi = |kind: &String, _: &mut u64| kind.starts_with("late-") || kind == "collective";
    [&mut found, &mut expected].into_iter().for_each(|waits| waits.retain(is_of_mpi));
    assert!(!found.is_empty() && found == expected, "{found:?} {expected:?}");
    let threads = query(&lab, "select count(*) from 'tables/threads.parquet'");
    assert_eq!(threads, json!([[lab.report("threads").rows.len()]]));
}

#[test]
fn duckdb_reads_several_groups_of_rows() {
    let lab = Lab::with(TRACED, "calls.c");
    lab.measure("-q --keep-all -- ./calls 60000");
    assert_tables_have_the_tree(&lab);
}

pub(crate) fn pprof(lab: &Lab) -> Value {
    export(lab, "pprof -o profile.pb.gz");
    lab.stdout(&format!("protoc -I {PPROF_SCHEMA} -o schema profile.proto"));
    read(lab, "perfetto", "pprof profile.pb.gz schema")
}

#[test]
fn pprof_and_folded_stacks_have_the_tree() {
    let lab = Lab::with(TRACED, "faults.c");
    lab.measure("-q -e counter:page-faults -- ./faults");
    let (found, tree) = (pprof(&lab), lab.report("tree"));
    for (kind, field) in [
        ("calls", "calls"),
        ("timed", "self_ns"),
        ("samples", "self_samples"),
        ("cpu", "self_cpu_ns"),
    ] {
        assert_eq!(sums_in(&found[kind]), sums(&tree, field), "{kind}");
    }
    assert!(found["page-faults"]["main/all/many"].as_u64() >= Some(3000), "{found}");

    let text = lab.stdout("skewline export run --to folded -o -");
    let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
    let folded = add_up(lines.map(|(path, ns)| (path.replace(';', "/"), ns.parse().unwrap())));
    assert_eq!(folded, sums_in(&found[found["default"].as_str().unwrap()]));
    assert!(!folded.is_empty());
}

#[test]
fn names_stay_text() {
    const NAME: &str = "=a;b\n</title><script>alert(\"x\")</script>&\u{1b}";
    let lab = Lab::with(&format!("{TRACED} -g0"), "hostile.c");
    Job::start(lab.command("objcopy hostile").arg(format!("--redefine-sym=victim={NAME}")))
        .finish()
        .exits(0);
    lab.measure("-q -x cpu -- ./hostile <img/src=x>");

    let folded = lab.stdout("skewline export run --to folded -o -");
    assert!(folded.contains("\nbody;=a:b </title>") && !folded.contains('\u{1b}'), "{folded}");
    let page = lab.stdout("skewline export run --to html -o -");
    assert!(
        page.contains("&#60;script&#62;alert(&#34;x&#34;)") && page.contains("&#60;img/src=x&#62;")
    );
    for active in ["<script", "<img", "<link", "href=", "url(", "\u{1b}"] {
        assert!(!page.contains(active), "{active}");
    }
    export(&lab, "perfetto -o trace");
    assert_eq!(read(&lab, "perfetto", "perfetto trace")["calls"][NAME], 1);
    export(&lab, "parquet -o tables");
    assert_eq!(
        query(&lab, "select name from 'tables/calls.parquet' where name like '=%'"),
        json!([[NAME]])
    );
    export(&lab, "otf2 -o archive");
    lab.execute("skewline import archive/traces.otf2 -o back").exits(0);
    assert_eq!(super::report_of(&lab, "back", "flat").row(NAME)["calls"], 1);
}

#[test]
fn the_page_has_the_findings_and_the_messages() {
    let lab = mpi_run("exchange/pingpong.c", "", 2);
    let page = lab.stdout("skewline export run --to html -o -");
    let escape = |text: String, sign: char| text.replace(sign, &format!("&#{};", u32::from(sign)));
    let escaped = |text: &str| "&<>\"'".chars().fold(text.to_owned(), escape);
    for row in &lab.report("summary").rows {
        assert!(page.contains(&escaped(row.text("advice"))), "{row:?}");
    }
    for text in [
        "0 to 1: 5 messages, 200 B",
        "1 to 0: 5 messages, 20 B",
        "parallel efficiency",
        "MPI_Allreduce",
    ] {
        assert!(page.contains(text), "{text}");
    }
    let part = lab.stdout("skewline export run --to html -o - --rank 1");
    assert!(part.contains("only a part of the run: ranks 1.") && !part.contains("0 to 1:"));
}

#[test]
fn parquet_has_the_rows_of_each_view() {
    let lab = mpi_run("mpi/ring.c", "", 2);
    export(&lab, "parquet -o tables");
    for view in crate::trust::views(&lab).iter().filter(|&view| view != "tree") {
        let (report, table) =
            (lab.report(view), format!("'tables/views/{}.parquet'", view.replace('-', "_")));
        let (names, rows) =
            (query(&lab, &format!("describe from {table}")), query(&lab, &format!("from {table}")));
        assert_eq!(rows.as_array().unwrap().len(), report.rows.len(), "{view}");
        for (cells, row) in rows.as_array().unwrap().iter().zip(&report.rows) {
            assert_eq!(names.as_array().unwrap().len(), row.0.as_object().unwrap().len(), "{view}");
            for (cell, column) in cells.as_array().unwrap().iter().zip(names.as_array().unwrap()) {
                let field = &row[column[0].as_str().unwrap()];
                let is_nested = field.is_array() || field.is_object();
                assert_eq!(
                    *cell,
                    if is_nested { json!(field.to_string()) } else { field.clone() },
                    "{view}"
                );
            }
        }
    }
}
