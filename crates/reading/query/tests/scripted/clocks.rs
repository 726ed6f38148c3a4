//! Hosts whose clocks have a planted offset and drift, against the true times.

use std::os::unix::fs::MetadataExt;

use skewline_causality::Kind;
use skewline_model::Selection;
use skewline_query::{Passes, Profile};
use skewline_store::Run;
use skewline_synthetic::{Cluster, MS, Skew};
use tempfile::TempDir;

const HOUR: i64 = 3_600_000_000_000;
const SKEWS: [Skew; 4] = [
    Skew::new(0, 0.0),
    Skew::new(3 * HOUR, 200e-6),
    Skew::new(-40_000_000, -500e-6),
    Skew::new(-HOUR, 0.01),
];
const ROUNDS: u64 = 200;
const ROUND_NS: u64 = 20 * MS;

fn open(cluster: &Cluster, is_killed: bool) -> (TempDir, Run) {
    let folder = TempDir::new().unwrap();
    cluster.write(folder.path(), is_killed).unwrap();
    let run = Run::open(folder.path()).unwrap();
    (folder, run)
}

fn aligned(cluster: &Cluster, is_killed: bool) -> (TempDir, Run) {
    let (folder, _) = open(cluster, is_killed);
    let run = skewline_query::open(folder.path()).unwrap();
    (folder, run)
}

fn shown_ns(cluster: &Cluster, run: &Run, (host, true_ns): (usize, u64)) -> i64 {
    run.processes[host].clock.time_ns(cluster.ranks[host].ticks(true_ns)) as i64
}

/// The most that a host is shown apart from the first, at the start, middle or end.
fn worst_error_ns(cluster: &Cluster, run: &Run) -> u64 {
    let moments = [2 * MS, ROUNDS * ROUND_NS / 2, ROUNDS * ROUND_NS];
    let error =
        |(host, ns)| shown_ns(cluster, run, (host, ns)).abs_diff(shown_ns(cluster, run, (0, ns)));
    (0..cluster.ranks.len()).flat_map(|host| moments.map(|ns| error((host, ns)))).max().unwrap()
}

fn early_messages(cluster: &Cluster, run: &Run) -> usize {
    cluster
        .messages
        .iter()
        .filter(|&&[sent, arrived]| shown_ns(cluster, run, arrived) < shown_ns(cluster, run, sent))
        .count()
}

fn clock_gaps(run: &Run) -> Vec<String> {
    run.gaps.iter().filter(|gap| gap.kind == "clock-error").map(|gap| gap.message).collect()
}

fn waited_ms(run: &Run, kind: Kind, rank: usize, cause: usize) -> u64 {
    let profile = Profile::new(run, &Selection::default(), Passes::ALL);
    assert!(profile.gaps.iter().all(|gap| gap.kind != "unmatched-messages"), "{:?}", profile.gaps);
    let waits = profile.causality.waits.iter().filter(|wait| {
        let found = wait.cause.as_ref().map(|cause| cause.thread.process_index());
        (wait.kind, wait.waiter.process_index(), found) == (kind, rank, Some(cause))
    });
    waits.map(|wait| wait.wait_ns).sum::<u64>() / MS
}

/// Each host talks to the next, which waits 1 ms for it and answers at once.
fn chain(skews: &[Skew]) -> Cluster {
    let mut cluster = Cluster::new(skews);
    for round in 0..ROUNDS {
        for host in 1..skews.len() {
            let start_ns = round * ROUND_NS + 3 * MS * host as u64;
            cluster.message((host - 1, start_ns + MS), (host, start_ns));
            cluster.message((host, start_ns + MS + 20_000), (host - 1, start_ns + MS + 10_000));
        }
    }
    cluster
}

#[test]
fn messages_undo_offset_and_drift_also_after_a_kill() {
    let cluster = chain(&SKEWS);
    assert!(early_messages(&cluster, &open(&cluster, false).1) > 0, "the plant does something");
    for is_killed in [false, true] {
        let (_folder, run) = aligned(&cluster, is_killed);
        assert_eq!((early_messages(&cluster, &run), clock_gaps(&run)), (0, vec![]));
        let (error_ns, bound_ns) = (worst_error_ns(&cluster, &run), run.clock_error_ns.unwrap());
        assert!(error_ns <= bound_ns && bound_ns < 10_000, "{error_ns} and {bound_ns}");
        assert!(run.duration_ns < (ROUNDS + 5) * ROUND_NS, "{}", run.duration_ns);
        for rank in 1..4 {
            assert!(waited_ms(&run, Kind::LateSender, rank, rank - 1).abs_diff(ROUNDS) <= 2);
        }
    }
}

#[test]
fn barriers_alone_are_enough() {
    let mut cluster = Cluster::new(&SKEWS);
    for round in 0..ROUNDS {
        // Rank 2 is 5 ms late, except that each of the others is last now and then.
        let late = if round % 10 == 0 { (round / 10 % 4) as usize } else { 2 };
        cluster.barrier(
            &[0, 1, 2, 3].map(|host| round * ROUND_NS + if host == late { 7 * MS } else { 2 * MS }),
        );
    }
    let (_folder, run) = aligned(&cluster, false);
    assert!(worst_error_ns(&cluster, &run) <= run.clock_error_ns.unwrap().min(10_000));
    for rank in [0, 1, 3] {
        assert!(waited_ms(&run, Kind::Collective, rank, 2).abs_diff(185 * 5) <= 2);
    }
}

#[test]
fn a_ring_in_one_direction_bounds_every_host() {
    let mut cluster = Cluster::new(&SKEWS);
    for round in 0..ROUNDS {
        for host in 0..4 {
            let start_ns = round * ROUND_NS + 3 * MS * (host as u64 + 1);
            cluster.message((host, start_ns + MS), ((host + 1) % 4, start_ns));
        }
    }
    let (_folder, run) = aligned(&cluster, false);
    assert_eq!((early_messages(&cluster, &run), clock_gaps(&run)), (0, vec![]));
    assert!(worst_error_ns(&cluster, &run) <= run.clock_error_ns.unwrap().min(20_000));
}

#[test]
fn messages_one_way_only_are_kept_in_order_and_the_doubt_is_a_gap() {
    let mut cluster = Cluster::new(&[SKEWS[0], SKEWS[2]]);
    (1..ROUNDS)
        .for_each(|round| cluster.message((0, round * ROUND_NS + MS), (1, round * ROUND_NS)));
    let (_folder, run) = aligned(&cluster, false);
    assert_eq!(early_messages(&cluster, &run), 0);
    assert!(matches!(&clock_gaps(&run)[..], [gap] if gap.contains("node1")), "{:?}", run.gaps);
}

#[test]
fn a_clock_that_changes_its_pace_is_a_gap_and_hides_no_wait() {
    let cluster = chain(&[SKEWS[0], Skew { bend: 10e-6, ..SKEWS[1] }]);
    let (_folder, run) = aligned(&cluster, false);
    assert!(
        matches!(&clock_gaps(&run)[..], [gap] if gap.contains("did not drift evenly")),
        "{:?}",
        run.gaps
    );
    assert!(worst_error_ns(&cluster, &run) <= 2 * run.clock_error_ns.unwrap());
    assert!(waited_ms(&run, Kind::LateSender, 1, 0).abs_diff(ROUNDS) <= 5);
}

#[test]
fn a_finished_run_is_fitted_once_and_again_if_it_or_the_fit_has_changed() {
    let cluster = chain(&SKEWS);
    let (folder, first) = aligned(&cluster, false);
    let (file, reopen) =
        (folder.path().join("clocks"), || skewline_query::open(folder.path()).unwrap());
    let inode = || file.metadata().unwrap().ino();
    let times = |run: &Run| {
        (run.clock_error_ns, [1, 2, 3].map(|host| shown_ns(&cluster, run, (host, ROUND_NS))))
    };
    let (before, saved) = (inode(), std::fs::read(&file).unwrap());
    assert_eq!((times(&reopen()), inode()), (times(&first), before));

    let mut damaged = saved.clone();
    *damaged.last_mut().unwrap() ^= 1;
    std::fs::write(&file, damaged).unwrap();
    assert_eq!((times(&reopen()), std::fs::read(&file).unwrap()), (times(&first), saved.clone()));

    std::fs::remove_file(folder.path().join(&first.processes[3].file_name)).unwrap();
    assert_eq!(reopen().processes.len(), 3);
    assert_ne!(std::fs::read(&file).unwrap(), saved);
}
