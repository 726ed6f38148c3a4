//! A thread's enters and exits.

use std::ops::Range;

use skewline_format::record::Record;
use skewline_format::stream::{Decoder, Event};
use skewline_store::{FunctionId, Gaps, Process};

use super::{Party, chunks};

/// A chunk that claims more open calls than this is damaged: no stack holds them.
const MAX_DEPTH: u32 = 1 << 24;

pub enum Step<'a> {
    /// If `is_resumed`, the call began before the window or before lost events.
    Enter {
        function: FunctionId,
        region: u32,
        is_resumed: bool,
    },
    Exit {
        function: FunctionId,
    },
    /// `count` calls that found nothing to do, from now on. Later steps may lie within the span.
    Polls {
        function: FunctionId,
        region: u32,
        count: u64,
        inside_ns: u64,
        spin_ns: u64,
        span_ns: u64,
    },
    /// A region that was on no thread's stack ends now.
    Span {
        function: FunctionId,
        duration_ns: u64,
    },
    /// Any other record, such as what an MPI call does, or `Continued`.
    Record(Record<'a>),
}

struct Walk<'a, Each> {
    process: &'a Process,
    window_ns: &'a Range<u64>,
    each: Each,
    open: Vec<u32>,
    /// Whether `each` knows of the open calls.
    is_announced: bool,
    now_ns: u64,
}

/// Hands each step to `each` with its time, which never falls. Enters and exits always balance:
/// open calls are entered at the window's start, and left at its end or the thread's.
pub fn calls(
    party @ Party { process, thread }: Party,
    window_ns: &Range<u64>,
    gaps: &mut Gaps,
    each: impl FnMut(u64, Step),
) {
    let mut walk =
        Walk { process, window_ns, each, open: Vec::new(), is_announced: false, now_ns: 0 };
    let (mut reader, mut expected) = (process.reader(), None);
    for chunk in chunks(process, &thread.events, window_ns) {
        if expected.take() != Some(chunk.header.sequence) {
            walk.leave_all();
        }
        match reader.read(&chunk).map(|payload| walk.chunk(chunk.header.first_ticks, payload)) {
            Ok(true) => expected = Some(chunk.header.sequence.wrapping_add(1)),
            Ok(false) => gaps.damaged(&process.file_name, "a chunk has a malformed record"),
            Err(error) => gaps.damaged(&process.file_name, error),
        }
    }
    if expected.is_some() {
        walk.advance(process.clock.time_ns(party.last_known_ticks()));
    }
    walk.leave_all();
}

impl<Each: FnMut(u64, Step)> Walk<'_, Each> {
    /// Returns whether that time is within the window.
    fn advance(&mut self, time_ns: u64) -> bool {
        let (before_ns, Range { start, end }) = (self.now_ns, self.window_ns.clone());
        self.now_ns = time_ns.max(before_ns);
        if !self.is_announced && self.now_ns >= start && before_ns.max(start) < end {
            self.is_announced = true;
            for &region in &self.open {
                let function = self.process.function_of(region);
                let step = Step::Enter { function, region, is_resumed: true };
                (self.each)(before_ns.max(start), step);
            }
        }
        self.window_ns.contains(&self.now_ns)
    }

    fn exit(&mut self) {
        if let Some(region) = self.open.pop().filter(|_| self.is_announced) {
            let function = self.process.function_of(region);
            (self.each)(self.now_ns.min(self.window_ns.end), Step::Exit { function });
        }
    }

    fn leave_all(&mut self) {
        while !self.open.is_empty() {
            self.exit();
        }
        self.is_announced = false;
    }

    /// False if it is malformed.
    fn chunk(&mut self, mut ticks: u64, payload: &[u8]) -> bool {
        let (process, mut decoder) = (self.process, Decoder::new(payload));
        let duration_ns = |ticks| process.clock.duration_ns(ticks);
        self.now_ns = self.now_ns.max(process.clock.time_ns(ticks));
        for (step, event) in decoder.by_ref() {
            ticks = ticks.saturating_add(step);
            if let Event::Record(Record::Opening { depth, regions }) = event {
                if depth >= MAX_DEPTH {
                    return false;
                }
                if self.open.len() != depth as usize {
                    self.leave_all();
                    self.open.extend(regions.iter());
                    self.open.resize(depth as usize, 0);
                }
                continue;
            }
            let is_inside = self.advance(process.clock.time_ns(ticks));
            if self.now_ns >= self.window_ns.end {
                return true;
            }
            let step = match event {
                Event::Enter(region) => {
                    self.open.push(region);
                    Step::Enter { function: process.function_of(region), region, is_resumed: false }
                }
                Event::Exit => {
                    self.exit();
                    continue;
                }
                Event::Record(Record::Elapse {}) => continue,
                Event::Record(Record::Polls {
                    region,
                    count,
                    inside_ticks,
                    spin_ticks,
                    span_ticks,
                }) => Step::Polls {
                    function: process.function_of(region),
                    region,
                    count: count.0,
                    spin_ns: duration_ns(spin_ticks.0),
                    inside_ns: duration_ns(inside_ticks.0.min(span_ticks.0)),
                    span_ns: duration_ns(span_ticks.0),
                },
                Event::Record(Record::Span { region, span_ticks }) => Step::Span {
                    function: process.function_of(region),
                    duration_ns: duration_ns(span_ticks),
                },
                Event::Record(record) => Step::Record(record),
            };
            if is_inside {
                (self.each)(self.now_ns, step);
            }
        }
        decoder.is_complete()
    }
}
