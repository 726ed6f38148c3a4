//! What a summary says of a JVM: its own threads are no part of the program, and its own code is
//! not for the user to tune.

use skewline_store::{Function, FunctionId, Paradigm, Process, Role, Thread};
use skewline_text::units::{counted, duration, percent, share};

use super::finding::{Finding, Spot};
use crate::profile::Profile;

/// What one of the JVM's own threads is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duty {
    Collecting,
    Compiling,
    Other,
}

/// By how the thread's name starts. The VM thread runs the serial collector, and leads the others.
const DUTIES: [(Duty, &[&str]); 3] = [
    (
        Duty::Collecting,
        &[
            "GC Thread#",
            "G1 ",
            "VM Thread",
            "ZWorker",
            "ZDriver",
            "XWorker",
            "XDriver",
            "Shenandoah",
        ],
    ),
    (Duty::Compiling, &["C1 Compiler", "C2 Compiler", "JVMCI"]),
    (Duty::Other, &["VM Periodic", "Service Thread", "Sweeper thread", "Reference Handler"]),
];

/// `None` for a thread of the program.
pub(super) fn duty(process: &Process, thread: &Thread) -> Option<Duty> {
    let is_named = |starts: &[&str]| starts.iter().any(|start| thread.name.starts_with(start));
    let (duty, _) = DUTIES.iter().find(|(_, starts)| is_named(starts))?;
    process.runs_java().then_some(*duty)
}

fn is_jdk(function: &Function) -> bool {
    function.is(Paradigm::Java, Role::Internal) || function.paradigm == Paradigm::Jvm
}

/// The innermost of the program's own methods on a path.
fn own_method<'a>(profile: &'a Profile, path: &[FunctionId]) -> Option<&'a Function> {
    path.iter()
        .map(|&id| &profile.run.functions[id])
        .rfind(|function| function.is(Paradigm::Java, Role::Function))
}

/// Whether the JVM does this by itself, and for no method of the program.
pub(super) fn is_housekeeping(profile: &Profile, spot: &Spot) -> bool {
    let functions = &profile.run.functions;
    let is_jvm = |&id: &FunctionId| {
        functions[id].paradigm == Paradigm::Jvm
            && matches!(functions[id].role, Role::Internal | Role::Pause)
    };
    spot.path.iter().any(is_jvm)
        && functions[spot.function].paradigm != Paradigm::Java
        && own_method(profile, &spot.path).is_none()
}

/// What to do about a hot spot in the JDK, if a method of the program has led there.
pub(super) fn advice(profile: &Profile, spot: &Spot) -> Option<String> {
    let mut outwards = spot.path.iter().rev().map(|&id| &profile.run.functions[id]);
    let is_in_jdk =
        outwards.find(|function| function.paradigm != Paradigm::System).is_some_and(is_jdk);
    let caller = own_method(profile, &spot.path).filter(|_| is_in_jdk)?;
    Some(format!("It is part of the JDK, so call it less, starting with {}.", caller.name))
}

fn cpu_ns(profile: &Profile, wanted: Duty) -> u64 {
    let rows =
        profile.threads.iter().filter(|(process, thread, _)| duty(process, thread) == Some(wanted));
    rows.fold(0, |sum, (.., totals)| sum.saturating_add(totals.cpu_ns))
}

pub(super) fn collection(profile: &Profile) -> Option<Finding> {
    let tree = &profile.tree;
    let pauses =
        tree.ids().find(|&id| profile.run.functions[tree[id].function].role == Role::Pause)?;
    let (paused_ns, collecting_ns) = (tree[pauses].own.timed_ns, cpu_ns(profile, Duty::Collecting));
    let first_threads = profile.threads.chunk_by(|first, second| std::ptr::eq(first.0, second.0));
    let elapsed_ns = first_threads
        .filter(|rows| rows[0].0.runs_java())
        .filter_map(|rows| rows.iter().map(|(.., totals)| totals.wall_ns).max())
        .fold(0, u64::saturating_add);
    let all_ns = profile.sum(|totals| totals.cpu_ns);
    let cpu = match collecting_ns {
        0 => String::new(),
        ns => format!(", and takes {} ({}) of CPU time", duration(ns), percent(ns, all_ns)),
    };
    (share(paused_ns, elapsed_ns) >= 0.05 || share(collecting_ns, all_ns) >= 0.1).then(|| Finding {
        kind: "garbage-collection",
        finding: format!(
            "Garbage collection stops the program for {} ({} of its time) in {}{cpu}.",
            duration(paused_ns),
            percent(paused_ns, elapsed_ns),
            counted(tree[pauses].own.calls, "pause")
        ),
        cost_ns: paused_ns.max(collecting_ns),
        advice: "Allocate less, keep fewer objects alive, or give the JVM a larger heap with -Xmx."
            .to_owned(),
        function: Some(tree[pauses].function),
        ..Finding::default()
    })
}

pub(super) fn compilation(profile: &Profile) -> Option<Finding> {
    let (cost_ns, all_ns) = (cpu_ns(profile, Duty::Compiling), profile.sum(|totals| totals.cpu_ns));
    (share(cost_ns, all_ns) >= 0.2).then(|| Finding {
        kind: "compilation",
        finding: format!("The JIT compilers take {} ({} of CPU time).", duration(cost_ns), percent(cost_ns, all_ns)),
        cost_ns,
        advice: "The JVM was still warming up: measure a longer run, or if runs are this short, try -XX:TieredStopAtLevel=1.".to_owned(),
        function: None,
        ..Finding::default()
    })
}

pub(super) fn tracing(profile: &Profile) -> Option<Finding> {
    let (tree, functions) = (&profile.tree, &profile.run.functions);
    let traced = tree.ids().filter(|&id| {
        tree[id].own.is_timed && functions[tree[id].function].paradigm == Paradigm::Java
    });
    let (calls, cost_ns) = traced.fold((0u64, 0u64), |(calls, ns), id| {
        (calls.saturating_add(tree[id].own.calls), ns.saturating_add(tree[id].own.timed_ns))
    });
    // A thread that sleeps in a method is slowed by nothing.
    let cost_ns = if profile.is_sampled() {
        cost_ns.min(profile.sum(|totals| totals.cpu_ns))
    } else {
        cost_ns
    };
    (calls > 0).then(|| Finding {
        kind: "overhead",
        finding: format!("To report {} of Java methods, the JVM interpreted all code, so times are far from the usual ones.", counted(calls, "call")),
        cost_ns,
        advice: "Take counts from this run, and times from one without java:methods.".to_owned(),
        function: None,
        ..Finding::default()
    })
}
