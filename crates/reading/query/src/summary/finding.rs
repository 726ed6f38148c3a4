//! What a summary is made of.

use skewline_model::{Activity, LocationId, Measures};
use skewline_store::{FunctionId, Position};

use crate::outlook::Change;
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

/// The start of a sentence, and the place that ends it.
pub struct Pointer(pub String, pub Position);

impl Pointer {
    pub(super) fn to(lead: &str, position: Option<&Position>) -> Option<Pointer> {
        Some(Pointer(lead.to_owned(), position?.clone()))
    }
}

row! {
    #[derive(Default)]
    pub struct Finding {
        finding: String,
        /// Summed over threads.
        cost_ns: u64,
        advice: String,
        /// Such as `hot-spot` or `late-sender`; `docs/reference/reports.md` lists them.
        kind: &'static str,
        /// These two are of the work that makes others wait.
        cause_rank: Option<u32>,
        cause_path: Option<Vec<String>>,
        /// Of elapsed time, if the change were made.
        gain_ns: Option<u64>,
        /// The place in the source that the advice ends in.
        file: Option<String>,
        line: Option<u32>,
        ;
        /// The last sentence of the advice, which names that place.
        pointer: Option<Pointer>,
        /// What the advice comes to.
        change: Option<Change>,
        /// The function that it is about, or the call that waits the most.
        function: Option<FunctionId>,
        /// The thread or stream to look at first: the one that holds the others up, or that is stuck.
        culprit: Option<LocationId>,
        /// The function that it runs meanwhile.
        work: Option<String>,
    }
}
