//! A pool of waits, and what may explain it.

use serde::{Deserialize, Serialize};
use skewline_model::{LocationId, Path};

use crate::dependency::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Nature {
    Work,
    Asleep,
    /// Ready, but without a core.
    Runnable,
    Device,
    /// In MPI or another runtime, but not waiting for anybody.
    Transfer,
    Unexplained,
}

impl Nature {
    pub fn name(self) -> &'static str {
        ["work", "asleep", "runnable", "device", "transfer", "unexplained"][self as usize]
    }
}

/// Time that a location has spent, and that the one who waited for it has not.
#[derive(Clone, Serialize, Deserialize)]
pub struct Delay {
    pub location: LocationId,
    pub path: Path,
    pub nature: Nature,
    /// How much of the path leads to the outermost function that the waiter does not run.
    pub exclusive: Option<usize>,
    pub ns: f64,
    /// The standard deviation of that.
    pub error_ns: f64,
}

/// A location, and an index among its pools.
pub(super) type PoolId = (LocationId, u32);

/// The waits of one location in one call for one cause.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pool {
    pub waiter: LocationId,
    pub path: Path,
    pub kind: Kind,
    pub cause: Option<LocationId>,
    /// Those that are selected.
    pub wait_ns: u64,
    /// These two are of all, and so is the evidence.
    pub(super) all_ns: u64,
    pub count: u64,
    pub(super) evidence: Evidence,
}

/// What happened between the meetings and the waits.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub delays: Vec<Delay>,
    /// What the waiter did more of than the cause.
    pub surplus: Vec<(Path, f64)>,
    /// The time that each side spent in other waits.
    pub cause_waits: Vec<(PoolId, f64)>,
    pub own_waits: Vec<(PoolId, f64)>,
}
