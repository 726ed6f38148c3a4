//! Joins symbols and DWARF so that one source function always gives the same [`Function`].
//!
//! Names come from symbols, which stripped files have too, and positions come from DWARF. An
//! inlined function takes both from its out-of-line copy where it has one.

mod inlined;
mod physical;

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::dwarf::{DebugInfo, EntryId, Position};
use crate::elf::Files;
use crate::layout::{Layout, Owner};
use crate::names::Name;
use crate::{Frame, Function};

pub(crate) struct Resolver {
    module_name: String,
    files: Files,
    layout: OnceCell<Layout>,
    debug: DebugInfo,
    inlined: FxHashMap<EntryId, Function>,
    /// An address has been asked for that no symbol covers.
    has_unnamed: bool,
}

/// The parts of a [`Resolver`] that naming a function draws on.
struct Namer<'a> {
    module_name: &'a str,
    layout: &'a Layout,
    debug: &'a mut DebugInfo,
    inlined: &'a mut FxHashMap<EntryId, Function>,
    has_unnamed: &'a mut bool,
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
            has_unnamed: false,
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

    pub(crate) fn omissions(&self) -> Vec<&'static str> {
        const SPLIT: &str =
            "has no inlined frames: its .dwo files were not found, and a .dwp package is not read";
        const PACKED: &str =
            "has names in .gnu_debugdata, which is not read; install its debug file";
        let is_packed = self.has_unnamed
            && self.files.debug.is_none()
            && self.files.code.section(".gnu_debugdata").is_some();
        let all = [(self.debug.lacks_split_files(), SPLIT), (is_packed, PACKED)];
        all.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }

    fn namer(&mut self) -> Namer<'_> {
        Namer {
            module_name: &self.module_name,
            layout: self.layout.get_or_init(|| Layout::new(&self.files)),
            debug: &mut self.debug,
            inlined: &mut self.inlined,
            has_unnamed: &mut self.has_unnamed,
        }
    }
}

fn function(Name { name, signature }: Name, mangled: String, defined: Position) -> Function {
    Function { name, signature, mangled, file: defined.file, line: defined.line }
}

fn frame(function: Function, Position { file, line }: Position, inlined: bool) -> Frame {
    Frame { function, file, line, inlined }
}
