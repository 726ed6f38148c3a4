//! Writes a function's name from its scopes and parameter types, as a demangler would.
//!
//! This is the last resort, for an inlined function that has neither a linkage name nor a copy
//! with a symbol. GCC gives no linkage name to any function that is local to its file.

use super::entry::EntryId;
use super::units::Units;
use super::{Declaration, Language};
use crate::names::Name;

/// The most entries read for one name, as damaged references may be circular.
const MAX_STEPS: usize = 256;

pub(super) fn spell(units: &mut Units, function: &Declaration) -> Name {
    let name = function.name.clone().unwrap_or_else(|| "{unnamed}".to_owned());
    let mut speller = Speller { units, steps_left: MAX_STEPS };
    let scope_tag = function.scope.and_then(|scope| Some(speller.units.entry(scope)?.tag));
    // A symbol that is visible outside its file and not mangled was declared `extern "C"`.
    let has_c_linkage = function.is_external
        && !name.contains('<')
        && matches!(scope_tag, None | Some(gimli::DW_TAG_namespace));
    match function.language {
        Some(Language::Fortran) if scope_tag == Some(gimli::DW_TAG_module) => {
            Name::plain(speller.qualified(function.root))
        }
        Some(Language::Rust) if !has_c_linkage => Name::plain(speller.qualified(function.root)),
        Some(Language::Cpp) if !has_c_linkage => {
            let name = speller.qualified(function.root);
            // Line tables alone give no position, scope or parameters.
            let is_complete = function.position.line.is_some() || function.scope.is_some();
            let parameters = speller.parameters(function.root).filter(|_| is_complete);
            Name { signature: name.clone() + &parameters.unwrap_or_default(), name }
        }
        _ => Name::plain(name),
    }
}

struct Speller<'a> {
    units: &'a mut Units,
    steps_left: usize,
}

impl Speller<'_> {
    fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }

    fn qualified(&mut self, id: EntryId) -> String {
        let mut path = Vec::new();
        let mut next = Some(id);
        while let Some(id) = next
            && self.step().is_some()
        {
            let declaration = self.units.declaration(id);
            let tag = self.units.entry(id).map(|entry| entry.tag);
            let name = declaration.name.unwrap_or_else(|| {
                let stand_in = match tag {
                    Some(gimli::DW_TAG_namespace) => "(anonymous namespace)",
                    _ if path.last().is_some_and(is_call_operator) => "{lambda}",
                    _ => "{unnamed}",
                };
                stand_in.to_owned()
            });
            path.push(name);
            next = declaration.scope;
        }
        path.reverse();
        path.join("::")
    }

    fn parameters(&mut self, function: EntryId) -> Option<String> {
        let mut types = Vec::new();
        let mut qualifier = "";
        for id in self.units.parameters(function)? {
            let parameter = self.units.entry(id)?;
            let spelt = self.type_name(parameter.type_of).unwrap_or_else(|| "?".to_owned());
            // A parameter's own `const` is no part of the function's type.
            let spelt = spelt.strip_suffix(" const").unwrap_or(&spelt);
            if !parameter.is_artificial {
                types.push(spelt.to_owned());
            } else if spelt.ends_with(" const*") {
                qualifier = " const";
            }
        }
        Some(format!("({}){qualifier}", types.join(", ")))
    }

    fn type_name(&mut self, id: Option<EntryId>) -> Option<String> {
        let Some(id) = id else { return Some("void".to_owned()) };
        self.step()?;
        let entry = self.units.entry(id)?;
        let suffix = match entry.tag {
            gimli::DW_TAG_base_type | gimli::DW_TAG_unspecified_type => {
                return entry.name.map(usual_spelling);
            }
            gimli::DW_TAG_subroutine_type => {
                return Some(format!(
                    "{} {}",
                    self.type_name(entry.type_of)?,
                    self.parameters(id)?
                ));
            }
            gimli::DW_TAG_typedef | gimli::DW_TAG_restrict_type => "",
            gimli::DW_TAG_pointer_type => "*",
            gimli::DW_TAG_reference_type => "&",
            gimli::DW_TAG_rvalue_reference_type => "&&",
            gimli::DW_TAG_const_type => " const",
            gimli::DW_TAG_volatile_type => " volatile",
            gimli::DW_TAG_array_type => "[]",
            _ => return Some(self.qualified(id)),
        };
        Some(self.type_name(entry.type_of)? + suffix)
    }
}

fn is_call_operator(name: impl AsRef<str>) -> bool {
    name.as_ref().starts_with("operator()")
}

/// GCC writes `long unsigned int` for `unsigned long`.
fn usual_spelling(name: String) -> String {
    match (name.strip_suffix(" unsigned int"), name.strip_suffix(" int")) {
        (Some(size), _) => format!("unsigned {size}"),
        (None, Some(size)) if size != "unsigned" => size.to_owned(),
        _ => name,
    }
}
