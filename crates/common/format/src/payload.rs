//! The payload of a chunk: a sequence of 32-bit little-endian words.
//!
//! | High 16 bits    | Low 16 bits             | Meaning                                   |
//! | --------------- | ----------------------- | ----------------------------------------- |
//! | 0               | ticks since last event  | exit the innermost region                 |
//! | 1 to `0xFEFF`   | ticks since last event  | enter that region                         |
//! | `0xFF00` + kind | bytes that follow       | a [`Record`], padded to a whole word      |

use crate::record::{Record, RecordKind};
use crate::wire::{Reader, Writer};

pub const WORD_BYTES: usize = 4;
/// The longest time step that a word holds.
pub const MAX_WORD_TICKS: u64 = 0xffff;
/// The largest region id that a word holds.
pub const MAX_WORD_REGION: u32 = 0xfeff;
/// The region field of an exit.
pub const EXIT: u32 = 0;
/// No record is longer, with its first word and padding.
pub const MAX_RECORD_BYTES: usize = WORD_BYTES + 0x10000;

/// The word that enters `region`, or exits for [`EXIT`]. Both values must fit.
#[inline(always)]
pub const fn word(region: u32, ticks: u64) -> u32 {
    region << 16 | ticks as u32
}

/// Writes `record`, which happened `ticks` after the event before it, at the start of `buffer`.
/// Returns the bytes used, or `None` if it does not fit.
#[inline(always)]
pub fn encode(record: &Record, ticks: u64, buffer: &mut [u8]) -> Option<usize> {
    try_encode(record, ticks, buffer).ok()
}

/// The bytes that `record` takes with a step of 0.
pub fn size(record: &Record) -> usize {
    let (Ok(bytes) | Err(bytes)) = try_encode(record, 0, &mut []);
    bytes
}

/// As [`encode`], but the error is the bytes that it would take.
#[inline(always)]
pub fn try_encode(record: &Record, ticks: u64, buffer: &mut [u8]) -> Result<usize, usize> {
    let (head, body) = buffer.split_at_mut_checked(WORD_BYTES).unwrap_or_default();
    let mut writer = Writer::new(body);
    writer.number(ticks);
    let kind = record.put(&mut writer);
    let length = writer.length;
    let padded = length.next_multiple_of(WORD_BYTES);
    let bytes = WORD_BYTES + padded;
    match body.get_mut(length..).and_then(<[u8]>::first_chunk_mut::<3>) {
        // One store, where `fill` would call `memset`.
        Some(padding) => *padding = [0; 3],
        None => body.get_mut(length..padded).ok_or(bytes)?.fill(0),
    }
    let length = u16::try_from(length).or(Err(bytes))?;
    *head.first_chunk_mut().ok_or(bytes)? =
        ((0xff00 | u32::from(kind)) << 16 | u32::from(length)).to_le_bytes();
    Ok(bytes)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event<'a> {
    Enter(u32),
    Exit,
    Record(Record<'a>),
}

/// Yields each event with the ticks since the one before.
#[derive(Clone)]
pub struct Decoder<'a> {
    rest: &'a [u8],
}

impl<'a> Decoder<'a> {
    pub fn new(payload: &'a [u8]) -> Self {
        Self { rest: payload }
    }

    /// Once the iterator has ended: whether it read the whole payload, or met a malformed record.
    pub fn is_complete(&self) -> bool {
        self.rest.is_empty()
    }

    /// A new decoder can go on from here.
    pub fn remaining_bytes(&self) -> usize {
        self.rest.len()
    }

    /// Hands every enter and exit word up to the next record to `each`, as region and ticks. This
    /// is the quick way through a chunk: it builds no [`Event`]. It stops before a word that `each`
    /// refuses.
    #[inline(always)]
    pub fn words(&mut self, mut each: impl FnMut(u32, u64) -> bool) {
        while let Some((word, rest)) = self.rest.split_first_chunk() {
            let word = u32::from_le_bytes(*word);
            if word >> 16 > MAX_WORD_REGION || !each(word >> 16, u64::from(word as u16)) {
                break;
            }
            self.rest = rest;
        }
    }

    /// A decoder of no more than the next `count` words.
    pub fn first(&self, count: u64) -> Self {
        Self::new(self.rest.get(..(count as usize).saturating_mul(WORD_BYTES)).unwrap_or(self.rest))
    }

    pub fn skip_words(&mut self, count: u64) {
        self.rest = &self.rest[self.first(count).rest.len()..];
    }

    /// Only the records, for streams that have neither calls nor times.
    pub fn records(self) -> impl Iterator<Item = Record<'a>> {
        self.filter_map(|(_, event)| match event {
            Event::Record(record) => Some(record),
            _ => None,
        })
    }

    /// The next event. A record that is not `wanted` is not decoded, and comes as `Elapse`.
    #[inline(always)]
    pub fn next_of(&mut self, wanted: impl Fn(RecordKind) -> bool) -> Option<(u64, Event<'a>)> {
        let (word, mut rest) = self.rest.split_first_chunk()?;
        let word = u32::from_le_bytes(*word);
        let (high, low) = (word >> 16, word as u16);
        let item = match high {
            EXIT => (u64::from(low), Event::Exit),
            1..=MAX_WORD_REGION => (u64::from(low), Event::Enter(high)),
            _ => {
                let length = usize::from(low);
                let (body, after) = rest.split_at_checked(length.next_multiple_of(WORD_BYTES))?;
                rest = after;
                let mut reader = Reader(&body[..length]);
                let ticks = reader.number()?;
                let wanted = |kind| kind == RecordKind::Enter || wanted(kind);
                match Record::get(high as u8, &mut reader, wanted)? {
                    Record::Enter { region } => (ticks, Event::Enter(region)),
                    record => (ticks, Event::Record(record)),
                }
            }
        };
        self.rest = rest;
        Some(item)
    }
}

impl<'a> Iterator for Decoder<'a> {
    type Item = (u64, Event<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.next_of(|_| true)
    }
}
