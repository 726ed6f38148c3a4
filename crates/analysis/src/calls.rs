//! Replaying a thread's enter and exit events.

use std::ops::Range;

use rustc_hash::FxHashMap;
use skewline_format::record::Record;
use skewline_format::stream::{Decoder, EXIT, Event};
use skewline_store::disk::Chunk;
use skewline_store::{Functions, Process, Thread};

use crate::counters::Tracks;
use crate::profile::Part;
use crate::regions::report_stray;
use crate::selection::overlap;
use crate::stacks::place;
use crate::{Measures, NodeId, Tree};

/// A region that no process defines.
const UNKNOWN_REGION: u32 = u32::MAX;
/// A chunk that claims more open calls than this is damaged: no stack holds them.
const MAX_DEPTH: u32 = 1 << 24;

/// A call path in the process's own ids, laid out for the inner loop.
#[derive(Clone, Copy, Default)]
struct Node {
    ticks: u64,
    calls: u64,
    parent: u32,
    region: u32,
    /// The latest callee's region and node, which spare most enters a hash lookup.
    last_region: u32,
    last_child: u32,
}

struct Replay {
    nodes: Vec<Node>,
    children: FxHashMap<u64, u32>,
    /// By node and counter.
    counts: FxHashMap<(u32, usize), i64>,
    tracks: Tracks,
    /// Ends without a place in the nesting, by name and problem.
    strays: FxHashMap<(Vec<u8>, u32), u64>,
    current: u32,
    now: u64,
    events: u64,
    /// Only what happens in here counts.
    window: Range<u64>,
}

/// The calls in `chunks` of the thread's events lane. The part that has the last chunk also has
/// the time from there to the thread's end.
pub(crate) fn replay(
    process: &Process,
    thread: &Thread,
    functions: &Functions,
    chunks: Range<usize>,
    window: Range<u64>,
) -> Part {
    let mut replay = Replay {
        nodes: vec![Node::default()],
        children: FxHashMap::default(),
        counts: FxHashMap::default(),
        tracks: Tracks::default(),
        strays: FxHashMap::default(),
        current: 0,
        now: 0,
        events: 0,
        window: 0..0,
    };
    let (mut part, mut reader) = (Part::default(), process.reader());
    let mut opens_whole =
        |chunk: &Chunk| match reader.read(chunk).map(|payload| Decoder::new(payload).next()) {
            Ok(Some((_, Event::Record(Record::Opening { depth, regions })))) => {
                regions.iter().count() == depth as usize
            }
            _ => true,
        };
    // Deep in a recursion a chunk does not list all open calls, so start from one that does.
    let own: Vec<Chunk> = process.unbundled(&thread.events[chunks.clone()]).collect();
    let (mut earlier, mut lead_in) =
        (process.unbundled(&thread.events[..chunks.start]), Vec::new());
    while lead_in.last().or(own.first()).is_some_and(|chunk| !opens_whole(chunk))
        && let Some(chunk) = earlier.next_back()
    {
        lead_in.push(chunk);
    }
    let mut expected = None;
    for (index, chunk) in lead_in.iter().rev().chain(&own).enumerate() {
        if index == lead_in.len() {
            replay.window = window.clone();
        }
        let follows = expected.take() == Some(chunk.header.sequence);
        match reader.read(chunk).map(|payload| replay.chunk(chunk, payload, follows)) {
            Ok(true) => expected = Some(chunk.header.sequence.wrapping_add(1)),
            _ if index < lead_in.len() => {}
            Ok(false) => part.gaps.damaged(&process.file_name, "a chunk has a malformed record"),
            Err(error) => part.gaps.damaged(&process.file_name, error),
        }
    }
    let is_last = chunks.end == thread.events.len() && expected.is_some();
    if is_last && (process.is_recorded_to_end || process.bounds.timeline_end.is_some()) {
        let end_ticks =
            process.bounds.within_timeline(thread.end_ticks.unwrap_or(process.end_ticks));
        replay.pass(end_ticks.saturating_sub(replay.now));
    }
    replay.into_part(process, functions, is_last, part)
}

impl Replay {
    #[inline(always)]
    fn child(&mut self, parent: u32, region: u32) -> u32 {
        let node = &self.nodes[parent as usize];
        if node.last_region == region { node.last_child } else { self.find_child(parent, region) }
    }

    #[inline(always)]
    fn find_child(&mut self, parent: u32, region: u32) -> u32 {
        let key = u64::from(parent) << 32 | u64::from(region);
        let known = self.children.get(&key).copied();
        let child = known.unwrap_or_else(|| self.add_child(key, parent, region));
        let node = &mut self.nodes[parent as usize];
        (node.last_region, node.last_child) = (region, child);
        child
    }

    #[cold]
    fn add_child(&mut self, key: u64, parent: u32, region: u32) -> u32 {
        let child = self.nodes.len() as u32;
        self.nodes.push(Node { parent, region, ..Node::default() });
        self.children.insert(key, child);
        child
    }

    /// `follows` says that the calls which are open now are the chunk's own. False if malformed.
    fn chunk(&mut self, chunk: &Chunk, payload: &[u8], follows: bool) -> bool {
        let mut decoder = Decoder::new(payload);
        let before = std::mem::take(&mut self.current);
        self.now = chunk.header.first_ticks;
        let is_inside = self.window.start <= self.now && chunk.header.last_ticks < self.window.end;
        loop {
            if is_inside {
                self.words(&mut decoder);
            }
            let Some((ticks, event)) = decoder.next() else { return decoder.is_complete() };
            self.pass(ticks);
            let counts = u64::from(self.window.contains(&self.now));
            match event {
                Event::Enter(region) => {
                    self.current = self.child(self.current, region.max(1));
                    self.nodes[self.current as usize].calls += counts;
                    self.events += counts;
                }
                Event::Exit => {
                    self.current = self.nodes[self.current as usize].parent;
                    self.events += counts;
                }
                Event::Record(Record::Opening { depth: MAX_DEPTH.., .. }) => return false,
                Event::Record(Record::Opening { depth, regions })
                    if follows && regions.iter().count() < depth as usize =>
                {
                    self.current = before
                }
                Event::Record(Record::Opening { depth, regions }) => {
                    let regions = regions
                        .iter()
                        .chain(std::iter::repeat(UNKNOWN_REGION))
                        .take(depth as usize);
                    self.current = regions.fold(0, |node, region| self.child(node, region.max(1)));
                }
                Event::Record(Record::Polls {
                    region, count, inside_ticks, span_ticks, ..
                }) => self.polls(region.max(1), count.0, inside_ticks.0, span_ticks.0),
                Event::Record(Record::Count { counter: counter @ 1.., change }) if counts > 0 => {
                    let count =
                        self.counts.entry((self.current, counter as usize - 1)).or_default();
                    *count = count.saturating_add(change);
                    self.tracks.add(counter as usize - 1, change);
                }
                Event::Record(Record::Continued {}) => {
                    let calls = &mut self.nodes[self.current as usize].calls;
                    *calls = calls.saturating_sub(counts);
                }
                Event::Record(Record::StrayEnd { name, problem }) if counts > 0 => {
                    *self.strays.entry((name.to_vec(), problem)).or_default() += 1
                }
                Event::Record(Record::Span { region, span_ticks }) if counts > 0 => {
                    let ticks =
                        overlap(&self.window, self.now.saturating_sub(span_ticks)..self.now);
                    let child = self.child(0, region.max(1));
                    let node = &mut self.nodes[child as usize];
                    (node.calls, node.ticks) = (node.calls + 1, node.ticks.wrapping_add(ticks));
                    self.events += 2;
                }
                Event::Record(_) => {}
            }
        }
    }

    /// The inner loop, for a chunk that lies wholly in the window.
    #[inline(never)]
    fn words(&mut self, decoder: &mut Decoder) {
        let (mut current, mut now, mut events) = (self.current, self.now, 0);
        // Loaded one exit ahead, so that a run of short calls does not wait on each lookup in turn.
        let mut caller = self.nodes[current as usize].parent;
        // A copy stays in registers.
        let mut rest = decoder.clone();
        rest.words(|region, ticks| {
            now = now.wrapping_add(ticks);
            events += 1;
            let node = &mut self.nodes[current as usize];
            node.ticks = node.ticks.wrapping_add(ticks);
            if region == EXIT {
                (current, caller) = (caller, self.nodes[caller as usize].parent);
            } else {
                (caller, current) = (current, self.child(current, region));
                self.nodes[current as usize].calls += 1;
            }
        });
        *decoder = rest;
        (self.current, self.now) = (current, now);
        self.events += events;
    }

    /// The caller is given the whole span by the next event, so the polls' time is taken from it.
    fn polls(&mut self, region: u32, count: u64, inside_ticks: u64, span_ticks: u64) {
        let span = self.now..self.now.saturating_add(span_ticks.max(1));
        let share = |value: u64| {
            (u128::from(value) * u128::from(overlap(&self.window, span.clone()))
                / u128::from(span_ticks.max(1))) as u64
        };
        let (calls, ticks) =
            (share(count.min(span_ticks.max(1))), share(inside_ticks.min(span_ticks)));
        let child = self.child(self.current, region) as usize;
        self.nodes[child].calls = self.nodes[child].calls.saturating_add(calls);
        self.nodes[child].ticks = self.nodes[child].ticks.wrapping_add(ticks);
        let caller = &mut self.nodes[self.current as usize];
        caller.ticks = caller.ticks.wrapping_sub(ticks);
        self.events = self.events.saturating_add(calls.saturating_mul(2));
    }

    fn pass(&mut self, ticks: u64) {
        let (node, then) = (&mut self.nodes[self.current as usize], self.now.saturating_add(ticks));
        node.ticks = node.ticks.wrapping_add(overlap(&self.window, self.now..then));
        self.now = then;
    }

    /// Keeps the paths on which something happened in the window.
    fn into_part(
        self,
        process: &Process,
        functions: &Functions,
        is_last: bool,
        mut part: Part,
    ) -> Part {
        let mut is_used = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            is_used[index] |= node.calls > 0 || node.ticks > 0;
            is_used[node.parent as usize] |= is_used[index];
        }
        let mut ids = vec![NodeId::ROOT; self.nodes.len()];
        for (index, node) in
            self.nodes.iter().enumerate().skip(1).filter(|&(index, _)| is_used[index])
        {
            let parent = (ids[node.parent as usize], self.nodes[node.parent as usize].region);
            ids[index] = place(&mut part.tree, (process, functions), parent, node.region);
            let timed_ns = process.clock.duration_ns((node.ticks as i64).max(0) as u64);
            part.tree.add(
                ids[index],
                Measures { is_timed: true, calls: node.calls, timed_ns, ..Measures::default() },
            );
        }
        for (&(node, counter), &count) in
            self.counts.iter().filter(|((node, _), _)| is_used[*node as usize])
        {
            part.tree.count(ids[node as usize], counter, count);
        }
        for ((name, problem), &count) in &self.strays {
            report_stray(name, *problem, count, &mut part.gaps);
        }
        part.totals.tracks = self.tracks.clone();
        part.totals.events = self.events;
        if is_last {
            let open = std::iter::successors(Some(self.current), |&index| {
                Some(self.nodes[index as usize].parent)
            });
            let regions: Vec<u32> = open
                .take_while(|&index| index != 0)
                .map(|index| self.nodes[index as usize].region)
                .collect();
            let mut tree = Tree::default();
            let enter = |parent, &region: &u32| {
                (place(&mut tree, (process, functions), parent, region), region)
            };
            let (innermost, _) = regions.iter().rev().fold((NodeId::ROOT, 0), enter);
            part.totals.open_calls = tree.path(innermost);
            part.totals.is_only_in_regions =
                part.totals.open_calls.iter().all(|&call| functions[call].is_region());
        }
        part
    }
}
