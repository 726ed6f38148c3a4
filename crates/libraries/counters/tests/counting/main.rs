//! Counts events whose number is known.

mod exact;
mod hardware;
mod names;
mod overflow;
mod support;
