//! A set of a process's regions, for loops over events.

use rustc_hash::FxHashSet;

/// Ids count from 1, so nearly all are below this.
const DENSE: u32 = 1 << 16;

#[derive(Default)]
pub struct RegionSet {
    bits: Vec<u64>,
    sparse: FxHashSet<u32>,
}

impl RegionSet {
    #[inline(always)]
    pub fn contains(&self, region: u32) -> bool {
        match self.bits.get(region as usize / 64) {
            Some(bits) => bits >> (region % 64) & 1 != 0,
            None => self.sparse.contains(&region),
        }
    }
}

impl FromIterator<u32> for RegionSet {
    fn from_iter<I: IntoIterator<Item = u32>>(regions: I) -> RegionSet {
        let mut set = RegionSet::default();
        for region in regions {
            if region < DENSE {
                set.bits.resize(set.bits.len().max(region as usize / 64 + 1), 0);
                set.bits[region as usize / 64] |= 1 << (region % 64);
            } else {
                set.sparse.insert(region);
            }
        }
        set
    }
}
