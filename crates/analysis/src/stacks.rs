//! From the sites of a walked stack to the call path that a person expects.

use skewline_store::{Function, FunctionId, Functions, Process};

/// The frames that [`scaffolding`] looks at.
pub(crate) const SCAFFOLDING_DEPTH: usize = 16;

pub(crate) fn is_in(function: &Function, modules: &[&str]) -> bool {
    function
        .module
        .as_ref()
        .is_some_and(|module| modules.iter().any(|name| module.starts_with(name)))
}

/// How many outer frames belong to libc's start of a process or thread. Without them, a walked
/// path starts at `main` or the thread's function, as a path from events does.
pub(crate) fn scaffolding(process: &Process, functions: &Functions, sites: &[u32]) -> usize {
    let function = |depth: usize| {
        sites.get(depth).map(|&site| &functions[process.frames_of(site)[0].function])
    };
    let is_libc = |depth| {
        function(depth)
            .is_some_and(|function| is_in(function, &["libc.so", "libc-2.", "libpthread"]))
    };
    if let Some(depth) = process.runs_java().then(|| before_java(process, functions, sites)).flatten() {
        return depth;
    }
    let entry = usize::from(
        function(1).is_some_and(|function| function.name.starts_with("__libc_start_main")),
    );
    (entry + (entry..entry + 2).take_while(|&depth| is_libc(depth)).count())
        .min(sites.len().saturating_sub(1))
}

/// How many frames lead to the first method of a thread that the JVM or its launcher has started.
fn before_java(process: &Process, functions: &Functions, sites: &[u32]) -> Option<usize> {
    const STARTERS: [&str; 5] = ["libc.so", "libc-2.", "libpthread", "libjli.so", "libjvm.so"];
    let outer = sites.iter().take(SCAFFOLDING_DEPTH).map(|&site| process.frames_of(site)[0].function);
    let (depth, first) =
        outer.enumerate().find(|&(_, id)| id != FunctionId::RUNTIME && !is_in(&functions[id], &STARTERS))?;
    functions[first].is_java().then_some(depth)
}

/// The functions at a site, without our wrappers and MPI's language bindings.
pub(crate) fn shown_at(
    process: &Process,
    functions: &Functions,
    site: u32,
) -> impl Iterator<Item = FunctionId> {
    const BINDINGS: [&str; 7] = [
        "libmpi_mpifh",
        "libmpi_usempi",
        "libmpi_cxx",
        "libmpifort",
        "libmpicxx",
        "libmpichfort",
        "libmpichcxx",
    ];
    let all = process.frames_of(site).iter().map(|frame| frame.function);
    all.filter(|&function| {
        function != FunctionId::RUNTIME && !is_in(&functions[function], &BINDINGS)
    })
}

/// Whether the innermost site is a memory function that the runtime has called for itself. Those
/// have no names in a stripped libc, unlike the functions that the runtime wraps.
pub(crate) fn is_runtime_errand(process: &Process, functions: &Functions, sites: &[u32]) -> bool {
    let &[.., caller, callee] = sites else { return false };
    process.frames_of(caller)[0].function == FunctionId::RUNTIME && {
        let callee = &functions[process.frames_of(callee)[0].function];
        is_in(callee, &["libc.so"])
            && ["__mem", "libc.so"].iter().any(|start| callee.name.starts_with(start))
    }
}

/// The path to a wrapped call, without the call; empty for any other region.
pub(crate) fn callers(process: &Process, functions: &Functions, region: u32) -> Vec<FunctionId> {
    let Some((sites, is_partial)) = process.callers_of(region) else { return Vec::new() };
    let skipped = if is_partial { 0 } else { scaffolding(process, functions, &sites) };
    let shown = sites[skipped..].iter().flat_map(|&site| shown_at(process, functions, site));
    let mut path =
        Vec::from_iter(is_partial.then_some(FunctionId::PARTIAL).into_iter().chain(shown));
    // Another tool's wrapper has the name of the call that it passes on.
    path.pop_if(|caller| *caller == process.function_of(region));
    path
}

/// The path of a wrapped call, ending in the call.
pub(crate) fn call_path(process: &Process, functions: &Functions, region: u32) -> Vec<FunctionId> {
    let mut path = callers(process, functions, region);
    path.push(process.function_of(region));
    path
}
