//! The one reader of a thread's events.
//!
//! Damage costs the chunk that it is in. The cursor says that events are [lost](Step::Lost), notes a
//! gap, leaves the open calls, and takes up those that the next whole chunk lists. So enters and
//! exits always nest, and time never falls.

use skewline_format::annotation::stray;
use skewline_format::chunk::{Header, Stream};
use skewline_format::payload::{Decoder, EXIT, Event, WORD_BYTES};
use skewline_format::record::{Record, RecordKind};
use skewline_store::Gaps;
use skewline_store::disk::{Chunk, Reader};

use crate::location::Location;
use crate::records::{MALFORMED, chunks};

/// A chunk that claims more open calls than this is damaged: no stack holds them.
const MAX_DEPTH: u32 = 1 << 24;
/// A region that no process defines.
const UNKNOWN_REGION: u32 = u32::MAX;
/// Stands for whichever region a chunk lists in its place.
const SKIMMED_REGION: u32 = u32::MAX - 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Enter(u32),
    Exit(u32),
    /// A call is open whose entry was not read.
    Resume(u32),
    /// One of the kinds that were asked for. None of those may have text or a list.
    Record(Record<'static>),
    /// Nothing is known from here until the next `Found`.
    Lost,
    Found,
    /// The calls that are still open are known to have lasted until now.
    End,
}

/// The open calls, which a cursor keeps up to date.
pub trait Stack {
    /// The time since the last call of this was spent in the innermost call.
    fn pass_to(&mut self, _ticks: u64) {}
    /// If so, [`Cursor::next_but_calls`] stops at each enter and exit after all.
    fn is_full(&self) -> bool {
        false
    }
    fn enter(&mut self, region: u32, is_resumed: bool);
    /// Outermost first.
    fn regions(&self) -> Vec<u32>;
    /// Returns the region, unless none was open.
    fn exit(&mut self) -> Option<u32>;

    /// Takes the enters and exits that come next and before `until`, and returns the ticks then.
    #[inline]
    fn follow(&mut self, words: &mut Decoder, mut ticks: u64, until: u64) -> u64 {
        words.words(|region, step| {
            let is_due = step < until - ticks;
            if is_due {
                ticks += step;
                if region == EXIT { _ = self.exit() } else { self.enter(region, false) }
            }
            is_due
        });
        ticks
    }
}

/// The regions, outermost first.
impl Stack for Vec<u32> {
    fn regions(&self) -> Vec<u32> {
        self.clone()
    }

    #[inline(always)]
    fn enter(&mut self, region: u32, _: bool) {
        self.push(region);
    }

    #[inline(always)]
    fn exit(&mut self) -> Option<u32> {
        self.pop()
    }
}

#[derive(PartialEq)]
enum State {
    /// The open calls are yet to be learnt from a chunk's opening.
    Starting,
    Reading,
    Lost,
    /// Before the chunk is read, so many calls are to be left, and these taken up, innermost first.
    Resuming(usize, Vec<u32>, Vec<u8>),
    Ended,
}

pub struct Cursor<'a, S = Vec<u32>> {
    pub location: Location<'a>,
    pub stack: S,
    /// Of the last step.
    pub ticks: u64,
    /// No step from here on is taken. It may be moved on once the cursor has got there.
    pub until: u64,
    pub gaps: Gaps,
    payload: Vec<u8>,
    offset: usize,
    state: State,
    /// What is wrong before this is no gap.
    from: u64,
    chunks: std::iter::Peekable<Box<dyn Iterator<Item = Chunk> + Send + 'a>>,
    next_sequence: u32,
    /// What the sequence numbers of the tail count from, if that is read too.
    tail_sequence: Option<u32>,
    is_damaged: bool,
    /// How many more lost calls may be made up. No more can be exited than there are words.
    spare_unknowns: Option<usize>,
    reader: Option<Reader>,
}

/// The depth and the regions that a payload starts with.
fn opening(payload: &[u8]) -> (u32, Vec<u32>) {
    match Decoder::new(payload).next_of(|kind| kind == RecordKind::Opening) {
        Some((_, Event::Record(Record::Opening { depth, regions }))) => {
            (depth, regions.iter().take(depth as usize).collect())
        }
        _ => (0, Vec::new()),
    }
}

impl<'a, S: Stack> Cursor<'a, S> {
    /// It holds no file open, since thousands may be read side by side.
    pub fn new(location: Location<'a>, stack: S) -> Self {
        let all: Box<dyn Iterator<Item = Chunk> + Send> =
            Box::new(location.process.unbundled(&location.thread.events));
        Cursor {
            location,
            stack,
            ticks: 0,
            until: u64::MAX,
            gaps: Gaps::default(),
            payload: Vec::new(),
            offset: 0,
            state: State::Starting,
            from: 0,
            chunks: all.peekable(),
            next_sequence: 0,
            tail_sequence: None,
            is_damaged: false,
            spare_unknowns: None,
            reader: None,
        }
    }

    /// It starts a little before the ticks `from`, where the open calls are known.
    pub fn near(location: Location<'a>, stack: S, from: u64) -> Self {
        let (Location { process, thread }, mut reader) = (location, location.process.reader());
        let starting = |ticks| chunks(process, &thread.events, &(ticks..u64::MAX));
        // Deep in a recursion a chunk does not list all open calls, so start from one that does.
        let (mut ticks, mut next_sequence) = (from, 0);
        while let Some(lead) = starting(ticks).next().filter(|it| it.header.first_ticks < ticks) {
            next_sequence = lead.header.sequence;
            match reader.read(&lead).map(opening) {
                Ok((depth, listed)) if listed.len() < depth as usize => {
                    ticks = lead.header.first_ticks
                }
                _ => break,
            }
        }
        let all: Box<dyn Iterator<Item = Chunk> + Send> = Box::new(starting(ticks));
        let (chunks, reader) = (all.peekable(), Some(reader));
        Cursor { from, chunks, next_sequence, reader, ..Cursor::new(location, stack) }
    }

    /// It goes on into the thread's tail, if there is one. The events before that are lost.
    pub fn with_tail(self) -> Self {
        let Location { process, thread } = self.location;
        let Some(_) = process.bounds.tail_ticks() else { return self };
        let all: Box<dyn Iterator<Item = Chunk> + Send> =
            Box::new(self.chunks.chain(process.unbundled(&thread.tail)));
        let next =
            thread.events.last().map_or(0, |it| it.header.sequence.wrapping_add(it.count() as u32));
        Cursor { chunks: all.peekable(), tail_sequence: Some(next), ..self }
    }

    /// All the events that lead up to the thread's end with none lost to the size limit.
    pub fn last_moments(location: Location<'a>, stack: S) -> Self {
        let cursor = Cursor::new(location, stack);
        let Some(first) = location.thread.tail.first().filter(|it| it.header.sequence > 0) else {
            return cursor.with_tail();
        };
        let tail: Box<dyn Iterator<Item = Chunk> + Send> =
            Box::new(location.process.unbundled(&location.thread.tail));
        Cursor {
            chunks: tail.peekable(),
            next_sequence: first.header.sequence,
            tail_sequence: Some(0),
            ..cursor
        }
    }

    fn sequence(&self, header: &Header) -> u32 {
        header
            .sequence
            .wrapping_add(self.tail_sequence.filter(|_| header.stream == Stream::TAIL).unwrap_or(0))
    }

    fn reaches_end(&self) -> bool {
        self.tail_sequence.is_some() && self.location.process.bounds.tail_ticks().is_some()
    }

    #[inline]
    pub fn time_ns(&self) -> u64 {
        self.location.process.clock.time_ns(self.ticks)
    }

    pub fn is_damaged(&self) -> bool {
        self.is_damaged
    }

    /// Whether the calls that are open at the end were open until the thread's end.
    pub fn is_whole(&self) -> bool {
        !self.is_damaged && (self.location.process.is_recorded_to_end || self.reaches_end())
    }

    pub fn has_ended(&self) -> bool {
        self.state == State::Ended
    }

    /// The next step but for plain enters and exits, which it passes the quick way.
    #[inline(always)]
    pub fn next_but_calls(&mut self, wanted: impl Fn(RecordKind) -> bool + Copy) -> Option<Step> {
        self.advance::<true>(wanted)
    }

    /// `None` at `until`, and after the end.
    #[inline(always)]
    pub fn next(&mut self, wanted: impl Fn(RecordKind) -> bool + Copy) -> Option<Step> {
        self.advance::<false>(wanted)
    }

    #[inline(always)]
    fn advance<const SKIPS: bool>(
        &mut self,
        wanted: impl Fn(RecordKind) -> bool + Copy,
    ) -> Option<Step> {
        loop {
            let mut decoder = Decoder::new(&self.payload[self.offset..]);
            if SKIPS && self.ticks < self.until {
                self.ticks = self.stack.follow(&mut decoder, self.ticks, self.until);
                self.offset = self.payload.len() - decoder.remaining_bytes();
            }
            let Some((step, event)) =
                decoder.next_of(|kind| kind == RecordKind::StrayEnd || wanted(kind))
            else {
                match self.between_chunks()? {
                    Some(step) => return Some(step),
                    None => continue,
                }
            };
            let ticks = self.ticks.saturating_add(step);
            self.stack.pass_to(ticks.min(self.until));
            if ticks >= self.until {
                return None;
            }
            (self.ticks, self.offset) = (ticks, self.payload.len() - decoder.remaining_bytes());
            match event {
                Event::Enter(region) => {
                    self.stack.enter(region.max(1), false);
                    if !SKIPS || self.stack.is_full() {
                        return Some(Step::Enter(region.max(1)));
                    }
                }
                Event::Exit
                    if let Some(region) = self.stack.exit()
                        && (!SKIPS || self.stack.is_full()) =>
                {
                    return Some(Step::Exit(region));
                }
                Event::Exit | Event::Record(Record::Elapse {}) => {}
                Event::Record(Record::StrayEnd { name, problem }) if ticks >= self.from => {
                    report_stray(name, problem, &mut self.gaps)
                }
                Event::Record(Record::StrayEnd { .. }) => {}
                Event::Record(record) => {
                    return Some(Step::Record(record.detached().expect("it has only numbers")));
                }
            }
        }
    }

    /// False if that is not before `until`.
    fn reach(&mut self, ticks: u64) -> bool {
        let ticks = ticks.max(self.ticks);
        self.stack.pass_to(ticks.min(self.until));
        self.ticks = if ticks < self.until { ticks } else { self.ticks };
        ticks < self.until
    }

    /// `None` if it cannot go on, and `Some(None)` if it goes on without a step.
    #[cold]
    fn between_chunks(&mut self) -> Option<Option<Step>> {
        let is_malformed = self.offset < self.payload.len();
        self.payload.clear();
        self.offset = 0;
        let next = self.chunks.peek().map(|chunk| chunk.header);
        let is_next = next.is_some_and(|header| self.sequence(&header) == self.next_sequence);
        let last_ticks = if self.reaches_end() {
            self.location.end_ticks()
        } else {
            self.location.last_known_ticks()
        };
        Some(match (&mut self.state, next) {
            (State::Ended, _) => return None,
            _ if is_malformed => self.lose(Some((self.ticks, MALFORMED.to_owned()))),
            (State::Resuming(exits @ 1.., ..), _) => {
                *exits -= 1;
                self.stack.exit().map(Step::Exit)
            }
            (State::Resuming(_, regions, payload), _) => {
                let region = regions.pop().inspect(|&region| self.stack.enter(region, true));
                if region.is_none() {
                    (self.payload, self.state) = (std::mem::take(payload), State::Reading);
                }
                region.map(Step::Resume)
            }
            (State::Lost, _) if let Some(region) = self.stack.exit() => Some(Step::Exit(region)),
            (state, None) => {
                let end = if *state == State::Lost { 0 } else { last_ticks };
                self.reach(end).then_some(())?;
                self.state = State::Ended;
                Some(Step::End)
            }
            (State::Starting | State::Reading, Some(next)) if !is_next => {
                if next.stream == Stream::TAIL {
                    self.reach(self.location.last_known_ticks()).then_some(())?;
                }
                self.lose(None)
            }
            (_, Some(next)) => {
                self.reach(next.first_ticks).then_some(())?;
                let chunk = self.chunks.next()?;
                self.load(&chunk)
                    .unwrap_or_else(|problem| self.lose(Some((next.last_ticks, problem))))
            }
        })
    }

    /// The problem comes with the ticks up to which it reaches. The store reports missing chunks.
    fn lose(&mut self, problem: Option<(u64, String)>) -> Option<Step> {
        if let Some((_, problem)) = problem.filter(|&(ticks, _)| ticks >= self.from) {
            self.gaps.damaged(&self.location.process.file_name, problem);
        }
        self.payload.clear();
        self.is_damaged = true;
        (std::mem::replace(&mut self.state, State::Lost) != State::Lost).then_some(Step::Lost)
    }

    fn load(&mut self, chunk: &Chunk) -> Result<Option<Step>, String> {
        let mut passing = None;
        let reader =
            self.reader.as_mut().unwrap_or_else(|| passing.insert(self.location.process.reader()));
        reader.read_into(chunk, &mut self.payload).map_err(|error| error.to_string())?;
        self.next_sequence = self.sequence(&chunk.header).wrapping_add(1);
        let (depth, mut regions) = opening(&self.payload);
        if depth >= MAX_DEPTH {
            return Err(format!("a chunk claims {MAX_DEPTH} open calls or more"));
        }
        let mut exits = 0;
        if self.state == State::Reading {
            if regions.len() < depth as usize {
                return Ok(None);
            }
            // After a jump out of a half-written event, the runtime puts things right with a new chunk.
            let open = self.stack.regions();
            let kept = open
                .iter()
                .zip(&regions)
                .take_while(|&(&open, &listed)| open == listed.max(1) || open == SKIMMED_REGION)
                .count();
            exits = open.len() - kept;
            regions.drain(..kept);
        } else {
            let words = |it: &Chunk| it.count() * it.header.plain_bytes as usize / WORD_BYTES;
            let events = &self.location.thread.events;
            let spare = self.spare_unknowns.get_or_insert_with(|| events.iter().map(words).sum());
            let unknowns = (depth as usize - regions.len()).min((*spare).max(1));
            *spare = spare.saturating_sub(unknowns);
            regions.extend(std::iter::repeat_n(UNKNOWN_REGION, unknowns));
        }
        let regions = regions.into_iter().rev().map(|region| region.max(1)).collect();
        let resuming = State::Resuming(exits, regions, std::mem::take(&mut self.payload));
        Ok((std::mem::replace(&mut self.state, resuming) == State::Lost).then_some(Step::Found))
    }
}

impl Cursor<'_> {
    /// As the next, and faster, but the calls that it enters have no names on the stack.
    #[inline]
    pub fn skim_plain(&mut self, is_plain: impl Fn(u32) -> bool) {
        let (mut decoder, mut ticks) = (Decoder::new(&self.payload[self.offset..]), self.ticks);
        let kept = self.stack.iter().rposition(|&open| !is_plain(open)).map_or(0, |last| last + 1);
        let mut depth = self.stack.len() - kept;
        decoder.words(|region, step| {
            let is_passed = is_plain(region) & ((region != EXIT) | (depth > 0));
            if is_passed {
                (ticks, depth) =
                    (ticks.saturating_add(step), depth + 2 * usize::from(region != EXIT) - 1);
            }
            is_passed
        });
        self.stack.resize(kept + depth, SKIMMED_REGION);
        (self.ticks, self.offset) = (ticks, self.payload.len() - decoder.remaining_bytes());
    }

    /// Passes the enters and exits of plain regions that come next and before the ticks `until`.
    #[inline]
    pub fn pass_plain(&mut self, until: u64, is_plain: impl Fn(u32) -> bool) {
        let (mut decoder, stack) = (Decoder::new(&self.payload[self.offset..]), &mut self.stack);
        let mut ticks = self.ticks;
        decoder.words(|region, step| {
            let is_passed = step < until.saturating_sub(ticks)
                && match region {
                    EXIT => stack.pop_if(|open| is_plain(*open)).is_some(),
                    _ => is_plain(region).then(|| stack.push(region)).is_some(),
                };
            ticks += if is_passed { step } else { 0 };
            is_passed
        });
        (self.ticks, self.offset) = (ticks, self.payload.len() - decoder.remaining_bytes());
    }
}

#[cold]
fn report_stray(name: &[u8], problem: u32, gaps: &mut Gaps) {
    let what = match problem {
        stray::NOT_OPEN => "had no begin in its thread, and was ignored",
        stray::OUT_OF_ORDER => "came before that of a region inside it; both have their true times",
        _ => "came from inside a library call that the region surrounds, and was ignored",
    };
    let message = format!("the end of `{}` {what}", String::from_utf8_lossy(name));
    gaps.add("unmatched-regions", 1, message);
}
