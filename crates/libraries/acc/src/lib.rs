//! The runtime's half of OpenACC's profiling interface: it keeps the callbacks that tools have
//! registered, and calls them. Nothing here takes a lock.

#![no_std]

pub mod abi;
mod dispatcher;
mod list;
mod thread_word;
pub mod tools;

pub use dispatcher::Dispatcher;
pub use list::List;
pub use thread_word::ThreadWord;
