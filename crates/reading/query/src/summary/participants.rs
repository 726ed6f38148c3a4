//! The threads whose time counts, and how findings name them.

use std::collections::{BTreeMap, BTreeSet};

use skewline_causality::Kind;
use skewline_causality::delays::Pool;
use skewline_model::LocationId;
use skewline_text::units::{counted, duration, numbered, percent, rank_list, share};

use super::breakdown::{thread_label, working_threads};
use super::finding::LEAST_NS;
use crate::bounds;
use crate::profile::Profile;

#[derive(Clone)]
pub(super) struct Participants<'a> {
    pub profile: &'a Profile<'a>,
    working: BTreeSet<LocationId>,
    /// Those of them that have a core for at least a fifth of their lives.
    busy: BTreeSet<LocationId>,
    /// The one rank, among several that work, which only hands out work and collects it.
    master: Option<u32>,
    /// Of those that work or are held up.
    pub all_ns: u64,
    /// Their time in the whole selection, if `all_ns` ends at the size limit.
    whole_ns: Option<u64>,
    has_threads: bool,
}

impl<'a> Participants<'a> {
    pub fn new(profile: &'a Profile) -> Participants<'a> {
        let loads = profile
            .communication()
            .map_or(&[][..], |it| it.traced.as_ref().map_or(&it.loads, |it| &it.0));
        let traced = bounds::traced(profile.run, &profile.selection);
        let mean_ns = loads.iter().map(|load| load.useful_ns / loads.len() as u64).sum::<u64>();
        let idle = Vec::from_iter(loads.iter().filter(|load| load.useful_ns < mean_ns / 20));
        let master = (loads.len() > 2 && idle.len() == 1).then(|| idle[0].rank);
        let hands_out = |&rank: &u32| {
            profile.communication().is_some_and(|it| it.traffic.keys().any(|key| key.0 == rank))
        };
        let master = master.filter(hands_out);
        let working = working_threads(profile)
            .map(|(process, thread, _)| LocationId::of_thread(process, thread.number));
        let mut all = Participants {
            profile,
            working: working.collect(),
            busy: working_threads(profile)
                .filter(|row| row.2.cpu_ns >= row.2.wall_ns / 5)
                .map(|row| LocationId::of_thread(row.0, row.1.number))
                .collect(),
            master,
            all_ns: 0,
            whole_ns: traced.as_ref().map(|_| 0),
            has_threads: false,
        };
        let losses = profile
            .causality
            .delays
            .pools
            .iter()
            .filter(|pool| pool.wait_ns >= LEAST_NS / 10 && all.is_loss(pool));
        let mut members = BTreeSet::from_iter(losses.map(|pool| pool.waiter));
        // A script or a launcher around the processes that wait does not count.
        let processes = BTreeSet::from_iter(members.iter().map(|it| it.process_index()));
        let counts = |it: &&LocationId| {
            processes.is_empty()
                || processes.contains(&it.process_index())
                || it.process(profile.run).mpi.is_some()
        };
        members.extend(all.working.iter().filter(counts));
        let spans_ns = BTreeMap::from_iter(loads.iter().map(|it| {
            (it.rank, it.useful_ns.saturating_add(it.wait_ns).saturating_add(it.transfer_ns))
        }));
        for member in members.iter().map(|it| it.resolve(profile.run)) {
            let life_ns = traced.as_ref().unwrap_or(&profile.selection).life_ns(member);
            all.whole_ns =
                all.whole_ns.map(|ns| ns.saturating_add(profile.selection.life_ns(member)));
            let span_ns = member.process.rank.and_then(|rank| spans_ns.get(&rank).copied());
            all.all_ns = all.all_ns.saturating_add(life_ns.min(span_ns.unwrap_or(u64::MAX)));
        }
        all.has_threads = members.len() > loads.len();
        all
    }

    /// A thread that only ever waits for work is not held up, nor is one that waits for others to end.
    pub fn is_loss(&self, pool: &Pool) -> bool {
        match pool.kind {
            // Without a cause, it may as well be a time limit or idling.
            // A single wait is as good as a join.
            Kind::Condition => {
                pool.cause.is_some() && pool.count > 1 && self.busy.contains(&pool.waiter)
            }
            Kind::Lock | Kind::Barrier | Kind::Tasks => true,
            kind => {
                kind.is_between_ranks()
                    && (self.master.is_none()
                        || pool.waiter.process(self.profile.run).rank != self.master)
            }
        }
    }

    pub fn is_at_least(&self, least: f64, ns: u64) -> bool {
        ns >= LEAST_NS && share(ns, self.all_ns) >= least
    }

    /// For what goes on being measured past the size limit.
    pub fn past_the_limit(&self) -> Participants<'a> {
        Participants {
            all_ns: self.whole_ns.unwrap_or(self.all_ns),
            whole_ns: None,
            ..self.clone()
        }
    }

    /// Such as `2.51 s (42% of all ranks' time)`.
    pub fn amount(&self, ns: u64) -> String {
        let whole = if self.has_threads { "the working threads'" } else { "all ranks'" };
        let limit = self.whole_ns.map_or("", |_| " up to the size limit");
        format!("{} ({} of {whole} time{limit})", duration(ns), percent(ns, self.all_ns.max(ns)))
    }
}

/// Such as `ranks 0-3`, `thread 2` or `OpenMP thread 1 of rank 4`. A first thread is just its process,
/// unless it has to be told apart `among_threads`.
pub fn label(profile: &Profile, all: &BTreeSet<LocationId>, among_threads: bool) -> String {
    let processes =
        BTreeMap::from_iter(all.iter().map(|it| (it.process_index(), it.process(profile.run))));
    let ranks = BTreeSet::from_iter(processes.values().filter_map(|process| process.own_rank()));
    let owner = match Vec::from_iter(processes.values())[..] {
        _ if !ranks.is_empty() => Some(rank_list(ranks.iter().copied())),
        _ if profile.run.processes.len() == 1 => None,
        [only] => Some(only.label()),
        ref all @ [first, ..]
            if all.iter().all(|it| it.runs_python() && it.program == first.program) =>
        {
            Some(format!("{} ({})", first.program, counted(all.len() as u64, "process")))
        }
        ref several => Some(counted(several.len() as u64, "process")),
    };
    let numbers: Option<BTreeSet<u32>> =
        all.iter().map(|it| profile.causality.numbers.get(it).copied()).collect();
    let own = match (all.iter().map(|it| it.thread()).collect::<Option<BTreeSet<u32>>>(), numbers) {
        (None, _) => "the GPU".to_owned(),
        (Some(threads), _)
            if !among_threads
                && threads == [0].into()
                && let Some(owner) = owner =>
        {
            return owner;
        }
        (Some(threads), None) if threads.len() > 8 => counted(threads.len() as u64, "thread"),
        (_, Some(numbers)) => numbered("OpenMP thread", numbers),
        (Some(threads), _) => {
            let only = all.first().filter(|_| all.len() == 1).map(|it| it.resolve(profile.run));
            // A thread starts with its program's name, cut short.
            let named = only.filter(|it| !it.process.program.starts_with(&it.thread.name));
            named.map_or_else(|| numbered("thread", threads), |it| thread_label(it.thread))
        }
    };
    owner.map_or(own.clone(), |owner| format!("{own} of {owner}"))
}
