//! Naming a call path by the part of it that the user can change.

use skewline_store::{Function, FunctionId, Functions, Paradigm, Role};

/// A call in which a rank or thread may wait.
pub(super) fn is_call(function: &Function) -> bool {
    function.is_mpi()
        || function.is_synchronisation()
        || function.paradigm == Paradigm::GlobalArrays
}

/// The innermost function of the program's own, or the OpenMP construct that it was cut from.
pub(super) fn own_function<'a>(path: &[FunctionId], functions: &'a Functions) -> Option<&'a str> {
    own_functions(path, functions).next_back()
}

/// All of those, outermost first.
pub(super) fn own_functions<'a>(
    path: &[FunctionId],
    functions: &'a Functions,
) -> std::vec::IntoIter<&'a str> {
    let is_own = |function: &&Function| match function.paradigm {
        Paradigm::Program | Paradigm::User | Paradigm::OpenAcc => true,
        Paradigm::OpenMp => matches!(function.role, Role::Parallel | Role::Task | Role::Code),
        Paradigm::Java => function.role == Role::Function,
        _ => false,
    };
    let named = path
        .iter()
        .filter(|function| !function.is_stand_in())
        .map(|&function| &functions[function]);
    named
        .take_while(|function| !is_call(function) && !function.is_cuda_call())
        .filter(is_own)
        .map(|function| function.name.as_str())
        .collect::<Vec<_>>()
        .into_iter()
}

/// Such as `MPI_Send under exchange`.
pub(super) fn place(path: &[FunctionId], functions: &Functions) -> String {
    let is_call = |function: &Function| is_call(function) || function.is_cuda_call();
    let all = || path.iter().map(|&function| &functions[function]);
    let call = all()
        .find(|function| is_call(function))
        .or(all().next_back())
        .map_or("a call", |call| &call.name);
    match own_function(path, functions) {
        Some(caller) if caller != call => format!("{call} under {caller}"),
        _ => call.to_owned(),
    }
}
