//! A run's tables for people and for programs: as text, JSON, CSV and HTML.

#![forbid(unsafe_code)]

pub mod diff;
pub mod html;
pub mod next_filter;
mod page;
mod rows;
mod views;

pub use page::{Page, width_of};
pub use rows::{Format, write_rows};
pub use views::write_text;
