//! The regions that one thread has been through.

use std::ffi::{CStr, CString};

use crate::abi::*;
use crate::status::Result;

/// Cycles and wall time come before the metrics in a row of values.
pub const CLOCKS: usize = 2;

/// One passage through a region.
pub struct Region {
    pub name: CString,
    pub parent: Option<usize>,
    /// The row at its beginning, one for each `PAPI_hl_read`, and once it has ended the row at its end.
    pub rows: Vec<i64>,
    pub has_ended: bool,
}

#[derive(Default)]
pub struct Log {
    pub regions: Vec<Region>,
    /// Indexes into `regions`, outermost first.
    pub open: Vec<usize>,
}

impl Log {
    /// Gives the place for the first row. There is room for the last too, so that the region's
    /// counts include no allocation.
    pub fn begin(&mut self, name: &CStr, width: usize) -> &mut Vec<i64> {
        let region = Region {
            name: name.into(),
            parent: self.open.last().copied(),
            rows: Vec::with_capacity(2 * width),
            has_ended: false,
        };
        self.open.push(self.regions.len());
        &mut self.regions.push_mut(region).rows
    }

    /// The innermost open region of this name, which is closed if `ends`.
    pub fn find(&mut self, name: &CStr, ends: bool) -> Result<&mut Region> {
        let depth = self
            .open
            .iter()
            .rposition(|&index| *self.regions[index].name == *name)
            .ok_or(EINVAL)?;
        let index = if ends { self.open.remove(depth) } else { self.open[depth] };
        Ok(&mut self.regions[index])
    }
}
