//! What is known of a thread's operations of MPI.

use rustc_hash::{FxHashMap, FxHashSet};

use super::archive::NOT_IMPORTED;
use super::process::{Process, name_of};

#[derive(Default)]
pub(super) struct Requests {
    pub open_sends: FxHashSet<u64>,
    /// Collectives that have begun, less those that have ended.
    pub open_collectives: u64,
    pub call_has_events: bool,
    /// By region: its calls, and whether any had events.
    pub calls: FxHashMap<u32, (u64, bool)>,
}

impl Requests {
    pub fn leave(&mut self, region: u32) {
        let (calls, has_events) = self.calls.entry(region).or_default();
        *calls += 1;
        *has_events |= std::mem::take(&mut self.call_has_events);
    }

    pub fn report(&self, process: &mut Process, given_up: u64) {
        const MOVE_DATA: [&str; 5] =
            ["MPI_Sendrecv", "MPI_Sendrecv_replace", "MPI_Put", "MPI_Get", "MPI_Accumulate"];
        process.lose(
            given_up,
            "nonblocking receives or collectives do not complete soon and in their own thread, so \
             they count from their completion, or are missing",
        );
        process.lose(self.open_collectives, "collectives begin but do not end, and are left out");
        let silent = self.calls.iter().filter(|(_, (_, has_events))| !has_events);
        for (&region, &(calls, _)) in silent.filter(|_| !process.archive.is_ours) {
            let name = name_of(&process.archive.definitions, region);
            if MOVE_DATA.contains(&&*name) {
                let message = format!("the trace does not say what the calls of {name} have sent");
                process.gaps.add(NOT_IMPORTED, calls, message);
            }
        }
    }
}
