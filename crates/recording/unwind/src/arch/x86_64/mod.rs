//! The x86-64 unwinder. `frame` chooses between three ways to step: by a compact `rule`, by the
//! `full` row in the tables, or `without_tables`.

mod capture;
mod code;
mod frame;
mod full;
mod handover;
mod registers;
mod rule;
mod without_tables;

pub use code::follows_call;
pub use frame::Frame;
pub use rule::Rule;
