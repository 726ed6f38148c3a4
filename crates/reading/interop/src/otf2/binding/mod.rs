//! libotf2 3, loaded at run time. All of this crate's `unsafe` is here.

pub(super) mod constants;
mod library;
mod notes;
mod reader;
mod records;
mod writer;

pub(super) use notes::Notes;
pub(super) use reader::Reader;
pub(super) use records::{Definition, Event, PARAMETERS};
pub(super) use writer::{Archive, EventWriter};

/// Says what is wrong if the library cannot be used.
pub(super) fn load() -> std::io::Result<()> {
    records::Writers::get().map(drop)
}
