//! Which code lies in the `try` block that caught an exception, from the Itanium C++ ABI's tables.

use core::ffi::c_void;

use skewline_recorder::Thread;
use skewline_sys::memory::CheckedReader;
use skewline_sys::signal::Blocked;

/// What the first phase of unwinding left just before the `_Unwind_Exception`.
#[repr(C)]
struct Found {
    handler_count: i32,
    /// The index of the caught type in the function's type table.
    type_index: i32,
    action: usize,
    table: usize,
    landing_pad: usize,
    adjusted_object: usize,
}

pub(super) struct Handler {
    type_index: i64,
    /// The catching function's language-specific data.
    table: usize,
    /// The address from which that table counts.
    start: usize,
}

struct Bytes {
    address: usize,
    memory: CheckedReader,
}

impl Bytes {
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

impl Handler {
    /// # Safety
    /// `exception` has just been caught.
    pub(super) unsafe fn of(thread: &Thread, exception: *mut c_void) -> Option<Handler> {
        // SAFETY: every exception starts with its class, and those of C++ follow their header.
        let found = unsafe {
            let class = exception.cast::<u64>().read().to_be_bytes();
            (class[4..7] == *b"C++").then(|| exception.cast::<Found>().sub(1).read())?
        };
        let (process, blocked) = (thread.process, Blocked::all());
        let start = thread.on_own_stack(&blocked, || {
            process.code.function_start(process, found.landing_pad, &blocked)
        })?;
        Some(Handler { type_index: found.type_index.into(), table: found.table, start })
    }

    /// Whether this handler would catch the same exception from the call before `return_address`.
    /// `None` in code from gcc, which needs no help, and where an outer handler of the same type
    /// would mislead.
    pub(super) fn covers(&self, return_address: usize) -> Option<bool> {
        const OMITTED: u8 = 0xff;
        const LEB128: u8 = 1;
        let offset = return_address.checked_sub(self.start + 1)?;
        let mut table =
            Bytes { address: self.table, memory: CheckedReader::new(&raw const offset as usize) };
        (table.byte()? == OMITTED).then_some(())?;
        if table.byte()? != OMITTED {
            table.unsigned()?;
        }
        (table.byte()? == LEB128).then_some(())?;
        let actions = table.unsigned()?.checked_add(table.address)?;
        // clang's first entry starts with the function, and gcc's after its prologue.
        (table.peek()? == 0).then_some(())?;
        while table.address < actions {
            let (first, length, _landing_pad, action) =
                (table.unsigned()?, table.unsigned()?, table.unsigned()?, table.unsigned()?);
            if offset.wrapping_sub(first) < length {
                table.address = actions.checked_add(action.checked_sub(1)?)?;
                return self.is_in_chain(table);
            }
        }
        Some(false)
    }

    fn is_in_chain(&self, mut chain: Bytes) -> Option<bool> {
        for _ in 0..256 {
            if chain.signed()? == self.type_index {
                return Some(true);
            }
            let (link, step) = (chain.address, chain.signed()?);
            if step == 0 {
                break;
            }
            chain.address = link.checked_add_signed(step as isize)?;
        }
        Some(false)
    }
}
