pub mod fixture;
pub mod process;
pub mod signal;
pub mod synthetic;
pub mod trace;
