//! The answers to the page. The size of each follows the screen, not the run.

mod columns;
mod locate;
mod matrix;
mod metadata;
mod paint;
mod profile;
mod request;
mod timeline;

pub use locate::locate;
pub use matrix::matrix;
pub use metadata::metadata;
pub use profile::profile;
pub use request::{Effort, Request};
pub use timeline::timeline;
