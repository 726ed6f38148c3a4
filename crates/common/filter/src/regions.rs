//! Rules on function names.
//!
//! What Score-P calls a function depends on the compiler that instrumented it, and its filter
//! files follow suit. So each function is tried under every name that such a file may use.

use crate::patterns::{Patterns, Verdict};
use crate::{Subject, glob, signature};

#[derive(Clone, Debug, Default)]
pub(crate) struct RegionRules {
    mangled: Patterns,
    demangled: Patterns,
    /// Patterns with a parameter list, in the form of [`signature::normalise_pattern`].
    signatures: Patterns,
    /// Patterns as plain text in lower case, for Fortran. Globs keep their case: `MPI_*` is not
    /// meant to match a program's own `mpi_setup`.
    caseless: Patterns,
}

impl RegionRules {
    pub(crate) fn add_mangled(&mut self, pattern: &str, verdict: Verdict) {
        self.mangled.add(pattern, verdict);
    }

    pub(crate) fn add_demangled(&mut self, pattern: &str, verdict: Verdict) {
        self.demangled.add(pattern, verdict);
        self.caseless.add_exact(glob::unescape(pattern).to_lowercase(), verdict);
        if let Some(pattern) = signature::normalise_pattern(pattern) {
            self.signatures.add(&pattern, verdict);
        }
        // A whole symbol can only mean one thing, even without MANGLED before it.
        if is_encoded(pattern) {
            self.mangled.add_exact(glob::unescape(pattern), verdict);
        }
    }

    pub(crate) fn excludes(&self, subject: &Subject) -> bool {
        let last = self.by_symbol(subject).max(self.by_name(subject));
        last.max(self.by_fortran_name(subject)).is_some_and(|verdict| verdict.excludes)
    }

    fn by_symbol(&self, subject: &Subject) -> Option<Verdict> {
        let symbol = if subject.mangled.is_empty() { subject.name } else { subject.mangled };
        let twin = twin_symbol(subject).and_then(|twin| self.mangled.last_match(&twin));
        self.mangled.last_match(symbol).max(twin)
    }

    fn by_name(&self, subject: &Subject) -> Option<Verdict> {
        let mut last = self.demangled.last_match(subject.name);
        if subject.signature != subject.name {
            last = last.max(self.demangled.last_match(subject.signature));
        }
        if !self.signatures.is_empty() {
            last = last.max(self.signatures.last_match(&subject.signature.replace(' ', "")));
        }
        last
    }

    fn by_fortran_name(&self, subject: &Subject) -> Option<Verdict> {
        // Only Fortran has a symbol that differs from the name without being an encoding.
        let Subject { name, mangled, .. } = *subject;
        if mangled.is_empty() || mangled == name || is_encoded(mangled) {
            return None;
        }
        let procedure = name.rsplit("::").next().unwrap_or(name);
        [name, procedure, mangled]
            .into_iter()
            .flat_map(|text| [self.demangled.last_match(text), self.caseless.last_match(text)])
            .max()?
    }
}

/// Whether this is a C++ or Rust symbol, whose letters a pattern would match only by accident.
fn is_encoded(symbol: &str) -> bool {
    symbol.starts_with("_Z") || symbol.starts_with("_R")
}

/// The other symbol of a C++ constructor (`C1`, `C2`) or destructor (`D1`, `D2`). The two
/// usually share their code, so a subject carries only one of them.
fn twin_symbol(subject: &Subject) -> Option<String> {
    if !subject.mangled.starts_with("_ZN") {
        return None;
    }
    [("C1", "C2"), ("C2", "C1"), ("D1", "D2"), ("D2", "D1")]
        .into_iter()
        .filter(|(own, _)| !subject.signature.contains(own))
        .flat_map(|(own, twin)| subject.mangled.match_indices(own).map(move |(at, _)| (at, twin)))
        .map(|(at, twin)| (&subject.mangled[..at], twin, &subject.mangled[at + 2..]))
        .find(|(_, _, after)| after.starts_with(['E', 'I', 'B']))
        .map(|(before, twin, after)| format!("{before}{twin}{after}"))
}
