//! Reading CPython's objects. A signal may come while a pointer is not yet set, so no read trusts one.

use skewline_recorder::code::ObjectReader;
use skewline_sys::text::Text;

use super::layout::Layout;

pub(super) struct Objects<'a> {
    pub layout: &'a Layout,
    memory: &'a mut ObjectReader,
}

impl<'a> Objects<'a> {
    pub fn new(layout: &'a Layout, memory: &'a mut ObjectReader) -> Objects<'a> {
        Objects { layout, memory }
    }

    #[inline]
    pub fn word(&mut self, object: usize, offset: usize) -> Option<usize> {
        self.memory.word(object.checked_add(offset)?)
    }

    /// The bits from any address to the end of its word.
    pub fn bits(&mut self, object: usize, offset: usize) -> Option<usize> {
        let address = object.checked_add(offset)?;
        Some(self.memory.word(address & !7)? >> (8 * (address & 7)))
    }

    pub fn is_code(&mut self, object: usize) -> bool {
        let Layout { header_bytes, code_type, .. } = *self.layout;
        let Some(own) = self.word(object, header_bytes - 8) else { return false };
        // A program that embeds the interpreter may have a copy of the type, with the same name.
        let mut name = |of| self.word(of, header_bytes + 8);
        own == code_type || name(own).is_some_and(|it| Some(it) == name(code_type))
    }

    /// Where a string keeps its hash. That of a name is always set.
    pub fn hash_offset(&self) -> usize {
        self.layout.header_bytes + 8
    }

    /// The contents of a `bytes`, as far as they can be read.
    pub fn bytes(&mut self, object: usize) -> impl Iterator<Item = u8> {
        let start = self.layout.header_bytes;
        let length = self.word(object, start).unwrap_or(0);
        (0..length).map_while(move |index| Some(self.bits(object, start + 16 + index)? as u8))
    }

    /// As UTF-8. The bytes of a file's name that were no text come out as they were.
    pub fn string<const N: usize>(&mut self, object: usize) -> Option<Text<N>> {
        const COMPACT: usize = 1 << 3;
        const ASCII: usize = 1 << 4;
        let Layout { header_bytes, width_bit, string_bytes, .. } = *self.layout;
        let (length, state) =
            (self.word(object, header_bytes)?, self.word(object, header_bytes + 16)? >> width_bit);
        let width = Some(state & 7).filter(|it| [1, 2, 4].contains(it) && state & COMPACT != 0)?;
        let (start, mut text) =
            (header_bytes + string_bytes[usize::from(state & ASCII == 0)], Text::new());
        for index in 0..length.min(N) {
            match (self.bits(object, start + index * width)? & ((1 << (8 * width)) - 1)) as u32 {
                escaped @ 0xdc80..=0xdcff => text.push(&[escaped as u8]),
                point => text
                    .push(char::from_u32(point).unwrap_or('?').encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        Some(text)
    }
}
