//! The CPU time that the kernel charged a job, and that no thread has recorded.
//!
//! A process reads its own CPU clock as it ends. Its parent learns more from `wait`: all that the
//! process was charged, to its very end and with the children that it waited for in turn.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Fate, Process, UnrecordedCpu};

/// As in the record.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct CpuClocks {
    pub(crate) own_ns: u64,
    pub(crate) children_ns: u64,
}

/// What is known about an image's CPU time.
pub(crate) struct Readings {
    pub(crate) has_successor: bool,
    pub(crate) pid_namespace: u64,
    /// From the runtime's start to the image's end, or 0.
    pub(crate) used_ns: u64,
    pub(crate) clocks: Option<CpuClocks>,
    pub(crate) waiter_pid: Option<u32>,
    /// What `wait` said of the whole process, or 0.
    pub(crate) reaped_ns: u64,
}

/// The images of one pid, from its fork to its end.
struct Life {
    images: Vec<usize>,
    children: Vec<usize>,
    /// With that of its children.
    charged_ns: u64,
}

fn sum(times_ns: impl IntoIterator<Item = u64>) -> u64 {
    times_ns.into_iter().fold(0, u64::saturating_add)
}

/// Sets each process's `unrecorded_cpu` and `with_children_ns`. Without `has_clocks`, only the second.
pub(crate) fn account(processes: &mut [Process], readings: &[Readings], has_clocks: bool) {
    let mut lives = lives(processes, readings);
    // Children start after their parents.
    for index in (0..lives.len()).rev() {
        if has_clocks {
            lives[index].charged_ns = charge(processes, readings, &lives, &lives[index]);
        }
        note_children(processes, &lives, &lives[index]);
    }
}

/// In the order of their starts.
fn lives(processes: &[Process], readings: &[Readings]) -> Vec<Life> {
    let start_ns = |index: usize| processes[index].life_ns().start;
    let pid = |index: usize| (&processes[index].host, processes[index].pid);
    let mut order = Vec::from_iter(0..processes.len());
    let place = |index: usize| (pid(index), readings[index].pid_namespace);
    order.sort_by_key(|&index| (place(index), start_ns(index)));
    let is_followed = |&first: &usize, &next: &usize| {
        readings[first].has_successor && place(first) == place(next)
    };
    let life =
        |images: &[usize]| Life { images: images.into(), children: Vec::new(), charged_ns: 0 };
    let mut lives: Vec<_> = order.chunk_by(is_followed).map(life).collect();
    lives.sort_by_key(|life| start_ns(life.images[0]));
    let mut latest = BTreeMap::<_, usize>::new();
    for index in 0..lives.len() {
        let first = lives[index].images[0];
        let waiter_pid = lives[index].images.last().and_then(|&last| readings[last].waiter_pid);
        let parent_pid = waiter_pid.unwrap_or(processes[first].parent_pid);
        let (parent, namespace) = ((pid(first).0, parent_pid), Some(place(first).1));
        if let Some(&parent) = latest.get(&(parent, namespace)).or(latest.get(&(parent, None))) {
            lives[parent].children.push(index);
        }
        latest.extend([((pid(first), namespace), index), ((pid(first), None), index)]);
    }
    lives
}

fn note_children(processes: &mut [Process], lives: &[Life], life: &Life) {
    for &image in &life.images {
        let (own_ns, mut covered_ns) = (processes[image].life_ns(), 0);
        let mut from_ns = own_ns.start;
        for Life { images, .. } in life.children.iter().map(|&child| &lives[child]) {
            // A child is there for a while before its runtime starts.
            let first = &processes[images[0]];
            let start_ns = first
                .life_ns()
                .start
                .saturating_sub(first.unrecorded_cpu.start_and_exit_ns)
                .max(from_ns);
            from_ns =
                processes[images[images.len() - 1]].life_ns().end.min(own_ns.end).max(from_ns);
            // Making a brief child and waking after it take about as long again.
            let span_ns = from_ns.saturating_sub(start_ns);
            covered_ns = sum([covered_ns, span_ns, span_ns.min(1_000_000)]);
        }
        processes[image].with_children_ns = covered_ns;
    }
}

/// Returns all that the process was charged. Its children have had their turn.
fn charge(processes: &mut [Process], readings: &[Readings], lives: &[Life], life: &Life) -> u64 {
    let mut own_ns = 0u64;
    for &image in &life.images {
        let (Readings { used_ns, clocks, .. }, process) = (&readings[image], &mut processes[image]);
        let measured_ns = process.bounds.cpu_ns.max(*used_ns);
        let all_ns =
            clocks.map_or(0, |clocks| clocks.own_ns.saturating_sub(own_ns)).max(measured_ns);
        process.unrecorded_cpu.unsampled_ns = measured_ns - process.bounds.cpu_ns;
        process.unrecorded_cpu.start_and_exit_ns = all_ns - measured_ns;
        own_ns = own_ns.saturating_add(all_ns);
    }
    let last_of = |life: &Life| life.images[life.images.len() - 1];
    let (last, children) = (last_of(life), || life.children.iter().map(|&child| &lives[child]));
    let known_ns = sum(children().map(|child| child.charged_ns));
    let waited_ns = readings[last].clocks.map_or(0, |clocks| clocks.children_ns);
    // A child that was not waited for is no part of what `wait` says of the parent.
    let children_ns = match processes[last].fate {
        Fate::Exited(_) if readings[last].clocks.is_some() => waited_ns,
        _ => waited_ns.max(known_ns),
    };
    // `system` and `pclose` do not say what each child was charged.
    let untold = children().map(last_of).filter(|&child| readings[child].reaped_ns == 0);
    let (mut untold, rest_ns) = (Vec::from_iter(untold), children_ns.saturating_sub(known_ns));
    let has_exited = |&child: &usize| matches!(processes[child].fate, Fate::Exited(_));
    if !untold.iter().all(has_exited) {
        untold.retain(|child| !has_exited(child));
    }
    match rest_ns.checked_div(untold.len() as u64) {
        Some(share_ns) => untold
            .iter()
            .for_each(|&child| add_end(&mut processes[child], &readings[child], share_ns)),
        // `wait` rounds to microseconds.
        None if rest_ns > 2000 * (life.children.len() as u64 + 1) => {
            processes[last].unrecorded_cpu.unmeasured_ns = rest_ns
        }
        None => {}
    }
    let seen_ns = own_ns.saturating_add(children_ns);
    add_end(
        &mut processes[last],
        &readings[last],
        readings[last].reaped_ns.saturating_sub(seen_ns),
    );
    seen_ns.max(readings[last].reaped_ns)
}

/// Adds time after the last that a process's own records tell of.
fn add_end(process: &mut Process, readings: &Readings, ns: u64) {
    let UnrecordedCpu { unsampled_ns, start_and_exit_ns, unmeasured_ns } =
        &mut process.unrecorded_cpu;
    let total_ns = match process.fate {
        Fate::Replaced if !readings.has_successor => unmeasured_ns,
        _ if readings.clocks.is_some() => start_and_exit_ns,
        _ => unsampled_ns,
    };
    *total_ns = total_ns.saturating_add(ns);
}

/// Gives each image its `starter` and `children`. Launchers are passed over, since they are set aside.
pub(crate) fn trace_descent(processes: &mut [Process], readings: &[Readings]) {
    let lives = lives(processes, readings);
    let mut parents = vec![None; lives.len()];
    for (index, life) in lives.iter().enumerate() {
        life.children.iter().for_each(|&child| parents[child] = Some(index));
    }
    for (index, Life { images, .. }) in lives.iter().enumerate() {
        for (place, &image) in images.iter().enumerate() {
            let is_kept = |&image: &usize| !processes[image].only_launches();
            let ancestor_at = |time_ns: u64| {
                let has_begun = |&image: &usize| processes[image].life_ns().start <= time_ns;
                std::iter::successors(parents[index], |&parent| parents[parent]).find_map(|it| {
                    lives[it].images.iter().copied().rfind(has_begun).filter(is_kept)
                })
            };
            let life_ns = processes[image].life_ns();
            let earlier = images[..place].iter().copied().rfind(is_kept);
            let starter = earlier.or_else(|| ancestor_at(life_ns.start));
            let parent = ancestor_at(life_ns.end);
            (processes[image].index, processes[image].starter) = (image, starter);
            processes[image].is_last_image = place + 1 == images.len();
            parent.into_iter().for_each(|parent| processes[parent].children.push(image));
        }
    }
}
