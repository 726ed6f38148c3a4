//! One pass over a unit's entries: where functions lie, what is inlined into them, and which
//! scope encloses what. Names and types are left to be read when asked for.

use std::ops::Range;

use gimli::{Attribute, AttributeValue, DwTag, UnitRef};

use super::Slice;
use super::entry::{EntryId, UnitId, reference};
use crate::spans::Spans;

pub(super) struct Outline {
    bodies: Vec<Body>,
    body_by_address: Spans<usize>,
    /// The offsets of functions, types and namespaces, in order, each with that of its scope.
    scopes: Vec<(usize, usize)>,
}

/// The machine code of a function, or of one of its clones.
pub(super) struct Body {
    pub entry: EntryId,
    /// The entry that this body shares with clones and inlined copies.
    origin: Option<EntryId>,
    start: u64,
    /// Callers come before their callees.
    calls: Vec<InlinedCall>,
}

pub(super) struct InlinedCall {
    pub callee: EntryId,
    pub file_index: Option<u64>,
    pub line: u32,
    ranges: Vec<Range<u64>>,
    /// The index of the inlined call that this one is within.
    caller: Option<usize>,
}

/// What encloses the entries at some depth.
#[derive(Clone, Copy, Default)]
struct Context {
    scope: Option<usize>,
    body: Option<usize>,
    call: Option<usize>,
}

struct Walk<'a, 'data> {
    unit: UnitRef<'a, Slice<'data>>,
    id: UnitId,
    code_start: u64,
    bodies: Vec<Body>,
    body_ranges: Vec<(Range<u64>, usize)>,
    scopes: Vec<(usize, usize)>,
}

impl Outline {
    /// Ranges below `code_start` belong to functions that the linker dropped.
    pub(super) fn read(unit: UnitRef<Slice>, id: UnitId, code_start: u64) -> Outline {
        let mut walk =
            Walk { unit, id, code_start, bodies: vec![], body_ranges: vec![], scopes: vec![] };
        // What was read before any damage is still right.
        _ = walk.run();
        let body_by_address = Spans::new(walk.body_ranges);
        Outline { bodies: walk.bodies, body_by_address, scopes: walk.scopes }
    }

    pub(super) fn body_at(&self, address: u64) -> Option<&Body> {
        self.body_by_address.find(address).map(|span| &self.bodies[span.value])
    }

    /// The addresses of this unit's bodies of the function `origin`.
    pub(super) fn copies_of(&self, origin: EntryId) -> impl Iterator<Item = u64> {
        let is_copy = move |body: &&Body| body.origin.unwrap_or(body.entry) == origin;
        self.bodies.iter().filter(is_copy).map(|body| body.start)
    }

    pub(super) fn scope_of(&self, offset: usize) -> Option<usize> {
        let index = self.scopes.binary_search_by_key(&offset, |&(own, _)| own).ok()?;
        Some(self.scopes[index].1)
    }
}

impl Body {
    /// The inlined calls that cover `address`, outermost first.
    pub(super) fn calls_at(&self, address: u64) -> impl Iterator<Item = &InlinedCall> {
        let mut innermost = None;
        self.calls.iter().enumerate().filter_map(move |(index, call)| {
            let covers = call.ranges.iter().any(|range| range.contains(&address));
            (covers && call.caller == innermost).then(|| {
                innermost = Some(index);
                call
            })
        })
    }
}

impl<'data> Walk<'_, 'data> {
    fn run(&mut self) -> gimli::Result<()> {
        let mut entries = self.unit.unit.entries_raw(None)?;
        let mut enclosing: Vec<Context> = Vec::new();
        let mut attributes = Vec::new();
        while !entries.is_empty() {
            let offset = self.id.offset + entries.next_offset().0;
            let Some(abbreviation) = entries.read_abbreviation()? else {
                enclosing.pop();
                continue;
            };
            let mut context = enclosing.last().copied().unwrap_or_default();
            match abbreviation.tag() {
                gimli::DW_TAG_subprogram => {
                    entries.read_attributes(abbreviation.attributes(), &mut attributes)?;
                    (context.body, context.call) = (self.add_body(offset, &attributes), None);
                }
                gimli::DW_TAG_inlined_subroutine => {
                    entries.read_attributes(abbreviation.attributes(), &mut attributes)?;
                    context.call = self.add_call(context, &attributes).or(context.call);
                }
                _ => entries.skip_attributes(abbreviation.attributes())?,
            }
            if is_scope(abbreviation.tag())
                && let Some(outer) = context.scope.replace(offset)
            {
                self.scopes.push((offset, outer));
            }
            if abbreviation.has_children() {
                enclosing.push(context);
            }
        }
        Ok(())
    }

    fn add_body(&mut self, offset: usize, attributes: &[Attribute<Slice<'data>>]) -> Option<usize> {
        let ranges = self.ranges(attributes)?;
        let index = self.bodies.len();
        self.bodies.push(Body {
            entry: EntryId { file: self.id.file, offset },
            origin: self.origin(attributes),
            start: ranges[0].start,
            calls: Vec::new(),
        });
        self.body_ranges.extend(ranges.into_iter().map(|range| (range, index)));
        Some(index)
    }

    fn add_call(
        &mut self,
        within: Context,
        attributes: &[Attribute<Slice<'data>>],
    ) -> Option<usize> {
        let body = within.body?;
        let number = |name| value_of(attributes, name)?.udata_value();
        let call = InlinedCall {
            callee: self.origin(attributes)?,
            file_index: number(gimli::DW_AT_call_file),
            line: number(gimli::DW_AT_call_line).unwrap_or(0) as u32,
            ranges: self.ranges(attributes)?,
            caller: within.call,
        };
        let calls = &mut self.bodies[body].calls;
        calls.push(call);
        Some(calls.len() - 1)
    }

    fn origin(&self, attributes: &[Attribute<Slice<'data>>]) -> Option<EntryId> {
        reference(value_of(attributes, gimli::DW_AT_abstract_origin)?, self.id)
    }

    fn ranges(&self, attributes: &[Attribute<Slice<'data>>]) -> Option<Vec<Range<u64>>> {
        let value = |name| attributes.iter().find(|own| own.name() == name).map(Attribute::value);
        let mut ranges = Vec::new();
        if let Some(list) = value(gimli::DW_AT_ranges) {
            let mut list = self.unit.attr_ranges(list).ok()??;
            while let Ok(Some(range)) = list.next() {
                ranges.push(range.begin..range.end);
            }
        } else {
            let start = self.unit.attr_address(value(gimli::DW_AT_low_pc)?).ok()??;
            let end = match value(gimli::DW_AT_high_pc)? {
                AttributeValue::Udata(size) => start.checked_add(size)?,
                address => self.unit.attr_address(address).ok()??,
            };
            ranges.push(start..end);
        }
        ranges.retain(|range| range.start >= self.code_start);
        (!ranges.is_empty()).then_some(ranges)
    }
}

/// The attribute as stored, before gimli gives numbers a type of their own.
fn value_of<'a>(
    attributes: &[Attribute<Slice<'a>>],
    name: gimli::DwAt,
) -> Option<AttributeValue<Slice<'a>>> {
    attributes.iter().find(|attribute| attribute.name() == name).map(Attribute::raw_value)
}

fn is_scope(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_subprogram
            | gimli::DW_TAG_namespace
            | gimli::DW_TAG_module
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type
    )
}
