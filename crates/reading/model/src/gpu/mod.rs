//! What a process's GPUs did, and for which calls.

mod join;
mod work;

pub use join::{is_used_by, read};
pub use work::{Activity, COPY_KINDS, Call, Operation, Shape, Work};
