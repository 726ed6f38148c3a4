//! Jobs on several hosts. The runtime hands their launcher to [`launch`], which sees to it that the
//! runtime reaches the other hosts, and each rank there to [`supervise`], which does for that rank what
//! `skewline run` does on its own host.

mod file_system;
mod flusher;
mod forward;
mod handed;
mod launch;
mod open_mpi;
mod stage;
mod supervise;

use std::io;
use std::time::{Duration, Instant};

use skewline_store::Directory;

pub use file_system::network_file_system;
pub(super) use flusher::Flusher;
pub use handed::Handed;
pub use launch::launch;
pub use supervise::supervise;

/// A launcher may end before its own helpers, and after a kill before the other hosts have brought
/// their ranks' files in.
pub(super) fn wait_for_the_rest(directory: &Directory, flusher: &Flusher) -> io::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(5);
    let is_spread = stage::exists(directory);
    let (mut fewest, mut since) = (usize::MAX, Instant::now());
    loop {
        let left =
            if is_spread { directory.unfinished() } else { directory.unfinished_elsewhere() };
        if left < fewest {
            (fewest, since) = (left, Instant::now());
        }
        if left == 0 || since.elapsed() > PATIENCE {
            stage::remove_if_unused(directory);
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
        flusher.fetch(directory);
        directory.finish_here(|_| true)?;
    }
}
