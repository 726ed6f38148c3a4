//! The manual: its tutorial and its guides work as printed, and its links lead somewhere.

mod generated;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Finished, Lab, OPEN_MPI, Report, Row, SKEWLINE, in_one_of_three};

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// Runs the indented lines of a page, beside a copy of the examples.
fn follow(page: &str) -> (Lab, Finished) {
    let page = fs::read_to_string(project().join("docs").join(page)).unwrap();
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let commands = Vec::from_iter(prose.filter_map(|line| line.strip_prefix("    "))).join("\n");
    let script = commands.replace("mpirun", OPEN_MPI).replace("mpicc", "mpicc.openmpi");
    let lab = Lab::alone();
    for example in entries(&project().join("examples")).filter(|it| it.is_file()) {
        fs::copy(&example, lab.path("").join(example.file_name().unwrap())).unwrap();
    }
    lab.write(
        "page.sh",
        &script.replace("python3", "/usr/bin/python3").replace("skewline", SKEWLINE),
    );
    let output = lab.execute("sh -e page.sh").exits(0);
    (lab, output)
}

#[test]
fn the_commands_of_each_guide_give_what_it_shows() {
    let guides = [
        ("clusters.md", "2 ranks"),
        ("hangs.md", "There is a deadlock"),
        ("python.md", "take turns at the GIL"),
        ("scaling.md", "Strong scaling from 1 to 2 ranks"),
        ("time.md", "stays_bounded 4 times as fast"),
        ("waits.md", "rank 1 waits for rank 0: collective"),
    ];
    assert_eq!(entries(&project().join("docs/guides")).count(), guides.len());
    for (guide, phrase) in guides {
        let output = follow(&format!("guides/{guide}")).1;
        let words = Vec::from_iter(
            [&output.stdout, &output.stderr].into_iter().flat_map(|it| it.split_whitespace()),
        );
        assert!(words.join(" ").contains(phrase), "{guide}: {output:#?}");
    }
}

#[test]
fn the_tutorial_mends_its_imbalance() {
    in_one_of_three(|times| {
        let (lab, output) = follow("start/tutorial.md");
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
        let gain = findings.only(|row| row.text("finding").starts_with(wait)).time("gain_ns");
        times.within("the predicted gain", gain, (before - after) * 0.5, gain * 0.25);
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
    let folders = entries(&project().join("docs")).filter(|it| it.is_dir());
    let pages = folders.chain([project().join("docs"), project()]).flat_map(|it| entries(&it));
    let (mut links, mut broken) = (0, Vec::new());
    for path in pages.filter(|path| path.extension() == Some("md".as_ref())) {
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
