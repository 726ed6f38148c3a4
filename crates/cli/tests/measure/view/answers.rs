//! The numbers behind what the page says of a function, a row or a message.

use serde_json::{Value, json};
use skewline_synthetic::{Cluster, MS, Skew};

use super::{Viewer, delayed_ring, list};
use crate::support::{Lab, OPEN_MPI};

#[test]
fn a_get_is_drawn_from_its_target_and_apart_from_puts() {
    let lab = Lab::with("mpicc.openmpi -O1", "mpi/fetching.c");
    lab.measure(&format!("-q -- {OPEN_MPI} -n 2 ./fetching"));
    let viewer = Viewer::indexed(&lab);
    let all = viewer.all_time();
    let cells = json!({ "get": [[1, 0, 1, 40.0]], "put": [[0, 1, 1, 4.0]] });
    assert_eq!(viewer.get(&format!("matrix?{all}"))["cells"], cells);
    let arrows = viewer.get(&format!("timeline?{all}&width=1000"))["arrows"].take();
    let rows = viewer.get("run?")["rows"].take();
    let label = |row: &Value| rows[row.as_u64().unwrap() as usize]["label"].clone();
    let ends =
        list(&arrows).iter().map(|it| json!([it["kind"], label(&it["from"]), label(&it["to"])]));
    assert_eq!(
        Value::from_iter(ends),
        json!([["put", "rank 0", "rank 1"], ["get", "rank 1", "rank 0"]])
    );
    let page = lab.stdout("skewline export run --to html -o -");
    assert!(page.contains("1 to 0: 1 message, 40 B") && page.contains("0 to 1: 1 message, 4 B"));
}

#[test]
fn the_figures_are_those_of_the_reports() {
    let lab = Lab::new();
    delayed_ring(&lab, "run", 20 * MS);
    let viewer = Viewer::indexed(&lab);
    let diagnosis = viewer.get("run?")["diagnosis"].take();
    let [waits, causes] = ["waits --rank 78", "causes"].map(|view| lab.report(view));
    assert_eq!(diagnosis["waiting_ns"][78], waits.sum("wait_ns"));
    let own = causes.rows.iter().filter(|row| row["rank"] == 77);
    assert_eq!(diagnosis["caused_ns"][77], own.map(|row| row.number("cost_ns")).sum::<u64>());
    let function = viewer.get(&format!("function?{}&name=planted&fine=1", viewer.all_time()));
    assert_eq!(
        [&function["calls"], &function["total_ns"], &function["spread"][77][1]],
        [1, 20 * MS, 20 * MS]
    );
    let predicted = lab.stdout("skewline what-if run --faster planted=2 --format json");
    let predicted = crate::support::Report::parse(&predicted);
    assert_eq!(
        viewer.get("what-if?name=planted")["rows"][0]["after_ns"],
        predicted.rows[0]["after_ns"]
    );
}

#[test]
fn only_the_sources_of_the_runs_functions_are_handed_out() {
    let lab = Lab::with("gcc -O2 -g", "lines/kernels.c");
    lab.write("secret.c", "secret");
    lab.measure("-- ./kernels 20000");
    let viewer = Viewer::indexed(&lab);
    let files = viewer.get("source?name=carry&path=secret.c&file=secret.c");
    assert!(list(&files).iter().all(|it| it["path"].as_str().unwrap().ends_with("/kernels.c")));
    assert!(files.to_string().contains("/* scalar */"), "{files}");
    for name in ["secret.c", &lab.path("secret.c").to_string_lossy(), "../secret.c", ""] {
        assert_eq!(viewer.get(&format!("source?name={name}")), json!([]), "{name}");
    }
    let timeline = viewer.get(&format!("timeline?{}&width=100&rows=0-1n", viewer.all_time()));
    let main = list(&timeline["tracks"][0]["labels"]).iter().find(|it| it["name"] == "main");
    assert_eq!(main.unwrap()["is_sampled"], true);
}

#[test]
fn processes_of_one_program_have_rows_of_different_names() {
    let lab = Lab::with("gcc -O2", "lines/kernels.c");
    lab.write("twice.sh", "./kernels 1000 & ./kernels 1000; wait");
    lab.measure("-- sh twice.sh");
    let rows = Viewer::start(&lab).get("run?")["rows"].take();
    let labels = list(&rows).iter().map(|row| row["label"].as_str().unwrap());
    let own = std::collections::BTreeSet::from_iter(labels.filter(|it| it.starts_with("kernels")));
    assert_eq!(own.len(), 2, "{rows}");
}

#[test]
fn a_wrong_directory_gets_an_error_and_no_address() {
    let failed = Lab::new().execute("skewline view absent --no-open").exits(1);
    assert!(failed.stdout.is_empty() && failed.stderr.contains("absent"), "{}", failed.stderr);
}

#[test]
fn a_real_job_has_its_usual_chain_and_the_lines_of_its_calls() {
    let lab = Lab::alone();
    lab.build("mpicc.openmpi -O1 -g", "mpi/relay.c");
    lab.measure(&format!("-q -- {OPEN_MPI} -n 3 ./relay"));
    let viewer = Viewer::indexed(&lab);
    let run = viewer.get("run?");
    let label =
        |row: &Value| run["rows"][row.as_u64().unwrap() as usize]["label"].as_str().unwrap();
    let found =
        list(&run["diagnosis"]["findings"]).iter().find(|it| it["function"] == "dawdle").unwrap();
    let links = list(&found["chain"]).iter().map(|it| [label(&it["row"]), label(&it["cause"])]);
    assert_eq!(Vec::from_iter(links), [["rank 1", "rank 2"], ["rank 0", "rank 1"]], "{found}");
    for (name, owner, text) in
        [("dawdle", "dawdle", "usleep(30000)"), ("MPI_Recv", "main", "MPI_Recv(&value")]
    {
        let files = viewer.get(&format!("source?name={name}"));
        assert!(files[0]["function"] == owner && files.to_string().contains(text), "{files}");
    }
    let inside = viewer.get(&format!("function?{}&name=mca_pml_ob1_recv", viewer.all_time()));
    assert!(inside["is_cpu"] == true && inside["total_ns"].as_u64() > Some(10 * MS), "{inside}");
}

#[test]
fn a_worst_case_reaches_back_to_the_work_that_is_blamed() {
    let (lab, mut job) = (Lab::new(), Cluster::with_ranks(2, &[Skew::new(0, 0.0)]));
    job.ranks[0].thread(0).work("extra", [10 * MS, 110 * MS]).work("usual", [110 * MS, 310 * MS]);
    job.ranks[1].thread(0).work("usual", [10 * MS, 210 * MS]);
    job.exact_barrier(&[310 * MS, 210 * MS]);
    std::fs::create_dir(lab.path("run")).unwrap();
    job.write(&lab.path("run"), false).unwrap();
    let findings = Viewer::indexed(&lab).get("run?")["diagnosis"]["findings"].take();
    let found = list(&findings).iter().find(|it| it["kind"] == "collective").unwrap();
    let [start_ns, wait_ns] =
        [&found["place"], &found["chain"][0]].map(|it| it["from_ns"].as_u64().unwrap());
    assert_eq!([&found["function"], &found["place"]["row"]], [&json!("extra"), &json!(0)]);
    assert_eq!(wait_ns - start_ns, 200 * MS);
}
