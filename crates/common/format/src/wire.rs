//! How the fields of a record become bytes: LEB128 numbers and length-prefixed strings.

pub(crate) struct Writer<'a> {
    buffer: &'a mut [u8],
    /// Runs past the end of `buffer` when the record does not fit.
    pub(crate) length: usize,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    pub(crate) fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, length: 0 }
    }

    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        if let Some(place) = self.buffer.get_mut(self.length) {
            *place = byte;
        }
        self.length += 1;
    }

    #[inline(always)]
    pub(crate) fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.byte(value as u8 | 0x80);
            value >>= 7;
        }
        self.byte(value as u8);
    }
}

#[derive(Clone)]
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl Reader<'_> {
    /// At the end of the record this gives 0, so a field added later is 0 in older records.
    #[inline(always)]
    pub(crate) fn number(&mut self) -> Option<u64> {
        let Some(&first) = self.0.split_off_first() else { return Some(0) };
        let (mut value, mut last, mut shift) = (u64::from(first & 0x7f), first, 7);
        while last >= 0x80 {
            last = *self.0.split_off_first()?;
            value |= u64::from(last & 0x7f).checked_shl(shift)?;
            shift += 7;
        }
        Some(value)
    }
}

/// A field apart from the payload that it was read from.
pub(crate) trait Detach {
    type Static;
    fn detached(self) -> Option<Self::Static>;
}

macro_rules! detach {
    ($($type:ty => $static:ty, $detach:expr;)*) => {$(
        impl Detach for $type {
            type Static = $static;
            #[inline(always)]
            fn detached(self) -> Option<$static> {
                $detach(self)
            }
        }
    )*};
}

detach! {
    u32 => u32, Some;
    u64 => u64, Some;
    i64 => i64, Some;
    Wide => Wide, Some;
    &[u8] => &'static [u8], |_| None;
    Ids<'_> => Ids<'static>, |_| None;
}

pub(crate) trait Field<'a>: Sized {
    fn put(&self, writer: &mut Writer);
    fn get(reader: &mut Reader<'a>) -> Option<Self>;
}

impl Field<'_> for u64 {
    #[inline(always)]
    fn put(&self, writer: &mut Writer) {
        writer.number(*self);
    }
    #[inline(always)]
    fn get(reader: &mut Reader) -> Option<Self> {
        reader.number()
    }
}

impl Field<'_> for u32 {
    #[inline(always)]
    fn put(&self, writer: &mut Writer) {
        writer.number(u64::from(*self));
    }
    #[inline(always)]
    fn get(reader: &mut Reader) -> Option<Self> {
        reader.number()?.try_into().ok()
    }
}

/// Zigzag: small magnitudes of either sign stay short.
impl Field<'_> for i64 {
    #[inline(always)]
    fn put(&self, writer: &mut Writer) {
        writer.number(((self << 1) ^ (self >> 63)) as u64);
    }
    #[inline(always)]
    fn get(reader: &mut Reader) -> Option<Self> {
        reader.number().map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }
}

impl<'a> Field<'a> for &'a [u8] {
    fn put(&self, writer: &mut Writer) {
        writer.number(self.len() as u64);
        self.iter().for_each(|&byte| writer.byte(byte));
    }
    fn get(reader: &mut Reader<'a>) -> Option<Self> {
        let length = reader.number()?.try_into().ok()?;
        let (bytes, rest) = reader.0.split_at_checked(length)?;
        reader.0 = rest;
        Some(bytes)
    }
}

/// A number that always takes eight bytes, so that it can be changed in place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wide(pub u64);

impl Field<'_> for Wide {
    fn put(&self, writer: &mut Writer) {
        self.0.to_le_bytes().into_iter().for_each(|byte| writer.byte(byte));
    }
    fn get(reader: &mut Reader) -> Option<Self> {
        if reader.0.is_empty() {
            return Some(Wide(0));
        }
        let (bytes, rest) = reader.0.split_first_chunk()?;
        reader.0 = rest;
        Some(Wide(u64::from_le_bytes(*bytes)))
    }
}

/// A list of numbers in a record.
#[derive(Clone, Copy, Debug)]
pub enum Ids<'a> {
    /// As a writer holds it.
    Plain(&'a [u32]),
    /// As a reader finds it.
    Packed(&'a [u8]),
}

impl<'a> Ids<'a> {
    pub fn iter(self) -> impl Iterator<Item = u32> + 'a {
        let (plain, packed): (&[u32], &[u8]) = match self {
            Ids::Plain(ids) => (ids, &[]),
            Ids::Packed(bytes) => (&[], bytes),
        };
        let mut reader = Reader(packed);
        let unpack = move || if reader.0.is_empty() { None } else { u32::get(&mut reader) };
        plain.iter().copied().chain(core::iter::from_fn(unpack))
    }
}

impl PartialEq for Ids<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<'a> Field<'a> for Ids<'a> {
    fn put(&self, writer: &mut Writer) {
        writer.number(self.iter().map(|id| u64::from((id | 1).ilog2() / 7 + 1)).sum());
        self.iter().for_each(|id| id.put(writer));
    }
    fn get(reader: &mut Reader<'a>) -> Option<Self> {
        <&[u8]>::get(reader).map(Ids::Packed)
    }
}

/// Reads fixed-width little-endian fields from the front of a header.
pub(crate) struct Fixed<'a>(pub(crate) &'a [u8]);

impl Fixed<'_> {
    pub(crate) fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }
    pub(crate) fn u32(&mut self) -> Option<u32> {
        self.bytes().map(u32::from_le_bytes)
    }
    pub(crate) fn u64(&mut self) -> Option<u64> {
        self.bytes().map(u64::from_le_bytes)
    }
}
