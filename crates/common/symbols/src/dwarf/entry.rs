//! Reads single debugging information entries.

use gimli::{AttributeValue, DebugStrOffsets, DwTag, NativeEndian, SectionId, UnitOffset};

use super::units::{SUPPLEMENT, Unit, Units};
use super::{Language, Position, Slice};
use crate::elf::string_at;

/// A debug file, and the offset of an entry in its `.debug_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EntryId {
    pub(super) file: usize,
    pub(super) offset: usize,
}

/// A debug file, and the offset of a unit in its `.debug_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct UnitId {
    pub file: usize,
    pub offset: usize,
}

/// The attributes that naming needs.
pub(super) struct Entry {
    pub tag: DwTag,
    pub name: Option<String>,
    pub linkage_name: Option<String>,
    pub position: Position,
    pub is_external: bool,
    pub is_artificial: bool,
    pub language: Option<Language>,
    pub scope: Option<EntryId>,
    pub type_of: Option<EntryId>,
    /// The entry that supplies what this one omits: its abstract origin or its specification.
    pub completes: Option<EntryId>,
}

/// Where a reference attribute in `unit` points.
pub(super) fn reference(value: AttributeValue<Slice>, unit: UnitId) -> Option<EntryId> {
    let (file, offset) = match value {
        AttributeValue::UnitRef(offset) => (unit.file, unit.offset.checked_add(offset.0)?),
        AttributeValue::DebugInfoRef(offset) => (unit.file, offset.0),
        AttributeValue::DebugInfoRefSup(offset) => (SUPPLEMENT, offset.0),
        _ => return None,
    };
    Some(EntryId { file, offset })
}

impl Units {
    pub(super) fn entry(&mut self, id: EntryId) -> Option<Entry> {
        let unit = self.containing(id).filter(|unit| unit.id.file == id.file)?;
        let header = self.files[id.file].header(unit.id.offset)?;
        let raw = header.entry(&unit.abbreviations, UnitOffset(id.offset - unit.id.offset)).ok()?;
        let text = |name| self.text(raw.attr_value(name)?, &unit, header.format());
        let link = |name| reference(raw.attr_value(name)?, unit.id);
        let number = |name| raw.attr(name)?.raw_value().udata_value();
        let flag = |name| raw.attr_value(name) == Some(AttributeValue::Flag(true));
        let line = number(gimli::DW_AT_decl_line).unwrap_or(0) as u32;
        Some(Entry {
            tag: raw.tag(),
            name: text(gimli::DW_AT_name),
            linkage_name: text(gimli::DW_AT_linkage_name)
                .or_else(|| text(gimli::DW_AT_MIPS_linkage_name)),
            position: unit.lines.position(number(gimli::DW_AT_decl_file), line),
            is_external: flag(gimli::DW_AT_external),
            is_artificial: flag(gimli::DW_AT_artificial),
            language: unit.language,
            scope: unit.outline.scope_of(id.offset).map(|offset| EntryId { offset, ..id }),
            type_of: link(gimli::DW_AT_type),
            completes: link(gimli::DW_AT_abstract_origin)
                .or_else(|| link(gimli::DW_AT_specification)),
        })
    }

    /// The parameter entries of a function or function type, with parameter packs expanded.
    pub(super) fn parameters(&mut self, id: EntryId) -> Option<Vec<EntryId>> {
        let unit = self.containing(id).filter(|unit| unit.id.file == id.file)?;
        let header = self.files[id.file].header(unit.id.offset)?;
        let start = UnitOffset(id.offset - unit.id.offset);
        let mut entries = header.entries_raw(&unit.abbreviations, Some(start)).ok()?;
        let mut parameters = Vec::new();
        let mut in_pack = false;
        loop {
            let (depth, offset) = (entries.next_depth(), unit.id.offset + entries.next_offset().0);
            if let Some(abbreviation) = entries.read_abbreviation().ok()? {
                entries.skip_attributes(abbreviation.attributes()).ok()?;
                let tag = abbreviation.tag();
                if depth == 1 {
                    in_pack = tag == gimli::DW_TAG_GNU_formal_parameter_pack;
                }
                if tag == gimli::DW_TAG_formal_parameter && depth == 1 + isize::from(in_pack) {
                    parameters.push(EntryId { offset, ..id });
                }
            }
            if entries.next_depth() <= 0 {
                return Some(parameters);
            }
        }
    }

    fn text(
        &self,
        value: AttributeValue<Slice>,
        unit: &Unit,
        format: gimli::Format,
    ) -> Option<String> {
        let file = &self.files[unit.id.file];
        let (table, offset) = match value {
            AttributeValue::String(text) => return Some(text.to_string_lossy().into_owned()),
            AttributeValue::DebugStrRef(at) => (file.bytes(SectionId::DebugStr), at.0),
            AttributeValue::DebugLineStrRef(at) => (file.bytes(SectionId::DebugLineStr), at.0),
            AttributeValue::DebugStrRefSup(at) => {
                (self.files[SUPPLEMENT].bytes(SectionId::DebugStr), at.0)
            }
            AttributeValue::DebugStrOffsetsIndex(index) => {
                let offsets = Slice::new(file.bytes(SectionId::DebugStrOffsets), NativeEndian);
                let at = DebugStrOffsets::from(offsets)
                    .get_str_offset(format, unit.str_offsets_base, index)
                    .ok()?;
                (file.bytes(SectionId::DebugStr), at.0)
            }
            _ => return None,
        };
        let text = string_at(table, offset);
        (!text.is_empty()).then(|| String::from_utf8_lossy(text).into_owned())
    }
}
