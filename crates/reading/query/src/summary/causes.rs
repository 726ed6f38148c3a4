//! Findings about the work that makes others wait. One cause is one finding, whatever its symptoms.

use std::collections::{BTreeMap, BTreeSet};

use skewline_causality::Kind;
use skewline_causality::delays::{Cost, Delay, Nature, Pool};
use skewline_model::{LocationId, Path};
use skewline_store::{Function, FunctionId, Functions, Paradigm, Role};

use super::finding::{Finding, GRAVE, NOTABLE, Pointer};
use super::participants::{Participants, label};
use super::places::{own_function, own_functions, place};
use crate::lines::WorkLines;
use crate::outlook::Change;
use crate::profile::Profile;

/// Of all time: what it must cost that the late one changes. Some of that is noise on any machine.
const BY_TURNS: f64 = 0.1;

/// What delays have in common that are one cause.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Subject<'a> {
    /// Whatever is done under the lock that is waited for in this place.
    Hold(String),
    /// Time of this nature in a function.
    Code(Nature, Option<&'a str>),
    /// A call that takes long without waiting, by its place.
    Call(String),
    /// A wait whose cause was not recorded, by its place.
    Unknown(String),
}

struct Subjects<'a> {
    functions: &'a Functions,
    /// Work that is done under a lock, with where that is waited for. It may hold up a barrier too.
    held: BTreeMap<(LocationId, &'a Path), &'a Path>,
}

impl<'a> Subjects<'a> {
    fn new(costs: &[Cost<'a>], functions: &'a Functions) -> Subjects<'a> {
        let key = |cost: &Cost<'a>| (cost.delay.location, &cost.delay.path);
        let locks = || costs.iter().filter(|cost| cost.pool.kind == Kind::Lock);
        let all_ns = sums(costs.iter().map(|cost| (key(cost), cost_ns(cost))));
        let held_ns = sums(locks().map(|cost| (key(cost), cost_ns(cost))));
        let held = locks()
            .filter(|it| !it.delay.path.is_empty() && held_ns[&key(it)] >= all_ns[&key(it)] / 20);
        Subjects { functions, held: held.map(|cost| (key(cost), &cost.pool.path)).collect() }
    }

    fn of(&self, pool: &Pool, delay: &Delay) -> Option<Subject<'a>> {
        let functions = self.functions;
        let last = delay.path.last().map(|&last| &functions[last]);
        Some(match delay.nature {
            _ if pool.cause.is_none() && pool.kind != Kind::Device => {
                Subject::Unknown(place(&pool.path, functions))
            }
            Nature::Runnable => return None,
            _ if pool.kind == Kind::Lock => Subject::Hold(place(&pool.path, functions)),
            _ if let Some(lock) = self.held.get(&(delay.location, &delay.path)) => {
                Subject::Hold(place(lock, functions))
            }
            Nature::Unexplained => return None,
            Nature::Device if last?.role == Role::Kernel => {
                Subject::Code(Nature::Device, Some(&last?.name))
            }
            Nature::Transfer
                if last?.is_poll() || matches!(last?.role, Role::Init | Role::Finalize) =>
            {
                return None;
            }
            Nature::Transfer | Nature::Device => Subject::Call(place(&delay.path, functions)),
            nature => Subject::Code(nature, work_of(delay, functions)),
        })
    }
}

/// The outermost of the program's own functions that the waiter does not run, or else the innermost.
/// A library's code without a name goes by the last function there that has one, unless that is `main`.
pub(super) fn work_of<'a>(delay: &Delay, functions: &'a Functions) -> Option<&'a str> {
    let inner = delay
        .exclusive
        .and_then(|length| delay.path.get(length.checked_sub(1)?..))
        .unwrap_or_default();
    let written =
        Vec::from_iter(inner.iter().copied().filter(|&it| !functions[it].is_openmp_construct()));
    let name =
        own_functions(&written, functions).next().or(own_function(&delay.path, functions))?;
    let outwards = || {
        delay.path.iter().skip(1).rev().map(|&it| &functions[it]).skip_while(|it| it.name != name)
    };
    let Some(Function { module, .. }) = outwards().next() else { return Some(name) };
    let named = outwards()
        .take_while(|it| it.module == *module && !it.is_openmp_construct())
        .find(|it| !it.is_nameless());
    Some(named.map_or(name, |it| &it.name))
}

/// The nearest that has a name, unless that is the outermost function or made by a compiler.
fn caller_of<'a>(name: &str, path: &[FunctionId], functions: &'a Functions) -> Option<&'a str> {
    let outer = path.iter().copied().take_while(|&it| functions[it].name != name);
    let is_written = |&it: &FunctionId| {
        functions[it].paradigm != Paradigm::OpenMp && !functions[it].is_nameless()
    };
    own_functions(&Vec::from_iter(outer.skip(1).filter(is_written)), functions).next_back()
}

/// Of the waits that a delay makes itself, and of those that follow from them.
pub fn cost_ns(cost: &Cost) -> u64 {
    cost.direct_ns.saturating_add(cost.indirect_ns)
}

/// Those that have at least one part in `dilution` of what the first has.
fn main_ones(sums: &BTreeMap<LocationId, u64>, dilution: u64) -> BTreeSet<LocationId> {
    let most_ns = sums.values().copied().max().unwrap_or(0);
    sums.iter()
        .filter(|&(_, &ns)| ns >= most_ns.div_ceil(dilution).max(1))
        .map(|(&it, _)| it)
        .collect()
}

pub(super) fn sums<Key: Ord>(all: impl Iterator<Item = (Key, u64)>) -> BTreeMap<Key, u64> {
    all.fold(BTreeMap::new(), |mut sums, (key, ns)| {
        skewline_model::accumulate(sums.entry(key).or_default(), ns);
        sums
    })
}

/// `costs` are those of the waits that are a loss.
pub(super) fn findings(all: &Participants, costs: &[Cost], lacks_cores: bool) -> Vec<Finding> {
    let (subjects, mut groups) =
        (Subjects::new(costs, &all.profile.run.functions), BTreeMap::<_, Vec<&Cost>>::new());
    for cost in costs {
        groups.entry(subjects.of(cost.pool, cost.delay)).or_default().push(cost);
    }
    let finding = |(subject, costs): (&Option<Subject>, &Vec<&Cost>)| {
        finding(all, &subjects, subject.as_ref()?, costs, lacks_cores)
    };
    let mut findings = Vec::from_iter(groups.iter().filter_map(finding));
    let rest = costs
        .iter()
        .filter(|cost| cost.delay.nature != Nature::Runnable)
        .map(cost_ns)
        .fold(0, u64::saturating_add);
    findings.extend(
        taking_turns(all, findings.iter().fold(rest, |ns, found| ns.saturating_sub(found.cost_ns)))
            .filter(|_| !lacks_cores),
    );
    findings
}

fn finding(
    all: &Participants,
    subjects: &Subjects,
    subject: &Subject,
    costs: &[&Cost],
    lacks_cores: bool,
) -> Option<Finding> {
    let (profile, caused) =
        (all.profile, sums(costs.iter().map(|cost| (cost.delay.location, cost_ns(cost)))));
    let (functions, delays) = (&profile.run.functions, &profile.causality.delays);
    let is_relay =
        costs.iter().filter(|cost| cost.pool.kind == Kind::Join).count() > costs.len() / 2;
    let is_code = matches!(subject, Subject::Code(..) | Subject::Call(_));
    // Threads that take turns at one job each have little of it, and some have less by chance.
    let mut culprits = main_ones(&caused, if is_code && !is_relay { 200 } else { u64::MAX });
    let total_ns = culprits.iter().map(|it| caused[it]).fold(0, u64::saturating_add);
    all.is_at_least(NOTABLE, total_ns).then_some(())?;
    let parts = delays.parts_due_to(|pool, delay| {
        culprits.contains(&delay.location) && subjects.of(pool, delay).as_ref() == Some(subject)
    });
    let waits = || {
        delays
            .pools
            .iter()
            .zip(&parts)
            .filter(|it| all.is_loss(it.0))
            .map(|(pool, part)| (pool, (pool.wait_ns as f64 * part) as u64))
    };
    let suffered = sums(waits().map(|(pool, ns)| (pool.waiter, ns)));
    let calls = sums(waits().map(|(pool, ns)| ((&pool.path, pool.kind), ns)));
    let (&(call, kind), _) = calls.iter().max_by_key(|&(_, ns)| ns)?;
    let mut victims = main_ones(&suffered, 20);
    // Of several that are equally slow, the last by a hair has the cost. None of them waits much.
    let (main, most_ns) = (main_ones(&caused, 4), suffered.values().copied().max().unwrap_or(0));
    culprits.retain(|it| {
        main.contains(it) || is_code && suffered.get(it).is_none_or(|&ns| ns < most_ns / 10)
    });
    let mean_ns = |some: &mut dyn Iterator<Item = &LocationId>| {
        let all = Vec::from_iter(some.map(|it| suffered.get(it).copied().unwrap_or(0) as f64));
        all.iter().sum::<f64>() / all.len().max(1) as f64
    };
    // In a balanced program each is late now and then, and waits for the others about as long.
    let is_by_turns = is_code
        && 3.0 * mean_ns(&mut culprits.iter()) >= mean_ns(&mut victims.difference(&culprits));
    victims.retain(|it| !is_code || is_by_turns || !culprits.contains(it));
    let least = match kind {
        Kind::Condition | Kind::Tasks => GRAVE,
        _ if is_by_turns => BY_TURNS,
        _ => NOTABLE,
    };
    (all.is_at_least(least, total_ns) && !(is_by_turns && lacks_cores)).then_some(())?;

    let paths = sums(
        costs
            .iter()
            .filter(|it| culprits.contains(&it.delay.location))
            .map(|it| ((&it.delay.path, it.delay.nature), cost_ns(it))),
    );
    let (&path, &path_ns) = paths.iter().max_by_key(|&(&(path, _), ns)| (!path.is_empty(), ns))?;
    let worst = costs
        .iter()
        .filter(|it| (&it.delay.path, it.delay.nature) == path)
        .max_by_key(|it| (it.pool.kind == Kind::Lock, cost_ns(it)))?;
    let among_threads = culprits.iter().any(|it| {
        victims.iter().any(|other| other != it && other.process_index() == it.process_index())
    });
    let [who, whom] = [&culprits, &victims].map(|some| label(profile, some, among_threads));
    let (amount, place) = (all.amount(total_ns), place(call, functions));
    let name = match subject {
        &Subject::Code(_, name) => name,
        _ => work_of(worst.delay, functions),
    };
    // A function may have many callers.
    let caller = name
        .filter(|_| path_ns >= total_ns / 2)
        .and_then(|name| caller_of(name, path.0, functions));
    // The outermost function has all the time, and not just the delay's.
    let inner = name.filter(|&name| {
        path.0.len() > 1 && own_function(&path.0[..1], functions) != Some(name)
            || path.1 == Nature::Work && path.0.len() == 1
    });
    let change = inner.filter(|_| !is_by_turns).and_then(|name| match subject {
        Subject::Code(Nature::Work, _) if kind != Kind::Condition => {
            Some(Change::Balance(name.to_owned()))
        }
        Subject::Code(..) | Subject::Hold(_) => Some(Change::Faster(name.to_owned(), 2.0)),
        _ => None,
    });
    let work_name = name.map(str::to_owned);
    let name = name.unwrap_or("code without a name");
    let work = format!("{name}{}", caller.map(|it| format!(" under {it}")).unwrap_or_default());
    let effect = format!("makes {whom} wait for {amount}, the most in {place}.");
    let finding = match subject {
        Subject::Unknown(place) => {
            format!("For {amount}, a thread that is not known holds up {whom} in {place}.")
        }
        Subject::Hold(place)
            if victims.len() > 1 && (culprits.len() > 1 || is_ordered(worst.pool, functions)) =>
        {
            format!(
                "For {amount}, {whom} wait for one another in {place}, while the holder is in {work}."
            )
        }
        _ if is_by_turns => format!("By turns, {work} is late in {who}, which {effect}"),
        Subject::Hold(_) => format!("In {who}, {work} holds a lock and {effect}"),
        Subject::Call(call) => format!("In {who}, {call} {effect}"),
        Subject::Code(Nature::Asleep, None) => format!("In {who}, time off the CPU {effect}"),
        Subject::Code(Nature::Asleep, _) => {
            format!("In {who}, time off the CPU in {work} {effect}")
        }
        Subject::Code(Nature::Device, _) => format!("On {who}, the kernel {name} {effect}"),
        Subject::Code(..) => format!("In {who}, {work} {effect}"),
    };
    let mut advice =
        advice(subject, worst, (name, if among_threads { "threads" } else { "ranks" }), functions);
    if is_by_turns {
        advice = format!(
            "Their totals may look even, so even out {name} within each step, or synchronise less often."
        );
    }
    let error_ns = costs.iter().map(|it| it.delay.error_ns.powi(2)).sum::<f64>().sqrt();
    if error_ns > costs.iter().map(|it| it.delay.ns).sum::<f64>() / 5.0 {
        advice += " This rests on few samples; a longer run would be surer.";
    }
    let is_known = !matches!(subject, Subject::Unknown(_));
    Some(Finding {
        finding,
        cost_ns: total_ns,
        advice,
        kind: match subject {
            Subject::Hold(_) if is_ordered(worst.pool, functions) => "serialisation",
            Subject::Hold(_) => "lock",
            _ if is_by_turns => "serialisation",
            _ => kind.name()?,
        },
        cause_rank: worst
            .delay
            .location
            .process(profile.run)
            .rank
            .filter(|_| is_known && !is_by_turns),
        cause_path: is_known
            .then(|| worst.delay.path.iter().map(|&it| functions[it].name.clone()).collect()),
        function: call.last().copied(),
        culprit: is_known.then_some(worst.delay.location),
        work: work_name.filter(|_| is_known),
        change,
        pointer: match subject {
            Subject::Unknown(_) => call_pointer(profile, call),
            Subject::Call(_) => transfer_pointer(profile, &worst.delay.path),
            _ => {
                let place = (worst.delay.location, &worst.delay.path[..]);
                let work = pointer(
                    &WorkLines::new(profile),
                    place,
                    (worst.delay.nature == Nature::Work).then_some(worst.delay.ns as u64),
                    profile,
                );
                work.or_else(|| call_pointer(profile, call))
            }
        },
        ..Finding::default()
    })
}

/// To where a thread works on a path. Where samples do not tell, as off the CPU, only its function is known.
pub(super) fn pointer(
    lines: &WorkLines,
    (location, path): (LocationId, &[FunctionId]),
    work_ns: Option<u64>,
    profile: &Profile,
) -> Option<Pointer> {
    let sampled = work_ns.and_then(|ns| lines.of_delay(location, path, ns));
    Pointer::to("Start at", sampled.map(|it| &it.position)).or_else(|| {
        let mut own =
            path.iter().map(|&it| &profile.run.functions[it]).filter(|it| it.is_own_code());
        let function = own.rfind(|it| it.file.is_some())?;
        let position = (function.file.as_deref()?.into(), function.line?);
        Some(Pointer(format!("{} begins at", function.name), position))
    })
}

/// To the line that waits the most on a path.
fn call_pointer(profile: &Profile, path: &Path) -> Option<Pointer> {
    let lines =
        profile.causality.waits.iter().filter(|it| it.path == *path).flat_map(|it| &it.lines);
    let waited = sums(lines.map(|(line, &[_, wait_ns])| (&line.position, wait_ns)));
    Pointer::to("The wait is at", waited.into_iter().max_by_key(|it| it.1).map(|it| it.0))
}

fn transfer_pointer(profile: &Profile, path: &Path) -> Option<Pointer> {
    let call = path.iter().find(|&&it| profile.run.functions[it].is_mpi())?;
    let lines = profile.communication()?.function_lines.get(call)?;
    let on_path = lines.iter().filter(|it| path.contains(&it.0.function));
    let most = on_path.max_by_key(|it| it.1.total_ns.saturating_sub(it.1.wait_ns));
    Pointer::to("That call is at", most.map(|it| &it.0.position))
}

fn advice(
    subject: &Subject,
    Cost { pool, delay, .. }: &Cost,
    (name, peers): (&str, &str),
    functions: &Functions,
) -> String {
    let call = &functions[pool.path.last().copied().unwrap_or(FunctionId::UNKNOWN)];
    match (subject, delay.nature) {
        (Subject::Unknown(_), _) => "If that is shared with another process, look at what that one does meanwhile.".to_owned(),
        (Subject::Hold(_), _) if is_ordered(pool, functions) => {
            "The ordered part runs one iteration at a time, which serialises the loop. Move work out of it, or store the results and put them in order afterwards.".to_owned()
        }
        (Subject::Hold(_), Nature::Asleep) => "Do not sleep or wait for input while holding the lock.".to_owned(),
        (Subject::Hold(_), _) => format!("Do less of {name} while holding the lock, or split the lock and its data."),
        (_, Nature::Asleep) => "It sleeps or waits for input or output there. Shorten that, or do it while nobody is waiting.".to_owned(),
        (_, Nature::Device) => "Speed up that work, or overlap it with the messages.".to_owned(),
        (_, Nature::Transfer) if delay.path.last() == Some(&FunctionId::OPENMP) => {
            "That time is in the OpenMP runtime, which starts and ends regions and wakes their threads. Open fewer and longer parallel regions.".to_owned()
        }
        (_, Nature::Transfer) => "It spends longer in that call than the others, and not by waiting for them. Give it less to move there.".to_owned(),
        _ if pool.kind == Kind::Condition => format!("The others have nothing to do until {name} is done, so speed that up."),
        _ if pool.kind == Kind::OneSided => format!("A one-sided call needs its target to leave the epoch, or to come into MPI. Shorten {name}, move it out of the epoch, or call MPI during it."),
        _ if pool.kind == Kind::Tasks => "Make the tasks smaller, or wait for them later.".to_owned(),
        (Subject::Code(..), _) if delay.exclusive.is_some() => format!("The waiting {peers} do not run {name} meanwhile. Speed it up, or share it among them."),
        _ if delay.path.iter().any(|&it| functions[it].role == Role::Compiled) && call.paradigm == Paradigm::OpenMp => {
            "Spread the iterations of that prange more evenly, as with numba.set_parallel_chunksize.".to_owned()
        }
        _ if call.paradigm == Paradigm::OpenMp => format!("Spread the work of {name} more evenly. In a loop, try schedule(dynamic) if it is static, or else split its longest iterations."),
        _ => format!("Spread the work of {name} more evenly over the {peers}."),
    }
}

/// What no one cause accounts for.
fn taking_turns(all: &Participants, cost_ns: u64) -> Option<Finding> {
    all.is_at_least(GRAVE, cost_ns).then_some(())?;
    let pools = all.profile.causality.delays.pools.iter().filter(|pool| all.is_loss(pool));
    let calls = sums(pools.map(|pool| ((&pool.path, pool.kind), pool.wait_ns)));
    let (&(call, kind), _) = calls.iter().max_by_key(|&(_, ns)| ns)?;
    let (peers, advice) = match kind.is_between_ranks() {
        true => (
            "ranks",
            "No one rank or function is to blame: synchronise less often, and overlap messages with work.",
        ),
        false => (
            "threads",
            "No one thread or function is to blame: synchronise less often, and hand out work as threads become free.",
        ),
    };
    let (amount, place) = (all.amount(cost_ns), place(call, &all.profile.run.functions));
    let finding = format!(
        "The {peers} take turns holding one another up for {amount}, the longest in {place}."
    );
    Some(Finding {
        kind: "serialisation",
        finding,
        cost_ns,
        advice: advice.to_owned(),
        function: call.last().copied(),
        ..Finding::default()
    })
}

fn is_ordered(pool: &Pool, functions: &Functions) -> bool {
    pool.path.last().is_some_and(|&call| functions[call].role == Role::Ordered)
}
