//! Which processors a preset's definition holds for.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::OnceLock;

use super::sysfs;

/// A processor belongs to several of these, or to none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Intel,
    /// Intel's big cores from Broadwell on, as far as their encodings are known to agree.
    Broadwell,
    /// Those of them from Ice Lake on.
    IceLake,
    /// Those of them with AVX-512.
    Avx512,
    /// AMD's Zen 2 and later.
    Zen,
    /// Zen 4 and later.
    Zen4,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Processor(&'static [Family]);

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
                // One kind of core's own events would miss the time on the others.
                [_, vendor, family, model] if sysfs::core_kinds().is_empty() => {
                    Processor::of(vendor, family.parse().unwrap_or(0), model.parse().unwrap_or(0))
                }
                _ => Processor(&[]),
            }
        })
    }

    pub fn of(vendor: &str, family: u32, model: u32) -> Processor {
        use Family::*;
        Processor(match (vendor, family, model) {
            // Broadwell; Skylake, Kaby Lake and Comet Lake
            (
                "GenuineIntel",
                6,
                0x3d | 0x47 | 0x4f | 0x56 | 0x4e | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6,
            ) => &[Intel, Broadwell],
            // Skylake's servers, with Cascade Lake and Cooper Lake
            ("GenuineIntel", 6, 0x55) => &[Intel, Broadwell, Avx512],
            // Ice, Tiger and Rocket Lake; Sapphire, Emerald and Granite Rapids
            (
                "GenuineIntel",
                6,
                0x6a | 0x6c | 0x7d | 0x7e | 0x8c | 0x8d | 0xa7 | 0x8f | 0xcf | 0xad | 0xae,
            ) => &[Intel, Broadwell, IceLake, Avx512],
            // Alder, Raptor and Meteor Lake
            ("GenuineIntel", 6, 0x97 | 0x9a | 0xb7 | 0xba | 0xbf | 0xaa | 0xac) => {
                &[Intel, Broadwell, IceLake]
            }
            ("GenuineIntel", ..) => &[Intel],
            ("AuthenticAMD", 0x19, 0x10..0x20 | 0x60..0xb0)
            | ("AuthenticAMD", 0x1a, ..0x50 | 0x60..0x80) => &[Zen, Zen4],
            ("AuthenticAMD", 0x17, 0x30..) | ("AuthenticAMD", 0x19 | 0x1a, _) => &[Zen],
            _ => &[],
        })
    }

    pub fn is(self, family: Family) -> bool {
        self.0.contains(&family)
    }
}
