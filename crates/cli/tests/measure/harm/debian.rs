//! Programs that come with the system.

use skewline_store::Run;

use super::assert_unharmed;
use crate::support::Lab;

/// `programs` are among those that were recorded.
#[track_caller]
fn assert_job(lab: &Lab, job: &str, programs: &[&str]) {
    lab.write("job.sh", &format!("set -e; PATH=/usr/bin:/bin\n{job}\n"));
    let flat = assert_unharmed(lab, "rm -rf work; mkdir work; cd work; $RUN sh ../job.sh");
    let is_loss = |kind| ["damaged-file", "lost-events", "unmeasured-threads"].contains(&kind);
    assert!(!flat.gaps.iter().any(|gap| is_loss(gap.text("kind"))), "{:#?}", flat.gaps);
    let run = Run::open(&lab.path("run")).unwrap();
    let seen = Vec::from_iter(run.processes.into_iter().map(|process| process.program));
    assert!(programs.iter().all(|program| seen.contains(&program.to_string())), "{seen:?}");
}

#[test]
fn a_shell_pipeline() {
    let job = "seq 300000 | sort -r --parallel=2 | gzip | gzip -d | awk '$1 % 7 == 0' | sha256sum
        yes | head -n 2
        seq 4 | xargs -n 1 -P 2 expr 1 + | sort
        bash -c 'trap \"echo trapped\" USR1; kill -USR1 $$; cat <(echo a) absent' || exit 7";
    assert_job(&Lab::new(), job, &["seq", "sort", "gzip", "awk", "yes", "expr", "bash", "cat"]);
}

#[test]
fn python_with_multiprocessing() {
    let lab = Lab::new();
    lab.copy("harm/pools.py");
    assert_job(&lab, "python3 ../pools.py", &["pools.py", "multiprocessing.spawn", "uname"]);
}

#[test]
fn make_with_gcc() {
    let lab = Lab::new();
    ["common.h", "calls.c", "jumps.c"].into_iter().for_each(|name| lab.copy(name));
    let job = "cp ../*.[ch] .; make -s -j 2 CC=gcc CFLAGS=-O2 calls jumps; sha256sum calls jumps
        echo 'int main( {' >wrong.c; make CC=gcc wrong || exit 7";
    assert_job(&lab, job, &["make", "gcc", "cc1", "as", "ld"]);
}

#[test]
fn git() {
    let job = "export HOME=$PWD GIT_CONFIG_NOSYSTEM=1
        export GIT_AUTHOR_DATE='1000000000 +0000' GIT_COMMITTER_DATE='1000000000 +0000'
        git config --global user.name tester; git config --global user.email tester@localhost
        git init -q -b main first; cd first
        for round in 1 2 3; do seq ${round}0000 >numbers; git add .; git commit -m $round; done
        git gc -q; git clone -q --no-local . ../second; cd ../second
        git fsck --no-progress; git log --stat; git grep -c 7; git show absent || exit 7";
    assert_job(&Lab::new(), job, &["git", "git-upload-pack"]);
}

#[test]
fn a_jvm() {
    let lab = Lab::new();
    lab.copy("harm/Busy.java");
    assert_job(&lab, "java ../Busy.java", &["java"]);
    assert!(lab.report("flat").sum("self_samples") > 0);
}
