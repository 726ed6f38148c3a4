//! Names the functions that own addresses.

use super::{Namer, function};
use crate::Function;
use crate::dwarf::{Language, Position};
use crate::layout::{Owner, Stub};
use crate::names::{self, Name};

impl Namer<'_> {
    pub(super) fn physical(&mut self, owner: Owner, with_files: bool) -> Function {
        let (start, (name, mangled)) = match owner {
            Owner::Stub(stub) => {
                return self.stub(stub, if stub.is_canonical { "" } else { "@plt" });
            }
            Owner::Symbol(start) => (start, self.symbol_name(start)),
            Owner::Unnamed(start) | Owner::Uncovered(start) => (start, self.address_name(start)),
        };
        let is_function = !matches!(owner, Owner::Uncovered(_));
        let defined = (with_files && is_function).then(|| self.definition_at(start));
        function(name, mangled, defined.unwrap_or_default())
    }

    pub(super) fn stub(&self, stub: Stub, suffix: &str) -> Function {
        let symbol = String::from_utf8_lossy(self.layout.target_symbol(stub.target));
        let symbol = if symbol.is_empty() { "{indirect}" } else { &symbol };
        let name = names::demangle(symbol, || self.layout.has_fortran().then_some(true));
        function(name.with_suffix(suffix), format!("{symbol}{suffix}"), Position::default())
    }

    fn address_name(&self, start: u64) -> (Name, String) {
        let name = match self.layout.main {
            Some(main) if main == start => "main".to_owned(),
            _ => format!("{}+{start:#x}", self.module_name),
        };
        (Name::plain(name.clone()), name)
    }

    fn symbol_name(&mut self, start: u64) -> (Name, String) {
        let symbol = self.original_symbol(start);
        if symbol.is_empty() {
            return self.address_name(start);
        }
        if names::is_main_program(&symbol)
            && let Some(name) = self.debug.declaration_at(start).and_then(|program| program.name)
        {
            return (Name::plain(name), symbol);
        }
        (names::demangle(&symbol, || self.is_fortran_at(start)), symbol)
    }

    /// The public symbol of the function that the code at `start` is, or is a clone of.
    fn original_symbol(&self, start: u64) -> String {
        let symbols = &self.layout.symbols;
        let own = String::from_utf8_lossy(symbols.name_at(start));
        let original = names::original(&own);
        // A clone is named after one alias of its function, and rarely after the public one.
        let public = (original != own).then(|| symbols.address_of(original.as_bytes())).flatten();
        match public {
            Some(address) => {
                names::original(&String::from_utf8_lossy(symbols.name_at(address))).to_owned()
            }
            None => original.to_owned(),
        }
    }

    fn is_fortran_at(&mut self, start: u64) -> Option<bool> {
        (self.layout.symbols.in_fortran_source(start))
            .or_else(|| Some(self.debug.language_at(start)? == Language::Fortran))
            .or_else(|| self.layout.has_fortran().then_some(true))
    }

    fn definition_at(&mut self, start: u64) -> Position {
        let declared = self.debug.declaration_at(start).map(|function| function.position);
        // Assembly, outlined regions and code built with line tables only declare no position.
        declared.filter(|at| at.file.is_some()).unwrap_or_else(|| self.debug.opening_at(start))
    }
}
