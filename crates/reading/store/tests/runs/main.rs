//! Seeded property tests on runs that are written as the runtime would write them.

mod damage;
mod finishing;
mod synthetic;
