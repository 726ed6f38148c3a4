//! Source positions, inlined calls and declarations from DWARF.
//!
//! This sits directly on `gimli`. The `addr2line` crate does not give the place where a function
//! is defined, and it reads every unit before its first answer.

mod declaration;
mod directory;
mod entry;
mod file;
mod lines;
mod outline;
mod section;
mod spelling;
mod units;

use std::sync::Arc;

pub(crate) use declaration::Declaration;
use directory::Directory;
pub(crate) use entry::EntryId;
use entry::UnitId;
use units::{Unit, Units};

use crate::elf::Files;
use crate::names::Name;

type Slice<'a> = gimli::EndianSlice<'a, gimli::NativeEndian>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Cpp,
    Fortran,
    Rust,
    Other,
}

impl Language {
    fn from_code(code: gimli::DwLang) -> Language {
        match code.static_string().unwrap_or_default() {
            name if name.starts_with("DW_LANG_C_plus_plus") => Language::Cpp,
            name if name.starts_with("DW_LANG_Fortran") => Language::Fortran,
            "DW_LANG_Rust" => Language::Rust,
            _ => Language::Other,
        }
    }
}

pub(crate) struct DebugInfo {
    units: Units,
    directory: Directory,
}

impl DebugInfo {
    pub(crate) fn new(files: &Files) -> DebugInfo {
        DebugInfo { units: Units::new(files), directory: Directory::default() }
    }

    pub(crate) fn lacks_split_files(&self) -> bool {
        self.units.lacks_split_files
    }

    /// The position of the instruction at `address`, in the innermost inlined function.
    pub(crate) fn position_at(&mut self, address: u64) -> Position {
        self.unit_at(address).map(|unit| unit.lines.at(address)).unwrap_or_default()
    }

    /// The opening line of the function that starts at `address`, going by the line table.
    pub(crate) fn opening_at(&mut self, address: u64) -> Position {
        self.unit_at(address).map(|unit| unit.lines.first_at(address)).unwrap_or_default()
    }

    /// The physical function at `address`.
    pub(crate) fn declaration_at(&mut self, address: u64) -> Option<Declaration> {
        let entry = self.unit_at(address)?.outline.body_at(address)?.entry;
        Some(self.declaration(entry))
    }

    pub(crate) fn language_at(&mut self, address: u64) -> Option<Language> {
        let declared = self.declaration_at(address).and_then(|function| function.language);
        declared.or_else(|| self.unit_at(address)?.language)
    }

    /// The calls inlined at `address`, outermost first: where each is made, and to what.
    pub(crate) fn inlined_at(&mut self, address: u64) -> Vec<(Position, EntryId)> {
        let Some(unit) = self.unit_at(address) else { return Vec::new() };
        (unit.outline.body_at(address).into_iter().flat_map(|body| body.calls_at(address)))
            .map(|call| (unit.lines.position(call.file_index, call.line), call.callee))
            .collect()
    }

    /// The addresses of the out-of-line copies of `function` in the unit that covers `near`.
    pub(crate) fn copies_near(&mut self, function: EntryId, near: u64) -> Vec<u64> {
        let unit = self.unit_at(near);
        unit.map(|unit| unit.outline.copies_of(function).collect()).unwrap_or_default()
    }

    pub(crate) fn declaration(&mut self, function: EntryId) -> Declaration {
        self.units.declaration(function)
    }

    /// A name for a function that has no symbol to demangle.
    pub(crate) fn spell(&mut self, function: &Declaration) -> Name {
        spelling::spell(&mut self.units, function)
    }

    fn unit_at(&mut self, address: u64) -> Option<Arc<Unit>> {
        let offset = self.directory.unit_at(address, &mut self.units)?;
        self.units.get(UnitId { file: units::MAIN, offset })
    }
}
