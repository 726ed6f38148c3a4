//! `PROGRAM PAIRS` prints the pairs, and the nanoseconds that they took on the wall and in the thread.

use std::time::Instant;

fn thread_cpu_ns() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub fn repeat(pair: impl Fn()) {
    let pairs = std::env::args().nth(1).and_then(|word| word.parse::<u64>().ok());
    let pairs = pairs.expect("the argument is the number of pairs");
    let (start, start_cpu_ns) = (Instant::now(), thread_cpu_ns());
    (0..pairs).for_each(|_| pair());
    let cpu_ns = thread_cpu_ns() - start_cpu_ns;
    println!("{pairs} {} {cpu_ns}", start.elapsed().as_nanos());
}
