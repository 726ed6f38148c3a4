//! Holding a thread's events back while one of them is incomplete.
//!
//! OTF2 says what a nonblocking receive or collective is about only at its completion. A run says
//! so at its start, since that is the order in which operations match.

use std::collections::VecDeque;
use std::io;

use rustc_hash::FxHashMap;
use skewline_format::chunk::Stream;
use skewline_format::record::Record;
use skewline_store::ProcessWriter;

use super::streams::StreamWriter;

/// An operation that stays open for more events than this is given up.
const MAX_ITEMS: usize = 1 << 19;

pub(super) enum Item {
    Enter(u32),
    Exit,
    Record(Record<'static>),
    /// The start of a request, or of what may be a wait.
    Blank(u64),
    Nothing,
}

pub(super) struct Backlog {
    stream: StreamWriter,
    items: VecDeque<(u64, Item)>,
    /// How many items have left.
    passed: u64,
    /// By request: the number of its item.
    blanks: FxHashMap<u64, u64>,
    /// Requests of which nothing more became known in time.
    pub given_up: u64,
}

impl Backlog {
    pub fn new(thread: u32) -> Backlog {
        let (stream, blanks) = (StreamWriter::new(Stream::EVENTS, thread), FxHashMap::default());
        Backlog { stream, items: VecDeque::new(), passed: 0, blanks, given_up: 0 }
    }

    pub fn push(&mut self, file: &mut ProcessWriter, ticks: u64, item: Item) -> io::Result<()> {
        if let Item::Blank(request) = item {
            self.given_up += u64::from(self.fill(request, Item::Nothing));
            self.blanks.insert(request, self.passed + self.items.len() as u64);
        }
        self.items.push_back((ticks, item));
        self.write(file, MAX_ITEMS)
    }

    /// False if the request has no blank, or no longer.
    pub fn fill(&mut self, request: u64, item: Item) -> bool {
        let Some(number) = self.blanks.remove(&request) else { return false };
        self.items[(number - self.passed) as usize].1 = item;
        true
    }

    /// Writes up to the first blank, and beyond it while more than `most` items are left.
    fn write(&mut self, file: &mut ProcessWriter, most: usize) -> io::Result<()> {
        while let Some((ticks, item)) = self.items.front() {
            match item {
                Item::Enter(region) => self.stream.enter(file, *ticks, *region)?,
                Item::Exit => self.stream.exit(file, *ticks)?,
                Item::Record(record) => self.stream.record(file, *ticks, record)?,
                Item::Blank(_) if self.items.len() <= most => break,
                Item::Blank(request) => {
                    self.blanks.remove(request);
                    self.given_up += 1;
                }
                Item::Nothing => {}
            }
            self.items.pop_front();
            self.passed += 1;
        }
        Ok(())
    }

    pub fn finish(&mut self, file: &mut ProcessWriter) -> io::Result<()> {
        self.write(file, 0)?;
        self.stream.flush(file)
    }
}
