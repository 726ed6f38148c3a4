//! A run's tables for people and for programs: as text, JSON, CSV and HTML.

#![forbid(unsafe_code)]

pub mod annotate;
pub mod diff;
mod efficiency;
mod headcount;
pub mod html;
pub mod next_filter;
mod page;
mod rows;
pub mod scaling;
mod views;
pub mod what_if;

pub use page::{Page, width_of};
pub use rows::{Format, write_rows};
pub use views::{write_brief, write_text};
