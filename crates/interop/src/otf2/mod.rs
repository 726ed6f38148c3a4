//! OTF2, the trace format of Score-P, Vampir and Scalasca.

#[allow(unsafe_code)]
mod binding;
mod collectives;
mod export;
mod import;
mod metrics;

pub use export::write;
pub use import::import;

/// Starts the `creator` of our own archives, in which [`binding::Notes`] have their meaning.
const CREATOR: &str = "Skewline";
