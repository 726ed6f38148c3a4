use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use super::{Release, STAND_IN, scenarios};
use crate::support::{Finished, Job, Lab, Report};

fn finish(command: &mut Command) -> Finished {
    Job::start(command).finish()
}

#[test]
fn a_chip_is_listed_without_a_gpu() {
    let lab = Lab::new();
    let list = |release: Release, arguments: &str| {
        let mut command = lab.command(&format!("skewline list gpu-counters {arguments}"));
        finish(command.env("SKEWLINE_CUPTI", release.library()))
    };
    for release in [Release::Twelve, Release::Thirteen] {
        let all = Report::parse(&list(release, "--chip GH100 --format json").exits(0).stdout);
        assert!(all.rows.len() > 3000, "{}", all.rows.len());
        assert!(all.rows.iter().all(|row| !row.text("hardware_unit").is_empty()));
        let read = all.row("dram__bytes_read");
        assert_eq!(
            ["hardware_unit", "unit", "kind"].map(|field| read.text(field)),
            ["dram", "byte", "counter"]
        );
        assert!(read.text("description").contains("bytes read"), "{read:?}");
        assert_eq!(all.row("sm__throughput")["kind"], "throughput");
    }
    let text = list(Release::Thirteen, "DRAM__bytes --chip gh100").exits(0).stdout;
    assert!(
        text.contains("\ndram\n  dram__bytes.sum [byte]\n") && !text.contains("sm__"),
        "{text}"
    );
    let refusal = list(Release::Thirteen, "--chip H100").exits(1).stderr;
    assert!(refusal.contains("unknown chip `H100`") && refusal.contains("GH100"), "{refusal}");
    assert!(
        lab.execute("skewline list sources --chip GH100").exits(1).stderr.contains("gpu-counters")
    );
}

/// A lab whose driver is the stand-in for an H100.
pub(super) struct Hopper(pub Lab);

impl Hopper {
    pub(super) fn new(release: Release) -> Hopper {
        let lab = scenarios(release);
        let behind = format!("-Wl,--no-as-needed {}", lab.path(STAND_IN).display());
        lab.build_as(
            &format!("g++ {behind} {}", release.flags()),
            "cuda/counters_stand_in.cpp",
            "libcuda.so.1",
        );
        symlink(format!("{}/lib/libnvperf_host.so", release.home()), lab.path("libnvperf_host.so"))
            .unwrap();
        Hopper(lab)
    }

    pub(super) fn prepared(&self, mut command: Command) -> Command {
        command
            .env("SKEWLINE_CUPTI", self.0.path("libcuda.so.1"))
            .env("LD_LIBRARY_PATH", self.0.path(""));
        command
    }

    fn run(&self, counters: &[&str], scenario: &str) -> Command {
        let requests: String =
            counters.iter().map(|name| format!("-e gpu-counter:{name} ")).collect();
        self.prepared(self.0.run_command(&format!("{requests} -- ./scenarios {scenario}")))
    }
}

const READ: &str = "dram__bytes_read.sum";

#[test]
fn each_kernel_gets_its_own_counts() {
    for release in [Release::Twelve, Release::Thirteen] {
        let gpu = Hopper::new(release);
        finish(&mut gpu.run(&[READ, "dram__bytes_write.avg"], "solve")).exits(0);
        let kernels = gpu.0.report("kernels");
        kernels.assert_complete();
        for (name, calls, threads) in [("stencil<double>", 4, 210.0), ("reduce", 3, 256.0)] {
            let expected =
                json!({READ: f64::from(calls) * threads, "dram__bytes_write.avg": 2.0 * threads});
            assert_eq!(
                (&kernels.row(name)["metrics"], &kernels.row(name)["counted_calls"]),
                (&expected, &json!(calls))
            );
        }
        assert!(
            gpu.0
                .stdout("skewline report run --view kernels")
                .contains("dram__bytes_read.sum = 840")
        );
    }
}

#[test]
fn threads_take_turns_and_what_is_not_counted_is_a_gap() {
    let gpu = Hopper::new(Release::Thirteen);
    finish(&mut gpu.run(&[READ], "race")).exits(0);
    assert_eq!(
        gpu.0.report("kernels").assert_complete().row("tiny")["metrics"][READ],
        8000.0 * 32.0
    );
    assert!(finish(&mut gpu.run(&[READ], "reset")).exits(0).stdout.contains("disabled"));

    finish(&mut gpu.run(&[READ], "graph")).exits(0);
    let kernels = gpu.0.report("kernels");
    assert_eq!(kernels.column("metrics"), json!([{READ: null}, {READ: 160.0}]));
    assert!(kernels.gap("counter-failed").contains("graph"));
}

#[test]
fn what_cannot_be_collected_is_explained_before_the_start() {
    let gpu = Hopper::new(Release::Thirteen);
    let listed =
        finish(&mut gpu.prepared(gpu.0.command("skewline list gpu-counters dram__bytes_read")));
    let text = listed.exits(0).stdout;
    assert!(text.starts_with("Device 0: Stand-in, compute capability 9.0\nChip GH100"), "{text}");
    assert!(!text.contains("Not available"), "{text}");
    for (name, explanation) in [
        ("dram__bites.sum", "GH100 has no counter `dram__bites`"),
        ("dram__bytes_read", "needs a suffix, as in dram__bytes_read.sum"),
        ("sm__throughput.avg.pct_of_peak_sustained_elapsed", "needs 8 passes"),
        ("a@b", "name a counter"),
    ] {
        let refusal = finish(&mut gpu.run(&[READ, name], "plain")).exits(125);
        assert!(refusal.stderr.contains(explanation) && !gpu.0.path("run").exists(), "{refusal:?}");
    }
    let alone =
        gpu.0.start_run(&format!("-x cuda -e gpu-counter:{READ} -- true")).finish().exits(125);
    assert!(alone.stderr.contains("needs the source `cuda`"), "{alone:?}");

    let run = finish(gpu.run(&[READ], "plain").env("STAND_IN_FORBIDS", "1")).exits(0);
    assert!(
        run.stderr.starts_with("skewline: the GPU's counters cannot be collected: permission"),
        "{run:?}"
    );
    let kernels = gpu.0.report("kernels");
    assert!(kernels.gap("counter-failed").contains("NVreg_RestrictProfilingToAdminUsers"));
    assert_eq!(kernels.row("tiny").number("calls"), 5);
}
