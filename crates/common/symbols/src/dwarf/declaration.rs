//! What the source says about a function, gathered from the entries that describe it.

use super::entry::EntryId;
use super::units::Units;
use super::{Language, Position};

/// Real chains have three or four links; damaged ones may be circular.
const MAX_LINKS: usize = 16;

pub(crate) struct Declaration {
    pub name: Option<String>,
    pub linkage_name: Option<String>,
    /// Where the function is defined.
    pub position: Position,
    pub language: Option<Language>,
    pub(super) is_external: bool,
    /// The last entry of the chain, which lies in the function's scope and lists its parameters.
    pub(super) root: EntryId,
    pub(super) scope: Option<EntryId>,
}

impl Units {
    /// Follows a body to its abstract definition and that to the declaration in its class. The
    /// first to give an attribute wins, so that a method is placed where it is defined.
    pub(super) fn declaration(&mut self, id: EntryId) -> Declaration {
        let mut found = Declaration {
            name: None,
            linkage_name: None,
            position: Position::default(),
            language: None,
            is_external: false,
            root: id,
            scope: None,
        };
        let mut next = Some(id);
        for _ in 0..MAX_LINKS {
            let Some((id, entry)) = next.and_then(|id| Some((id, self.entry(id)?))) else { break };
            found = Declaration {
                name: found.name.or(entry.name),
                linkage_name: found.linkage_name.or(entry.linkage_name),
                position: Position {
                    file: found.position.file.or(entry.position.file),
                    line: found.position.line.or(entry.position.line),
                },
                // After link-time optimisation, only the last unit is one that a person wrote.
                language: entry.language.or(found.language),
                is_external: found.is_external || entry.is_external,
                root: id,
                scope: entry.scope,
            };
            next = entry.completes;
        }
        found
    }
}
