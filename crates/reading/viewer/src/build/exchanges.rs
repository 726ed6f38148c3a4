//! Each thread's messages, waits and stretches of the critical path.

use rustc_hash::FxHashMap;
use skewline_model::{LocationId, NodeId, Selection};
use skewline_query::bounds::timeline_end_ns;
use skewline_query::causality::mpi::Message;
use skewline_query::causality::{self, Dependency, Event, Point, Sites};
use skewline_store::FunctionId;

use crate::index::{Collector, Exchanges, Item, NOBODY, Place, message_key};
use crate::view::View;

const FEW: usize = 4;

/// The waits of one kind on one call path, for one cause.
pub struct Longest {
    pub kind: &'static str,
    pub call: Option<FunctionId>,
    pub total_ns: u64,
    /// The longest few with their times, the longest first.
    pub few: Vec<(u64, Place)>,
}

struct Gatherer<'a> {
    view: &'a View<'a>,
    messages: Vec<Collector>,
    waits: Vec<Collector>,
    reasons: FxHashMap<(&'static str, u32), u32>,
    first_rows: FxHashMap<u32, u32>,
    sites: &'a Sites<'a>,
    /// Each point's thread and path.
    points: FxHashMap<Point, (LocationId, NodeId)>,
    longest: FxHashMap<(u32, NodeId), Longest>,
}

/// `streams` are those of the rows that follow the threads.
pub fn collect(view: &View, streams: &[LocationId]) -> (Exchanges, Vec<Longest>) {
    let (run, store) = (view.run, &view.index.store);
    let collectors = || Vec::from_iter(view.threads.iter().map(|_| Collector::default()));
    let ranks = view.threads.iter().enumerate().rev();
    let sites = &Sites::new(run);
    let mut all = Gatherer {
        sites,
        view,
        messages: collectors(),
        waits: collectors(),
        reasons: FxHashMap::default(),
        first_rows: ranks
            .filter_map(|(row, location)| Some((location.process.rank?, row as u32)))
            .collect(),
        points: FxHashMap::default(),
        longest: FxHashMap::default(),
    };
    let mut critical = collectors();
    critical.extend(streams.iter().map(|_| Collector::default()));
    let stream_rows = FxHashMap::from_iter(streams.iter().copied().zip(view.threads.len()..));
    // The path is traced back from the end, which a timeline that was cut short lacks.
    let scope = (&Selection::default(), timeline_end_ns(run).is_none());
    causality::follow(run, scope, sites, |event| match event {
        Event::Message(message) => all.message(message),
        Event::Wait(wait, kind) => all.wait(wait, kind),
        Event::Critical(location, span_ns) => {
            let row = stream_rows.get(&location).copied().unwrap_or_else(|| view.row_of(location));
            critical[row].push(store, Item::over(span_ns, 0, 0.0))
        }
    });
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
        let row = match (to, to_rank) {
            (Some(to), _) => self.view.row_of(to.location.id()) as u32,
            (None, Some(rank)) if kind != "send" => *self.first_rows.get(&rank).unwrap_or(&NOBODY),
            _ => NOBODY,
        };
        let span_ns = from.time_ns..to.unwrap_or(from).time_ns;
        let item = Item::over(span_ns, message_key(kind, to_rank), bytes as f64);
        self.messages[self.view.row_of(from.location.id())]
            .push(&self.view.index.store, Item { details: [row, tag], ..item });
    }

    fn resolve(&mut self, point: Point) -> (LocationId, NodeId) {
        *self.points.entry(point).or_insert_with(|| {
            let (thread, path) = self.sites.resolve(point);
            (thread, self.view.path(NodeId::ROOT, &path))
        })
    }

    fn wait(
        &mut self,
        Dependency { waiter, cause, span_ns, wait_ns, .. }: Dependency,
        kind: &'static str,
    ) {
        let (view, next_key, path) = (self.view, self.reasons.len() as u32, self.resolve(waiter).1);
        let (row, cause) =
            (view.row_of(waiter.location), cause.map(|it| view.row_of(self.resolve(it).0)));
        let reason = (kind, cause.map_or(NOBODY, |row| row as u32));
        let key = *self.reasons.entry(reason).or_insert(next_key);
        self.waits[row].push(&view.index.store, Item::over(span_ns.clone(), key, wait_ns as f64));
        let place = Place { row, cause, from_ns: span_ns.start, to_ns: span_ns.end };
        let call = Some(view.paths().tree[path].function);
        let first = Longest { kind, call, total_ns: 0, few: Vec::new() };
        let longest = self.longest.entry((key, path)).or_insert(first);
        longest.total_ns = longest.total_ns.saturating_add(wait_ns);
        let rank = longest.few.partition_point(|known| known.0 >= wait_ns);
        longest.few.insert(rank, (wait_ns, place));
        longest.few.truncate(FEW);
    }
}
