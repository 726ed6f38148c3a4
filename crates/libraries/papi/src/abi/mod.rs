//! What `include/papi.h` declares, for Rust. Constants lack their `PAPI_`.

mod pointers;
pub mod release;
mod types;

pub use constants::*;
pub use pointers::*;
pub use types::*;

#[allow(dead_code, reason = "many are only for programs")]
mod constants {
    include!(concat!(env!("OUT_DIR"), "/constants.rs"));
}
