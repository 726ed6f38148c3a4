//! The manual: its tutorial works as printed, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Lab, OPEN_MPI, Report, Row, SKEWLINE, in_one_of_three};

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn the_tutorial_mends_its_imbalance() {
    let page = fs::read_to_string(project().join("docs/tutorial.md")).unwrap();
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let commands = Vec::from_iter(prose.filter_map(|line| line.strip_prefix("    "))).join("\n");
    let script = commands.replace("mpirun", OPEN_MPI).replace("mpicc", "mpicc.openmpi");
    in_one_of_three(|times| {
        let lab = Lab::alone();
        fs::copy(project().join("examples/mandelbrot.c"), lab.path("mandelbrot.c")).unwrap();
        lab.write("tutorial.sh", &script.replace("skewline", SKEWLINE));
        let output = lab.execute("sh -e tutorial.sh").exits(0);
        assert_eq!(output.stdout.matches("area 1.508").count(), 2, "{output:#?}");
        let findings = Report::parse(&lab.stdout("skewline report before --format json"));
        let wait = "In rank 0, stays_bounded under count_row makes rank 1 wait";
        let cost = findings.only(|row| row.text("finding").starts_with(wait)).time("cost_ns");
        if times.at_least("the cost of the wait", cost, findings.rows[0].time("cost_ns")) {
            assert!(output.stderr.contains(&format!("1. {wait}")), "{output:#?}");
        }
        let changes = Report::parse(&lab.stdout("skewline diff before after --format json"));
        let is_wait = |row: &Row| row["kind"] == "wait" && row.key() == "main/MPI_Allreduce";
        let [before, after] = ["before_ns", "after_ns"].map(|field| changes.time(field, is_wait));
        times.at_least("the wait that is mended", before - after, cost * 0.5);
    });
}

/// As GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_has_its_target() {
    let pages = fs::read_dir(project().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension() == Some("md".as_ref()));
    let (mut links, mut broken) = (0, Vec::new());
    for path in pages.chain([project().join("README.md")]) {
        let page = fs::read_to_string(&path).unwrap();
        let targets = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in targets.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = |page: String| anchors(&page).iter().any(|known| known == anchor);
            if !target.exists()
                || !anchor.is_empty() && !fs::read_to_string(target).is_ok_and(has_anchor)
            {
                broken.push(format!("{}: {link}", path.display()));
            }
            links += 1;
        }
    }
    assert!(links > 0 && broken.is_empty(), "{broken:#?}");
}
