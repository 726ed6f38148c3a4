//! Taking all locations through their steps, each cause before those that depend on it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use skewline_model::LocationId;

use super::actor::{Actor, Ideals};
use crate::dependency::{Kind, Site};

pub(super) struct Engine<'a> {
    pub actors: Vec<Actor<'a>>,
    pub ideals: Ideals,
    /// By location, stack and place.
    pub fetch: &'a dyn Fn(LocationId, usize, usize) -> Vec<u8>,
}

impl Engine<'_> {
    /// The one that is furthest behind takes some steps, so that none outruns its history.
    pub fn run(&mut self, steps: usize) {
        let indices = FxHashMap::from_iter(
            self.actors.iter().enumerate().map(|(index, it)| (it.location, index)),
        );
        let (mut due, mut demands) = (
            BinaryHeap::from_iter((0..self.actors.len()).map(|index| Reverse((0, index)))),
            Vec::new(),
        );
        while let Some(Reverse((due_ns, index))) = due.pop() {
            if self.actors[index].cutter.reached_ns <= due_ns {
                demands.push((index, u64::MAX, false));
                self.meet(&mut demands, steps, &indices);
            }
            let actor = &self.actors[index];
            due.extend(
                (!actor.has_passed(u64::MAX, false))
                    .then_some(Reverse((actor.cutter.reached_ns, index))),
            );
        }
    }

    /// Each demand is that an actor gets past a time, and the next is its cause's. The first is met
    /// after so many `steps` at the latest. Where errors of the clocks close a circle, it is cut.
    fn meet(
        &mut self,
        demands: &mut Vec<(usize, u64, bool)>,
        mut steps: usize,
        indices: &FxHashMap<LocationId, usize>,
    ) {
        while let Some(&(index, time_ns, is_after)) = demands.last() {
            let actor = &mut self.actors[index];
            actor.is_active = steps + demands.len() > 1 && !actor.has_passed(time_ns, is_after);
            if !actor.is_active {
                demands.pop();
                continue;
            }
            let Some(&step) = actor.reader.peek() else {
                actor.work(actor.end_ns, Site::NONE, &self.ideals);
                continue;
            };
            actor.work(step.start_ns, step.site, &self.ideals);
            if !step.is_call() && actor.has_passed(time_ns, is_after) {
                continue;
            }
            // A collector stops a thread for as long as it did, whenever that is.
            let cause = step
                .cause
                .filter(|_| step.kind != Kind::Pause)
                .and_then(|it| indices.get(&it).copied());
            if let Some(cause) = cause
                && !self.actors[cause].is_active
                && !self.actors[cause].has_passed(step.end_ns, step.is_meeting)
            {
                demands.push((cause, step.end_ns, step.is_meeting));
                continue;
            }
            let cause_ns =
                cause.map(|cause| self.actors[cause].history.at(step.end_ns, step.is_meeting));
            let (actor, fetch) = (&mut self.actors[index], self.fetch);
            actor.take(&step, cause_ns);
            let location = actor.location;
            actor.reader.advance(&|stack, page| fetch(location, stack, page));
            steps -= usize::from(demands.len() == 1);
        }
    }
}
