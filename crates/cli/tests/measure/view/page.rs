//! The scenarios are in `crates/reading/viewer/page/tests`.

use serde_json::json;
use skewline_format::record::Record;
use skewline_synthetic::{Cluster, MS, Skew, receive};

use super::{Viewer, area, delayed_ring, list};
use crate::support::{Job, Lab, OPEN_MPI};

fn play_at(lab: &Lab, address: &str, scenarios: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../reading/viewer/page/tests/scenarios.js");
    for browser in ["chromium", "firefox-esr"] {
        Job::start(lab.command("node").args([script, browser, scenarios, address]))
            .finish()
            .exits(0);
    }
}

fn play(lab: &Lab, viewer: &Viewer, scenarios: &str) {
    play_at(lab, &viewer.address, scenarios);
}

fn scripted_job(ranks: usize) -> Cluster {
    Cluster::with_ranks(ranks, &[Skew::new(0, 0.0)])
}

fn store(lab: &Lab, job: &Cluster, is_killed: bool) {
    std::fs::create_dir(lab.path("run")).unwrap();
    job.write(&lab.path("run"), is_killed).unwrap();
}

#[test]
fn lammps_is_explored_by_mouse_and_keyboard() {
    let lab = Lab::alone();
    lab.copy("in.imbalanced");
    let input = std::fs::read_to_string(lab.path("in.imbalanced")).unwrap();
    lab.write("in.short", &input.replace("run 1000", "run 300"));
    let line = format!("skewline run -o run -- {OPEN_MPI} -n 2 lmp -in in.short -log none");
    lab.start(&line).wait().exits(0);
    let viewer = Viewer::indexed(&lab);
    let (run, all) = (viewer.get("run?"), viewer.all_time());
    let findings =
        Vec::from_iter(list(&run["diagnosis"]["findings"]).iter().map(|row| &row["finding"]));
    assert_eq!(json!(findings), lab.report("summary").column("finding"));

    let messages = lab.report("messages");
    let cell = |row: &crate::support::Row| {
        json!([row["from"], row["to"], row["count"], row.number("bytes") as f64])
    };
    let cells = Vec::from_iter(messages.rows.iter().map(cell));
    assert_eq!(viewer.get(&format!("matrix?{all}"))["cells"]["send"], json!(cells));

    let from = viewer.get("locate?find=reverse_comm")["from_ns"].as_u64().unwrap();
    let mut lengths = (0..).map(|turn| 4_000_000_000u64 >> turn);
    let few = |length: u64| {
        let range = format!("from={from}&to={}", from + length);
        let arrows = viewer.get(&format!("timeline?{range}&width=4000"))["arrows"].take();
        arrows.is_array().then_some((range, arrows))
    };
    let (range, arrows) = lengths.find_map(few).unwrap();
    let sent = list(&arrows).iter().filter(|arrow| arrow["from_ns"].as_u64() >= Some(from));
    let cells = viewer.get(&format!("matrix?{range}"))["cells"]["send"].take();
    let counts = list(&cells).iter().map(|cell| cell[2].as_u64().unwrap());
    assert_eq!(sent.count() as u64, counts.sum::<u64>());
    assert!(!list(&arrows).is_empty() && list(&arrows).iter().all(|it| it["from"] != it["to"]));

    let picture = viewer.get(&format!("timeline?{all}&width=1000&rows=1-2&fine=1"));
    let waits = lab.report("waits --rank 1 --thread 0").sum("wait_ns") as f64;
    let track = &picture["tracks"][0];
    let error =
        area(track, &track["waits"], "Waits") - waits / run["duration_ns"].as_f64().unwrap();
    assert!(error.abs() < 0.02, "{error}");
    play(&lab, &viewer, "lammps");
}

#[test]
fn thousands_of_rows_fold_and_names_stay_text() {
    let lab = Lab::new();
    let flags = lab.stdout("skewline config --cflags --libs api");
    lab.build(&format!("gcc -O2 {flags}"), "regions/spectacle.c");
    lab.measure("-- ./spectacle");
    play(&lab, &Viewer::start(&lab), "spectacle");
}

#[test]
fn a_finding_leads_to_its_worst_case() {
    let lab = Lab::with("gcc -O2", "hostile.c");
    lab.measure("-- ./hostile");
    play(&lab, &Viewer::start(&lab), "finding");
}

#[test]
fn a_finding_opens_on_its_root_cause_and_back_returns() {
    let lab = Lab::new();
    delayed_ring(&lab, "run", 20 * MS);
    play(&lab, &Viewer::start(&lab), "cause,history,narrow");
}

#[test]
fn no_stale_number_shows_while_the_tunnel_is_down() {
    let lab = Lab::new();
    delayed_ring(&lab, "run", 20 * MS);
    play(&lab, &Viewer::start(&lab), "outage");
}

#[test]
fn two_runs_are_compared() {
    let lab = Lab::new();
    delayed_ring(&lab, "before", 20 * MS);
    delayed_ring(&lab, "after", 60 * MS);
    play(&lab, &Viewer::of(&lab, "before after"), "comparison");
}

#[test]
fn the_report_fits_a_narrow_screen() {
    let lab = Lab::new();
    delayed_ring(&lab, "run", 20 * MS);
    lab.stdout("skewline export run --to html -o report.html");
    play_at(&lab, &format!("file://{}", lab.path("report.html").display()), "report");
}

#[test]
fn the_keyboard_reaches_a_function_and_its_source_stays_text() {
    let lab = Lab::new();
    lab.copy("lines/kernels.c");
    let source = std::fs::read_to_string(lab.path("kernels.c")).unwrap();
    lab.write("kernels.c", &source.replace("/* scalar */", "/* <b>scalar</b> */"));
    lab.stdout("gcc -O2 -g kernels.c -o kernels");
    lab.measure("-- ./kernels 100000");
    play(&lab, &Viewer::start(&lab), "keys");
}

#[test]
fn a_deadlock_frames_its_own_ranks() {
    let (lab, mut job) = (Lab::new(), scripted_job(100));
    for (rank, peer) in [(0, 60), (60, 61), (61, 60)] {
        job.ranks[rank].thread(0).enter("MPI_Recv", 2 * MS, &[receive(peer, 0)]);
    }
    job.ranks.iter_mut().for_each(|rank| _ = rank.thread(0).record(1000 * MS, &Record::Elapse {}));
    store(&lab, &job, true);
    play(&lab, &Viewer::start(&lab), "deadlock");
}

#[test]
fn deep_stacks_leave_room_for_the_next_rank() {
    let (lab, mut job) = (Lab::new(), scripted_job(2));
    for rank in &mut job.ranks {
        (0..30).for_each(|_| _ = rank.thread(0).enter("descend", 2 * MS, &[]));
        (0..30).for_each(|_| _ = rank.thread(0).exit(100 * MS));
    }
    store(&lab, &job, false);
    play(&lab, &Viewer::start(&lab), "deep");
}

#[test]
fn an_imported_trace_has_its_gpu_rows() {
    let lab = Lab::new();
    lab.build_as("gcc -O1 -lotf2", "exchange/teams.c", "writer");
    lab.stdout("./writer");
    lab.stdout("skewline import teams/traces.otf2 -o run");
    play(&lab, &Viewer::start(&lab), "gpu");
}
