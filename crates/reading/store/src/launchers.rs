//! The known launchers, which are the only processes that a report sets aside.

use std::collections::BTreeSet;

use crate::Process;

#[derive(Default)]
pub struct Launchers {
    pub programs: BTreeSet<String>,
    pub cpu_ns: u64,
}

impl Launchers {
    /// Takes them out of `processes`, unless there are no others.
    pub(crate) fn set_aside(processes: &mut Vec<Process>) -> Launchers {
        let mut launchers = Launchers::default();
        if !processes.iter().all(Process::only_launches) {
            for process in processes.extract_if(.., |process| process.only_launches()) {
                launchers.cpu_ns = launchers.cpu_ns.saturating_add(process.cpu_ns());
                launchers.programs.insert(process.program);
            }
        }
        launchers
    }
}
