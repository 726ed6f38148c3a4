//! What a summary is made of.

use skewline_model::{Activity, Measures};
use skewline_store::FunctionId;

use crate::row;

/// Of all ranks' time: what a one-sided wait must cost to be a finding, and what any other must.
pub(super) const NOTABLE: f64 = 0.03;
pub(super) const GRAVE: f64 = 0.25;
/// Less than this is lost in the noise of starting up.
pub(super) const LEAST_NS: u64 = 10_000_000;

/// Which of the two kinds of time a summary speaks of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// Sampled CPU time, which covers all code.
    Cpu,
    /// Elapsed time in instrumented functions, where samples are too few or absent.
    Timed,
}

impl Basis {
    pub fn ns(self, measures: Measures) -> u64 {
        if self == Basis::Cpu { measures.cpu_ns } else { measures.timed_ns }
    }
}

/// A function and the time that it is charged.
pub struct Spot {
    pub activity: Activity,
    pub function: FunctionId,
    pub ns: u64,
    /// `None` if it is not instrumented.
    pub calls: Option<u64>,
    /// The path on which it has the most.
    pub path: Vec<FunctionId>,
}

row! {
    #[derive(Default)]
    pub struct Finding {
        finding: String,
        /// Summed over threads.
        cost_ns: u64,
        advice: String,
        /// Such as `hot-spot` or `late-sender`; `docs/reports.md` lists them.
        kind: &'static str,
        /// These two are of the work that makes others wait.
        cause_rank: Option<u32>,
        cause_path: Option<Vec<String>>,
        ;
        /// The function that it is about, or the call that waits the most.
        function: Option<FunctionId>,
    }
}
