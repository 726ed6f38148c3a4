//! A list of patterns in which the last match wins.

use rustc_hash::FxHashMap;

use crate::glob::{self, Glob};

/// What a pattern says. Of two verdicts, the one later in the file is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Verdict {
    pub position: usize,
    pub excludes: bool,
}

/// Generated filters list thousands of exact names, so those are hashed and not tried in turn.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    exact: FxHashMap<String, Verdict>,
    globs: Vec<(Glob, Verdict)>,
}

impl Patterns {
    /// Patterns must be added in the order of the file.
    pub(crate) fn add(&mut self, pattern: &str, verdict: Verdict) {
        // Globs go in here too, so that a pasted `name[abi:cxx11]()` matches itself.
        self.add_exact(glob::unescape(pattern), verdict);
        let glob = Glob::new(pattern);
        if glob.has_wildcards() {
            self.globs.push((glob, verdict));
        }
    }

    pub(crate) fn add_exact(&mut self, text: String, verdict: Verdict) {
        self.exact.insert(text, verdict);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.exact.is_empty()
    }

    pub(crate) fn last_match(&self, text: &str) -> Option<Verdict> {
        let exact = self.exact.get(text).copied();
        let mut later = self.globs.iter().rev().take_while(|(_, verdict)| Some(*verdict) > exact);
        later.find(|(glob, _)| glob.matches(text)).map(|(_, verdict)| *verdict).or(exact)
    }
}
