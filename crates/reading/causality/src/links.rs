//! The dependencies that cost a wait, stored so that each location's can be read backwards.
//!
//! They are stacked in pages, and full pages go to a temporary file.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_model::LocationId;
use skewline_store::{decode, encode};

use crate::dependency::{Dependency, Kind};
use crate::spill::{Page, Spill};

/// About what one takes in a page.
const LINK_BYTES: usize = 16;

/// They sort by time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Link {
    pub since_ns: u64,
    pub length_ns: u64,
    pub kind: Kind,
    pub cause: Option<LocationId>,
}

/// What one matcher has emitted for one location.
#[derive(Default)]
struct Stack {
    /// Each with the start of its first link.
    pages: Vec<(u64, Page)>,
    top: Vec<Link>,
}

/// A matcher fills one of these, with a stack for each location. Merged ones have several.
#[derive(Default)]
pub(crate) struct Links(FxHashMap<LocationId, Vec<Stack>>);

impl Links {
    #[inline]
    pub fn add(
        &mut self,
        spill: &Spill,
        &Dependency { kind, waiter, cause, ref span_ns, wait_ns, .. }: &Dependency,
    ) {
        if wait_ns == 0 {
            return;
        }
        let Stack { pages, top } =
            &mut self.0.entry(waiter.location).or_insert_with(|| vec![Stack::default()])[0];
        let (length_ns, cause) =
            (span_ns.end.saturating_sub(span_ns.start), cause.map(|cause| cause.location));
        top.push(Link { since_ns: span_ns.start, length_ns, kind, cause });
        if top.len() == spill.page_bytes / LINK_BYTES {
            pages.push((top[0].since_ns, spill.write(encode(top))));
            top.clear();
        }
    }

    pub fn merge(&mut self, other: Links) {
        other
            .0
            .into_iter()
            .for_each(|(location, more)| self.0.entry(location).or_default().extend(more));
    }

    /// Takes off some of the location's last links that start before `time_ns`, and all later ones.
    /// Returns the former in the order of time; none only if it has no more.
    pub fn pop(&mut self, spill: &Spill, location: LocationId, time_ns: u64) -> Vec<Link> {
        let stacks = self.0.get_mut(&location).map_or(&mut [][..], Vec::as_mut_slice);
        for Stack { pages, top } in stacks.iter_mut() {
            top.retain(|link| link.since_ns < time_ns);
            while pages.pop_if(|(first_ns, _)| *first_ns >= time_ns).is_some() {}
            if top.is_empty()
                && let Some((_, page)) = pages.pop()
            {
                *top = decode(&spill.read(&page));
                top.retain(|link| link.since_ns < time_ns);
            }
        }
        // Before this, a link may still be in a page.
        let deeper = stacks.iter().filter(|stack| !stack.pages.is_empty());
        let frontier_ns = deeper.map(|stack| stack.top[0].since_ns).max().unwrap_or(0);
        let ready = stacks
            .iter_mut()
            .flat_map(|it| it.top.extract_if(.., |link| link.since_ns >= frontier_ns));
        let mut links = Vec::from_iter(ready);
        links.sort_unstable();
        links
    }
}
