//! From the sites of a walked stack to the call path that a person expects.

use serde::{Deserialize, Serialize};
use skewline_store::{
    Callers, Frame, Function, FunctionId, Functions, Paradigm, Position, Process, Role, region_at,
};

use crate::tree::{NodeId, Tree};

/// A line of the source, in one of the functions that have code there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Line {
    pub position: Position,
    pub function: FunctionId,
}

impl Line {
    /// `None` unless the frame is in the user's own code, and its line is known.
    pub fn own(frame: &Frame, functions: &Functions) -> Option<Line> {
        let position =
            frame.position.clone().filter(|_| functions[frame.function].is_own_code())?;
        Some(Line { position, function: frame.function })
    }
}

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

fn is_shown(functions: &Functions, id: FunctionId) -> bool {
    let function = &functions[id];
    id != FunctionId::RUNTIME && function.role != Role::Binding && !function.is_directive_runtime()
}

/// The frames that tail calls have removed between `sites` and `callee`. Our wrappers do not count, so a
/// wrapped call and the samples inside it get the same ones.
fn lost_before<'a>(
    (process, functions): (&'a Process, &Functions),
    sites: &[u32],
    callee: FunctionId,
) -> &'a [Frame] {
    let shows = |&&site: &&u32| is_shown(functions, process.frames_of(site)[0].function);
    let caller = sites.iter().rfind(shows).filter(|_| is_shown(functions, callee));
    caller.map_or(&[], |&site| process.structure().lost_between(site, &functions[callee]))
}

/// Those that the last of `sites` adds, without our wrappers, MPI's language bindings and directives' runtimes.
fn frames_at<'a>(
    (process, functions): (&'a Process, &'a Functions),
    sites: &[u32],
) -> impl DoubleEndedIterator<Item = &'a Frame> + use<'a> {
    let (lost, own) = match sites {
        [outer @ .., site] if region_at(*site).is_none() => {
            let own = process.frames_of(*site);
            (lost_before((process, functions), outer, own[0].function), own)
        }
        _ => (&[][..], &[][..]),
    };
    lost.iter().chain(own).filter(|frame| is_shown(functions, frame.function))
}

/// Their functions. A site may also stand for the path of a parallel region.
pub(crate) fn shown_at<'a>(
    process: &'a Process,
    functions: &'a Functions,
    sites: &[u32],
) -> impl Iterator<Item = FunctionId> + use<'a> {
    let region = sites.last().and_then(|&site| region_at(site));
    let own = frames_at((process, functions), sites).map(|frame| frame.function);
    region.into_iter().flat_map(|region| call_path(process, functions, region)).chain(own)
}

/// A walk's sites from the start of its thread's work. A worker's go on from those of its team's opener.
pub fn whole_sites(process: &Process, functions: &Functions, sites: &[u32]) -> Vec<u32> {
    let opener = sites.first().and_then(|&site| region_at(site));
    let mut all = opener.map(|region| sites_to(process, region)).unwrap_or_default();
    all.extend(&sites[usize::from(opener.is_some())..]);
    all.split_off(scaffolding(process, functions, &all))
}

fn sites_to(process: &Process, region: u32) -> Vec<u32> {
    nested_callers(process, region).flat_map(|it| it.sites).collect()
}

/// Of a wrapped call and of the parallel regions around it, outermost first.
fn nested_callers(process: &Process, region: u32) -> impl Iterator<Item = Callers> {
    let nested =
        std::iter::successors(process.callers_of(region), |inner| process.callers_of(inner.outer?));
    Vec::from_iter(nested.take(MAX_NESTING)).into_iter().rev()
}

/// Outermost first.
pub fn frames<'a>(
    process: &'a Process,
    functions: &'a Functions,
    sites: &[u32],
) -> impl DoubleEndedIterator<Item = &'a Frame> {
    (1..=sites.len()).flat_map(move |depth| frames_at((process, functions), &sites[..depth]))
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

/// Whether `callee` is the real function behind the wrapped call `caller`, or the second of the two
/// functions that clang makes of one construct, or numba of one function.
pub(crate) fn is_echo(functions: &Functions, caller: FunctionId, callee: FunctionId) -> bool {
    let [outer, inner] = [caller, callee].map(|function| &functions[function]);
    outer.paradigm == Paradigm::GlobalArrays && outer.is_alias_of(inner)
        || caller == callee && matches!(outer.role, Role::Outlined | Role::Compiled)
}

/// The line that made a wrapped call: the innermost that is known in the user's own code.
pub fn calling_line(process: &Process, functions: &Functions, region: u32) -> Option<Line> {
    let sites = sites_to(process, region);
    let lost = lost_before((process, functions), &sites, process.function_of(region));
    frames(process, functions, &sites).chain(lost).rev().find_map(|it| Line::own(it, functions))
}

/// The same for a sample.
pub(crate) fn sampled_line(
    process: &Process,
    functions: &Functions,
    sites: &[u32],
) -> Option<Line> {
    let sites = whole_sites(process, functions, sites);
    frames(process, functions, &sites).rev().find_map(|it| Line::own(it, functions))
}

/// The path to a wrapped call, without the call; empty for any other region.
pub fn callers(process: &Process, functions: &Functions, region: u32) -> Vec<FunctionId> {
    let mut lost: &[Frame] = &[];
    let mut path = Vec::new();
    for Callers { outer, sites, is_partial, .. } in nested_callers(process, region) {
        path.extend(
            outer
                .map(|outer| process.function_of(outer))
                .or(is_partial.then_some(FunctionId::PARTIAL)),
        );
        let skipped =
            if is_partial || outer.is_some() { 0 } else { scaffolding(process, functions, &sites) };
        lost = lost_before((process, functions), &sites, process.function_of(region));
        for function in
            (skipped..sites.len()).flat_map(|last| shown_at(process, functions, &sites[..=last]))
        {
            if path.last().is_none_or(|&last| !is_echo(functions, last, function)) {
                path.push(function);
            }
        }
    }
    path.extend(lost.iter().map(|frame| frame.function).filter(|&id| is_shown(functions, id)));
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
