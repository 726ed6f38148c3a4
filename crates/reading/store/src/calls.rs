//! The regions that are calls of a wrapped library, and the paths that led to them.

use rustc_hash::FxHashMap;
use skewline_format::record::{MAX_SAMPLE_DEPTH, sample_flags};
use skewline_format::threads::{REGION_SITE, region_flags};

#[derive(Default)]
pub(crate) struct Calls {
    /// Parent and site.
    pub(crate) paths: FxHashMap<u32, (u32, u32)>,
    /// Path and flags.
    pub(crate) regions: FxHashMap<u32, (u32, u32)>,
}

/// How a wrapped call was reached.
pub struct Callers {
    /// The parallel region or task that it was made in, whose own path comes first.
    pub outer: Option<u32>,
    /// Outermost first.
    pub sites: Vec<u32>,
    /// Outer frames are missing.
    pub is_partial: bool,
    /// Where a construct is in the source, if not at the last of `sites`.
    pub(crate) place: Option<u32>,
}

/// The region that a site stands for, if it is no place in the code.
pub fn region_at(site: u32) -> Option<u32> {
    site.checked_sub(REGION_SITE)
}

impl Calls {
    pub(crate) fn has_flag(&self, region: u32, flag: u32) -> bool {
        self.regions.get(&region).is_some_and(|&(_, flags)| flags & flag != 0)
    }

    pub(crate) fn callers_of(&self, region: u32) -> Option<Callers> {
        let &(path, flags) = self.regions.get(&region)?;
        let links =
            std::iter::successors(self.paths.get(&path), |(parent, _)| self.paths.get(parent));
        let mut sites: Vec<u32> = links.map(|&(_, site)| site).take(MAX_SAMPLE_DEPTH).collect();
        // Regions are defined from the outside in, so that no damage can make a circle of them.
        let outer = sites
            .pop_if(|site| region_at(*site).is_some())
            .and_then(region_at)
            .filter(|&outer| outer < region);
        sites.retain(|&site| region_at(site).is_none());
        sites.reverse();
        let place = sites.pop_if(|_| flags & region_flags::LOCATED != 0);
        Some(Callers { outer, sites, is_partial: flags & sample_flags::PARTIAL != 0, place })
    }
}
