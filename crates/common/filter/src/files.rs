//! Rules on source file names.

use crate::patterns::{Patterns, Verdict};

#[derive(Clone, Debug, Default)]
pub(crate) struct FileRules {
    patterns: Patterns,
    can_exclude: bool,
}

impl FileRules {
    pub(crate) fn add(&mut self, pattern: &str, verdict: Verdict) {
        self.can_exclude |= verdict.excludes;
        self.patterns.add(pattern, verdict);
        // Debug information has whole paths, but people write them as their makefile does.
        let mut relative = pattern;
        while let Some(rest) = relative.strip_prefix("./").or(relative.strip_prefix("../")) {
            relative = rest;
        }
        if !pattern.starts_with(['/', '*']) {
            self.patterns.add(relative, verdict);
            self.patterns.add(&format!("*/{relative}"), verdict);
        }
    }

    pub(crate) fn can_exclude(&self) -> bool {
        self.can_exclude
    }

    pub(crate) fn excludes(&self, file: &str) -> bool {
        self.patterns.last_match(file).is_some_and(|verdict| verdict.excludes)
    }
}
