//! Tests the libpapi that `skewline config` unpacks.

mod abi;
mod behaviour;
mod support;
mod upstream;
