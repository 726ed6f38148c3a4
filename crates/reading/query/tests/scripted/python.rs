//! Python's global lock, and the pipes between its processes.

use skewline_format::record::Record;
use skewline_format::threads::wait_kind;
use skewline_synthetic::{Cluster, MS};

use crate::{Stored, job, ms};

const GIL: u64 = 1000;

/// The first process has started the others.
fn family(processes: usize) -> Cluster {
    let mut job = job(processes);
    for (index, process) in job.ranks.iter_mut().enumerate() {
        let (name, file) = (b"solve", b"solver.py");
        process.definitions.push(Record::PythonSite { id: 1, name, file, first_line: 3, line: 5 });
        process.parent = (index > 0).then_some(0);
    }
    job
}

#[test]
fn a_wait_for_the_gil_is_divided_among_its_holders() {
    let mut job = family(1);
    let process = &mut job.ranks[0];
    let [first, second] = [0, 1].map(|_| process.thread(0).spawn(MS));
    let wait = [Record::Wait { kind: wait_kind::GIL, object: GIL, holder: first as u32 + 1 }];
    let release = [Record::Release { object: GIL }];
    process
        .thread(first)
        .work("parse", ms([1, 20]))
        .call("GIL release", ms([20, 20]), &release)
        .end(20 * MS);
    process.thread(second).call("GIL wait", ms([2, 20]), &wait).work("format", ms([20, 25]));
    process.thread(second).call("GIL release", ms([25, 25]), &release).end(25 * MS);
    process.thread(0).call("GIL wait", ms([10, 25]), &wait).work("save", ms([25, 28]));
    let stored = Stored::new(&job);
    let waits = [
        "0.2 gil 18 ms in GIL wait for 0.1 in parse",
        "0.0 gil 10 ms in GIL wait for 0.1 in parse",
        "0.0 gil 5 ms in GIL wait for 0.2 in format",
    ];
    assert_eq!(stored.waits(), waits);
    assert_eq!(
        stored.critical_path(),
        ["0.1 parse 19", "0.2 format 5", "0.0 save 3", "0.0 MPI_Init 1"]
    );
}

#[test]
fn a_sleep_at_a_pipe_lasts_until_the_first_write_to_it_during_the_sleep() {
    let (mut job, [results, other]) = (family(3), [7, 8]);
    let write = |pipe| Record::PipeWrite { pipe };
    job.ranks[0]
        .thread(0)
        .call("[asleep]", ms([5, 42]), &[Record::PipeRead { pipe: results, is_closed: 0 }])
        .work("merge", ms([42, 50]));
    job.ranks[1].thread(0).record(2 * MS, &write(results)).record(20 * MS, &write(other));
    job.ranks[1].thread(0).work("light", ms([20, 41])).record(41 * MS, &write(results));
    job.ranks[2].thread(0).work("heavy", ms([1, 40])).record(40 * MS, &write(results));
    assert_eq!(Stored::new(&job).waits(), ["0.0 pipe 35 ms in [asleep] for 2.0 in heavy"]);
}

#[test]
fn a_helper_that_outlives_its_parent_has_waited_for_that() {
    let (mut job, pipe) = (family(2), 7);
    job.ranks[0].thread(0).record(2 * MS, &Record::PipeWrite { pipe }).work("solve", ms([2, 40]));
    let closed = [Record::PipeRead { pipe, is_closed: 1 }];
    job.ranks[1].thread(0).call("[asleep]", ms([3, 40]), &closed).work("clean_up", ms([40, 45]));
    assert_eq!(
        Stored::new(&job).critical_path(),
        ["0.0 solve 38", "1.0 clean_up 5", "0.0 [not sampled] 1", "0.0 MPI_Init 1"]
    );
}
