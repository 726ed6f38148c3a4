//! Each thread's messages, waits and stretches of the critical path.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_analysis::trace::{self, ALL_TIME, Exchange, Message, Wait};
use skewline_store::FunctionId;

use super::{Collector, Item, Layer, Place};
use crate::scene::Scene;

pub const MESSAGE_KINDS: [&str; 5] = ["send", "get", "put", "accumulate", "atomic"];
/// In place of a row or a rank that is not known.
pub const NOBODY: u32 = u32::MAX;

/// The layers are by row.
#[derive(Serialize, Deserialize)]
pub struct Exchanges {
    /// By the sender. The key is the target's rank, the amount the bytes, and the details are the
    /// target's row, the tag and the kind.
    pub messages: Vec<Layer>,
    /// The key is an index of `reasons`, and the amount the time waited.
    pub waits: Vec<Layer>,
    /// A kind of wait, and the row of its cause.
    pub reasons: Vec<(String, u32)>,
    pub critical: Vec<Layer>,
}

/// The waits of one kind on one call path.
pub struct Longest {
    pub kind: &'static str,
    pub call: Option<FunctionId>,
    pub total_ns: u64,
    pub wait_ns: u64,
    pub place: Place,
}

struct Gatherer<'a> {
    scene: &'a Scene<'a>,
    messages: Vec<Collector>,
    waits: Vec<Collector>,
    reasons: FxHashMap<(&'static str, u32), u32>,
    first_rows: FxHashMap<u32, u32>,
    /// By row and region.
    paths: FxHashMap<(usize, u32), u32>,
    longest: FxHashMap<(&'static str, u32), Longest>,
}

pub fn collect(scene: &Scene) -> (Exchanges, Vec<Longest>) {
    let (run, store) = (scene.run, &scene.index.store);
    let collectors = || Vec::from_iter(scene.threads.iter().map(|_| Collector::default()));
    let ranks = scene.threads.iter().enumerate().rev();
    let mut all = Gatherer {
        scene,
        messages: collectors(),
        waits: collectors(),
        reasons: FxHashMap::default(),
        first_rows: ranks
            .filter_map(|(row, party)| Some((party.process.rank?, row as u32)))
            .collect(),
        paths: FxHashMap::default(),
        longest: FxHashMap::default(),
    };
    // As in a report, the path is the one between ranks, or else through the last process.
    let mut processes = Vec::from_iter(&run.processes);
    processes.sort_by_key(|process| process.clock.time_ns(process.end_ticks));
    let mut path = Vec::new();
    let mut follow = |other: Vec<_>| {
        if !other.is_empty() {
            path = other;
        }
    };
    for process in processes {
        follow(trace::thread_waits(run, process, &ALL_TIME, |wait| all.wait(wait)));
    }
    follow(trace::exchanges(run, &ALL_TIME, |exchange| match exchange {
        Exchange::Message(message) => all.message(message),
        Exchange::Wait(wait) => all.wait(wait),
    }));
    // The path is traced back from the end, which a timeline that was cut short lacks.
    if run.processes.iter().any(|process| process.bounds.timeline_end.is_some()) {
        path.clear();
    }
    let mut critical = collectors();
    for stretch in path {
        critical[scene.row_of(stretch.party)].push(store, Item::over(stretch.span_ns, 0, 0.0));
    }
    let mut reasons = vec![(String::new(), NOBODY); all.reasons.len()];
    for ((kind, cause), key) in all.reasons {
        reasons[key as usize] = (kind.to_owned(), cause);
    }
    let [messages, waits, critical] = [all.messages, all.waits, critical]
        .map(|rows| Vec::from_iter(rows.into_iter().map(|row| row.finish(store))));
    (Exchanges { messages, waits, reasons, critical }, all.longest.into_values().collect())
}

impl Gatherer<'_> {
    fn message(&mut self, Message { kind, from, to_rank, to, bytes, tag, .. }: Message) {
        let kind = MESSAGE_KINDS.iter().position(|known| *known == kind).unwrap_or(0) as u32;
        let row = match (to, to_rank) {
            (Some(to), _) => self.scene.row_of(to.party) as u32,
            (None, Some(rank)) if kind != 0 => *self.first_rows.get(&rank).unwrap_or(&NOBODY),
            _ => NOBODY,
        };
        let span_ns = from.time_ns..to.unwrap_or(from).time_ns;
        let item = Item::over(span_ns, to_rank.unwrap_or(NOBODY), bytes as f64);
        self.messages[self.scene.row_of(from.party)]
            .push(&self.scene.index.store, Item { details: [row, tag, kind], ..item });
    }

    fn wait(&mut self, Wait { kind, party, region, span_ns, wait_ns, cause }: Wait) {
        let (scene, next_key) = (self.scene, self.reasons.len() as u32);
        let (row, cause) = (scene.row_of(party), cause.map(|cause| scene.row_of(cause)));
        let reason = (kind, cause.map_or(NOBODY, |row| row as u32));
        let key = *self.reasons.entry(reason).or_insert(next_key);
        self.waits[row].push(&scene.index.store, Item::over(span_ns.clone(), key, wait_ns as f64));
        let path = *self.paths.entry((row, region)).or_insert_with(|| {
            let path = trace::call_path(scene.run, party.process, region);
            scene.paths_mut().descend(&scene.run.functions, 0, &path)
        });
        let place = Place { row, cause, from_ns: span_ns.start, to_ns: span_ns.end };
        let call = Some(party.process.function_of(region));
        let first = Longest { kind, call, total_ns: 0, wait_ns, place };
        let longest = self.longest.entry((kind, path)).or_insert(first);
        longest.total_ns = longest.total_ns.saturating_add(wait_ns);
        if wait_ns > longest.wait_ns {
            (longest.wait_ns, longest.place) = (wait_ns, place);
        }
    }
}
