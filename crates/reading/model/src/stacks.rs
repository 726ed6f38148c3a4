//! From the sites of a walked stack to the call path that a person expects.

use skewline_store::{
    Callers, Function, FunctionId, Functions, Paradigm, Process, Role, region_at,
};

use crate::tree::{NodeId, Tree};

/// The frames that [`scaffolding`] looks at.
pub(crate) fn scaffolding_depth(process: &Process) -> usize {
    if process.runs_java() { 16 } else { 4 }
}

/// Parallel regions that are nested deeper lose their outer ones.
const MAX_NESTING: usize = 256;

fn is_libc(function: &Function) -> bool {
    function.paradigm == Paradigm::System && !matches!(function.role, Role::Math | Role::Loader)
}

/// How many outer frames belong to libc's start of a process or thread. Without them, a walked
/// path starts at `main` or the thread's function, as a path from events does.
pub(crate) fn scaffolding(process: &Process, functions: &Functions, sites: &[u32]) -> usize {
    let function = |depth: usize| {
        sites.get(depth).map(|&site| &functions[process.frames_of(site)[0].function])
    };
    if let Some(depth) =
        process.runs_java().then(|| before_java(process, functions, sites)).flatten()
    {
        return depth;
    }
    let entry = usize::from(
        function(1).is_some_and(|function| function.is(Paradigm::System, Role::Startup)),
    );
    (entry + (entry..entry + 2).take_while(|&depth| function(depth).is_some_and(is_libc)).count())
        .min(sites.len().saturating_sub(1))
}

/// How many frames lead to the first method of a thread that the JVM or its launcher has started.
fn before_java(process: &Process, functions: &Functions, sites: &[u32]) -> Option<usize> {
    let outer = sites
        .iter()
        .take(scaffolding_depth(process))
        .map(|&site| process.frames_of(site)[0].function);
    let (depth, first) = outer.enumerate().find(|&(_, id)| {
        id != FunctionId::RUNTIME
            && !is_libc(&functions[id])
            && functions[id].paradigm != Paradigm::Jvm
    })?;
    (functions[first].paradigm == Paradigm::Java).then_some(depth)
}

/// The functions at a site, without our wrappers, MPI's language bindings and directives' runtimes.
pub(crate) fn shown_at(
    process: &Process,
    functions: &Functions,
    site: u32,
) -> impl Iterator<Item = FunctionId> {
    let region = region_at(site).map(|region| call_path(process, functions, region));
    let frames = if region.is_some() { &[] } else { process.frames_of(site) };
    let own = frames.iter().map(|frame| frame.function).filter(|&id| {
        let function = &functions[id];
        id != FunctionId::RUNTIME
            && function.role != Role::Binding
            && !function.is_directive_runtime()
    });
    region.into_iter().flatten().chain(own)
}

/// How many of `sites` lead up to an OpenMP runtime in which the thread is, perhaps by way of libc.
pub(crate) fn depth_of_openmp(
    process: &Process,
    functions: &Functions,
    sites: &[u32],
) -> Option<usize> {
    let function = |site| &functions[process.frames_of(site)[0].function];
    let is_system = |function: &Function| {
        function.paradigm == Paradigm::System && function.role != Role::Math
            || function.is_synchronisation()
    };
    let is_ours = |site| process.frames_of(site)[0].function == FunctionId::RUNTIME;
    sites.iter().rposition(|&site| !is_system(function(site)) && !is_ours(site)).filter(|&depth| {
        function(sites[depth]).is(Paradigm::OpenMp, Role::Internal)
            && !sites.last().is_some_and(|&site| is_ours(site))
    })
}

/// Whether the innermost site is a memory function that the runtime has called for itself. Those
/// have no names in a stripped libc, unlike the functions that the runtime wraps.
pub(crate) fn is_runtime_errand(process: &Process, functions: &Functions, sites: &[u32]) -> bool {
    let &[.., caller, callee] = sites else { return false };
    process.frames_of(caller)[0].function == FunctionId::RUNTIME
        && functions[process.frames_of(callee)[0].function].is(Paradigm::System, Role::Memory)
}

/// Whether `callee` is the real function behind the wrapped call `caller`.
pub(crate) fn is_echo(functions: &Functions, caller: FunctionId, callee: FunctionId) -> bool {
    let [caller, callee] = [caller, callee].map(|function| &functions[function]);
    caller.paradigm == Paradigm::GlobalArrays && caller.is_alias_of(callee)
}

/// The line that made a wrapped call.
pub fn position_of(
    process: &Process,
    functions: &Functions,
    region: u32,
) -> Option<(std::sync::Arc<str>, u32)> {
    let sites = process.callers_of(region)?.sites;
    let site =
        sites.into_iter().rfind(|&site| shown_at(process, functions, site).next().is_some())?;
    process.frames_of(site).last()?.position.clone()
}

/// The path to a wrapped call, without the call; empty for any other region.
pub fn callers(process: &Process, functions: &Functions, region: u32) -> Vec<FunctionId> {
    let nested =
        std::iter::successors(process.callers_of(region), |inner| process.callers_of(inner.outer?));
    let mut path = Vec::new();
    for Callers { outer, sites, is_partial, .. } in
        nested.take(MAX_NESTING).collect::<Vec<_>>().into_iter().rev()
    {
        path.extend(
            outer
                .map(|outer| process.function_of(outer))
                .or(is_partial.then_some(FunctionId::PARTIAL)),
        );
        let skipped =
            if is_partial || outer.is_some() { 0 } else { scaffolding(process, functions, &sites) };
        for function in sites[skipped..].iter().flat_map(|&site| shown_at(process, functions, site))
        {
            if path.last().is_none_or(|&last| !is_echo(functions, last, function)) {
                path.push(function);
            }
        }
    }
    // The way through the JVM to a monitor says only which compiler made the method.
    while path.pop_if(|caller| functions[*caller].is(Paradigm::Jvm, Role::Internal)).is_some() {}
    // CUDA's calls are seen from a callback, deep inside them.
    if functions[process.function_of(region)].is_cuda_call() {
        let is_inside = |&id: &FunctionId| functions[id].paradigm == Paradigm::Cuda;
        path.truncate(path.iter().position(is_inside).unwrap_or(path.len()));
    }
    // Another tool's wrapper has the name of the call that it passes on.
    path.pop_if(|caller| *caller == process.function_of(region));
    path
}

/// The path of a wrapped call, ending in the call.
pub fn call_path(process: &Process, functions: &Functions, region: u32) -> Vec<FunctionId> {
    let mut path = callers(process, functions, region);
    path.push(process.function_of(region));
    path
}

/// The node of a region that was entered inside another, which is given with its own node.
pub(crate) fn place(
    tree: &mut Tree,
    (process, functions): (&Process, &Functions),
    (mut parent, outer): (NodeId, u32),
    region: u32,
) -> NodeId {
    let (walked, outer_walked) =
        (callers(process, functions, region), callers(process, functions, outer));
    // A task belongs to its team, not to the wait in which it happens to run.
    if process.is_task(region) {
        parent = NodeId::ROOT;
    }
    // Between a wrapped call and the region around it lie the frames of its walk. The program's own
    // regions are not among those.
    let mut around = parent;
    while !walked.is_empty() && functions[tree[around].function].is_region() {
        around = tree[around].parent;
    }
    let between = match walked.iter().rposition(|&caller| caller == tree[around].function) {
        _ if around == NodeId::ROOT => &walked[..],
        Some(place) => &walked[place + 1..],
        None => walked
            .strip_prefix(&outer_walked[..])
            .filter(|_| process.is_construct(outer))
            .unwrap_or_default(),
    };
    let caller = tree.descend(parent, between);
    tree.child(caller, process.function_of(region))
}
