//! The run that is mutated. It is made from `seed.txt`, since a measured one differs each time.

use std::fs;
use std::path::Path;

use skewline_format::chunk::{Header, Stream};
use skewline_format::payload::{self, Decoder};
use skewline_format::{SyncPoint, live};
use skewline_store::disk::plain_chunk;

#[derive(Clone)]
pub enum Field {
    Number(u64),
    Wide(u64),
    Text(Vec<u8>),
    List(Vec<u64>),
    Values(Vec<u64>),
}

#[derive(Clone)]
pub enum Item {
    Word {
        region: u32,
    },
    /// The first field is the step.
    Record {
        kind: u8,
        fields: Vec<Field>,
    },
}

#[derive(Clone)]
pub struct Chunk {
    pub header: Header,
    pub items: Vec<Item>,
}

#[derive(Clone)]
pub struct Rank {
    /// The words of the live file's header that follow its marker.
    pub outcome: [u64; 9],
    pub chunks: Vec<Chunk>,
}

fn push_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

impl Field {
    fn parse(word: &str) -> Field {
        let numbers =
            || word[1..word.len() - 1].split_terminator(',').map(|one| one.parse().unwrap());
        match word.as_bytes()[0] {
            b'[' => Field::List(numbers().collect()),
            b'{' => Field::Values(numbers().collect()),
            b'=' => Field::Wide(word[1..].parse().unwrap()),
            b'+' => Field::Number(2 * word[1..].parse::<u64>().unwrap()),
            b'-' => Field::Number(2 * word[1..].parse::<u64>().unwrap() - 1),
            _ => Field::Number(word.parse().unwrap()),
        }
    }

    fn encode(&self, body: &mut Vec<u8>) {
        let mut bytes = Vec::new();
        match self {
            Field::Number(number) => return push_number(body, *number),
            Field::Wide(number) => return body.extend(number.to_le_bytes()),
            Field::Text(text) => bytes.extend(text),
            Field::List(all) => all.iter().for_each(|&number| push_number(&mut bytes, number)),
            Field::Values(all) => bytes.extend(all.iter().flat_map(|value| value.to_le_bytes())),
        }
        push_number(body, bytes.len() as u64);
        body.extend(bytes);
    }
}

impl Item {
    fn parse(line: &str) -> Item {
        let mut fields = vec![Field::Number(0)];
        let mut words = line.splitn(3, ' ');
        let (kind, name) = match (words.next().unwrap(), words.next()) {
            ("<", _) => return Item::Word { region: 0 },
            (">", region) => return Item::Word { region: region.unwrap().parse().unwrap() },
            (kind, name) => (kind.parse().unwrap(), name.unwrap()),
        };
        for (index, part) in words.next().unwrap_or_default().split('"').enumerate() {
            match index % 2 {
                0 => fields.extend(part.split_whitespace().map(Field::parse)),
                _ => fields.push(Field::Text(part.into())),
            }
        }
        let (item, mut bytes) = (Item::Record { kind, fields }, Vec::new());
        item.encode(&mut bytes);
        let read = format!("{:?}", Decoder::new(&bytes).next().expect(line).1);
        assert!(read.trim_start_matches("Record(").starts_with(name), "{line} is {read}");
        item
    }

    fn encode(&self, payload: &mut Vec<u8>) {
        match self {
            Item::Word { region } => payload.extend(payload::word(*region, 40_000).to_le_bytes()),
            Item::Record { kind, fields } => {
                let mut body = Vec::new();
                fields.iter().for_each(|field| field.encode(&mut body));
                payload.extend(
                    payload::word(0xff00 | u32::from(*kind), body.len() as u64 & 0xffff)
                        .to_le_bytes(),
                );
                body.resize(body.len().next_multiple_of(4), 0);
                payload.extend(body);
            }
        }
    }
}

impl Chunk {
    fn payload(&self) -> Vec<u8> {
        let mut payload = Vec::new();
        self.items.iter().for_each(|item| item.encode(&mut payload));
        payload
    }

    fn window(&self) -> Vec<u8> {
        let (Header { stream, thread, sequence, first_ticks, .. }, payload) =
            (self.header, self.payload());
        let bytes = payload.len() as u32;
        let fields = [bytes, bytes + 4, stream.0.into(), thread, sequence, 0];
        let mut window: Vec<u8> = fields.into_iter().flat_map(u32::to_le_bytes).collect();
        window.extend(first_ticks.to_le_bytes());
        window.resize(live::WINDOW_HEADER_BYTES, 0);
        [window, payload, vec![0; 4]].concat()
    }
}

impl Rank {
    /// Rank 1 is slower, so that rank 0 waits for it.
    pub fn new(rank: u64) -> Rank {
        Rank::from_text(rank, TEXT)
    }

    pub fn from_text(rank: u64, text: &str) -> Rank {
        let text = text.replace("$rank", &rank.to_string());
        let mut chunks = Vec::<Chunk>::new();
        for line in text.replace("$peer", &(1 - rank).to_string()).lines() {
            if let Some((stream, thread)) =
                line.strip_prefix("stream ").and_then(|rest| rest.split_once(' '))
            {
                let (stream, thread) = (Stream(stream.parse().unwrap()), thread.parse().unwrap());
                chunks.push(Chunk {
                    header: Header { stream, thread, ..Header::default() },
                    items: Vec::new(),
                });
            } else if !line.is_empty() && !line.starts_with('#') {
                let (chunk, mut item) = (chunks.last_mut().unwrap(), Item::parse(line));
                if let Item::Record { fields, .. } = &mut item
                    && chunk.header.thread != 0
                {
                    fields[0] = Field::Number(500_000 + 100_000 * rank);
                }
                chunk.items.push(item);
            }
        }
        let mut before = Header::default();
        for chunk in &mut chunks {
            let steps: u64 = Decoder::new(&chunk.payload()).map(|(step, _)| step).sum();
            let header = &mut chunk.header;
            (header.sequence, header.first_ticks) = match header.stream {
                // Finishing writes the first chunk of names.
                Stream::NAMES => (1, 0),
                stream
                    if stream == before.stream
                        && header.thread == before.thread
                        && header.thread != 0 =>
                {
                    (before.sequence + 1, before.last_ticks)
                }
                _ => (0, 1000 * u64::from(header.thread.max(1))),
            };
            header.last_ticks = header.first_ticks + steps;
            header.sync = SyncPoint { ticks: header.last_ticks, monotonic_ns: header.last_ticks };
            before = *header;
        }
        let exited = live::state::EXITED.into();
        Rank {
            outcome: [exited, 100_000_000, 100_000_000, 96_000_000, 96_000_000, 0, 0, 0, 0],
            chunks,
        }
    }

    /// The definitions and the last thread's events are still in their windows.
    pub fn write(&self, folder: &Path, rank: usize) {
        let mut live: Vec<u8> =
            [live::MAGIC].into_iter().chain(self.outcome).flat_map(u64::to_le_bytes).collect();
        live.resize(live::HEADER_BYTES, 0);
        let mut log = Vec::new();
        for chunk in &self.chunks {
            match (chunk.header.stream, chunk.header.thread) {
                (Stream::DEFINITIONS, _) | (Stream::EVENTS, 2) => live.extend(chunk.window()),
                _ => log.extend(plain_chunk(chunk.header, &chunk.payload())),
            }
        }
        for (suffix, bytes) in [("log", log), ("live", live)] {
            fs::write(folder.join(format!("node{rank}-10{rank}-1-0.{suffix}")), bytes).unwrap();
        }
    }
}

pub const TEXT: &str = include_str!("seed.txt");
pub const MANIFEST: &str = "skewline-run 1\ncommand solver\nsource cpu\nsource functions\nsource mpi\n\
    source pthreads\nsource openmp\nsource cuda\nsource openacc\nsource java\nsource regions\nsource io\n\
    source memory\nsource ga@7\nsource counter:page-faults\nsource plugin:power:energy\n\
    gap counter-failed one did not open\n";
