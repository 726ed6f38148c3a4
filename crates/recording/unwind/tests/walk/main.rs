//! Walks of real stacks, checked against libgcc or a known answer, and of corrupt ones.

#![cfg(target_arch = "x86_64")]

mod corrupt;
mod every_instruction;
mod handwritten;
mod inference;
mod ordinary;
mod roots;
mod signals;
mod support;
mod without_tables;
