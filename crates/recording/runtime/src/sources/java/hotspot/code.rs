//! The JVM's generated code: what lies at an address, and which methods it was compiled from.

use skewline_sys::text::Text;

use super::Jvm;
use super::layout::Part;
use super::memory::WORD;

/// What a frame is running.
#[derive(Clone, Copy)]
pub enum Place {
    Interpreted { method: usize, bytecode: usize },
    Compiled { blob: usize, address: usize },
    Stub { blob: usize, address: usize },
}

#[derive(Clone, Copy)]
pub(super) enum Code {
    /// The return address of a call from C++ into Java.
    Entry,
    Interpreter,
    /// Each of these two has the address of its header, which the JVM calls a blob.
    Compiled(usize),
    Stub(usize),
}

impl Jvm<'_> {
    /// `None` if the address is in no generated code.
    pub(super) fn code_at(&mut self, pc: usize) -> Option<Code> {
        const FREE: u8 = 0xff;
        let (fields, heap) =
            (self.fields, self.heaps.iter().find(|heap| heap.code.contains(&pc))?.clone());
        if pc == self.entry_return {
            return Some(Code::Entry);
        }
        if self.interpreter.contains(&pc) {
            return Some(Code::Interpreter);
        }
        let mut segment = (pc - heap.code.start) >> heap.segment_shift;
        loop {
            match self.byte(heap.segment_map.start, segment)? {
                FREE => return None,
                0 => break,
                back => segment = segment.checked_sub(back.into())?,
            }
        }
        let block = heap.code.start + (segment << heap.segment_shift);
        (self.byte(block, fields.block_is_used)? != 0).then_some(())?;
        let blob = block + fields.block_bytes;
        let is_compiled = self.short(blob, fields.blob_header_bytes)? == fields.compiled_bytes;
        Some(if is_compiled { Code::Compiled(blob) } else { Code::Stub(blob) })
    }

    pub(super) fn part(&mut self, blob: usize, part: Part) -> Option<usize> {
        let base = part.pointer.map_or(Some(blob), |field| self.pointer(blob, field))?;
        base.checked_add(part.offset.map_or(Some(0), |field| self.count(blob, field))?)
    }

    /// With the return address. 0 if the code has no frame of a fixed size.
    pub(super) fn frame_bytes(&mut self, blob: usize) -> usize {
        self.count(blob, self.fields.blob_frame_words).unwrap_or(0) * WORD
    }

    pub fn blob_name<const N: usize>(&mut self, blob: usize) -> Option<Text<N>> {
        let (start, mut name) = (self.pointer(blob, self.fields.blob_name)?, Text::new());
        name.extend((0..).map_while(|index| self.byte(start, index).filter(|&byte| byte != 0)));
        Some(name)
    }

    /// No two compilations have the same.
    pub fn compile_id(&mut self, blob: usize) -> Option<usize> {
        self.count(blob, self.fields.compiled_id)
    }

    /// Where a compiled method's own instructions end.
    pub(super) fn stubs_of(&mut self, blob: usize) -> Option<usize> {
        Some(blob + self.count(blob, self.fields.compiled_stubs)?)
    }

    /// Where a call returned to before its frame was marked for deoptimisation.
    pub(super) fn original_pc(&mut self, blob: usize, pc: usize, sp: usize) -> Option<usize> {
        let stubs = self.stubs_of(blob)?;
        (pc >= stubs).then_some(())?;
        let place = sp.checked_add(self.count(blob, self.fields.compiled_original_pc)?)?;
        self.slot(place, 0).filter(|original| (blob..stubs).contains(original))
    }

    /// Shows `visit` each method at an address, with the index of its bytecode if that is known,
    /// from the innermost inlined one outwards.
    pub fn scopes(
        &mut self,
        blob: usize,
        address: usize,
        mut visit: impl FnMut(&mut Self, usize, Option<u32>) -> Option<()>,
    ) -> Option<()> {
        let Some(mut scope) = self.scope_at(blob, address) else {
            let method = self.pointer(blob, self.fields.compiled_method)?;
            return visit(self, method, None);
        };
        let (scopes, metadata) =
            (self.part(blob, self.layout.scopes)?, self.part(blob, self.layout.metadata)?);
        while scope != 0 {
            let mut next = scopes.checked_add(scope)?;
            scope = self.packed(&mut next)? as usize;
            let number = (self.packed(&mut next)? as usize).checked_sub(1)?;
            let method = self.pointer(metadata, number * WORD)?;
            // The indexes are stored plus one, and the prologue's is -1.
            let index = self.packed(&mut next)?.saturating_sub(1);
            visit(self, method, Some(index))?;
        }
        Some(())
    }

    /// A point describes the instructions before it, back to the previous point.
    fn scope_at(&mut self, blob: usize, address: usize) -> Option<usize> {
        let (fields, [start, end]) = (self.fields, self.layout.points);
        let offset =
            i32::try_from(address.checked_sub(self.part(blob, self.layout.code)?)?).ok()?;
        let start = self.part(blob, start)?;
        let count = self.part(blob, end)?.checked_sub(start)? / fields.point_bytes;
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = low.midpoint(high);
            if self.int(start, middle * fields.point_bytes + fields.point_pc)? > offset {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        (low < count).then_some(())?;
        self.count(start, low * fields.point_bytes + fields.point_scope).filter(|&scope| scope != 0)
    }
}
