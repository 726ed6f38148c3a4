//! The only way a walk reads anything but unwind tables.

/// Reads that cannot fault.
///
/// A walk through sound tables reads only stacks, from 128 bytes below the stack pointer upwards:
/// in an epilogue the tables still point at slots that were already popped. At a frame without
/// tables it also reads code. An implementation that refuses code gets no guesses, and
/// [`Step::Lost`](crate::Step::Lost) at the root of a `makecontext` stack.
pub trait Memory {
    /// The word at `address`, or `None` if it is unreadable. `address` may be unaligned or garbage.
    fn read(&mut self, address: usize) -> Option<usize>;
}
