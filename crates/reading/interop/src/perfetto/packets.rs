//! Perfetto's packets, all on one sequence.

use std::io::{self, Write};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use skewline_model::Number;
use skewline_store::{FunctionId, Functions};

use crate::protobuf::Message;

mod packet {
    pub const TIMESTAMP: u32 = 8;
    pub const SEQUENCE: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const INTERNED_DATA: u32 = 12;
    pub const SEQUENCE_FLAGS: u32 = 13;
    pub const DEFAULTS: u32 = 59;
    pub const TRACK_DESCRIPTOR: u32 = 60;
    pub const PERF_SAMPLE: u32 = 66;
}

mod descriptor {
    pub const UUID: u32 = 1;
    pub const NAME: u32 = 2;
    pub const PROCESS: u32 = 3;
    pub const THREAD: u32 = 4;
    pub const PARENT: u32 = 5;
    pub const COUNTER: u32 = 8;
}

mod event {
    pub const ANNOTATION: u32 = 4;
    pub const TYPE: u32 = 9;
    pub const NAME_ID: u32 = 10;
    pub const TRACK: u32 = 11;
    pub const WHOLE_VALUE: u32 = 30;
    pub const REAL_VALUE: u32 = 44;
    pub const FLOW: u32 = 47;
    pub const TERMINATING_FLOW: u32 = 48;
}

mod interned {
    pub const EVENT_NAME: u32 = 2;
    pub const FUNCTION_NAME: u32 = 5;
    pub const FRAME: u32 = 6;
    pub const CALLSTACK: u32 = 7;
    pub const BUILD_ID: u32 = 16;
    pub const MAPPING_PATH: u32 = 17;
    pub const MAPPING: u32 = 19;
}

const STATE_CLEARED: u64 = 1;
const NEEDS_STATE: u64 = 2;

/// A track's uuid. That of a process is also its pid, and that of a thread its tid.
pub(super) type Track = u64;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Begin = 1,
    End = 2,
    Instant = 3,
    Counter = 4,
}

#[derive(Clone, Copy)]
pub(super) enum Detail<'a> {
    Name(u64),
    Number(&'a str, u64),
    Text(&'a str, &'a str),
    Value(Number),
    StartsFlow(u64),
    EndsFlow(u64),
}

pub(super) struct Packets<'a> {
    out: &'a mut dyn Write,
    /// The first failure to write. Nothing is written after it.
    result: io::Result<()>,
    buffer: Message,
    functions: &'a Functions,
    last_track: Track,
    names: FxHashMap<String, u64>,
    /// By function; 0 until it is needed.
    function_names: Vec<u64>,
    frames: FxHashSet<FunctionId>,
    mappings: FxHashMap<&'a str, u64>,
    stacks: FxHashMap<Vec<FunctionId>, u64>,
    /// By parent and name: the tracks, each with the end of its last slice.
    streams: FxHashMap<(Track, String), Vec<(Track, u64)>>,
}

impl<'a> Packets<'a> {
    pub fn new(out: &'a mut dyn Write, functions: &'a Functions) -> Packets<'a> {
        let mut packets = Packets {
            out,
            result: Ok(()),
            buffer: Message::default(),
            functions,
            last_track: 0,
            names: FxHashMap::default(),
            function_names: vec![0; functions.count()],
            frames: FxHashSet::default(),
            mappings: FxHashMap::default(),
            stacks: FxHashMap::default(),
            streams: FxHashMap::default(),
        };
        let [sample_defaults, timebase, counter, cpu_clock] = [12, 1, 4, 1];
        packets.packet(STATE_CLEARED, |packet| {
            packet.nested(packet::DEFAULTS, |defaults| {
                defaults.nested(sample_defaults, |samples| {
                    samples.nested(timebase, |own| _ = own.number(counter, cpu_clock.into()));
                });
            });
        });
        packets
    }

    fn packet(&mut self, flags: u64, fill: impl FnOnce(&mut Message)) {
        self.buffer.nested(1, |packet| {
            fill(packet.number(packet::SEQUENCE, 1).number(packet::SEQUENCE_FLAGS, flags))
        });
        if self.buffer.0.len() >= 1 << 16 {
            self.drain();
        }
    }

    fn drain(&mut self) {
        if self.result.is_ok() {
            self.result = self.out.write_all(&self.buffer.0);
        }
        self.buffer.0.clear();
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.drain();
        std::mem::replace(&mut self.result, Ok(()))
    }

    fn intern(&mut self, table: u32, id: u64, fill: impl FnOnce(&mut Message)) {
        self.packet(NEEDS_STATE, |packet| {
            packet.nested(packet::INTERNED_DATA, |data| {
                data.nested(table, |entry| fill(entry.number(1, id)));
            });
        });
    }

    fn track(&mut self, fill: impl FnOnce(&mut Message, Track)) -> Track {
        self.last_track += 1;
        let track = self.last_track;
        self.packet(NEEDS_STATE, |packet| {
            packet.nested(packet::TRACK_DESCRIPTOR, |own| {
                fill(own.number(descriptor::UUID, track), track)
            });
        });
        track
    }

    /// Real pids may be the same on two hosts, and would not keep the ranks in order.
    pub fn process(&mut self, name: &str) -> Track {
        self.track(|own, pid| {
            own.nested(descriptor::PROCESS, |process| _ = process.number(1, pid).text(6, name));
        })
    }

    pub fn thread(&mut self, process: Track, name: &str) -> Track {
        self.track(|own, tid| {
            own.number(descriptor::PARENT, process).nested(descriptor::THREAD, |thread| {
                thread.number(1, process).number(2, tid).text(5, name);
            });
        })
    }

    pub fn counter(&mut self, parent: Track, name: &str, unit: &str) -> Track {
        self.track(|own, _| {
            own.number(descriptor::PARENT, parent).text(descriptor::NAME, name);
            own.nested(descriptor::COUNTER, |counter| {
                if !unit.is_empty() {
                    counter.text(6, unit);
                }
            });
        })
    }

    /// With a `parent` of 0, it belongs to the whole trace.
    pub fn plain_track(&mut self, parent: Track, name: &str) -> Track {
        self.track(|own, _| {
            own.text(descriptor::NAME, name);
            if parent != 0 {
                own.number(descriptor::PARENT, parent);
            }
        })
    }

    pub fn name(&mut self, name: &str) -> Detail<'static> {
        Detail::Name(self.name_id(name))
    }

    fn name_id(&mut self, name: &str) -> u64 {
        if let Some(&id) = self.names.get(name) {
            return id;
        }
        let id = self.names.len() as u64 + 1;
        self.names.insert(name.to_owned(), id);
        self.intern(interned::EVENT_NAME, id, |entry| _ = entry.text(2, name));
        id
    }

    pub fn function(&mut self, function: FunctionId) -> Detail<'static> {
        let (functions, index) = (self.functions, function.0 as usize);
        if self.function_names[index] == 0 {
            self.function_names[index] = self.name_id(&functions[function].name);
        }
        Detail::Name(self.function_names[index])
    }

    pub fn event(&mut self, track: Track, time_ns: u64, kind: Kind, details: &[Detail]) {
        self.packet(NEEDS_STATE, |packet| {
            packet.number(packet::TIMESTAMP, time_ns).nested(packet::TRACK_EVENT, |own| {
                own.number(event::TYPE, kind as u64).number(event::TRACK, track);
                details.iter().for_each(|&detail| add(own, detail));
            });
        });
    }

    /// The slices of a track must nest, so one that overlaps another goes on a further track of
    /// the same name.
    pub fn slice(
        &mut self,
        (parent, name): (Track, &str),
        span_ns: Range<u64>,
        details: &[Detail],
    ) {
        let key = (parent, name.to_owned());
        let mut streams = self.streams.remove(&key).unwrap_or_default();
        let free = streams.iter().position(|&(_, end_ns)| end_ns <= span_ns.start);
        let stream = free.unwrap_or_else(|| {
            streams.push((self.plain_track(parent, name), 0));
            streams.len() - 1
        });
        streams[stream].1 = span_ns.end;
        self.event(streams[stream].0, span_ns.start, Kind::Begin, details);
        self.event(streams[stream].0, span_ns.end, Kind::End, &[]);
        self.streams.insert(key, streams);
    }

    fn frame(&mut self, function: FunctionId) {
        let (id, function) = (u64::from(function.0) + 1, &self.functions[function]);
        let (module, next) =
            (function.module.as_deref().unwrap_or(""), self.mappings.len() as u64 + 1);
        let mapping = *self.mappings.entry(module).or_insert(next);
        if mapping == next {
            self.intern(interned::BUILD_ID, next, |entry| _ = entry.text(2, ""));
            self.intern(interned::MAPPING_PATH, next, |entry| _ = entry.text(2, module));
            self.intern(interned::MAPPING, next, |entry| _ = entry.number(2, next).number(7, next));
        }
        self.intern(interned::FUNCTION_NAME, id, |entry| _ = entry.text(2, &function.name));
        self.intern(interned::FRAME, id, |entry| {
            entry.number(2, id).number(3, mapping).number(4, id);
        });
    }

    fn stack(&mut self, path: &[FunctionId]) -> u64 {
        if let Some(&id) = self.stacks.get(path) {
            return id;
        }
        for &function in path {
            if self.frames.insert(function) {
                self.frame(function);
            }
        }
        let id = self.stacks.len() as u64 + 1;
        self.stacks.insert(path.to_vec(), id);
        self.intern(interned::CALLSTACK, id, |entry| {
            path.iter().for_each(|function| _ = entry.number(2, u64::from(function.0) + 1));
        });
        id
    }

    /// `cpu_ns` is what the thread's samples stand for, up to this one.
    pub fn sample(
        &mut self,
        [pid, tid]: [Track; 2],
        time_ns: u64,
        path: &[FunctionId],
        cpu_ns: u64,
    ) {
        let [cpu, process, thread, callstack, mode, timebase_count] = [1, 2, 3, 4, 5, 6];
        let (stack, user_mode) = (self.stack(path), 2);
        self.packet(NEEDS_STATE, |packet| {
            packet.number(packet::TIMESTAMP, time_ns).nested(packet::PERF_SAMPLE, |sample| {
                sample.number(cpu, 0).number(process, pid).number(thread, tid);
                sample
                    .number(callstack, stack)
                    .number(mode, user_mode)
                    .number(timebase_count, cpu_ns);
            });
        });
    }
}

fn add(own: &mut Message, detail: Detail) {
    let [label, number, text] = [10, 3, 6];
    match detail {
        Detail::Name(id) => own.number(event::NAME_ID, id),
        Detail::Number(name, value) => {
            own.nested(event::ANNOTATION, |note| _ = note.text(label, name).number(number, value))
        }
        Detail::Text(name, value) => {
            own.nested(event::ANNOTATION, |note| _ = note.text(label, name).text(text, value))
        }
        Detail::Value(Number::Whole(value)) if i64::try_from(value).is_ok() => {
            own.number(event::WHOLE_VALUE, value as u64)
        }
        Detail::Value(value) => own.fixed(event::REAL_VALUE, value.real().to_bits()),
        Detail::StartsFlow(flow) => own.fixed(event::FLOW, flow),
        Detail::EndsFlow(flow) => own.fixed(event::TERMINATING_FLOW, flow),
    };
}
