//! The kinds of measurement. A new one is a folder here and a line in this table.

mod cpu;
mod functions;

use skewline_recorder::Source;

pub static SOURCES: &[&dyn Source] = &[&functions::Functions, &cpu::Cpu];
