//! Tests the libpapi that `skewline config` unpacks.

mod abi;
mod behaviour;
mod processors;
mod releases;
mod runs;
mod support;
mod upstream;
