//! The names and line numbers of a method.

use skewline_sys::text::Text;

use super::Jvm;
use super::memory::WORD;

/// Longer names are cut.
#[derive(Default)]
pub struct Method {
    pub class: Text<512>,
    pub name: Text<256>,
    pub descriptor: Text<1024>,
    pub file: Text<256>,
    /// That of its first statement, or 0.
    pub line: u32,
}

impl Jvm<'_> {
    /// `None` if there is no method at `address`.
    pub fn method(&mut self, address: usize) -> Option<Method> {
        let (fields, (body, pool, class)) = (self.fields, self.parts(address)?);
        let owner = if self.layout.is_file_in_pool { pool } else { class };
        let class_name = self.pointer(class, fields.class_name)?;
        Some(Method {
            class: self.symbol(class_name)?,
            name: self.constant(pool, body, fields.body_name)?,
            descriptor: self
                .constant(pool, body, fields.body_descriptor)
                .filter(|text| text.as_bytes().starts_with(b"("))?,
            file: self.constant(pool, owner, fields.file_name).unwrap_or_default(),
            line: self.line(address, 0).unwrap_or(0),
        })
    }

    /// A method's unchanging part, its constant pool and its class.
    pub(super) fn parts(&mut self, method: usize) -> Option<(usize, usize, usize)> {
        let body = self.pointer(method, self.fields.method_body)?;
        let pool = self.pointer(body, self.fields.body_pool)?;
        Some((body, pool, self.pointer(pool, self.fields.pool_class)?))
    }

    /// The pool's string whose index is in a field of `owner`.
    fn constant<const N: usize>(
        &mut self,
        pool: usize,
        owner: usize,
        field: usize,
    ) -> Option<Text<N>> {
        let (index, length) =
            (self.short(owner, field)?, self.count(pool, self.fields.pool_length)?);
        (1..length).contains(&index).then_some(())?;
        let symbol = self.pointer(pool, self.fields.pool_bytes + index * WORD)?;
        self.symbol(symbol)
    }

    fn symbol<const N: usize>(&mut self, symbol: usize) -> Option<Text<N>> {
        let mut text = Text::new();
        for index in 0..self.short(symbol, self.fields.symbol_length)?.min(N) {
            text.push(&[self.byte(symbol, self.fields.symbol_bytes + index)?]);
        }
        Some(text)
    }

    /// Where a method's bytecodes start, and their size.
    fn bytecodes(&mut self, body: usize) -> Option<(usize, usize)> {
        let bytes = self.short(body, self.fields.body_code_bytes)?;
        Some((body + self.fields.body_bytes, bytes))
    }

    /// The index of the bytecode at an address, if that is one of the method's.
    pub fn index_of(&mut self, method: usize, bytecode: usize) -> Option<u32> {
        let body = self.pointer(method, self.fields.method_body)?;
        let (start, bytes) = self.bytecodes(body)?;
        bytecode.checked_sub(start).filter(|&index| index < bytes).map(|index| index as u32)
    }

    /// The table follows the bytecodes. It has steps of index and line, in no particular order.
    pub fn line(&mut self, method: usize, index: u32) -> Option<u32> {
        const HAS_LINES: u8 = 1;
        let body = self.pointer(method, self.fields.method_body)?;
        (self.byte(body, self.fields.body_flags)? & HAS_LINES != 0).then_some(())?;
        let (start, bytes) = self.bytecodes(body)?;
        let (mut next, mut entry, mut best) = (start + bytes, (0u32, 0u32), None::<(u32, u32)>);
        for _ in 0..u16::MAX {
            let first = self.byte(next, 0)?;
            next += 1;
            let mut signed =
                || self.packed(&mut next).map(|value| value >> 1 ^ (value & 1).wrapping_neg());
            let step = match u32::from(first) {
                0 => break,
                0xff => (signed()?, signed()?),
                both => (both >> 3, both & 7),
            };
            entry = (entry.0.wrapping_add(step.0), entry.1.wrapping_add(step.1));
            if entry.0 <= index && best.is_none_or(|best| entry.0 > best.0) {
                best = Some(entry);
            }
        }
        best.map(|(_, line)| line)
    }
}
