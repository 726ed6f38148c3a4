//! The answers to the page. The size of each follows the screen, not the run.

mod columns;
mod function;
mod locate;
mod matrix;
mod metadata;
mod overview;
mod paint;
mod profile;
mod request;
mod timeline;

pub use function::{function, time_in};
pub use locate::locate;
pub use matrix::matrix;
pub use metadata::metadata;
pub use overview::overview;
pub use profile::profile;
pub use request::{Effort, Request};
pub use timeline::timeline;
