//! Compiles the programs in `tests/programs` and checks the names of their addresses.

mod bounds;
mod damage;
mod files;
mod languages;
mod support;
