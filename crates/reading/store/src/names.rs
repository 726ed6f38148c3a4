//! Reading an image's names stream.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use skewline_format::Ids;
use skewline_format::chunk::Stream;
use skewline_format::payload::Decoder;
use skewline_format::record::{Record, code_flags};
use skewline_symbols::{Arithmetic, ModuleId};

use crate::image::Image;
use crate::naming::{MISSING_SYMBOLS, Namer};
use crate::process::Code;
use crate::{Frame, Function, FunctionId, Functions, Gap, Gaps, Loop, SourceFile, text};
use crate::{Paradigm, Role, roles};

struct Reader<'a> {
    modules: &'a BTreeMap<u32, ModuleId>,
    code: &'a mut Code,
    functions: &'a mut Functions,
    gaps: Vec<Gap>,
    files: FxHashMap<u32, Arc<str>>,
    symbols: FxHashMap<u32, FunctionId>,
    loops: FxHashMap<u32, usize>,
    /// For each module that has a symbol: whether any has a source file.
    has_lines: BTreeMap<u32, bool>,
}

/// A module that had no debug information when the image was finished is named again if it has now.
pub(crate) fn read(
    (image, namer): (&mut Image, &Namer),
    modules: &BTreeMap<u32, ModuleId>,
    (code, functions): (&mut Code, &mut Functions),
    gaps: &mut Gaps,
) {
    let (files, symbols, loops, has_lines) = Default::default();
    let mut reader =
        Reader { modules, code, functions, gaps: Vec::new(), files, symbols, loops, has_lines };
    let mut again = None;
    if image.is_finished() {
        image.records(Stream::NAMES, |_, record| reader.take(record));
        let lacking = reader.has_lines.iter().filter(|it| !it.1).map(|it| *it.0);
        let has_gained = |id: &u32| modules.get(id).is_some_and(|it| namer.has_gained(it));
        again = Some(Vec::from_iter(lacking.filter(has_gained)));
    }
    for id in again.iter().flatten() {
        let path = modules[id].path.to_string_lossy();
        reader.gaps.retain(|gap| gap.kind != MISSING_SYMBOLS || !gap.message.starts_with(&*path));
    }
    if again.as_ref().is_none_or(|some| !some.is_empty()) {
        for payload in namer.names(image, again.as_deref()).0 {
            Decoder::new(&payload).records().for_each(|record| reader.take(record));
        }
    }
    reader.gaps.into_iter().for_each(|gap| gaps.add(&gap.kind, gap.count, gap.message));
}

impl Reader<'_> {
    fn function(&self, symbol: u32) -> FunctionId {
        self.symbols.get(&symbol).copied().unwrap_or(FunctionId::UNKNOWN)
    }

    fn frame(&self, [symbol, file, line]: [u32; 3]) -> Frame {
        let position = self.files.get(&file).filter(|_| line != 0).map(|path| (path.clone(), line));
        Frame { function: self.function(symbol), position }
    }

    fn frames(&self, triples: Ids) -> Vec<Frame> {
        Vec::from_iter(triples.iter()).as_chunks().0.iter().map(|&it| self.frame(it)).collect()
    }

    fn is_glue(&self, site: u32) -> bool {
        let outermost = self.code.sites.get(&site).and_then(|frames| frames.first());
        outermost.is_some_and(|it| self.functions[it.function].is(Paradigm::Python, Role::Binding))
    }

    fn take(&mut self, record: Record) {
        match record {
            Record::File { id, path } => drop(self.files.insert(id, text(path).into())),
            Record::Symbol { id, module, name, signature, file, line } => {
                *self.has_lines.entry(module).or_default() |= file != 0;
                let path = self.modules.get(&module).map(|it| it.path.to_string_lossy());
                let function = Function {
                    name: text(name),
                    module: path.as_ref().and_then(|it| it.rsplit('/').next()).map(str::to_owned),
                    signature: text(if signature.is_empty() { name } else { signature }),
                    file: self.files.get(&file).map(|path| path.to_string()),
                    line: Some(line).filter(|&line| line != 0),
                    ..Function::default()
                };
                let path = path.unwrap_or_default();
                let in_python =
                    self.code.runs_python.then(|| roles::python::native(&path, &function));
                let function = match in_python.flatten() {
                    Some(own) if own.module.is_none() => self.functions.intern_classified("", own),
                    Some(own) => self.functions.intern_classified(&path, own),
                    None => self.functions.intern(&path, function),
                };
                self.symbols.insert(id, function);
            }
            Record::RegionSymbol { region, symbol } => {
                self.code.regions.insert(region, self.function(symbol));
            }
            Record::SiteFrames { site, frames } => {
                self.code.sites.insert(site, self.frames(frames).into());
            }
            Record::Loop { id, outer, symbol, file, line, address } => {
                let (place, outer) = (self.frame([symbol, file, line]), self.loops.get(&outer));
                let all = &mut self.code.structure.loops;
                all.push(Loop { place, address, outer: outer.copied() });
                self.loops.insert(id, all.len() - 1);
            }
            // The interpreter's loops are not the program's.
            Record::SiteCode { site, .. } if self.is_glue(site) => {}
            Record::SiteCode { site, in_loop, flags, vector_bits } => {
                let is_baseline = flags & code_flags::BASELINE != 0;
                let arithmetic = (flags & code_flags::ARITHMETIC != 0)
                    .then_some(Arithmetic { vector_bits, is_baseline });
                let in_loop = self.loops.get(&in_loop).copied();
                self.code.structure.sites.insert(site, (in_loop, arithmetic));
            }
            Record::TailCalls { site, callee, frames } => {
                let lost = (text(callee), self.frames(frames));
                self.code.structure.tail_calls.entry(site).or_default().insert(0, lost);
            }
            Record::SourceFile { file, built_ns, checksum }
                if let Some(path) = self.files.get(&file) =>
            {
                let source =
                    SourceFile { built_ns, checksum: Some(checksum).filter(|&it| it != 0) };
                self.code.structure.sources.insert(path.clone(), source);
            }
            Record::Processor { vector_bits } => {
                self.code.structure.has_loops = true;
                self.code.structure.vector_bits = Some(vector_bits).filter(|&bits| bits != 0);
            }
            Record::Gap { kind, count, message } => {
                self.gaps.push(Gap { kind: text(kind), count, message: text(message) })
            }
            _ => {}
        }
    }
}
