//! `libpapi.so.7.0`: PAPI's C and Fortran interface on Skewline's counters.
//!
//! `include/papi.h` says what each function does. As in PAPI, an event set is for one thread at a
//! time, and pointers from the caller are null or valid.

#![allow(non_snake_case, reason = "the exported names are PAPI's")]

mod abi;
mod components;
mod events;
mod fortran;
mod library;
mod machine;
mod options;
mod per_thread;
mod rates;
mod regions;
mod sets;
mod shared;
mod status;
mod threads;
mod timers;
