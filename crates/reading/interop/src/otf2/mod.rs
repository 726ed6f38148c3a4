//! OTF2, the trace format of Score-P, Vampir and Scalasca.

#[allow(unsafe_code)]
mod binding;
mod collectives;
mod export;
mod import;
mod metrics;
mod parameters;

pub use export::write;
pub use import::import;
