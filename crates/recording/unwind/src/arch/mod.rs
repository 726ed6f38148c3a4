//! All code tied to a processor. Each variant provides a `Frame` and a `Rule`.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::{Frame, Rule, follows_call};

#[cfg(not(target_arch = "x86_64"))]
mod portable;
#[cfg(not(target_arch = "x86_64"))]
pub use portable::{Frame, Rule, follows_call};
