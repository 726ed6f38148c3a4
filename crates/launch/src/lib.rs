//! Starting and supervising a measured job, and the libraries that go into it.

pub mod config;
pub mod filter;
pub mod gpu;
pub mod run;
pub mod runtime;
