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
        if let Some(relative) = relative(pattern) {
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

/// The end of a path that a pattern stands for, unless it is about whole paths. Debug information has
/// those, but people write paths as their makefile does.
pub(crate) fn relative(pattern: &str) -> Option<&str> {
    let mut relative = pattern;
    while let Some(rest) = relative.strip_prefix("./").or(relative.strip_prefix("../")) {
        relative = rest;
    }
    (!pattern.starts_with(['/', '*'])).then_some(relative)
}
