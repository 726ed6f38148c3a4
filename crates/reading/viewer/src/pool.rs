//! The threads for work that can wait.

use std::io;

/// Threads that give way to a zoom, and to the other users of a login node.
pub fn background() -> io::Result<rayon::ThreadPool> {
    const MOST_THREADS: usize = 16;
    rayon::ThreadPoolBuilder::new()
        .num_threads(rayon::current_num_threads().min(MOST_THREADS))
        .start_handler(|_| _ = rustix::process::nice(5))
        .build()
        .map_err(io::Error::other)
}
