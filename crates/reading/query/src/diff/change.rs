//! What is compared, and how it has changed.

use skewline_model::NodeId;
use skewline_store::FunctionId;

/// The earlier run's, and the later one's.
pub type Pair<T> = [T; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Function,
    Path,
    /// Of this kind.
    Wait(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    /// From enter to exit.
    Elapsed,
    /// From samples.
    Cpu,
}

pub struct Change {
    pub subject: Subject,
    /// Of [`Diff::functions`]. A function's has only itself.
    pub path: Vec<FunctionId>,
    pub clock: Clock,
    pub time_ns: Pair<u64>,
    /// A smaller change would not have been listed.
    pub noise_ns: u64,
    /// Calls or waits, where they were counted.
    pub count: Option<Pair<u64>>,
}

impl Change {
    pub fn size_ns(&self) -> u64 {
        self.time_ns[0].abs_diff(self.time_ns[1])
    }
}

/// A call path of either run, with its callees.
pub struct Frame {
    pub node: NodeId,
    pub parent: NodeId,
    /// Of [`Diff::functions`].
    pub function: FunctionId,
    pub cpu_ns: Pair<u64>,
    /// In recorded calls.
    pub timed_ns: Pair<u64>,
    /// For each of those two, whether it differs by more than noise.
    pub is_changed: [bool; 2],
}

pub struct Totals {
    /// From the first start to the last end of the processes that did work.
    pub elapsed_ns: u64,
    pub cpu_ns: Option<u64>,
    pub wait_ns: Option<u64>,
    /// Off the CPU, waiting or not.
    pub asleep_ns: Option<u64>,
    /// 0 outside MPI.
    pub ranks: u64,
    pub is_cut_short: bool,
    /// If the size limit ended a timeline, waits are not compared.
    pub has_all_times: bool,
    /// Past the size limit, only sampled functions and wrapped calls have times.
    pub has_all_functions: bool,
}
