//! An export under way.

use std::io;

use rustc_hash::FxHashMap;
use skewline_store::Gaps;

use super::catalog::Catalog;
use super::census::Census;
use crate::otf2::binding::{Archive, EventWriter};
use crate::source::Source;

pub(super) struct Export<'a> {
    pub source: Source<'a>,
    pub archive: &'a Archive,
    pub census: Option<&'a Census<'a>>,
    pub catalog: Catalog<'a>,
    pub gaps: Gaps,
    /// Counts by message.
    pub losses: FxHashMap<&'static str, u64>,
    /// What only other tools will miss.
    pub simplifications: FxHashMap<&'static str, u64>,
}

impl Export<'_> {
    pub fn location(
        &mut self,
        (name, kind, group): (&str, u8, u32),
        fill: impl FnOnce(&mut Self, &mut EventWriter) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut out = self.archive.location(self.catalog.next_location())?;
        fill(self, &mut out)?;
        self.catalog.location(name, kind, group, out.close()?);
        Ok(())
    }

    pub fn simplify(&mut self, message: &'static str) {
        *self.simplifications.entry(message).or_default() += 1;
    }

    pub fn lose(&mut self, message: &'static str) {
        *self.losses.entry(message).or_default() += 1;
    }
}
