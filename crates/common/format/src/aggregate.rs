//! Aggregates: sums for each call path, of calls that are too many to record one by one.
//!
//! A thread counts an aggregate up in place, so it is exact after a kill, and starts a new one in each
//! period of time. A source gets `metrics` in the reports by adding a family to [`FAMILIES`].

/// A kind of aggregate. A number in `id` never changes its meaning, nor does a value its place.
pub struct Family {
    pub id: u32,
    /// What the first values of an aggregate are reported as. Any others need an analysis of their own.
    pub metrics: &'static [(&'static str, Unit)],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Count,
    Bytes,
    /// Reported as nanoseconds.
    Ticks,
}

pub const FAMILIES: &[Family] = &[io::FAMILY, memory::FAMILY, ga::FAMILY, openacc::FAMILY];

/// The subject is a file.
pub mod io {
    use super::{Family, Unit};

    pub const FAMILY: Family = Family {
        id: 1,
        metrics: &[
            ("io.operations", Unit::Count),
            ("io.read_bytes", Unit::Bytes),
            ("io.written_bytes", Unit::Bytes),
            ("io.ns", Unit::Ticks),
        ],
    };

    /// Values of a subject's `class`.
    pub mod class {
        /// A pipe, a terminal or the like.
        pub const OTHER: u32 = 0;
        /// A regular file, a directory or a block device.
        pub const STORAGE: u32 = 1;
        pub const SOCKET: u32 = 2;
    }
}

/// The region is the one that allocated, also in the aggregate of a thread that only frees.
pub mod memory {
    use super::{Family, Unit};

    pub const FAMILY: Family = Family {
        id: 2,
        metrics: &[("memory.allocations", Unit::Count), ("memory.allocated_bytes", Unit::Bytes)],
    };

    pub const ALLOCATIONS: usize = 0;
    pub const ALLOCATED_BYTES: usize = 1;
    pub const FREED_BYTES: usize = 2;
    /// The most that the process's heap held just after one of these allocations.
    pub const HIGH_BYTES: usize = 3;
    /// The process's peak so far, just before the aggregate's last change.
    pub const SEEN_PEAK_BYTES: usize = 4;
    /// Allocated less freed, when that peak was reached.
    pub const NET_AT_PEAK_BYTES: usize = 5;
    pub const VALUES: usize = 6;
}

/// The subject is a global array.
pub mod ga {
    use super::{Family, Unit};

    pub const FAMILY: Family = Family {
        id: 3,
        metrics: &[
            ("ga.one_sided_ops", Unit::Count),
            ("ga.collective_ops", Unit::Count),
            ("ga.bytes", Unit::Bytes),
            ("ga.latency_ns", Unit::Ticks),
        ],
    };

    pub const ONE_SIDED_OPS: usize = 0;
    pub const COLLECTIVE_OPS: usize = 1;
    pub const BYTES: usize = 2;
    /// That of the timed operations, each multiplied by how many it stands for.
    pub const LATENCY: usize = 3;
    pub const LOCAL_BYTES: usize = 4;
    /// Those of the one-sided operations that wait for another, or test it.
    pub const WAITS: usize = 5;
    pub const VALUES: usize = 6;

    /// Values of a subject's `class`.
    pub mod class {
        /// Each rank holds one patch.
        pub const IN_PATCHES: u32 = 0;
        /// It is dealt out in blocks, and its local bytes are not counted.
        pub const IN_BLOCKS: u32 = 1;
    }

    /// One in how many operations is timed, by what follows `ga` in the request.
    pub fn period(settings: &str) -> Option<u32> {
        match settings {
            "" => Some(293),
            _ => settings
                .strip_prefix('@')?
                .parse()
                .ok()
                .filter(|period| (1..=1_000_000).contains(period)),
        }
    }
}

/// The subject's name is the queue, a space, and the variable or kernel; either may be empty.
pub mod openacc {
    use super::Family;

    pub const FAMILY: Family = Family { id: 5, metrics: &[] };

    pub const CALLS: usize = 0;
    pub const TOTAL_NS: usize = 1;
    pub const BYTES: usize = 2;
    /// The calls for which the runtime gave a size.
    pub const SIZED_CALLS: usize = 3;
    pub const VALUES: usize = 4;
}

/// The end of the period that holds `ticks`. Periods grow with the process's age, so that their
/// number grows with its logarithm.
pub fn period_end(start_ticks: u64, ticks: u64) -> u64 {
    const LEAST_TICKS: u64 = 1 << 23;
    const PER_AGE: u64 = 64;
    let length = 1 << (ticks.saturating_sub(start_ticks) / PER_AGE).max(LEAST_TICKS).ilog2();
    (ticks | (length - 1)).saturating_add(1)
}

/// The first `N` of a record's `values`; those that it lacks are 0.
pub fn values<const N: usize>(bytes: &[u8]) -> [i64; N] {
    let all = bytes.as_chunks().0;
    core::array::from_fn(|place| all.get(place).map_or(0, |&value| i64::from_le_bytes(value)))
}
