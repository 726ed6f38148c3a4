//! What bounds the cost of a run: the settings, and the constants in the counts stream.

/// A function is only counted once it has had this many calls in a thread…
pub const DEFAULT_HOT_CALLS: u64 = 100_000;
/// …whose own time is on average less than this.
pub const DEFAULT_HOT_NS: u64 = 1_000;
/// What a process may write unless `--max-size` is given.
pub const DEFAULT_PROCESS_BYTES: u64 = 1_000_000_000;
/// A run has room for one of so many parts of the disk's free space. Finishing may need as much
/// again for a moment, and together they must not pass half.
pub const FREE_PARTS: u64 = 4;
/// The calibrated costs in a `Costs` record are those of so many events or calls.
pub const CALIBRATION_COUNT: u64 = 64;

/// The timeline stops here. The rest of a limit is kept for later samples, for totals, and for the
/// buffers of threads and processes that start later.
pub fn timeline_bytes(limit_bytes: u64) -> u64 {
    limit_bytes - limit_bytes / 4
}

/// Nothing is written beyond this. Totals may pass a small limit, so that it does not keep a job
/// from being counted, but not the room that the disk has for the run.
pub fn utmost_bytes(limit_bytes: u64, room_bytes: u64) -> u64 {
    limit_bytes.max(room_bytes.min(64_000_000))
}

/// Values of the `kind` of `CountedTransfers`.
pub mod transfer {
    pub const SEND: u32 = 0;
    /// Plus one of [`crate::mpi::access`].
    pub const ACCESS: u32 = 1;
    /// The bytes of collectives and files, which have no peer.
    pub const OTHER: u32 = 5;
}
