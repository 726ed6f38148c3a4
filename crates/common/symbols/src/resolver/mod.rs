//! Joins symbols and DWARF so that one source function always gives the same [`Function`].
//!
//! Names come from symbols, which stripped files have too, and positions come from DWARF. An
//! inlined function takes both from its out-of-line copy where it has one.

mod flow;
mod inlined;
mod physical;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::code::Graph;
use crate::dwarf::{DebugInfo, EntryId, Position};
use crate::elf::Files;
use crate::layout::{Layout, Owner};
use crate::names::Name;
use crate::{Frame, Function, Loop, TailCalls};

pub(crate) struct Resolver {
    module_name: String,
    files: Files,
    layout: OnceCell<Layout>,
    debug: DebugInfo,
    inlined: FxHashMap<EntryId, Function>,
    /// These three are by the address at which a function or a loop starts.
    graphs: FxHashMap<u64, Arc<Graph>>,
    loops: FxHashMap<u64, Loop>,
    tail_calls: FxHashMap<u64, Vec<TailCalls>>,
}

/// The parts of a [`Resolver`] that naming a function draws on.
struct Namer<'a> {
    module_name: &'a str,
    layout: &'a Layout,
    debug: &'a mut DebugInfo,
    inlined: &'a mut FxHashMap<EntryId, Function>,
}

impl Resolver {
    pub(crate) fn new(module_name: String, files: Files) -> Resolver {
        let debug = DebugInfo::new(&files);
        Resolver {
            module_name,
            files,
            layout: OnceCell::new(),
            debug,
            inlined: FxHashMap::default(),
            graphs: FxHashMap::default(),
            loops: FxHashMap::default(),
            tail_calls: FxHashMap::default(),
        }
    }

    pub(crate) fn is_program_with(&self, text: &str) -> bool {
        let image = &self.files.code;
        image.section(".interp").is_some()
            && memchr::memmem::find(image.contents(".rodata"), text.as_bytes()).is_some()
    }

    pub(crate) fn frames_at(&mut self, address: u64) -> Vec<Frame> {
        let mut namer = self.namer();
        let owner = namer.layout.owner(address);
        if let Owner::Stub(stub) = owner {
            return vec![frame(namer.stub(stub, "@plt"), Position::default(), false)];
        }
        let mut function = namer.physical(owner, true);
        let mut frames = Vec::new();
        for (call, callee) in namer.debug.inlined_at(address) {
            frames.push(frame(function, call, !frames.is_empty()));
            function = namer.inlined(callee, address);
        }
        frames.push(frame(function, namer.debug.position_at(address), !frames.is_empty()));
        frames
    }

    pub(crate) fn function_at(&mut self, address: u64) -> Function {
        let mut namer = self.namer();
        namer.physical(namer.layout.owner(address), true)
    }

    pub(crate) fn functions(&mut self, with_files: bool) -> Vec<(Range<u64>, Function)> {
        let mut namer = self.namer();
        let pieces = namer.layout.pieces().into_iter();
        pieces.map(|(range, owner)| (range, namer.physical(owner, with_files))).collect()
    }

    pub(crate) fn omissions(&self) -> Vec<String> {
        const SPLIT: &str =
            "has no inlined frames: neither its .dwo files nor a .dwp package were found";
        let split = self.debug.lacks_split_files().then(|| SPLIT.to_owned());
        split.into_iter().chain(self.files.problem.clone()).collect()
    }

    pub(crate) fn files(&self) -> &Files {
        &self.files
    }

    fn layout<'a>(cell: &'a OnceCell<Layout>, files: &Files) -> &'a Layout {
        cell.get_or_init(|| Layout::new(files))
    }

    fn namer(&mut self) -> Namer<'_> {
        Namer {
            module_name: &self.module_name,
            layout: Resolver::layout(&self.layout, &self.files),
            debug: &mut self.debug,
            inlined: &mut self.inlined,
        }
    }
}

fn function(Name { name, signature }: Name, mangled: String, defined: Position) -> Function {
    Function { name, signature, mangled, file: defined.file, line: defined.line }
}

fn frame(function: Function, Position { file, line }: Position, inlined: bool) -> Frame {
    Frame { function, file, line, inlined }
}
