//! What the processes of a Python program are called, and which of them only help a rank.

use crate::{Functions, Gaps, Process};

/// Indices are still those of `processes`.
pub(crate) fn name_processes(processes: &mut [Process]) {
    for index in 0..processes.len() {
        // A forked child that goes on to `exec` may have no stack that shows it.
        let starter = processes[index].starter.and_then(|it| processes.get(it));
        let is_fork =
            |it: &Process| it.pid != processes[index].pid && it.program == processes[index].program;
        processes[index].code.runs_python |=
            starter.is_some_and(|it| it.runs_python() && is_fork(it));
        let own = Some(&processes[index]).filter(|it| it.runs_python());
        let starter = own.and_then(|own| Some((own, processes.get(own.starter?)?)));
        let Some((own, starter)) = starter.filter(|it| it.1.runs_python()) else { continue };
        let first_name = |it: &Process| it.threads.first().map(|it| it.name.clone());
        // A forked worker has its parent's name until it gives itself another.
        let is_renamed = own.program == starter.program && first_name(own) != first_name(starter);
        let program = first_name(own).filter(|it| is_renamed && !it.is_empty());
        let is_helper = own.rank.is_some()
            && own.rank == starter.rank
            && own.mpi.is_none()
            && (own.pid != starter.pid || starter.is_helper);
        let is_worker = own.pid != starter.pid || starter.is_worker;
        let process = &mut processes[index];
        (process.is_helper, process.is_worker) = (is_helper, is_worker);
        process.program = program.unwrap_or(std::mem::take(&mut process.program));
    }
    for process in processes.iter_mut().filter(|it| it.runs_python()) {
        let unnamed = process.threads.iter_mut().filter(|it| it.name.starts_with("python"));
        unnamed.for_each(|thread| thread.name.clone_from(&process.program));
    }
}

/// Some versions of PyTorch name the threads that carry out gloo's collectives.
pub(crate) fn report_unrecorded_gloo(
    processes: &[Process],
    functions: &Functions,
    gaps: &mut Gaps,
) {
    let mut threads = processes.iter().flat_map(|it| &it.threads);
    let has_gloo = threads.any(|it| it.name.starts_with("pt_gloo"))
        || functions.iter().any(|(_, it)| it.name.starts_with("c10d::ProcessGroupGloo"));
    if has_gloo && processes.iter().all(|it| it.mpi.is_none()) {
        let message = "no collective of gloo was recorded; unless the program made none, its PyTorch is a version that Skewline does not know";
        gaps.add("unmeasured-mpi", 1, message);
    }
}
