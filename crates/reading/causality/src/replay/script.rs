//! All that a replay needs of a run.

use std::collections::BTreeMap;

use rayon::prelude::*;
use skewline_model::{Location, LocationId, Selection};
use skewline_store::Run;

use super::actor::Actor;
use super::engine::Engine;
use super::history::History;
use super::mix::{Mix, Phase, Totals};
use super::scenario::{Effects, LANES, Scaling, Scenario, factor};
use super::segments::Cutter;
use super::steps::{Pages, Reader};
use crate::matcher::Scope;
use crate::spill::Spill;

/// In the histories of all locations together, and the least and the most in one.
const ALL_POINTS: usize = 1 << 19;
const POINTS: [usize; 2] = [48, 512];

/// Of the locations that this worker holds.
pub struct Script {
    /// Changes apply only to this.
    selection: Selection,
    spill: Spill,
    pages: Pages,
    mixes: BTreeMap<LocationId, Mix>,
}

/// A stream lasts as long as its process.
fn end_ns(run: &Run, location: LocationId) -> u64 {
    location
        .thread()
        .map_or(location.process(run).life_ns(), |_| location.resolve(run).life_ns())
        .end
}

impl Script {
    pub(crate) fn new(scope: &Scope, spill: Spill, mut pages: Pages) -> Script {
        let held = Location::all(scope.run).filter(|it| scope.run.holds(it.process));
        held.for_each(|it| _ = pages.entry(it.id()).or_default());
        let is_silent = |id: LocationId| {
            id.thread().is_some_and(|_| {
                let thread = id.resolve(scope.run).thread;
                thread.events.is_empty() && thread.samples.is_empty()
            })
        };
        let mixes = pages.par_iter().filter(|it| !is_silent(*it.0)).map(|(&location, stacks)| {
            let fetch = |stack: usize, page: usize| spill.read(&stacks[stack][page]);
            let reader = Reader::new(&Vec::from_iter(stacks.iter().map(Vec::len)), &fetch);
            (location, Mix::new(scope, location, (reader, &fetch), end_ns(scope.run, location)))
        });
        Script { selection: scope.selection.clone(), mixes: mixes.collect(), spill, pages }
    }

    /// Collective.
    pub fn totals(&self, run: &Run) -> BTreeMap<LocationId, Totals> {
        let own = Vec::from_iter(self.mixes.iter().map(|(&location, mix)| (location, mix.totals)));
        run.workers.all_gather(own).into_iter().flatten().collect()
    }

    /// Collective. The selected time that a scaling applies to, after the `earlier` ones.
    pub fn times_ns(
        &self,
        run: &Run,
        scaling: &Scaling,
        earlier: &[Scaling],
    ) -> BTreeMap<(LocationId, Phase), f64> {
        let mut own = BTreeMap::<_, f64>::new();
        for (&location, mix) in &self.mixes {
            let is_meant = Vec::from_iter(mix.paths.iter().map(|path| scaling.applies_to(path)));
            for (class, ns, parts) in &mix.classes {
                let place = (location, mix.phase(class));
                for &(path, part) in parts.iter().filter(|it| is_meant[it.0]) {
                    *own.entry(place).or_default() +=
                        *ns as f64 * part * factor(earlier, place, &mix.paths[path]);
                }
            }
        }
        run.workers
            .all_gather(Vec::from_iter(own.into_iter().filter(|it| it.1 > 0.0)))
            .into_iter()
            .flatten()
            .collect()
    }

    /// Collective. For each scenario, when each process would end.
    pub fn replay(&self, run: &Run, scenarios: &[Scenario]) -> Vec<Vec<u64>> {
        scenarios.chunks(LANES).flat_map(|some| self.replay_together(run, some)).collect()
    }

    /// All workers take the same steps, and the one that has the next page tells the others.
    fn replay_together(&self, run: &Run, scenarios: &[Scenario]) -> Vec<Vec<u64>> {
        let own = self.pages.par_iter().map(|(&location, stacks)| {
            let effects =
                self.mixes.get(&location).map(|mix| Effects::new(scenarios, location, mix));
            (location, (Vec::from_iter(stacks.iter().map(Vec::len)), effects.unwrap_or_default()))
        });
        let all = BTreeMap::from_iter(
            run.workers.all_gather(own.collect::<Vec<_>>()).into_iter().flatten(),
        );
        let points = (ALL_POINTS / all.values().filter(|it| !it.0.is_empty()).count().max(1))
            .clamp(POINTS[0], POINTS[1]);
        let fetch = |location: LocationId, stack: usize, page: usize| {
            run.workers.broadcast(location.process(run).worker, || {
                self.spill.read(&self.pages[&location][stack][page])
            })
        };
        let actor = |(location, (lengths, effects)): (LocationId, (Vec<usize>, Effects))| Actor {
            location,
            reader: Reader::new(&lengths, &|stack, page| fetch(location, stack, page)),
            cutter: Cutter::new(effects.long_ns),
            history: History::new(points),
            shifts_ns: [0.0; LANES],
            effects,
            window: self
                .selection
                .admits_id(run, location)
                .then(|| self.selection.window(location.process_index())),
            end_ns: end_ns(run, location),
            is_active: false,
        };
        let lanes = |is_ideal: fn(&Scenario) -> bool| {
            std::array::from_fn(|lane| scenarios.get(lane).is_some_and(is_ideal))
        };
        let ideals = [lanes(|it| it.has_ideal_network), lanes(|it| it.has_ideal_threading)];
        let mut engine =
            Engine { actors: all.into_iter().map(actor).collect(), ideals, fetch: &fetch };
        engine.run(points / 12);
        let mut ends_ns =
            vec![Vec::from_iter(run.processes.iter().map(|it| it.life_ns().end)); scenarios.len()];
        // A process ends with its first thread.
        for actors in engine.actors.chunk_by(|first, second| {
            first.location.process_index() == second.location.process_index()
        }) {
            for (ends_ns, shift_ns) in ends_ns.iter_mut().zip(actors[0].shifts_ns) {
                let end_ns = &mut ends_ns[actors[0].location.process_index()];
                *end_ns = end_ns.saturating_add_signed(shift_ns.round() as i64);
            }
        }
        ends_ns
    }
}
