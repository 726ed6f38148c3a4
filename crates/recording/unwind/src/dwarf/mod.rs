//! From an address to its row of call frame information. gimli decodes; the rest is done here.

mod entry;
mod expression;
mod row;

pub use entry::Entry;
pub use expression::{Machine, evaluate};
pub use row::{Cfa, Row, Saved};

type Bytes<'a> = gimli::EndianSlice<'a, gimli::NativeEndian>;
