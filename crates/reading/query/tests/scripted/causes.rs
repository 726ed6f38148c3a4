//! Delay costs, and the findings that are made of them.

use skewline_query::views::{self, View};
use skewline_synthetic::{Cluster, MS, receive, send};

use crate::{Stored, job, ms, rounds};

/// Such as `0.1 update work 30+10`, with the direct and indirect costs in milliseconds.
fn causes(job: &Cluster) -> Vec<String> {
    let stored = Stored::new(job);
    let profile = stored.profile();
    let text = |row: views::CauseRow| {
        let thread = row.thread.map_or("gpu".to_owned(), |it| it.to_string());
        let [direct, indirect] = [row.direct_ns, row.indirect_ns].map(|ns| ns as f64 / MS as f64);
        format!(
            "{}.{thread} {} {} {direct}+{indirect}",
            row.rank.unwrap(),
            stored.last_name(&row.path),
            row.kind
        )
    };
    views::causes(&profile).into_iter().map(text).collect()
}

/// Those that blame something.
fn findings(job: &Cluster) -> Vec<String> {
    let rows = Stored::new(job).rows(View::Summary).into_iter();
    rows.filter(|row| !row["cause_path"].is_null())
        .map(|row| row["finding"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_wait_is_charged_to_the_excess_and_not_to_what_ran_during_it() {
    let job = rounds(&[&[&[("only_first", 30), ("balanced", 90)], &[("balanced", 90)]]]);
    assert_eq!(causes(&job), ["0.0 only_first work 30+0"]);
    assert_eq!(
        findings(&job),
        [
            "In rank 0, only_first makes rank 1 wait for 30.0 ms (12% of all ranks' time), the most in MPI_Barrier."
        ]
    );
}

#[test]
fn several_excesses_share_a_wait_in_proportion() {
    let late = [("forces", 80), ("lists", 30), ("output", 5)];
    let job = rounds(&[&[&late, &[("forces", 20), ("lists", 10), ("output", 45)]]]);
    assert_eq!(causes(&job), ["0.0 forces work 30+0", "0.0 lists work 10+0"]);
}

#[test]
fn ranks_that_are_late_by_turns_have_their_work_named_but_no_rank() {
    let (quick, slow) = ([("solve", 20)], [("solve", 30)]);
    let job = rounds(&[&[&quick, &slow], &[&slow, &quick], &[&quick, &slow], &[&slow, &quick]]);
    assert_eq!(causes(&job), ["0.0 solve work 20+0", "1.0 solve work 20+0"]);
    let findings = findings(&job);
    assert!(
        matches!(&findings[..], [only] if only.starts_with("By turns, solve is late in ranks 0, 1")),
        "{findings:?}"
    );
}

#[test]
fn a_rank_without_work_is_no_master_unless_it_hands_work_out() {
    let job = rounds(&[
        &[&[], &[("solve", 100)], &[("solve", 101)]],
        &[&[], &[("solve", 101)], &[("solve", 100)]],
        &[&[], &[("solve", 10)], &[("solve", 11)]],
    ]);
    let findings = findings(&job);
    assert!(
        matches!(&findings[..], [only] if only.starts_with("In ranks 1, 2, solve makes rank 0 wait")),
        "{findings:?}"
    );
}

#[test]
fn a_chain_of_waits_goes_back_to_its_start() {
    let mut job = job(4);
    for (index, rank) in job.ranks.iter_mut().enumerate() {
        let mut thread = rank.thread(0);
        thread.work("stencil", ms([1, 21]));
        match index {
            0 => thread.work("boundary", ms([21, 81])),
            _ => thread.call("MPI_Recv", ms([21, 81]), &[receive(index - 1, 0)]),
        };
        if index < 3 {
            thread.call("MPI_Send", ms([81, 81]), &[send(index + 1, 8, 0)]);
        }
    }
    assert_eq!(causes(&job), ["0.0 boundary work 60+120"]);
    let findings = findings(&job);
    assert!(
        matches!(&findings[..], [only] if only.starts_with("In rank 0, boundary makes ranks 1-3 wait for 180 ms")),
        "{findings:?}"
    );
}

#[test]
fn a_late_message_goes_back_through_a_lock_to_its_holder() {
    const MUTEX: u64 = 1000;
    let mut job = job(2);
    let holder = job.ranks[0].thread(0).spawn(MS);
    job.ranks[0].thread(holder).work("update", ms([1, 41])).unlock(MUTEX, 41 * MS).end(41 * MS);
    let mut sender = job.ranks[0].thread(0);
    sender.lock(MUTEX, holder, MS).exit(41 * MS).call("MPI_Send", ms([41, 41]), &[send(1, 8, 0)]);
    job.ranks[1].call("MPI_Recv", ms([1, 41]), &[receive(0, 0)]);
    assert_eq!(causes(&job), ["0.1 update work 40+40"]);
}

#[test]
fn a_late_message_goes_back_through_the_host_to_its_kernel() {
    let mut job = job(2);
    let mut host = job.ranks[0].thread(0);
    host.cuda("cudaLaunchKernel", 1, ms([1, 1])).cuda("cudaDeviceSynchronize", 2, ms([1, 51]));
    host.kernel("stencil", (1, 1), ms([1, 51])).call("MPI_Send", ms([51, 51]), &[send(1, 8, 0)]);
    job.ranks[1].call("MPI_Recv", ms([1, 51]), &[receive(0, 0)]);
    assert_eq!(causes(&job), ["0.gpu stencil device 50+50"]);
}

#[test]
fn a_wait_that_nothing_recorded_explains_says_so() {
    let mut job = job(2);
    job.ranks[0].call("MPI_Send", ms([41, 41]), &[send(1, 8, 0)]);
    job.ranks[1].call("MPI_Recv", ms([1, 41]), &[receive(0, 0)]);
    assert_eq!(causes(&job), ["0.0 [not sampled] unexplained 40+0"]);
    assert_eq!(findings(&job), [""; 0]);
}
