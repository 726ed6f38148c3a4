//! Tests the libpapi that `skewline config` unpacks.

mod abi;
mod behaviour;
mod runs;
mod support;
mod upstream;
