//! Names inlined functions as their out-of-line copies are named.

use super::{Namer, function};
use crate::Function;
use crate::dwarf::{Declaration, EntryId, Language};
use crate::layout::Owner;
use crate::names;

/// Checking a candidate from another unit means parsing that unit.
const MAX_FOREIGN_CANDIDATES: usize = 8;

impl Namer<'_> {
    /// The function `callee`, which is inlined at `address`.
    pub(super) fn inlined(&mut self, callee: EntryId, address: u64) -> Function {
        if let Some(known) = self.inlined.get(&callee) {
            return known.clone();
        }
        let mut declaration = self.debug.declaration(callee);
        // The units into which `dwz` moves shared entries have no language of their own.
        declaration.language = declaration.language.or_else(|| self.debug.language_at(address));
        let function = match self.find_copy(callee, &declaration, address) {
            Some(start) => self.physical(Owner::Symbol(start), true),
            None => self.without_copy(declaration),
        };
        self.inlined.insert(callee, function.clone());
        function
    }

    /// The start of an out-of-line copy, where its symbol may say more than DWARF does: a public
    /// alias, or the mangled name of a function that is local to its file.
    fn find_copy(&mut self, callee: EntryId, wanted: &Declaration, near: u64) -> Option<u64> {
        let symbols = &self.layout.symbols;
        let symbol = wanted.linkage_name.as_ref().or(wanted.name.as_ref())?;
        if names::is_encoded(symbol.as_bytes()) && wanted.position.file.is_some() {
            return None;
        }
        let is_local_cpp = wanted.language == Some(Language::Cpp) && wanted.linkage_name.is_none();
        let identifier = symbol.trim_start_matches('~').split('<').next().filter(|_| is_local_cpp);
        let foreign = identifier.into_iter().flat_map(|name| symbols.local_functions_called(name));
        (self.debug.copies_near(callee, near).into_iter())
            .chain(std::iter::once_with(|| symbols.address_of(symbol.as_bytes())).flatten())
            .chain(foreign.take(MAX_FOREIGN_CANDIDATES))
            .find_map(|address| match self.layout.owner(address) {
                Owner::Symbol(start) if self.is_copy_at(start, wanted) => Some(start),
                _ => None,
            })
    }

    /// A matching symbol is no proof: static functions share names, and linkers fold equal code.
    fn is_copy_at(&mut self, start: u64, wanted: &Declaration) -> bool {
        self.debug.declaration_at(start).is_some_and(|found| {
            (&found.name, &found.position) == (&wanted.name, &wanted.position)
                && self.debug.spell(&found).signature == self.debug.spell(wanted).signature
        })
    }

    fn without_copy(&mut self, declaration: Declaration) -> Function {
        let symbol = declaration.linkage_name.as_deref().map(names::original);
        let is_fortran = declaration.language.map(|language| language == Language::Fortran);
        let name = match symbol {
            Some(symbol) if !names::is_main_program(symbol) => {
                names::demangle(symbol, || is_fortran)
            }
            _ => self.debug.spell(&declaration),
        };
        let mangled = symbol.unwrap_or(&name.name).to_owned();
        function(name, mangled, declaration.position)
    }
}
