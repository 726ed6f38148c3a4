//! What is known of a process's code beyond its names: loops, vectors, tail calls and source files.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use skewline_format::chunk::checksum;
use skewline_symbols::Arithmetic;

use crate::directory::open_regular;
use crate::{Function, FunctionId};

/// A function on the stack, and where in the source it is.
#[derive(Clone, Debug)]
pub struct Frame {
    pub function: FunctionId,
    pub position: Option<Position>,
}

/// A source file and a line.
pub type Position = (Arc<str>, u32);

pub struct Loop {
    /// The function that it is written in, and the line of its condition.
    pub place: Frame,
    /// In its module's file.
    pub address: u64,
    pub(crate) outer: Option<usize>,
}

/// Tells whether a source file is still the one that was compiled. It has none of its text.
#[derive(Clone, Copy)]
pub struct SourceFile {
    /// Since the Unix epoch.
    pub built_ns: u64,
    /// `None` if the file was absent after the run, or already newer than its module.
    pub checksum: Option<u32>,
}

impl SourceFile {
    /// The text, its checksum, and when it was written.
    pub fn read(path: &Path) -> Option<(Vec<u8>, u32, u64)> {
        const MOST_BYTES: u64 = 16 << 20;
        let (mut file, mut text) = (open_regular(path).ok()?, Vec::new());
        let metadata = file.metadata().ok().filter(|it| it.len() <= MOST_BYTES)?;
        file.by_ref().take(metadata.len()).read_to_end(&mut text).ok()?;
        let sum = checksum(&text);
        Some((text, sum, skewline_symbols::modified_ns(&metadata)))
    }
}

#[derive(Default)]
pub struct Structure {
    /// An outer one comes first.
    pub(crate) loops: Vec<Loop>,
    /// The innermost loop, and the arithmetic.
    pub(crate) sites: FxHashMap<u32, (Option<usize>, Option<Arithmetic>)>,
    /// By site, each with the callee's signature.
    pub(crate) tail_calls: FxHashMap<u32, Vec<(String, Vec<Frame>)>>,
    pub(crate) sources: FxHashMap<Arc<str>, SourceFile>,
    /// False if a release that sought no loops has finished the process.
    pub has_loops: bool,
    /// The widest that its processor has.
    pub vector_bits: Option<u32>,
}

impl Structure {
    /// Innermost first.
    pub fn loops_at(&self, site: u32) -> impl Iterator<Item = &Loop> + Clone {
        let innermost = self.sites.get(&site).and_then(|it| it.0);
        std::iter::successors(innermost, |&it| self.loops[it].outer).map(|it| &self.loops[it])
    }

    pub fn arithmetic_at(&self, site: u32) -> Option<Arithmetic> {
        self.sites.get(&site)?.1
    }

    /// The frames that tail calls have removed between a call at `site` and `callee`, outermost first.
    pub fn lost_between(&self, site: u32, callee: &Function) -> &[Frame] {
        let mut all = self.tail_calls.get(&site).into_iter().flatten();
        all.find(|it| it.0 == callee.signature).map_or(&[], |it| &it.1)
    }

    pub fn source(&self, path: &str) -> Option<SourceFile> {
        self.sources.get(path).copied()
    }

    pub(crate) fn functions_mut(&mut self) -> impl Iterator<Item = &mut FunctionId> {
        let lost = self.tail_calls.values_mut().flatten().flat_map(|it| &mut it.1);
        lost.chain(self.loops.iter_mut().map(|it| &mut it.place)).map(|frame| &mut frame.function)
    }
}
