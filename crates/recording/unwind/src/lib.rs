//! Stack walking without frame pointers that is safe in a signal handler. It goes by `.eh_frame` or
//! `.debug_frame`, and where there is neither, by the instructions.
//!
//! Nothing here allocates, locks, uses thread-local storage or keeps state, and no input makes it
//! panic or loop. The caller finds the loaded modules ([`Tables`]), caches a [`Rule`] per address,
//! and decides what may be read ([`Memory`]). A walk takes about 7 KiB of stack in a release build.
//! The only calls into libc are `getauxval`, and the `memcpy` and `memset` that the compiler emits.
//!
//! ```
//! use skewline_unwind::{Cursor, Memory, Rule, Step, Tables};
//!
//! /// Fills `path`, innermost frame first, and returns its length and whether it reaches the root.
//! fn walk(
//!     path: &mut [usize],
//!     tables_at: impl Fn(usize) -> Option<Tables>,
//!     memory: &mut impl Memory,
//! ) -> (usize, bool) {
//!     let mut cursor = Cursor::here();
//!     for depth in 0..path.len() {
//!         let address = cursor.address();
//!         path[depth] = address;
//!         let rule = tables_at(address).map_or(Rule::UNKNOWN, |t| Rule::find(&t, address));
//!         match cursor.step(rule, || tables_at(address), memory) {
//!             Step::Caller => {}
//!             last => return (depth + 1, last == Step::End),
//!         }
//!     }
//!     (path.len(), false)
//! }
//! ```

#![no_std]
#![warn(missing_docs, clippy::indexing_slicing, clippy::arithmetic_side_effects)]

mod arch;
mod cursor;
mod dwarf;
mod frame;
mod memory;
mod rule;
mod tables;

pub use cursor::{Cursor, Handover, Step};
pub use memory::Memory;
pub use rule::Rule;
pub use tables::{DebugFrame, Tables};
