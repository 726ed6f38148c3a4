//! Passing the costs of waits on from pool to pool, until each has found its delay.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use skewline_model::{LocationId, Path};
use skewline_store::FunctionId;

use super::difference::SIGNIFICANCE;
use super::evidence;
use super::history::Histories;
use super::pool::{Delay, Evidence, Nature, Pool, PoolId};
use crate::dependency::Kind;
use crate::matcher::Scope;
use crate::waits::Wait;

/// What still goes round in circles after so many sweeps is not explained.
const MOST_SWEEPS: usize = 200;
/// The moments of a shorter hold borrow from samples of other work.
const SHORT_HOLD_NS: u64 = 4_000_000;

/// How a pool's cost is divided. The parts of all three add up to 1.
struct Verdict {
    /// Each with whether it is the pool's own, and not taken over from a wait of its cause.
    delays: Vec<(Delay, bool, f64)>,
    /// By index.
    waits: Vec<(usize, f64)>,
    unexplained: (Delay, f64),
}

/// Only the lead has any.
#[derive(Default)]
pub struct Delays {
    pub pools: Vec<Pool>,
    /// The selected time in which each thread lacked a core while it was waiting anyway.
    pub harmless_ns: FxHashMap<LocationId, u64>,
    verdicts: Vec<Verdict>,
    /// Each pool comes after those that it passes costs to, unless they form a circle.
    order: Vec<usize>,
}

pub struct Cost<'a> {
    /// The waits that the delay has made itself.
    pub pool: &'a Pool,
    pub delay: &'a Delay,
    pub direct_ns: u64,
    /// Of the waits that those have made in turn.
    pub indirect_ns: u64,
}

impl Delays {
    /// Collective.
    pub(crate) fn new(scope: &Scope, histories: Histories, waits: &[Wait]) -> Delays {
        let histories = histories.finish(scope);
        let harmless_ns = evidence::runnable_in_waits(scope, &histories);
        let (ids, mut pools): (Vec<_>, Vec<_>) =
            evidence::gather(scope, histories).into_iter().unzip();
        name_holds(&mut pools, waits);
        name_short_threads(&mut pools);
        let judge = Judge { ids: &ids, pools: &pools };
        let verdicts = Vec::from_iter(pools.iter().map(|pool| judge.verdict(pool)));
        Delays { order: order(&verdicts), verdicts, pools, harmless_ns }
    }

    /// Those of the waits that count. They add up to exactly the time of these.
    pub fn costs(&self, counts: impl Fn(&Pool) -> bool) -> Vec<Cost<'_>> {
        let own_ns = Vec::from_iter(
            self.pools.iter().map(|pool| if counts(pool) { pool.wait_ns } else { 0 }),
        );
        let (mut pending_ns, mut passed_ns) =
            (Vec::from_iter(own_ns.iter().map(|&ns| ns as f64)), vec![0.0; own_ns.len()]);
        for _ in 0..MOST_SWEEPS {
            for &index in self.order.iter().rev() {
                let ns = std::mem::take(&mut pending_ns[index]);
                passed_ns[index] += ns;
                self.verdicts[index]
                    .waits
                    .iter()
                    .for_each(|&(next, part)| pending_ns[next] += ns * part);
            }
            if pending_ns.iter().sum::<f64>() < 1.0 {
                break;
            }
        }
        // Rounding the running sum keeps the total.
        let (mut exact_ns, mut rounded_ns) = (0.0, 0u64);
        let mut round = |ns: f64| {
            exact_ns += ns;
            let ns = (exact_ns.round() as u64).saturating_sub(rounded_ns);
            rounded_ns += ns;
            ns
        };
        let mut costs = Vec::new();
        for (index, (pool, verdict)) in self.pools.iter().zip(&self.verdicts).enumerate() {
            let parts =
                verdict.delays.iter().map(|(delay, is_own, part)| (delay, *is_own, *part, 0.0));
            for (delay, is_own, part, left_ns) in parts.chain([(
                &verdict.unexplained.0,
                true,
                verdict.unexplained.1,
                pending_ns[index],
            )]) {
                let direct_ns = if is_own { own_ns[index] as f64 } else { 0.0 };
                let (direct_ns, indirect_ns) = (
                    round(direct_ns * part),
                    round((passed_ns[index] - direct_ns) * part + left_ns),
                );
                costs.extend((direct_ns | indirect_ns != 0).then_some(Cost {
                    pool,
                    delay,
                    direct_ns,
                    indirect_ns,
                }));
            }
        }
        let sum = |all: &mut dyn Iterator<Item = u64>| all.fold(0, u64::saturating_add);
        let error_ns = sum(&mut own_ns.into_iter())
            .wrapping_sub(sum(&mut costs.iter().flat_map(|it| [it.direct_ns, it.indirect_ns])));
        let largest = costs
            .iter_mut()
            .flat_map(|it| [&mut it.direct_ns, &mut it.indirect_ns])
            .max_by_key(|ns| **ns);
        largest.into_iter().for_each(|ns| *ns = ns.saturating_add_signed(error_ns as i64));
        costs
    }

    /// The part of each pool's waits that goes back to some delays.
    pub fn parts_due_to(&self, is_meant: impl Fn(&Pool, &Delay) -> bool) -> Vec<f64> {
        let own = |(pool, verdict): (&Pool, &Verdict)| {
            let all = verdict
                .delays
                .iter()
                .map(|it| (&it.0, it.2))
                .chain([(&verdict.unexplained.0, verdict.unexplained.1)]);
            all.filter(|it| is_meant(pool, it.0)).map(|it| it.1).sum()
        };
        let own: Vec<f64> = self.pools.iter().zip(&self.verdicts).map(own).collect();
        let mut parts = own.clone();
        for _ in 0..MOST_SWEEPS {
            let mut change = 0f64;
            for &index in &self.order {
                let part = own[index]
                    + self.verdicts[index]
                        .waits
                        .iter()
                        .map(|&(next, part)| part * parts[next])
                        .sum::<f64>();
                change = change.max(part - std::mem::replace(&mut parts[index], part));
            }
            if change < 1e-4 {
                break;
            }
        }
        parts
    }
}

/// The rows of the waits have better evidence of what is done under a lock, or in a pause.
fn name_holds(pools: &mut [Pool], waits: &[Wait]) {
    let rows = waits.iter().filter_map(|wait| {
        Some((
            (wait.waiter, &wait.path, wait.kind, wait.cause.as_ref()?.thread),
            &wait.cause.as_ref()?.path,
        ))
    });
    let paths = FxHashMap::from_iter(
        rows.filter(|(key, path)| (key.2.is_lock() || key.2 == Kind::Pause) && !path.is_empty()),
    );
    for pool in pools
        .iter_mut()
        .filter(|it| it.kind == Kind::Pause || it.all_ns < it.count.saturating_mul(SHORT_HOLD_NS))
    {
        let Some((location, &path)) = pool.cause.and_then(|cause| {
            Some((cause, paths.get(&(pool.waiter, &pool.path, pool.kind, cause))?))
        }) else {
            continue;
        };
        let Evidence { delays, cause_waits, .. } = &mut pool.evidence;
        delays.retain(|it| {
            pool.kind.is_lock() && matches!(it.nature, Nature::Runnable | Nature::Asleep)
        });
        let ns = pool.all_ns as f64
            - delays.iter().map(|it| it.ns).chain(cause_waits.iter().map(|it| it.1)).sum::<f64>();
        let hold = Delay {
            location,
            path: path.clone(),
            nature: Nature::Work,
            exclusive: None,
            ns,
            error_ns: 0.0,
        };
        delays.extend((ns > 0.0).then_some(hold));
    }
}

/// A thread may end before its first sample. It is taken to have done what those did that held up
/// the same call.
fn name_short_threads(pools: &mut [Pool]) {
    let is_unsampled = |delay: &Delay| delay.path == [FunctionId::NOT_SAMPLED];
    for alike in pools
        .chunk_by_mut(|first, second| (first.waiter, &first.path) == (second.waiter, &second.path))
    {
        let mut seen = BTreeMap::<&Path, f64>::new();
        for delay in alike
            .iter()
            .filter(|pool| pool.kind == Kind::Join)
            .flat_map(|pool| &pool.evidence.delays)
        {
            *seen.entry(&delay.path).or_default() +=
                if delay.nature == Nature::Work { delay.ns } else { 0.0 };
        }
        let all_ns: f64 = seen.values().sum();
        let Some(path) = seen.into_iter().find(|it| it.1 > all_ns * 0.8).map(|it| it.0.clone())
        else {
            continue;
        };
        for delay in alike
            .iter_mut()
            .flat_map(|pool| &mut pool.evidence.delays)
            .filter(|it| is_unsampled(it))
        {
            (delay.path, delay.nature) = (path.clone(), Nature::Work);
        }
    }
}

struct Judge<'a> {
    ids: &'a [PoolId],
    pools: &'a [Pool],
}

/// Takes as much of a delay as it can off what the waiter has done instead, and returns the rest.
fn offset(surplus: &mut [(Path, f64)], path: &Path, mut ns: f64) -> f64 {
    for (_, left_ns) in surplus
        .iter_mut()
        .filter(|(own, _)| !own.is_empty() && (own.ends_with(path) || path.ends_with(own)))
    {
        let taken_ns = ns.min(*left_ns);
        (ns, *left_ns) = (ns - taken_ns, *left_ns - taken_ns);
    }
    ns
}

impl Judge<'_> {
    /// Each wait with the index of its pool, and with the factor by which that one's evidence stands for it.
    fn resolve(&self, waits: &[(PoolId, f64)]) -> Vec<(usize, f64, f64)> {
        let resolve = |&(id, ns): &(PoolId, f64)| {
            let index = self.ids.binary_search(&id).ok()?;
            let Pool { all_ns, evidence, .. } = &self.pools[index];
            let known_ns: f64 = evidence
                .delays
                .iter()
                .map(|it| it.ns)
                .chain(evidence.cause_waits.iter().map(|it| it.1))
                .sum();
            Some((index, ns, ns / known_ns.max(*all_ns as f64)))
        };
        waits.iter().filter_map(resolve).collect()
    }

    /// A side that waits for a third is taken to do that one's delays. So where a master waits for
    /// its workers in turn, the work that they all do is not held against the slowest.
    fn verdict(&self, pool: &Pool) -> Verdict {
        let (evidence, mut surplus, mut further_ns) =
            (&pool.evidence, pool.evidence.surplus.clone(), 0.0);
        for (index, ns, factor) in self.resolve(&evidence.own_waits) {
            let delays = &self.pools[index].evidence.delays;
            surplus.extend(delays.iter().map(|it| (it.path.clone(), it.ns * factor)));
            further_ns += ns - delays.iter().map(|it| it.ns * factor).sum::<f64>();
        }
        let mut delays = Vec::from_iter(
            evidence
                .delays
                .iter()
                .map(|it| (it.clone(), true, offset(&mut surplus, &it.path, it.ns))),
        );
        let mut waits = Vec::new();
        for (index, ns, factor) in self.resolve(&evidence.cause_waits) {
            let inner = &self.pools[index].evidence;
            let left_ns = Vec::from_iter(
                inner.delays.iter().map(|it| offset(&mut surplus, &it.path, it.ns * factor)),
            );
            if inner
                .delays
                .iter()
                .zip(&left_ns)
                .map(|(it, left_ns)| it.ns * factor - left_ns)
                .sum::<f64>()
                < ns / 20.0
            {
                waits.push((index, ns));
            } else {
                delays.extend(
                    inner.delays.iter().zip(left_ns).map(|(it, ns)| (it.clone(), false, ns)),
                );
                waits.extend(
                    self.resolve(&inner.cause_waits).into_iter().map(|it| (it.0, it.1 * factor)),
                );
            }
        }
        delays.retain(|it| it.2 > 0.0);
        let waits_ns: f64 = waits.iter().map(|it| it.1).sum();
        let (delays_ns, all_ns) = (delays.iter().map(|it| it.2).sum::<f64>(), pool.all_ns as f64);
        // Where both sides wait for others, only the difference counts, as far as the wait bears that out.
        let passed_ns = (waits_ns - further_ns).max(all_ns - delays_ns).clamp(0.0, waits_ns);
        let known_ns = delays_ns + passed_ns;
        let doubt_ns =
            SIGNIFICANCE * delays.iter().map(|it| it.0.error_ns.powi(2)).sum::<f64>().sqrt();
        let whole_ns = if known_ns > 0.0 && known_ns + doubt_ns >= all_ns {
            known_ns
        } else {
            all_ns.max(1.0)
        };
        delays.iter_mut().for_each(|it| it.2 /= whole_ns);
        waits
            .iter_mut()
            .for_each(|it| it.1 *= passed_ns / waits_ns.max(f64::MIN_POSITIVE) / whole_ns);
        let location = pool.cause.unwrap_or(pool.waiter);
        let rest = Delay {
            location,
            path: Vec::new(),
            nature: Nature::Unexplained,
            exclusive: None,
            ns: 0.0,
            error_ns: 0.0,
        };
        Verdict { delays, waits, unexplained: (rest, 1.0 - known_ns / whole_ns) }
    }
}

/// That in which a search in depth leaves the pools.
fn order(verdicts: &[Verdict]) -> Vec<usize> {
    let (mut order, mut is_seen, mut stack) = (Vec::new(), vec![false; verdicts.len()], Vec::new());
    for root in 0..verdicts.len() {
        stack.extend(
            (!std::mem::replace(&mut is_seen[root], true))
                .then(|| (root, verdicts[root].waits.iter())),
        );
        while let Some((_, rest)) = stack.last_mut() {
            match rest.find(|it| !std::mem::replace(&mut is_seen[it.0], true)) {
                Some(&(next, _)) => stack.push((next, verdicts[next].waits.iter())),
                None => order.extend(stack.pop().map(|it| it.0)),
            }
        }
    }
    order
}
