//! Seeded property tests of every layout, and the bytes that pin them.

mod golden;
mod headers;
mod stream;
mod support;
mod text;
