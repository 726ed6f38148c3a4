//! The wire format of protocol buffers. The fields' numbers are with those who write them.

#[derive(Default)]
pub(crate) struct Message(pub Vec<u8>);

const VARINT: u32 = 0;
const FIXED64: u32 = 1;
const DELIMITED: u32 = 2;

impl Message {
    /// An element of a packed list, when it stands alone.
    pub fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    fn key(&mut self, field: u32, wire_type: u32) {
        self.varint((field << 3 | wire_type).into());
    }

    /// A negative `int64` is its two's complement.
    pub fn number(&mut self, field: u32, value: u64) -> &mut Message {
        self.key(field, VARINT);
        self.varint(value);
        self
    }

    /// Or the bits of a `double`.
    pub fn fixed(&mut self, field: u32, value: u64) -> &mut Message {
        self.key(field, FIXED64);
        self.0.extend(value.to_le_bytes());
        self
    }

    pub fn text(&mut self, field: u32, text: &str) -> &mut Message {
        self.key(field, DELIMITED);
        self.varint(text.len() as u64);
        self.0.extend(text.as_bytes());
        self
    }

    pub fn packed(&mut self, field: u32, values: impl Iterator<Item = u64>) -> &mut Message {
        self.nested(field, |list| values.for_each(|value| list.varint(value)))
    }

    /// Most are so short that one byte holds their length, and nothing has to move.
    pub fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Message)) -> &mut Message {
        self.key(field, DELIMITED);
        let place = self.0.len();
        self.0.push(0);
        fill(self);
        match self.0.len() - place - 1 {
            length @ ..0x80 => self.0[place] = length as u8,
            length => {
                let mut prefix = Message::default();
                prefix.varint(length as u64);
                self.0.splice(place..=place, prefix.0);
            }
        }
        self
    }
}
