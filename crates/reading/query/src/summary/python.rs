//! Findings about Python: its global lock, its imports, and the workers that a program waits for.

use std::collections::BTreeSet;

use skewline_causality::Kind;
use skewline_causality::delays::{Cost, Nature, Pool};
use skewline_model::{LocationId, NodeId};
use skewline_store::{Function, FunctionId, Paradigm, Process, Role};
use skewline_text::units::{counted, duration, percent, share};

use super::causes::{cost_ns, pointer, sums, work_of};
use super::finding::{Finding, GRAVE, LEAST_NS, Pointer, Spot};
use super::participants::label;
use super::places::{own_function, place};
use crate::lines::WorkLines;
use crate::outlook::Change;
use crate::pools;
use crate::profile::Profile;

/// Of the time of those that wait.
const NOTABLE: f64 = 0.1;

fn total(all: impl Iterator<Item = u64>) -> u64 {
    all.fold(0, u64::saturating_add)
}

fn lives_ns(profile: &Profile, all: &BTreeSet<LocationId>) -> u64 {
    total(all.iter().map(|it| profile.selection.life_ns(it.resolve(profile.run))))
}

fn has_role(profile: &Profile, path: &[FunctionId], role: Role) -> bool {
    path.iter().any(|&it| profile.run.functions[it].is(Paradigm::Python, role))
}

pub(super) fn waits(profile: &Profile) -> impl Iterator<Item = Finding> {
    let loader = || starving(profile).or_else(|| loading(profile));
    let workers = || match pools::polling_parent(profile) {
        Some(_) => idle_parent(profile),
        None => pool(profile).or_else(|| idle_parent(profile)),
    };
    let runs_python = profile.run.processes.iter().any(Process::runs_python);
    runs_python.then(|| [gil(profile), loader(), workers()]).into_iter().flatten().flatten()
}

fn gil(profile: &Profile) -> Option<Finding> {
    let all = || profile.causality.waits.iter().filter(|it| it.kind == Kind::Gil);
    let suffered = sums(all().map(|it| (it.waiter, it.wait_ns)));
    let most_ns = suffered.values().copied().max()?;
    let waiters =
        BTreeSet::from_iter(suffered.iter().filter(|it| *it.1 >= most_ns / 5).map(|it| *it.0));
    let (cost_ns, whole_ns) =
        (total(waiters.iter().map(|it| suffered[it])), lives_ns(profile, &waiters));
    // A helper that is kept from its few instructions holds nothing up.
    let is_waiter = |row: &&super::breakdown::Row| {
        waiters.contains(&LocationId::of_thread(row.0, row.1.number))
    };
    let cpu_ns = total(profile.threads.iter().filter(is_waiter).map(|row| row.2.cpu_ns));
    let selected_ns = crate::within::selected_ns(profile.run, &profile.selection);
    let matters = share(cost_ns, whole_ns) >= NOTABLE
        && share(cost_ns.min(cpu_ns), selected_ns) >= NOTABLE / 2.0;
    (matters && cost_ns >= LEAST_NS).then_some(())?;
    let holds = sums(all().filter_map(|it| Some((&it.cause.as_ref()?.path, it.wait_ns))));
    let (&path, _) = holds.iter().max_by_key(|it| it.1)?;
    let functions = &profile.run.functions;
    let name = own_function(path, functions).unwrap_or("the interpreter");
    let own = path.iter().rfind(|&&it| functions[it].is(Paradigm::Python, Role::Function));
    Some(Finding {
        kind: "gil",
        finding: format!(
            "Threads take turns at the GIL, which makes {} wait for {} ({} of their time), the most while the holder is in {name}.",
            label(profile, &waiters, true),
            duration(cost_ns),
            percent(cost_ns, whole_ns)
        ),
        cost_ns,
        advice: format!(
            "Only one thread runs Python code at a time, so more threads will not help. Use processes or a free-threaded Python, or hand the work of {name} to a library that releases the GIL."
        ),
        cause_path: Some(path.iter().map(|&it| functions[it].name.clone()).collect()),
        pointer: own
            .and_then(|&it| Pointer::to("The holder is mostly at", profile.lines.hottest(it))),
        function: own.copied(),
        ..Finding::default()
    })
}

/// Waits of a process for the work of those that it has started.
struct Starvation<'a> {
    waiters: BTreeSet<LocationId>,
    cost_ns: u64,
    whole_ns: u64,
    /// The wait that is the longest.
    call: &'a [FunctionId],
    /// The work that is most to blame, and its name.
    worst: Cost<'a>,
    name: &'a str,
}

impl<'a> Starvation<'a> {
    fn of(
        profile: &'a Profile,
        least: f64,
        is_meant: impl Fn(&Pool) -> bool,
    ) -> Option<Starvation<'a>> {
        let (run, delays) = (profile.run, &profile.causality.delays);
        let is_meant = |pool: &Pool| {
            matches!(pool.kind, Kind::Pipe | Kind::Condition | Kind::Join) && is_meant(pool)
        };
        let pools = || delays.pools.iter().filter(|it| is_meant(it));
        let waiters = BTreeSet::from_iter(pools().map(|it| it.waiter));
        let processes = BTreeSet::from_iter(waiters.iter().map(|it| it.process_index()));
        let mut costs = delays.costs(is_meant);
        costs.retain(|it| !processes.contains(&it.delay.location.process_index()));
        let (all_ns, whole_ns) = (total(costs.iter().map(cost_ns)), lives_ns(profile, &waiters));
        (all_ns >= LEAST_NS && share(all_ns, whole_ns) >= least).then_some(())?;
        let name_of = |cost: &Cost| work_of(cost.delay, &run.functions);
        let names = sums(costs.iter().filter_map(|it| Some((name_of(it)?, cost_ns(it)))));
        let (name, _) = names.into_iter().max_by_key(|it| it.1)?;
        let worst = costs.into_iter().filter(|it| name_of(it) == Some(name)).max_by_key(cost_ns)?;
        let (call, _) =
            sums(pools().map(|it| (&it.path, it.wait_ns))).into_iter().max_by_key(|it| it.1)?;
        Some(Starvation { waiters, cost_ns: all_ns, whole_ns, call, worst, name })
    }

    /// `lead` comes before the time.
    fn finding(
        &self,
        kind: &'static str,
        lead: String,
        advice: String,
        profile: &Profile,
    ) -> Finding {
        let Starvation { cost_ns, whole_ns, name, worst: Cost { delay, .. }, .. } = *self;
        let (functions, worker) = (&profile.run.functions, delay.location.process(profile.run));
        let work_ns = (delay.nature == Nature::Work).then_some(delay.ns as u64);
        let work = if delay.nature == Nature::Asleep {
            format!("time off the CPU in {name}")
        } else {
            name.to_owned()
        };
        Finding {
            kind,
            finding: format!(
                "{lead} for {} ({} of its time), the most in {}. The largest cause is {work} in {}.",
                duration(cost_ns),
                percent(cost_ns, whole_ns.max(cost_ns)),
                place(self.call, functions),
                worker.label()
            ),
            cost_ns,
            advice,
            cause_rank: worker.rank,
            cause_path: Some(delay.path.iter().map(|&it| functions[it].name.clone()).collect()),
            pointer: pointer(
                &WorkLines::new(profile),
                (delay.location, &delay.path),
                work_ns,
                profile,
            ),
            function: self.call.last().copied(),
            culprit: Some(delay.location),
            work: Some(name.to_owned()),
            ..Finding::default()
        }
    }
}

fn starving(profile: &Profile) -> Option<Finding> {
    let found =
        Starvation::of(profile, NOTABLE, |pool| has_role(profile, &pool.path, Role::DataLoader))?;
    let lead = format!(
        "In {}, the training loop waits for its DataLoader",
        label(profile, &found.waiters, false)
    );
    let advice = match found.worst.delay.nature {
        Nature::Asleep => "Its workers wait too, so raise num_workers, or keep the data where it is quicker to read.".to_owned(),
        _ => format!("Raise num_workers if there are idle cores, or else do less in {}.", found.name),
    };
    Some(found.finding("data-loader", lead, advice, profile))
}

/// For each node whose path has `role`: the outermost node that has it, the node itself, and its own CPU time.
fn under(profile: &Profile, role: Role) -> Vec<(NodeId, NodeId, u64)> {
    let (tree, mut outermost) = (&profile.tree, vec![None; profile.tree.size()]);
    let below = tree.ids().filter_map(|id| {
        let own = has_role(profile, &[tree[id].function], role).then_some(id);
        outermost[id.index()] = outermost[tree[id].parent.index()].or(own);
        Some((outermost[id.index()]?, id, tree[id].own.cpu_ns))
    });
    below.collect()
}

/// A `DataLoader` without workers.
fn loading(profile: &Profile) -> Option<Finding> {
    let (tree, functions, nodes) =
        (&profile.tree, &profile.run.functions, under(profile, Role::DataLoader));
    let fetches = |&&(_, node, _): &&(NodeId, NodeId, u64)| {
        let file = |it: NodeId| functions[tree[it].function].file.as_deref();
        tree.outwards(node)
            .filter_map(file)
            .any(|it| it.ends_with("/torch/utils/data/_utils/fetch.py"))
    };
    let asleep_ns = |node: NodeId| match tree[node].function {
        FunctionId::ASLEEP => tree[node].own.timed_ns,
        _ => 0,
    };
    let waiting_ns = total(nodes.iter().filter(fetches).map(|it| asleep_ns(it.1)));
    let [cost_ns, whole_ns] =
        [total(nodes.iter().filter(fetches).map(|it| it.2)), profile.sum(|it| it.cpu_ns)]
            .map(|ns| ns.saturating_add(waiting_ns));
    (cost_ns >= LEAST_NS && share(cost_ns, whole_ns) >= 2.0 * NOTABLE).then(|| Finding {
        kind: "data-loader",
        finding: format!(
            "The training loop stops to load its own batches, for {} ({} of the time that it computes or loads).",
            duration(cost_ns),
            percent(cost_ns, whole_ns)
        ),
        cost_ns,
        advice: format!(
            "{} the DataLoader num_workers, so that it loads while the loop trains.",
            if waiting_ns > cost_ns / 2 { "Most of that is off the CPU. Give" } else { "If there are idle cores, give" }
        ),
        function: nodes.first().map(|it| tree[it.0].function),
        ..Finding::default()
    })
}

fn pool(profile: &Profile) -> Option<Finding> {
    let run = profile.run;
    let is_worker = |it: &&Process| it.is_worker;
    let found = Starvation::of(profile, GRAVE, |pool| {
        let process = pool.waiter.process(run);
        pool.waiter.thread() == Some(0)
            && process.runs_python()
            && !is_worker(&process)
            && !has_role(profile, &pool.path, Role::DataLoader)
    })?;
    let (name, worker) =
        (found.name, Some(found.worst.delay.location.process(run)).filter(is_worker)?);
    let parent_of = |it: &Process| (it.host.clone(), it.parent_pid);
    let is_peer = |it: &&Process| {
        it.is_last_image && it.program == worker.program && parent_of(it) == parent_of(worker)
    };
    let peers_ns = Vec::from_iter(run.processes.iter().filter(is_peer).map(Process::cpu_ns));
    let advice = pool_advice(&peers_ns, name)?;
    let lead = format!(
        "In {}, the main thread waits for its workers",
        label(profile, &found.waiters, false)
    );
    let change = Some(Change::Faster(name.to_owned(), 2.0));
    Some(Finding { change, ..found.finding("workers", lead, advice, profile) })
}

/// `peers_ns` are the CPU times of the workers.
fn pool_advice(peers_ns: &[u64], name: &str) -> Option<String> {
    let (most_ns, mean_ns) =
        (*peers_ns.iter().max()?, total(peers_ns.iter().copied()) / peers_ns.len() as u64);
    Some(match share(mean_ns, most_ns) < 0.7 {
        true => format!(
            "The busiest of {} computes for {}, and they average {}, so split the longest tasks or submit them first.",
            counted(peers_ns.len() as u64, "worker"),
            duration(most_ns),
            duration(mean_ns)
        ),
        false => format!("Add workers if there are idle cores, or else speed up {name}."),
    })
}

/// From totals, where a parent's waits are not followed: it polls, or joins its processes.
fn idle_parent(profile: &Profile) -> Option<Finding> {
    let run = profile.run;
    let is_parent = |it: &Process| it.runs_python() && !it.children.is_empty() && !it.is_worker;
    let (parent, _, totals) =
        profile.threads.iter().find(|it| it.1.number == 0 && is_parent(it.0))?;
    let mut workers = Vec::from_iter(pools::workers_of(run, parent));
    let busiest = *workers.iter().max_by_key(|it| it.cpu_ns())?;
    workers.retain(|it| it.program == busiest.program);
    let cost_ns = totals.wall_ns.saturating_sub(totals.cpu_ns).saturating_sub(totals.runnable_ns);
    (cost_ns >= LEAST_NS && cost_ns > totals.wall_ns / 2 && busiest.cpu_ns() > cost_ns / 2)
        .then_some(())?;
    let threads = profile.threads.iter().filter(|it| it.0.index == busiest.index);
    let charged = threads.flat_map(|it| &it.2.charged).filter(|it| !it.0.1.is_stand_in());
    let (&(_, function), _) = charged.max_by_key(|it| (it.1.cpu_ns, it.0.1))?;
    let name = &run.functions[function].name;
    Some(Finding {
        kind: "workers",
        finding: format!(
            "In {}, the main thread is off the CPU for {} ({} of its time), while its workers compute, the most in {name} in {}.",
            parent.label(),
            duration(cost_ns),
            percent(cost_ns, totals.wall_ns),
            busiest.label()
        ),
        cost_ns,
        advice: pool_advice(&Vec::from_iter(workers.iter().map(|it| it.cpu_ns())), name)?,
        function: Some(function),
        ..Finding::default()
    })
}

pub(super) fn imports(profile: &Profile) -> Option<Finding> {
    /// Any program takes about this long to import the standard library.
    const LEAST_NS: u64 = 200_000_000;
    let (tree, functions, mut nodes) =
        (&profile.tree, &profile.run.functions, under(profile, Role::Import));
    // A module of the user's may do the program's work while it is imported.
    nodes.retain(|&(_, node, _)| {
        !is_own_work(tree.outwards(node).map(|it| &functions[tree[it].function]))
    });
    let (cost_ns, whole_ns) = (total(nodes.iter().map(|it| it.2)), profile.sum(|it| it.cpu_ns));
    (cost_ns >= LEAST_NS && share(cost_ns, whole_ns) >= GRAVE).then_some(())?;
    // The outermost package that is being imported. A module of the user's may stand before it.
    let package = |&(import, node, ns): &(NodeId, NodeId, u64)| {
        let inside = tree
            .outwards(node)
            .take_while(|&it| it != import)
            .map(|it| &functions[tree[it].function]);
        let outermost = inside
            .filter(|it| {
                it.paradigm == Paradigm::Python && it.module.is_some() && !it.is_own_code()
            })
            .last();
        Some((outermost?.module.as_deref()?, ns))
    };
    let most = sums(nodes.iter().filter_map(package)).into_iter().max_by_key(|it| it.1);
    let most = most
        .filter(|it| it.1 >= cost_ns / 5)
        .map(|(name, ns)| format!(", of which {} for {name}", duration(ns)));
    Some(Finding {
        kind: "import",
        finding: format!(
            "Importing modules takes {} ({} of CPU time){}.",
            duration(cost_ns),
            percent(cost_ns, whole_ns),
            most.unwrap_or_default()
        ),
        cost_ns,
        advice:
            "Each new process pays that once. Import only what it needs, or give it more to do."
                .to_owned(),
        function: nodes.first().map(|it| tree[it.0].function),
        ..Finding::default()
    })
}

/// These two keep the finding about the kernel from repeating the one about imports.
pub(super) fn kernel_ns_of_imports(profile: &Profile) -> u64 {
    let nodes = under(profile, Role::Import).into_iter();
    total(nodes.filter(|it| profile.tree[it.1].function == FunctionId::KERNEL).map(|it| it.2))
}

pub(super) fn is_import(profile: &Profile, spot: &Spot) -> bool {
    let path = [&spot.path[..], &[spot.function]].concat();
    has_role(profile, &path, Role::Import)
        && !is_own_work(path.iter().rev().map(|&it| &profile.run.functions[it]))
}

/// Whether a path, from its innermost function on, passes the user's code before any import.
fn is_own_work<'a>(outwards: impl Iterator<Item = &'a Function>) -> bool {
    let mut inside = outwards.take_while(|it| !it.is(Paradigm::Python, Role::Import));
    inside.any(|it| it.is(Paradigm::Python, Role::Function))
}

/// For a hot spot under Python that is not the user's to tune.
pub(super) fn advice(profile: &Profile, spot: &Spot) -> Option<&'static str> {
    let functions = &profile.run.functions;
    let (function, caller) = (
        &functions[spot.function],
        spot.path.iter().rfind(|&&it| functions[it].paradigm == Paradigm::Python),
    );
    match (function.paradigm, function.role) {
        (Paradigm::Python, Role::Startup) => Some(
            "That is the start of Python, and its end, where it frees all that is left. Start fewer processes, or keep fewer objects.",
        ),
        (Paradigm::Python, Role::Import) => Some("Import only what is needed."),
        (Paradigm::Python, Role::Compiled) => Some("Tune it or call it less."),
        (Paradigm::Python, Role::Function) => None,
        (Paradigm::Python, _)
            if function
                .file
                .as_deref()
                .is_some_and(|it| it.starts_with('<') && !it.starts_with("<frozen ")) =>
        {
            Some(
                "Tune it or call it less. Its code has no file, as with `python -c` or a pickled function.",
            )
        }
        (Paradigm::Python, _) if function.module.is_none() => Some(
            "Keep fewer objects alive, or collect less often with gc.freeze or gc.set_threshold.",
        ),
        _ if own_function(&[&spot.path[..], &[spot.function]].concat(), functions)
            == Some(&function.name)
            && function.is_own_code() =>
        {
            None
        }
        _ if spot.function.is_stand_in() => None,
        (Paradigm::Python, _) => {
            Some("It is a library's code, so call it less, or with less data.")
        }
        _ => caller.map(|_| "It is a library's code, so call it less, or with less data."),
    }
}
