//! Seeded property tests of every layout, and the bytes that pin them.

mod golden;
mod headers;
mod payload;
mod support;
mod text;
