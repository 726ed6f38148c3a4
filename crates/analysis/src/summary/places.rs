//! Naming a call path by the part of it that the user can change.

use skewline_store::{Function, FunctionId, Functions};

use crate::stacks::is_in;

/// A call in which a rank or thread may wait.
pub(super) fn is_call(function: &Function) -> bool {
    function.is_mpi() || function.is_synchronisation() || function.is_global_arrays()
}

/// The innermost function of the program's own, or the OpenMP construct that it was cut from.
pub(super) fn own_function<'a>(path: &[FunctionId], functions: &'a Functions) -> Option<&'a str> {
    const SYSTEM: [&str; 7] =
        ["libc.so", "libm.so", "libstdc++", "ld-linux", "[vdso]", "libmpi", "libopen-"];
    const NOT_OWN: [&str; 6] =
        ["std::", "<std::", "__gthread", "omp_get_", "omp for", "omp sections"];
    let is_own = |function: &&Function| {
        let name = &function.name;
        !is_in(function, &SYSTEM)
            && !NOT_OWN.iter().any(|start| name.starts_with(start))
            && !function.is_outlined()
            && !super::java::is_jdk(function)
    };
    let named = path
        .iter()
        .filter(|function| !function.is_stand_in())
        .map(|&function| &functions[function]);
    named
        .take_while(|function| !is_call(function))
        .filter(is_own)
        .last()
        .map(|function| function.name.as_str())
}

/// Such as `MPI_Send under exchange`.
pub(super) fn place(path: &[FunctionId], functions: &Functions) -> String {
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
