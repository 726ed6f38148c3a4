//! A thread's events, one at a time.

use skewline_format::record::Record;
use skewline_format::stream::{Decoder, EXIT, Event, MAX_WORD_REGION, WORD_BYTES};
use skewline_store::disk::Chunk;
use skewline_store::{Process, Thread};

/// The kind and the fields of the record that starts `words`, and the words after it, if it is one
/// of those that say what an MPI call does and takes no time.
#[inline(always)]
pub(crate) fn mpi_record(words: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    /// From `Send` to `Failed`.
    const KINDS: std::ops::RangeInclusive<u8> = 72..=80;
    let (&[low, high, kind, 0xff], rest) = words.split_first_chunk()? else { return None };
    let length = usize::from(u16::from_le_bytes([low, high]));
    let (body, after) = rest.split_at_checked(length.next_multiple_of(WORD_BYTES))?;
    let [0, fields @ ..] = &body[..length] else { return None };
    KINDS.contains(&kind).then_some((kind, fields, after))
}

/// Passes over such records. They outnumber the enters of an MPI program.
#[inline(always)]
pub(crate) fn after_mpi(mut words: &[u8]) -> &[u8] {
    while let Some((.., after)) = mpi_record(words) {
        words = after;
    }
    words
}

/// It stops at the first damage: with calls missing, later ones would be matched wrongly.
pub(crate) struct Events<'a> {
    process: &'a Process,
    end_ns: u64,
    chunks: Box<dyn Iterator<Item = Chunk> + Send + 'a>,
    next_chunk: usize,
    payload: Vec<u8>,
    offset: usize,
    pub ticks: u64,
    pub is_damaged: bool,
}

impl<'a> Events<'a> {
    pub fn new(process: &'a Process, thread: &'a Thread, end_ns: u64) -> Events<'a> {
        Events {
            process,
            end_ns,
            chunks: Box::new(process.unbundled(&thread.events)),
            next_chunk: 0,
            payload: Vec::new(),
            offset: 0,
            ticks: 0,
            is_damaged: false,
        }
    }

    /// Whether the calls that are open after the last event were open until the thread's end.
    pub fn is_whole(&self) -> bool {
        !self.is_damaged && self.process.is_recorded_to_end
    }

    pub fn end_ns(&self) -> u64 {
        self.end_ns.max(self.process.clock.time_ns(self.ticks))
    }

    /// Passes over enters and exits up to the next record, and returns the last one's region.
    pub fn skip_words(&mut self) -> Option<u32> {
        let (mut decoder, mut last) = (Decoder::new(&self.payload[self.offset..]), None);
        let mut ticks = self.ticks;
        decoder.words(|region, step| (last, ticks) = (Some(region), ticks.wrapping_add(step)));
        (self.offset, self.ticks) = (self.payload.len() - decoder.remaining_bytes(), ticks);
        last
    }

    /// The next event other than those records of MPI that take no time.
    #[inline(always)]
    pub fn next_but_mpi(&mut self) -> Option<Event<'static>> {
        self.leave(after_mpi(self.rest()).len());
        match self.word() {
            Some(EXIT) => Some(Event::Exit),
            Some(region) => Some(Event::Enter(region)),
            None => self.next(),
        }
    }

    /// What is left of the present chunk.
    #[inline(always)]
    pub fn rest(&self) -> &[u8] {
        &self.payload[self.offset..]
    }

    /// Passes over events that take no time, and leaves so much of the chunk.
    #[inline(always)]
    pub fn leave(&mut self, bytes: usize) {
        self.offset = self.payload.len() - bytes;
    }

    /// Takes the next event if it is a one-word enter or exit, and returns its region.
    #[inline(always)]
    pub fn word(&mut self) -> Option<u32> {
        let word = u32::from_le_bytes(*self.payload[self.offset..].first_chunk()?);
        (word >> 16 <= MAX_WORD_REGION).then(|| {
            self.offset += WORD_BYTES;
            self.ticks = self.ticks.saturating_add(u64::from(word as u16));
            word >> 16
        })
    }

    #[cold]
    fn load(&mut self) -> Option<()> {
        let chunk = self.chunks.next().filter(|_| !self.is_damaged)?;
        // A reader for each chunk keeps a job of many ranks from holding a file and buffers for each.
        let mut reader = self.process.reader();
        let payload =
            reader.read(&chunk).ok().filter(|_| chunk.header.sequence as usize == self.next_chunk);
        self.is_damaged = payload.is_none();
        payload?.clone_into(&mut self.payload);
        (self.offset, self.ticks, self.next_chunk) =
            (0, chunk.header.first_ticks, self.next_chunk + 1);
        Some(())
    }
}

impl Iterator for Events<'_> {
    /// Records that borrow from their chunk come as `Elapse`.
    type Item = Event<'static>;

    #[inline]
    fn next(&mut self) -> Option<Event<'static>> {
        while self.offset == self.payload.len() {
            self.load()?;
        }
        let mut decoder = Decoder::new(&self.payload[self.offset..]);
        let Some((ticks, event)) = decoder.next() else {
            self.is_damaged = true;
            return None;
        };
        self.offset = self.payload.len() - decoder.remaining_bytes();
        self.ticks = self.ticks.saturating_add(ticks);
        Some(match event {
            Event::Enter(region) => Event::Enter(region),
            Event::Exit => Event::Exit,
            Event::Record(record) => Event::Record(detached(record)),
        })
    }
}

#[inline]
fn detached(record: Record) -> Record<'static> {
    macro_rules! copy {
        ($($name:ident { $($field:ident)* })*) => {
            match record {
                $(Record::$name { $($field),* } => Record::$name { $($field),* },)*
                _ => Record::Elapse {},
            }
        };
    }
    copy! {
        Polls { region count inside_ticks spin_ticks span_ticks }
        Send { communicator peer tag bytes request flags }
        Receive { communicator peer tag request flags }
        Done { request peer tag flags }
        Request { request action }
        Collective { communicator pattern root bytes request flags }
        Access { window kind peer bytes }
        Epoch { window action peer }
        FileAccess { file kind bytes }
        Failed {}
        Wait { kind object holder }
        Release { object }
        Share { team member }
        GpuCall { correlation flags }
        GpuCallFailed { correlation }
        KernelCount { name counter bits }
        Kernel {
            age_ns duration_ns device context stream correlation name grid_x grid_y grid_z block_x
            block_y block_z registers_per_thread static_shared_bytes dynamic_shared_bytes local_bytes
        }
        GpuCopy { age_ns duration_ns device context stream correlation kind flags bytes }
    }
}
