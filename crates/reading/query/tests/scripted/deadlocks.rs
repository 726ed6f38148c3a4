//! Cycles among threads that are left blocked.

use skewline_format::record::Record;
use skewline_query::views::View;
use skewline_synthetic::{Cluster, MS, receive};

use crate::{Stored, job};

const END_NS: u64 = 1000 * MS;

/// The ranks and threads of the cycle, in order, and the first finding's kind.
fn deadlock(mut job: Cluster) -> (Vec<(usize, u32)>, String) {
    job.ranks.iter_mut().for_each(|rank| _ = rank.thread(0).record(END_NS, &Record::Elapse {}));
    let stored = Stored::new(&job);
    let causality = stored.profile().causality;
    let cycle = causality.deadlock.iter().map(|&index| causality.blocked[index].location);
    let mut cycle = Vec::from_iter(cycle.map(|it| (it.process_index(), it.thread().unwrap())));
    let least = (0..cycle.len()).min_by_key(|&index| cycle[index]).unwrap_or(0);
    cycle.rotate_left(least);
    (
        cycle,
        stored.rows(View::Summary).first().map(|row| row["kind"].to_string()).unwrap_or_default(),
    )
}

#[test]
fn ranks_that_all_receive_first() {
    let mut job = job(3);
    (0..3).for_each(|rank| {
        _ = job.ranks[rank].thread(0).enter("MPI_Recv", 2 * MS, &[receive((rank + 1) % 3, 0)])
    });
    assert_eq!(deadlock(job), (vec![(0, 0), (1, 0), (2, 0)], r#""deadlock""#.to_owned()));
}

#[test]
fn threads_that_take_two_locks_in_opposite_orders() {
    let mut job = job(1);
    let other = job.ranks[0].thread(0).spawn(MS);
    job.ranks[0].thread(0).lock(100, other, 2 * MS);
    job.ranks[0].thread(other).lock(200, 0, 3 * MS);
    assert_eq!(deadlock(job), (vec![(0, 0), (0, 1)], r#""deadlock""#.to_owned()));
}

/// Rank 0's first thread holds a lock while it receives from rank 1, which waits for a message from
/// rank 0's other thread.
fn receiving_with_a_lock() -> (Cluster, usize) {
    let mut job = job(2);
    let sender = job.ranks[0].thread(0).spawn(MS);
    job.ranks[0].thread(sender).work("MPI_Comm_dup", [MS, MS]);
    job.ranks[0].thread(0).enter("MPI_Recv", 2 * MS, &[receive(1, 0)]);
    job.ranks[1].thread(0).enter("MPI_Recv", 2 * MS, &[receive(0, 0)]);
    (job, sender)
}

#[test]
fn a_lock_and_a_message() {
    let (mut job, sender) = receiving_with_a_lock();
    job.ranks[0].thread(sender).lock(100, 0, 3 * MS);
    assert_eq!(deadlock(job), (vec![(0, 0), (1, 0), (0, 1)], r#""deadlock""#.to_owned()));
}

#[test]
fn a_thread_that_may_still_send_is_no_deadlock() {
    let (mut job, sender) = receiving_with_a_lock();
    job.ranks[0].thread(sender).enter("pack", 3 * MS, &[]);
    assert_eq!(deadlock(job).0, []);
}

#[test]
fn the_critical_path_has_the_hang_and_says_so() {
    let (mut job, sender) = receiving_with_a_lock();
    job.ranks[0].thread(sender).lock(100, 0, 3 * MS);
    job.ranks.iter_mut().for_each(|rank| _ = rank.thread(0).record(END_NS, &Record::Elapse {}));
    let stored = Stored::new(&job);
    let profile = stored.profile();
    assert_eq!(profile.causality.critical_path.iter().map(|it| it.total_ns).sum::<u64>(), END_NS);
    assert!(profile.gaps.iter().any(|gap| gap.kind == "partial-critical-path"));
}

#[test]
fn a_barrier_that_is_never_left_is_the_doing_of_the_absent_member() {
    let mut job = job(1);
    let worker = job.ranks[0].thread(0).spawn(MS);
    job.ranks[0].thread(0).share(1, 0, MS).barrier("omp closing barrier", 100 * MS);
    job.ranks[0]
        .thread(worker)
        .share(1, 1, MS)
        .enter("slow", MS, &[])
        .record(END_NS, &Record::Elapse {});
    let stored = Stored::new(&job);
    assert_eq!(stored.waits(), ["0.0 barrier 900 ms in omp closing barrier for 0.1 in slow"]);
    assert_eq!(stored.critical_path(), ["0.1 slow 999", "0.0 MPI_Init 1"]);
}

#[test]
fn a_rank_is_not_on_the_critical_path_after_its_end() {
    let mut job = job(2);
    job.ranks[0]
        .thread(0)
        .enter("MPI_Recv", 2 * MS, &[receive(1, 0)])
        .record(END_NS, &Record::Elapse {});
    job.ranks[1].thread(0).work("solve", [MS, 300 * MS]);
    assert_eq!(
        Stored::new(&job).critical_path(),
        ["0.0 MPI_Recv 700", "1.0 solve 299", "1.0 MPI_Init 1"]
    );
}
