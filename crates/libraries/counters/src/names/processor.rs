//! Which processors a preset's definition holds for.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Processor {
    Intel,
    /// AMD's Zen 2 and later.
    Zen,
    Other,
}

impl Processor {
    pub fn here() -> Processor {
        static HERE: OnceLock<Processor> = OnceLock::new();
        *HERE.get_or_init(|| {
            let lines = File::open("/proc/cpuinfo")
                .into_iter()
                .flat_map(|file| BufReader::new(file).lines());
            let values: Vec<String> = lines
                .take(4)
                .flatten()
                .filter_map(|line| Some(line.split_once(": ")?.1.into()))
                .collect();
            match &values[..] {
                [_, vendor, family, model] => {
                    Processor::of(vendor, family.parse().unwrap_or(0), model.parse().unwrap_or(0))
                }
                _ => Processor::Other,
            }
        })
    }

    fn of(vendor: &str, family: u32, model: u32) -> Processor {
        match (vendor, family, model) {
            ("GenuineIntel", ..) => Processor::Intel,
            ("AuthenticAMD", 0x17, 0x30..) | ("AuthenticAMD", 0x19 | 0x1a, _) => Processor::Zen,
            _ => Processor::Other,
        }
    }
}
