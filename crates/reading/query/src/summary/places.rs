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
    // What a Python package has called is its own affair, whatever library that is in.
    let mut is_in_package = false;
    let is_own = |function: &&Function| match (function.paradigm, function.role) {
        (Paradigm::Python | Paradigm::Library, Role::Package) => {
            is_in_package = true;
            function.paradigm == Paradigm::Python
        }
        (Paradigm::Python, role) => {
            is_in_package = !function.is_own_code();
            !is_in_package || role == Role::DataLoader
        }
        (Paradigm::Program, _) => !is_in_package,
        (Paradigm::User | Paradigm::OpenAcc, _) => true,
        (Paradigm::OpenMp, role) => {
            !is_in_package && matches!(role, Role::Parallel | Role::Task | Role::Code)
        }
        (paradigm, role) => (paradigm, role) == (Paradigm::Java, Role::Function),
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

/// The user's innermost Python function, and the one of a library that it has called.
fn python_call<'a>(path: &[FunctionId], functions: &'a Functions) -> Option<[&'a str; 2]> {
    let is_own = |it: &Function| it.paradigm == Paradigm::Python && it.is_own_code();
    let place = path.iter().rposition(|&it| is_own(&functions[it]))?;
    let mut inner = path[place + 1..].iter().map(|&it| &functions[it]);
    // A decorator's function says nothing.
    let callee =
        inner.find(|it| it.paradigm == Paradigm::Python && !it.name.contains("<locals>"))?;
    Some([&functions[path[place]].name, &callee.name])
}

/// Such as `MPI_Send under exchange`, or `Queue.get under consume`.
pub(super) fn place(path: &[FunctionId], functions: &Functions) -> String {
    if let Some([caller, callee]) = python_call(path, functions) {
        return format!("{callee} under {caller}");
    }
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
