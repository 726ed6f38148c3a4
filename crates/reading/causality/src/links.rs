//! The dependencies that cost a wait, stored so that each location's can be read backwards.
//!
//! They are stacked in pages, and full pages go to a temporary file.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_model::LocationId;
use skewline_store::{Run, decode, encode};

use crate::dependency::{Dependency, Kind};

/// In the last pages of all threads together, and the least and the most in one.
const ALL_LINKS: usize = 1 << 19;
const PAGE_LINKS: [usize; 2] = [32, 4096];

/// They sort by time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Link {
    pub since_ns: u64,
    pub length_ns: u64,
    pub kind: Kind,
    pub cause: Option<LocationId>,
}

enum Page {
    /// Its offset and length.
    Written(u64, usize),
    /// If the file cannot be written.
    Held(Vec<u8>),
}

/// The file that all of a worker's pages share.
pub(crate) struct Spill {
    page_links: usize,
    file: OnceLock<Option<File>>,
    length: AtomicU64,
}

impl Spill {
    pub fn new(run: &Run) -> Spill {
        let threads: usize = run.processes.iter().map(|process| process.threads.len()).sum();
        let page_links = (ALL_LINKS / threads.max(1)).clamp(PAGE_LINKS[0], PAGE_LINKS[1]);
        Spill { page_links, file: OnceLock::new(), length: AtomicU64::new(0) }
    }

    fn file(&self) -> Option<&File> {
        self.file.get_or_init(|| tempfile::tempfile().ok()).as_ref()
    }

    fn write(&self, links: &Vec<Link>) -> Page {
        let bytes = encode(links);
        let offset = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        match self.file().map(|file| file.write_all_at(&bytes, offset)) {
            Some(Ok(())) => Page::Written(offset, bytes.len()),
            _ => Page::Held(bytes),
        }
    }

    fn read(&self, page: Page) -> Vec<Link> {
        decode(&match page {
            Page::Held(bytes) => bytes,
            Page::Written(offset, length) => {
                let mut bytes = vec![0; length];
                let read = self.file().and_then(|file| file.read_exact_at(&mut bytes, offset).ok());
                read.map(|()| bytes).expect("a temporary file can be read back")
            }
        })
    }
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
        if top.len() == spill.page_links {
            pages.push((top[0].since_ns, spill.write(top)));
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
                *top = spill.read(page);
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
