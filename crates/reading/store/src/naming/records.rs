//! Writing what was found as records, in which each file, function and loop is defined once.

use rustc_hash::FxHashMap;
use skewline_format::Ids;
use skewline_format::record::{Record, code_flags};
use skewline_symbols::{Arithmetic, Frame, Function, Loop, TailCalls};

use crate::disk::Payloads;

/// Longer names, paths and lists are cut, so that every record fits the format.
const MAX_NAME_BYTES: usize = 16 << 10;
const MAX_FRAMES: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Site(u32),
    Region(u32),
}

/// What is at one address.
#[derive(Default)]
pub(super) struct Found {
    pub frames: Vec<Frame>,
    pub loops: Vec<Loop>,
    pub arithmetic: Option<Arithmetic>,
    pub tail_calls: Vec<TailCalls>,
}

impl Found {
    pub(super) fn only(function: Function) -> Found {
        let frames = vec![Frame { function, file: None, line: None, inlined: false }];
        Found { frames, ..Found::default() }
    }
}

/// That of a source file, given when its module was built.
type Checksum<'a> = &'a dyn Fn(&str, u64) -> Option<u32>;

pub(super) struct Names<'a> {
    pub payloads: Payloads,
    checksum: Checksum<'a>,
    module: u32,
    built_ns: Option<u64>,
    files: FxHashMap<String, u32>,
    symbols: FxHashMap<(u32, Function), u32>,
    /// By module and address.
    loops: FxHashMap<(u32, u64), u32>,
}

fn bounded(text: &str) -> &[u8] {
    &text.as_bytes()[..text.floor_char_boundary(MAX_NAME_BYTES)]
}

impl<'a> Names<'a> {
    pub(super) fn new(checksum: Checksum<'a>) -> Names<'a> {
        let (payloads, files, symbols, loops) = Default::default();
        Names { payloads, checksum, module: 0, built_ns: None, files, symbols, loops }
    }

    /// The module that the next addresses are in.
    pub(super) fn turn_to(&mut self, module: u32, built_ns: Option<u64>) {
        (self.module, self.built_ns) = (module, built_ns);
    }

    pub(super) fn file(&mut self, path: Option<&str>) -> u32 {
        let Some(path) = path else { return 0 };
        if let Some(&id) = self.files.get(path) {
            return id;
        }
        let id = self.files.len() as u32 + 1;
        self.payloads.push(&Record::File { id, path: bounded(path) });
        if let Some(built_ns) = self.built_ns {
            let checksum = (self.checksum)(path, built_ns).unwrap_or(0);
            self.payloads.push(&Record::SourceFile { file: id, built_ns, checksum });
        }
        self.files.insert(path.to_owned(), id);
        id
    }

    fn symbol(&mut self, function: Function) -> u32 {
        let key = (self.module, function);
        if let Some(&id) = self.symbols.get(&key) {
            return id;
        }
        let (id, function) = (self.symbols.len() as u32 + 1, &key.1);
        let signature =
            if function.signature == function.name { &[] } else { bounded(&function.signature) };
        let file = self.file(function.file.as_deref());
        self.payloads.push(&Record::Symbol {
            id,
            module: self.module,
            name: bounded(&function.name),
            signature,
            file,
            line: function.line.unwrap_or(0),
        });
        self.symbols.insert(key, id);
        id
    }

    fn triple(&mut self, frame: Frame) -> [u32; 3] {
        [self.symbol(frame.function), self.file(frame.file.as_deref()), frame.line.unwrap_or(0)]
    }

    fn triples(&mut self, frames: Vec<Frame>) -> Vec<u32> {
        frames.into_iter().take(MAX_FRAMES).flat_map(|frame| self.triple(frame)).collect()
    }

    fn inner_loop(&mut self, outer: u32, Loop { address, place }: Loop) -> u32 {
        if let Some(&id) = self.loops.get(&(self.module, address)) {
            return id;
        }
        let (id, [symbol, file, line]) = (self.loops.len() as u32 + 1, self.triple(place));
        self.payloads.push(&Record::Loop { id, outer, symbol, file, line, address });
        self.loops.insert((self.module, address), id);
        id
    }

    pub(super) fn add(&mut self, wanted: Wanted, found: Found) {
        let frames = self.triples(found.frames);
        let site = match wanted {
            Wanted::Site(site) => site,
            Wanted::Region(region) => {
                return self.payloads.push(&Record::RegionSymbol { region, symbol: frames[0] });
            }
        };
        self.payloads.push(&Record::SiteFrames { site, frames: Ids::Plain(&frames) });
        let in_loop = found.loops.into_iter().fold(0, |outer, inner| self.inner_loop(outer, inner));
        let (flags, vector_bits) = found.arithmetic.map_or((0, 0), |it| {
            let baseline = if it.is_baseline { code_flags::BASELINE } else { 0 };
            (code_flags::ARITHMETIC | baseline, it.vector_bits)
        });
        if in_loop != 0 || flags != 0 {
            self.payloads.push(&Record::SiteCode { site, in_loop, flags, vector_bits });
        }
        for lost in found.tail_calls {
            let (callee, frames) = (bounded(&lost.callee.signature), self.triples(lost.frames));
            self.payloads.push(&Record::TailCalls { site, callee, frames: Ids::Plain(&frames) });
        }
    }
}
