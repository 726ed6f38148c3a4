//! A series' flags, and OTF2's description of a metric.

use skewline_format::annotation::series_flags::{
    ABSOLUTE, ACCUMULATED, BINARY, DOUBLE, FROM_START, INTERVAL, MODE, POINT, RELATIVE, SIGNED,
    SINCE_LAST, TYPE, UNSIGNED, UNTIL_NEXT,
};

use super::binding::constants::{base, value_type};

/// In the order of the low and of the high half of OTF2's mode.
const MODES: [u32; 3] = [ACCUMULATED, ABSOLUTE, RELATIVE];
const INTERVALS: [u32; 4] = [FROM_START, POINT, SINCE_LAST, UNTIL_NEXT];
const TYPES: [(u32, u8); 3] =
    [(DOUBLE, value_type::DOUBLE), (SIGNED, value_type::INT64), (UNSIGNED, value_type::UINT64)];

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub mode: u8,
    pub value_type: u8,
    pub base: u8,
}

impl Shape {
    pub fn of(flags: u32) -> Shape {
        let place = |all: &[u32], value| all.iter().position(|&known| known == value).unwrap_or(1);
        let (mode, interval) = (place(&MODES, flags & MODE), place(&INTERVALS, flags & INTERVAL));
        // In OTF2 only an accumulated value can count from the start.
        let interval = if mode == 0 { interval } else { interval.max(1) };
        let known = TYPES.iter().find(|&&(ours, _)| ours == flags & TYPE);
        Shape {
            mode: (interval << 4 | mode) as u8,
            value_type: known.map_or(value_type::DOUBLE, |&(_, theirs)| theirs),
            base: if flags & BINARY == 0 { base::DECIMAL } else { base::BINARY },
        }
    }

    /// `None` if the format does not allow it.
    pub fn flags(self) -> Option<u32> {
        let (kind, _) = TYPES.iter().find(|&&(_, theirs)| theirs == self.value_type)?;
        let mode = MODES.get(usize::from(self.mode & 15))?;
        let interval = INTERVALS.get(usize::from(self.mode >> 4))?;
        Some(kind | mode | interval | if self.base == base::BINARY { BINARY } else { 0 })
    }
}
