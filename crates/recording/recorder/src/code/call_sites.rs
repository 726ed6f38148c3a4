//! What becomes of an exception at each call of a function, from the Itanium C++ ABI's tables.
//!
//! Code from clang calls no exit hooks while an exception passes. For a call that was inlined, only
//! these tables tell whether it goes on.

use skewline_sys::memory::CheckedReader;
use skewline_sys::signal::Blocked;

use super::Code;
use crate::Process;

/// The table of one function.
#[derive(Clone, Copy)]
pub struct CallSites {
    /// The function's language-specific data.
    table: usize,
    /// The address from which that counts.
    start: usize,
}

/// What an exception meets on its way out of one call.
#[derive(Clone, Copy, Default)]
pub struct CallSite {
    /// 0 if it meets nothing in this function.
    landing_pad: usize,
    /// Where the list of its handlers starts, or 0.
    action: usize,
    handlers: usize,
    has_destructors: bool,
}

/// What an exception does to an inlined call in the frame in which it lands.
#[derive(Clone, Copy)]
pub(crate) enum Fate {
    /// The call may catch it, or is left together with the whole frame.
    Stays,
    Left,
    /// The call runs destructors of its own first, and nothing tells when those are through.
    LeftLater {
        has_outer_destructors: bool,
    },
}

struct Bytes {
    address: usize,
    memory: CheckedReader,
}

impl Bytes {
    fn at(address: usize) -> Bytes {
        Bytes { address, memory: CheckedReader::new(&raw const address as usize) }
    }

    fn peek(&mut self) -> Option<u8> {
        self.memory.word(self.address & !7).map(|word| word.to_ne_bytes()[self.address & 7])
    }

    fn byte(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.address += 1)
    }

    /// A LEB128 number and its width in bits.
    fn number(&mut self) -> Option<(u64, u32)> {
        let mut value = 0;
        for shift in (0..63).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some((value, shift + 7));
            }
        }
        None
    }

    fn unsigned(&mut self) -> Option<usize> {
        self.number().map(|(value, _)| value as usize)
    }

    fn signed(&mut self) -> Option<i64> {
        self.number().map(|(value, bits)| (value << (64 - bits)) as i64 >> (64 - bits))
    }
}

impl Code {
    /// The table of the function that holds `address`, if it has one.
    pub fn call_sites(
        &self,
        process: &Process,
        address: usize,
        blocked: &Blocked,
    ) -> Option<CallSites> {
        let (start, table) =
            self.module_at(process, address, blocked).tables?.language_data(address)?;
        Some(CallSites { table, start })
    }
}

impl CallSites {
    /// The call before `return_address`. `None` in another function, and in code from gcc, which
    /// needs no help.
    pub fn at(&self, return_address: usize) -> Option<CallSite> {
        const OMITTED: u8 = 0xff;
        const LEB128: u8 = 1;
        let offset = return_address.checked_sub(self.start + 1)?;
        let mut table = Bytes::at(self.table);
        (table.byte()? == OMITTED).then_some(())?;
        if table.byte()? != OMITTED {
            table.unsigned()?;
        }
        (table.byte()? == LEB128).then_some(())?;
        let actions = table.unsigned()?.checked_add(table.address)?;
        // clang's first entry starts with the function, and gcc's after its prologue.
        (table.peek()? == 0).then_some(())?;
        while table.address < actions {
            let (first, length, landing_pad, action) =
                (table.unsigned()?, table.unsigned()?, table.unsigned()?, table.unsigned()?);
            if offset.wrapping_sub(first) < length {
                let action = action.checked_sub(1).map_or(0, |offset| actions.wrapping_add(offset));
                let mut site = CallSite { landing_pad, action, ..CallSite::default() };
                site.has_destructors = landing_pad != 0 && action == 0;
                for type_index in site.types() {
                    site.handlers += usize::from(type_index != 0);
                    site.has_destructors |= type_index == 0;
                }
                return Some(site);
            }
        }
        None
    }
}

impl CallSite {
    /// For each handler, innermost first, its index in the function's table of types. 0 stands
    /// for destructors.
    pub fn types(&self) -> impl Iterator<Item = i64> + use<> {
        let mut chain = Bytes::at(self.action);
        let next = move || {
            (chain.address != 0).then_some(())?;
            let (type_index, link, step) = (chain.signed()?, chain.address, chain.signed()?);
            chain.address = if step == 0 { 0 } else { link.checked_add_signed(step as isize)? };
            Some(type_index)
        };
        core::iter::from_fn(next).take(256)
    }

    /// Of the inlined call whose enter hook this is, when an exception comes out of `thrower`.
    pub(crate) fn fate(&self, thrower: &CallSite) -> Fate {
        if self.landing_pad == 0 || thrower.handlers > self.handlers {
            Fate::Stays
        } else if thrower.landing_pad == self.landing_pad || !thrower.has_destructors {
            Fate::Left
        } else {
            Fate::LeftLater { has_outer_destructors: self.has_destructors }
        }
    }
}
