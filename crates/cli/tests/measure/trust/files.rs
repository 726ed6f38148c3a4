//! Every kind of file in a run, missing, cut and corrupted. The other processes stay whole.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Lab, Report, TRACED};

type Damage = fn(&Path, Vec<u8>);

const MISSING: Damage = |path, _| fs::remove_file(path).unwrap();
const DAMAGES: [(&str, Damage); 5] = [
    ("emptied", |path, _| fs::write(path, b"").unwrap()),
    ("cut", |path, bytes| fs::write(path, &bytes[..bytes.len() * 2 / 3]).unwrap()),
    // More than a header, of which the index has a copy.
    ("flipped", |path, mut bytes| {
        let half = bytes.len() / 2;
        bytes.iter_mut().skip(half).take(65).for_each(|byte| *byte ^= 2);
        fs::write(path, bytes).unwrap();
    }),
    ("zeroed", |path, bytes| fs::write(path, vec![0; bytes.len()]).unwrap()),
    ("a pipe", |path, _| {
        fs::remove_file(path).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, path, rustix::fs::Mode::RUSR).unwrap();
    }),
];

fn measured() -> Lab {
    let lab = Lab::with(TRACED, "calls.c");
    lab.build(TRACED, "jumps.c");
    lab.write("job.sh", "./calls 50000\n./jumps\ntrue\n");
    lab.measure("-- sh job.sh");
    lab
}

/// The tree while `path` is damaged.
fn with(lab: &Lab, path: &Path, damage: Damage) -> Report {
    let bytes = fs::read(path).unwrap();
    damage(path, bytes.clone());
    let tree = lab.report("tree");
    let _ = fs::remove_file(path);
    fs::write(path, bytes).unwrap();
    tree
}

#[track_caller]
fn assert_named(tree: &Report, path: &Path, what: &str) {
    let name = path.file_name().unwrap().to_str().unwrap();
    assert!(
        tree.gaps.iter().any(|gap| gap.text("message").contains(name)),
        "{name} {what}: {tree:#?}"
    );
    tree.gap("damaged-file");
}

#[test]
fn a_trace_costs_only_its_own_process() {
    let lab = measured();
    let trace = &lab.run_files("trace")[0];
    for (what, damage) in DAMAGES.into_iter().chain([("missing", MISSING)]) {
        let tree = with(&lab, trace, damage);
        assert_named(&tree, trace, what);
        assert_eq!(tree.row("main/lands/large_frame")["calls"], 5, "{what}");
    }
}

#[test]
fn the_small_files_cost_no_event() {
    let lab = measured();
    let (calls, only) =
        (lab.report("tree").calls(), |suffix| -> PathBuf { lab.run_files(suffix).remove(0) });
    for (path, is_needed) in
        [(lab.path("run/manifest"), true), (only("exit"), true), (only("roster"), false)]
    {
        for (what, damage) in DAMAGES {
            let tree = with(&lab, &path, damage);
            assert_eq!(tree.calls(), calls, "{path:?} {what}");
            if is_needed {
                assert_named(&tree, &path, what);
            }
        }
        assert_eq!(with(&lab, &path, MISSING).calls(), calls, "{path:?}");
    }
}

#[test]
fn a_damaged_version_is_not_taken_for_a_newer_one() {
    let lab = measured();
    let manifest = fs::read_to_string(lab.path("run/manifest")).unwrap();
    lab.write("run/manifest", &manifest.replacen("skewline-run 1", "skewline-run 9", 1));
    assert!(lab.report("flat").gap("damaged-file").contains("manifest"));
    lab.write("run/manifest", "skewline-run 9\n");
    assert!(lab.execute("skewline report run").exits(1).stderr.contains("use a newer one"));
}
