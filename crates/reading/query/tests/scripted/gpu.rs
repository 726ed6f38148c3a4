//! Launches, streams and the host's waits.

use skewline_synthetic::{receive, send};

use crate::{Stored, job, ms};

#[test]
fn the_path_goes_from_a_rank_through_the_kernel_that_its_sender_waited_for() {
    let mut job = job(2);
    let mut host = job.ranks[0].thread(0);
    host.work("pack", ms([1, 10]))
        .cuda("cudaLaunchKernel", 1, ms([10, 10]))
        .work("beside", ms([10, 30]));
    host.cuda("cudaDeviceSynchronize", 2, ms([30, 80])).kernel("stencil", (7, 1), ms([10, 80]));
    host.call("MPI_Send", ms([80, 80]), &[send(1, 8, 0)]);
    job.ranks[1]
        .thread(0)
        .call("MPI_Recv", ms([20, 80]), &[receive(0, 0)])
        .work("use", ms([80, 85]));
    let stored = Stored::new(&job);
    assert_eq!(
        stored.critical_path(),
        ["0.stream7 stencil 70", "0.0 pack 9", "1.0 use 5", "0.0 MPI_Init 1"]
    );
    let waits = [
        "1.0 late-sender 60 ms in MPI_Recv for 0.0 in cudaDeviceSynchronize",
        "0.0 device 50 ms in cudaDeviceSynchronize for 0.0 in stencil",
    ];
    assert_eq!(stored.waits(), waits);
}

#[test]
fn a_kernel_that_the_host_outlasts_is_not_on_the_path() {
    let mut job = job(1);
    let mut host = job.ranks[0].thread(0);
    host.cuda("cudaLaunchKernel", 1, ms([1, 1])).work("beside", ms([1, 50]));
    host.cuda("cudaDeviceSynchronize", 2, ms([50, 50])).kernel("stencil", (7, 1), ms([1, 30]));
    let stored = Stored::new(&job);
    assert_eq!(stored.critical_path(), ["0.0 beside 49", "0.0 MPI_Init 1"]);
    assert_eq!(stored.waits(), [""; 0]);
}

#[test]
fn a_kernel_that_queues_behind_another_leads_the_path_to_that_one() {
    for second_stream in [7, 8] {
        let mut job = job(1);
        let mut host = job.ranks[0].thread(0);
        host.cuda("cudaLaunchKernel", 1, ms([1, 1])).cuda("cudaLaunchKernel", 2, ms([5, 5]));
        host.cuda("cudaDeviceSynchronize", 3, ms([5, 60]));
        host.kernel("first", (7, 1), ms([1, 40])).kernel(
            "second",
            (second_stream, 2),
            ms([40, 60]),
        );
        let second = format!("0.stream{second_stream} second 20");
        assert_eq!(
            Stored::new(&job).critical_path(),
            ["0.stream7 first 39", &second, "0.0 MPI_Init 1"]
        );
    }
}
