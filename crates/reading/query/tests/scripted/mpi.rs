//! Messages, collectives and polls.

use skewline_format::Wide;
use skewline_format::mpi::operation_flags::{BUFFERED, PARTITIONED, PERSISTENT};
use skewline_format::mpi::request_action::{AWAIT, READY, START};
use skewline_format::record::Record;
use skewline_query::views::View;
use skewline_synthetic::{MS, receive, send};

use crate::{Stored, job, ms};

fn with_flags(mut record: Record<'static>, given: u32) -> [Record<'static>; 1] {
    if let Record::Send { flags, .. } | Record::Receive { flags, .. } = &mut record {
        *flags = given;
    }
    [record]
}

fn request(action: u32) -> [Record<'static>; 1] {
    [Record::Request { request: 5, action }]
}

#[test]
fn a_chain_of_late_senders_leads_the_path_to_the_first() {
    let mut job = job(3);
    job.ranks[0].thread(0).work("slow", ms([1, 50])).call(
        "MPI_Send",
        ms([50, 50]),
        &[send(1, 8, 0)],
    );
    job.ranks[1]
        .thread(0)
        .call("MPI_Recv", ms([5, 50]), &[receive(0, 0)])
        .work("pass", ms([50, 60]));
    job.ranks[1].call("MPI_Send", ms([60, 60]), &[send(2, 8, 0)]);
    job.ranks[2]
        .thread(0)
        .call("MPI_Recv", ms([2, 60]), &[receive(1, 0)])
        .work("use", ms([60, 63]));
    let stored = Stored::new(&job);
    let waits = [
        "2.0 late-sender 58 ms in MPI_Recv for 1.0 in MPI_Recv",
        "1.0 late-sender 45 ms in MPI_Recv for 0.0 in slow",
    ];
    assert_eq!(stored.waits(), waits);
    assert_eq!(
        stored.critical_path(),
        ["0.0 slow 49", "1.0 pass 10", "2.0 use 3", "0.0 MPI_Init 1"]
    );
}

#[test]
fn a_send_waits_for_its_receiver_only_if_it_lasts_until_that_comes() {
    let mut job = job(2);
    job.ranks[0].thread(0).call("MPI_Send", ms([2, 3]), &[send(1, 8, 0)]).call(
        "MPI_Send",
        ms([25, 41]),
        &[send(1, 1 << 20, 0)],
    );
    let mut receiver = job.ranks[1].thread(0);
    receiver.work("first", ms([1, 20])).call("MPI_Recv", ms([20, 20]), &[receive(0, 0)]);
    receiver.work("second", ms([20, 40])).call("MPI_Recv", ms([40, 41]), &[receive(0, 0)]);
    assert_eq!(
        Stored::new(&job).waits(),
        ["0.0 late-receiver 15 ms in MPI_Send for 1.0 in second"]
    );
}

#[test]
fn the_last_to_come_to_a_barrier_is_the_cause_for_all() {
    let mut job = job(3);
    let arrivals = [10, 50, 30];
    job.ranks
        .iter_mut()
        .zip(arrivals)
        .for_each(|(rank, end)| rank.call("solve", ms([1, end]), &[]));
    job.exact_barrier(&arrivals.map(|time| time * MS));
    let stored = Stored::new(&job);
    let waits = [
        "0.0 collective 40 ms in MPI_Barrier for 1.0 in solve",
        "2.0 collective 20 ms in MPI_Barrier for 1.0 in solve",
    ];
    assert_eq!(stored.waits(), waits);
    assert_eq!(stored.critical_path(), ["1.0 solve 49", "1.0 MPI_Init 1"]);
}

#[test]
fn a_buffered_send_waits_for_its_receiver_where_the_buffer_is_detached() {
    let mut job = job(2);
    job.ranks[0]
        .thread(0)
        .call("MPI_Bsend", ms([2, 3]), &with_flags(send(1, 1 << 20, 0), BUFFERED))
        .work("MPI_Buffer_detach", ms([3, 504]));
    job.ranks[1].thread(0).work("nap", ms([1, 503])).call(
        "MPI_Recv",
        ms([503, 504]),
        &[receive(0, 0)],
    );
    assert_eq!(
        Stored::new(&job).waits(),
        ["0.0 late-receiver 500 ms in MPI_Buffer_detach for 1.0 in nap"]
    );
}

#[test]
fn a_partitioned_receive_waits_for_the_last_partition() {
    let (mut job, flags) = (job(2), PARTITIONED | PERSISTENT);
    let mut sender = job.ranks[0].thread(0);
    sender.call("MPI_Psend_init", ms([1, 1]), &with_flags(send(1, 160, 5), flags)).call(
        "MPI_Start",
        ms([1, 1]),
        &request(START),
    );
    sender.call("MPI_Pready", ms([2, 2]), &request(READY)).work("nap", ms([2, 502])).call(
        "MPI_Pready",
        ms([502, 502]),
        &request(READY),
    );
    sender.call("MPI_Wait", ms([502, 503]), &request(AWAIT));
    let mut receiver = job.ranks[1].thread(0);
    receiver.call("MPI_Precv_init", ms([1, 1]), &with_flags(receive(0, 5), flags)).call(
        "MPI_Start",
        ms([1, 1]),
        &request(START),
    );
    receiver.call("MPI_Wait", ms([2, 503]), &request(AWAIT));
    assert_eq!(Stored::new(&job).waits(), ["1.0 late-sender 500 ms in MPI_Wait for 0.0 in nap"]);
}

#[test]
fn two_functions_that_poll_in_turn_have_each_waited_no_longer_than_it_took() {
    let mut job = job(2);
    job.ranks[0].thread(0).work("nap", ms([1, 102])).call(
        "MPI_Send",
        ms([102, 102]),
        &[send(1, 8, 0)],
    );
    let mut poller = job.ranks[1].thread(0);
    poller
        .call("MPI_Irecv", ms([1, 1]), &[receive(0, 5)])
        .work("MPI_Test", ms([2, 2]))
        .work("MPI_Testany", ms([2, 2]));
    // Regions are numbered as they turn up, after `MPI_Init`.
    for (region, inside) in [(3, 60), (4, 40)] {
        let [count, inside_ticks, spin_ticks, span_ticks] =
            [1000, (inside - 10) * MS, 10 * MS, 100 * MS].map(Wide);
        poller
            .record(2 * MS, &Record::Polls { region, count, inside_ticks, spin_ticks, span_ticks });
    }
    poller.call(
        "MPI_Test",
        ms([102, 102]),
        &[Record::Done { request: 5, peer: 0, tag: 0, flags: 0 }],
    );
    let rows = Stored::new(&job).rows(View::Mpi);
    for (name, time) in [("MPI_Test", 60 * MS), ("MPI_Testany", 40 * MS)] {
        let row = rows.iter().find(|row| row["name"] == name).unwrap();
        assert_eq!(
            (row["total_ns"].as_u64(), row["wait_ns"].as_u64()),
            (Some(time), Some(time)),
            "{name}"
        );
    }
}

/// Four steps that end in a barrier, with each rank's milliseconds of work in each.
fn steps(work: impl Fn(usize, usize) -> u64) -> Stored {
    let (mut job, mut now_ns) = (job(2), MS);
    for step in 0..4 {
        let ends_ns = [0, 1].map(|rank| now_ns + work(rank, step) * MS);
        for ((rank, end_ns), name) in job.ranks.iter_mut().zip(ends_ns).zip(["light", "heavy"]) {
            rank.call(name, [now_ns, end_ns], &[]);
        }
        now_ns = job.exact_barrier(&ends_ns);
    }
    Stored::new(&job)
}

/// Load balance, communication efficiency and parallel efficiency.
fn efficiencies(stored: &Stored) -> [f64; 3] {
    let efficiency = stored.profile().communication().unwrap().efficiency.unwrap();
    [efficiency.load_balance, efficiency.communication, efficiency.parallel]
}

#[test]
fn the_critical_path_moves_with_the_work() {
    let stored = steps(|rank, step| if rank == step / 2 { [100, 300][rank] } else { 0 });
    assert_eq!(stored.critical_path(), ["1.0 heavy 600", "0.0 light 200", "0.0 MPI_Init 1"]);
    assert_eq!(efficiencies(&stored), [2.0 / 3.0, 0.75, 0.5]);
}

#[test]
fn a_balanced_program_hears_only_where_its_time_goes() {
    let stored = steps(|_, _| 300);
    let kinds =
        Vec::from_iter(stored.rows(View::Summary).into_iter().map(|mut row| row["kind"].take()));
    assert_eq!((efficiencies(&stored), kinds), ([1.0; 3], vec!["hot-spot".into()]));
}

#[test]
fn polls_with_work_between_all_of_them_are_no_wait() {
    let mut job = job(2);
    job.ranks[0].thread(0).work("solve", ms([1, 102])).call(
        "MPI_Send",
        ms([102, 102]),
        &[send(1, 8, 0)],
    );
    let [count, inside_ticks, spin_ticks, span_ticks] = [1000, 20 * MS, 0, 100 * MS].map(Wide);
    let mut poller = job.ranks[1].thread(0);
    poller.call("MPI_Irecv", ms([1, 1]), &[receive(0, 5)]).work("MPI_Test", ms([2, 2]));
    poller
        .record(2 * MS, &Record::Polls { region: 3, count, inside_ticks, spin_ticks, span_ticks });
    poller.call(
        "MPI_Test",
        ms([102, 102]),
        &[Record::Done { request: 5, peer: 0, tag: 0, flags: 0 }],
    );
    let stored = Stored::new(&job);
    assert_eq!(
        (stored.waits(), stored.rows(View::Mpi)[0]["total_ns"].as_u64()),
        (vec![], Some(20 * MS))
    );
}
