use std::os::unix::fs::symlink;
use std::time::Duration;

use serde_json::json;

use super::{Release, STAND_IN, devices, measure, scenarios, start, wheel};
use crate::support::{Job, Lab, OPEN_MPI, Report, Row, Times, in_one_of_three, ms};

const MS: u64 = 1_000_000;

fn assert_work(lab: &Lab) {
    let kernels = lab.report("kernels");
    kernels.assert_complete();
    assert_eq!(kernels.column("name"), json!(["stencil<double>", "reduce"]));
    assert_eq!(
        kernels.rows[0].0,
        json!({
            "name": "stencil<double>", "calls": 4, "total_ns": 160 * MS, "registers_per_thread": 38,
            "static_shared_bytes": 1024, "dynamic_shared_bytes": 2048, "local_bytes": 16,
            "grid": [2, 3, 4], "block": [5, 6, 7], "longest_ns": 40 * MS,
            "launch_path": ["main", "solve", "step", "cudaLaunchKernel"],
            "metrics": {}, "counted_calls": 0,
        })
    );
    let copies = lab.report("copies");
    let expected = [
        ("download/cudaMemcpy", "device-to-host", true, 100_000_000),
        ("upload/cudaMemcpyAsync", "host-to-device", false, 50_000_000),
        ("download/cudaMemcpyAsync", "device-to-host", true, 2_000_000),
        ("upload/cudaMemset", "memset", false, 4000),
        ("upload/cudaMemcpyPeer", "peer-to-peer", false, 3000),
    ];
    assert_eq!(copies.rows.len(), expected.len());
    for (row, (path, kind, is_pageable, bytes)) in copies.rows.iter().zip(expected) {
        assert_eq!(row.key(), format!("main/solve/{path}"));
        assert_eq!((row.text("kind"), &row["pageable"]), (kind, &json!(is_pageable)));
        let numbers = ["calls", "bytes", "bytes_per_second"].map(|field| row.number(field));
        assert_eq!(numbers, [1, bytes, 10_000_000_000]);
    }
}

/// The GPU's work lies within the calls that wait for it only if the clocks agree.
fn assert_waits(lab: &Lab, times: &Times) {
    let (waits, tree) = (lab.report("waits"), lab.report("tree"));
    let barrier = waits.row("main/solve/step/cudaDeviceSynchronize");
    assert_eq!((barrier.text("kind"), barrier.number("count")), ("device", 3));
    assert_eq!(barrier.names("cause_path")[2..], ["step", "cudaLaunchKernel", "stencil<double>"]);
    let in_call = tree.row(&barrier.key()).time("total_ns");
    assert!(barrier.time("wait_ns") <= in_call);
    times.within("the wait", barrier.time("wait_ns"), in_call, Duration::from_micros(100));
    let path = lab.report("critical-path");
    let kernel = path.row("main/solve/step/cudaLaunchKernel/stencil<double>");
    assert!(kernel["thread"].is_null() && kernel["device"] == 0, "{kernel:?}");
    times.within_a_tenth("the kernels on the path", kernel.time("total_ns"), in_call);
    let blocking = waits.row("main/solve/download/cudaMemcpy");
    times.within_a_tenth("a copy's wait", blocking.time("wait_ns"), ms(10));
    let is_pageable = |row: &Row| row.key() == "main/solve/download/cudaMemcpyAsync";
    let pageable = waits.time("wait_ns", is_pageable);
    times.within("a pageable copy's wait", pageable, ms(30), ms(11));
}

#[test]
fn a_whole_run_with_cuda_13() {
    let lab = scenarios(Release::Thirteen);
    in_one_of_three(|times| {
        let run = measure(&lab, "-- ./scenarios solve");
        assert_work(&lab);
        assert_waits(&lab, times);
        crate::scale::assert_distributes(&lab, &["kernels", "copies", "waits"]);

        let tree = lab.report("tree");
        let calls = tree.calls();
        assert_eq!(calls["main/solve/step/cudaLaunchKernel"], 6);
        assert_eq!(calls["main/solve/download/cudaLaunchKernel"], 1);
        assert!(calls.keys().any(|path| path.ends_with("[CUDA flush]")), "{calls:?}");
        assert!(!calls.keys().any(|path| path.contains("cuLaunch") || path.contains("LastError")));
        let metrics = &tree.row("main/solve/step")["metrics"];
        assert_eq!(
            (&metrics["gpu.kernels"], &metrics["gpu.kernel_ns"]),
            (&json!(6), &json!(150 * MS))
        );
        // The samples of a call and its events share a row.
        assert!(lab.report("flat").row("cudaDeviceSynchronize").number("total_samples") > 0);

        let [device] = &devices(&lab, "")[..] else { panic!("there is one device") };
        let truth = Duration::from_nanos(run.stdout.trim().parse().unwrap());
        times.within("the idle time", device.time("idle_ns"), truth, ms(1));
        assert_eq!(device.names("cause_path")[..3], ["main", "solve", "prepare"]);
        assert_eq!(device["streams"], 2);
        let summary = lab.report("summary");
        let finding = |kind: &str| summary.only(|row| row["kind"] == kind).text("finding");
        assert!(finding("gpu-idle").contains("thread 0 is mostly in burn_ms"));
        assert!(finding("device").contains("for stencil<double>"));
        assert!(
            run.stderr.contains("While it is idle, thread 0 is in main > solve > prepare"),
            "{run:?}"
        );
        for (view, text) in
            [("kernels", "grid 2×3×4"), ("copies", "10.0 GB/s"), ("waits", "for the GPU")]
        {
            assert!(
                lab.stdout(&format!("skewline report run --view {view}")).contains(text),
                "{view}"
            );
        }

        let halves =
            ["--until", "--since"].map(|side| lab.report(&format!("kernels {side} 150ms")));
        assert_eq!(halves.iter().map(|half| half.sum("calls")).sum::<u64>(), 7);
        assert_eq!(halves.iter().map(|half| half.sum("total_ns")).sum::<u64>(), 190 * MS);
    });
}

#[test]
fn a_whole_run_with_cuda_12() {
    let lab = scenarios(Release::Twelve);
    in_one_of_three(|times| {
        measure(&lab, "-- ./scenarios solve");
        assert_work(&lab);
        assert_waits(&lab, times);
    });
}

#[test]
fn racing_threads_start_cupti_once_and_small_buffers_lose_nothing() {
    let lab = scenarios(Release::Thirteen);
    let run = measure(&lab, "-q -e cuda@100 -- ./scenarios race");
    assert_eq!(run.stdout, "1 1 1024\n");
    assert_eq!(run.stderr, "skewline: -e cuda@100: the buffer is raised to 1024 bytes\n");
    let kernels = lab.report("kernels");
    assert_eq!(kernels.assert_complete().row("tiny").number("calls"), 8000);
    assert_eq!(kernels.row("tiny").names("launch_path"), ["racer", "cudaLaunchKernel"]);
    assert_eq!(lab.report("kernels --thread 2").row("tiny").number("calls"), 2000);
    let streams: Vec<_> = devices(&lab, "").iter().map(|device| device.number("streams")).collect();
    assert_eq!(streams, [2, 2]);
    assert_eq!(measure(&lab, "-e cuda@2MiB -- ./scenarios race").stdout, "1 1 2097152\n");
    for size in ["cuda@", "cuda@2TB", "cuda@9GiB", "cuda:8"] {
        let refusal = start(&lab, &format!("-e {size} -- ./scenarios race")).finish().exits(125);
        assert!(refusal.stderr.contains("cuda@8MiB"), "{refusal:?}");
    }
}

#[test]
fn work_belongs_to_its_rank_its_region_and_the_mpi_call_around_it() {
    let lab = scenarios(Release::Thirteen);
    let flags = lab.stdout("skewline config --cflags api");
    lab.build(
        &format!("mpicc.openmpi -O1 {flags} {}", lab.path(STAND_IN).display()),
        "cuda/ranks.c",
    );
    measure(&lab, &format!("-- {OPEN_MPI} -n 2 ./ranks"));
    let kernels = lab.report("kernels");
    assert_eq!(kernels.assert_complete().column("calls"), json!([2, 2]));
    assert_eq!(kernels.row("combine").names("launch_path"), ["main", "MPI_Comm_free"]);
    assert_eq!(lab.report("flat --rank 1").row("phase")["metrics"]["gpu.kernel_ns"], MS);
    let waits = lab.report("waits");
    assert_eq!(waits.rows.iter().filter(|row| row["kind"] == "device").count(), 2);
    assert_eq!(
        devices(&lab, "").iter().map(|device| device.number("rank")).collect::<Vec<_>>(),
        [0, 1]
    );
}

fn assert_five(lab: &Lab) -> Report {
    let kernels = lab.report("kernels");
    assert_eq!(kernels.row("tiny").number("calls"), 5);
    kernels
}

#[test]
fn records_outlast_a_reset_a_fork_and_an_emptied_environment() {
    let lab = scenarios(Release::Thirteen);
    measure(&lab, "-- ./scenarios reset");
    assert_five(&lab).assert_complete();
    assert_eq!(lab.report("tree").calls()["main/cudaDeviceReset/[CUDA flush]"], 1);
    measure(&lab, "-- ./scenarios fork");
    assert_five(&lab).assert_complete();
    measure(&lab, &format!("-- env -i SKEWLINE_CUPTI=./{STAND_IN} ./scenarios plain"));
    assert_five(&lab).assert_complete();
}

#[test]
fn captured_and_failed_launches_owe_no_kernel() {
    let lab = scenarios(Release::Thirteen);
    measure(&lab, "-- ./scenarios graph");
    let kernels = assert_five(&lab);
    let graph = kernels.assert_complete().row("reduce");
    assert_eq!(
        (graph.number("calls"), graph.names("launch_path")),
        (3, vec!["main", "cudaGraphLaunch"])
    );
}

#[test]
fn a_killed_process_keeps_what_was_flushed_periodically() {
    let lab = scenarios(Release::Thirteen);
    let job = start(&lab, "-- ./scenarios hang").ready();
    job.signal_group(libc::SIGKILL);
    job.wait();
    assert!(assert_five(&lab).gap("lost-gpu-records").contains("no record of their kernel"));
}

#[test]
fn losses_are_gaps() {
    let lab = scenarios(Release::Thirteen);
    measure(&lab, "-- ./scenarios drops");
    let kernels = lab.report("kernels");
    assert_eq!(kernels.row("tiny").number("calls"), 3);
    let dropped = kernels.gaps.iter().find(|gap| gap.text("message").contains("CUPTI dropped"));
    assert_eq!(dropped.unwrap().number("count"), 2);
    measure(&lab, "-- ./scenarios unfinished");
    assert!(assert_five(&lab).gap("lost-gpu-records").contains("had not ended at the exit"));
    measure(&lab, "-- ./scenarios fatal");
    assert!(lab.report("kernels").gap("unmeasured-cuda").contains("not enough memory"));
}

#[test]
fn another_tool_is_left_alone() {
    let lab = scenarios(Release::Thirteen);
    let run = measure(&lab, "-- ./scenarios taken");
    assert_eq!(run.stdout, "1 0\n");
    assert!(run.stderr.contains("another tool is using CUPTI"), "{run:?}");
    assert_eq!(measure(&lab, "-x cuda -- ./scenarios plain").stdout, "0 0\n");
    lab.report("kernels").assert_complete();

    let mut command = lab.run_command("-q -- printenv CUDA_INJECTION64_PATH");
    let run = Job::start(command.env("CUDA_INJECTION64_PATH", "theirs.so")).finish().exits(0);
    assert_eq!(run.stdout, "theirs.so\n");
    assert!(run.stderr.contains("left to another tool"), "{run:?}");
    lab.report("summary").gap("unmeasured-cuda");
}

/// The real CUPTI answers here. Without a GPU it refuses, and either way the log names it.
#[test]
fn cupti_is_found_in_the_process_or_beside_the_runtime() {
    let lab = Lab::new();
    let runtime = format!("{}/lib/libcudart.so.13", wheel("nvidia-cuda-runtime"));
    let found = |flags: &str| {
        lab.build(&format!("gcc -ldl -Wl,--no-as-needed {flags}"), "cuda/injected.c");
        lab.measure("-v -- ./injected");
        std::fs::read_to_string(lab.path("run/runtime.txt")).unwrap()
    };
    let (twelve, home) = (Release::Twelve.library(), Release::Twelve.home());
    assert!(found(&format!("{twelve} -Wl,-rpath,{home}/lib")).contains(&twelve));
    symlink(&runtime, lab.path("libcudart.so.13")).unwrap();
    symlink(Release::Thirteen.library(), lab.path("libcupti.so.13")).unwrap();
    let beside = format!("{runtime} -Wl,-rpath,{}", lab.path("").display());
    assert!(found(&beside).contains("libcupti.so.13"));

    Job::start(lab.run_command("-- ./injected").env("SKEWLINE_CUPTI", "absent.so"))
        .finish()
        .exits(0);
    assert!(lab.report("summary").gap("unmeasured-cuda").contains("was not found"));
}

#[test]
fn exports_have_the_streams() {
    let lab = scenarios(Release::Thirteen);
    measure(&lab, "-q -- ./scenarios solve");
    for format in ["parquet", "otf2", "perfetto"] {
        lab.stdout(&format!("skewline export run --to {format} -o {format}"));
    }
    let sql =
        "select count(*), sum(total_ns) from 'parquet/gpu.parquet' where name like 'stencil%'";
    assert_eq!(crate::exchange::query(&lab, sql), json!([[4, 160 * MS]]));
    let printed = lab.execute("otf2-print -A -Werror otf2/traces.otf2").exits(0);
    assert!(printed.stderr.is_empty() && printed.stdout.contains("ACCELERATOR_STREAM"));
    lab.stdout("skewline import otf2/traces.otf2 -o back");
    let back = |view| {
        Report::parse(&lab.stdout(&format!("skewline report back --view {view} --format json")))
    };
    let kernels = back("kernels");
    let stencil = kernels.row("stencil<double>");
    assert_eq!([stencil.number("calls"), stencil.number("total_ns")], [4, 160 * MS]);
    assert!(stencil["grid"].is_null());
    assert_eq!(stencil["launch_path"], lab.report("kernels").row("stencil<double>")["launch_path"]);
    assert_eq!(back("copies").rows, lab.report("copies").rows);
    let wait = "main/solve/step/cudaDeviceSynchronize";
    assert_eq!(back("waits").row(wait)["cause_path"], lab.report("waits").row(wait)["cause_path"]);
    let sql = "select count(*) from 'parquet/waits.parquet' where kind = 'device' and name = 'cudaDeviceSynchronize'";
    assert_eq!(crate::exchange::query(&lab, sql), json!([[3]]));
}

#[test]
fn the_viewer_has_a_row_for_each_stream() {
    use crate::view::{Viewer, area, list};
    let lab = scenarios(Release::Thirteen);
    measure(&lab, "-- ./scenarios solve");
    let viewer = Viewer::indexed(&lab);
    let run = viewer.get("run?");
    let rows = list(&run["rows"]).iter().enumerate().filter(|(_, row)| row["kind"] == "stream");
    let rows = Vec::from_iter(rows.map(|(index, _)| format!("{index}-{}", index + 1)));
    let streams: u64 = devices(&lab, "").iter().map(|device| device.number("streams")).sum();
    assert_eq!(rows.len() as u64, streams);
    let end = run["duration_ns"].as_u64().unwrap() + 1000 * MS;
    let picture =
        viewer.get(&format!("timeline?from=0&to={end}&width=1000&rows={}", rows.join(",")));
    let shares =
        list(&picture["tracks"]).iter().map(|track| area(track, &track["band"], "stencil"));
    // The stand-in gives each kernel its exact time.
    let drawn_ns = (shares.sum::<f64>() * end as f64) as u64;
    assert!(drawn_ns.abs_diff(160 * MS) <= 16 * MS, "{drawn_ns}");
}
