//! pprof's compressed `Profile` message, with a sample for each call path.

use std::collections::BTreeSet;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use rustc_hash::FxHashMap;
use skewline_query::Profile;
use skewline_query::summary::Basis;
use skewline_store::FunctionId;

use crate::protobuf::Message;

mod field {
    pub const SAMPLE_TYPE: u32 = 1;
    pub const SAMPLE: u32 = 2;
    pub const MAPPING: u32 = 3;
    pub const LOCATION: u32 = 4;
    pub const FUNCTION: u32 = 5;
    pub const STRING: u32 = 6;
    pub const DURATION_NS: u32 = 10;
    pub const COMMENT: u32 = 13;
    pub const DEFAULT_SAMPLE_TYPE: u32 = 14;
}

/// What is not yet compressed.
#[derive(Default)]
struct Encoder {
    message: Message,
    strings: FxHashMap<String, u64>,
    mappings: FxHashMap<u64, u64>,
}

impl Encoder {
    fn string(&mut self, text: &str) -> u64 {
        let next = self.strings.len() as u64;
        *self.strings.entry(text.to_owned()).or_insert_with(|| {
            self.message.text(field::STRING, text);
            next
        })
    }

    fn sample_type(&mut self, name: &str, unit: Option<&str>) {
        let unit = match unit {
            Some("ns") => "nanoseconds",
            other => other.unwrap_or("count"),
        };
        let [name, unit] = [name, unit].map(|text| self.string(text));
        self.message.nested(field::SAMPLE_TYPE, |kind| _ = kind.number(1, name).number(2, unit));
    }

    /// It says that it has names, so that pprof looks for no binary.
    fn mapping(&mut self, module: &str) -> u64 {
        let [id, file, has_functions, has_files, has_lines] = [1, 5, 7, 8, 9];
        let (name, next) = (self.string(module), self.mappings.len() as u64 + 1);
        *self.mappings.entry(name).or_insert_with(|| {
            self.message.nested(field::MAPPING, |mapping| {
                mapping.number(id, next).number(file, name);
                mapping.number(has_functions, 1).number(has_files, 1).number(has_lines, 1);
            });
            next
        })
    }

    /// A function and its one location have the same id.
    fn function(&mut self, profile: &Profile, function: FunctionId) {
        let (id, function) = (id_of(function), &profile.run.functions[function]);
        let mapping = self.mapping(function.module.as_deref().unwrap_or(""));
        let [name, signature, file] =
            [&function.name, &function.signature, function.file.as_deref().unwrap_or("")]
                .map(|text| self.string(text));
        let line = function.line.unwrap_or(0).into();
        self.message.nested(field::FUNCTION, |own| {
            own.number(1, id).number(2, name).number(3, signature).number(4, file).number(5, line);
        });
        self.message.nested(field::LOCATION, |own| {
            own.number(1, id).number(2, mapping);
            own.nested(4, |place| _ = place.number(1, id).number(2, line));
        });
    }
}

fn id_of(function: FunctionId) -> u64 {
    u64::from(function.0) + 1
}

/// `basis` says which kind of time pprof shows unless it is asked for another.
pub fn write(profile: &Profile, basis: Basis, out: &mut dyn Write) -> io::Result<()> {
    let (tree, run) = (&profile.tree, profile.run);
    let (mut out, mut encoder) = (GzEncoder::new(out, Compression::default()), Encoder::default());
    encoder.string("");
    let times = [("samples", None), ("cpu", Some("ns")), ("calls", None), ("timed", Some("ns"))];
    times.into_iter().for_each(|(name, unit)| encoder.sample_type(name, unit));
    let counters = run.counters.iter().enumerate();
    let counters = counters.map(|(column, own)| (column, &*own.name, own.unit.as_deref()));
    let metrics = profile.aggregates.metrics.iter().filter(|metric| metric.total.is_some());
    let mut columns = Vec::new();
    for (column, name, unit) in counters.chain(metrics.map(|own| (own.column, own.name, own.unit)))
    {
        encoder.sample_type(name, unit);
        columns.push(column);
    }
    let (mut path, mut used) = (Vec::new(), BTreeSet::new());
    for (node, depth) in tree.in_order(&tree.totals(), &run.functions) {
        path.truncate(depth);
        path.push(id_of(tree[node].function));
        used.insert(tree[node].function);
        let own = tree[node].own;
        let counts = columns.iter().map(|&column| tree.own_count(node, column) as u64);
        let values = [own.samples, own.cpu_ns, own.calls, own.timed_ns].into_iter().chain(counts);
        if values.clone().any(|value| value != 0) {
            encoder.message.nested(field::SAMPLE, |sample| {
                sample.packed(1, path.iter().rev().copied()).packed(2, values);
            });
            out.write_all(&encoder.message.0)?;
            encoder.message.0.clear();
        }
    }
    // pprof takes the first mapping for the program.
    if let Some((process, ..)) = profile.threads.first() {
        encoder.mapping(&process.program);
    }
    used.into_iter().for_each(|function| encoder.function(profile, function));
    let gaps = profile.gaps.iter().map(|gap| format!("{}: {}", gap.kind, gap.message));
    for comment in std::iter::once(run.command.join(" ")).chain(gaps) {
        let comment = encoder.string(&comment);
        encoder.message.number(field::COMMENT, comment);
    }
    let shown = encoder.string(if basis == Basis::Cpu { "cpu" } else { "timed" });
    encoder.message.number(field::DEFAULT_SAMPLE_TYPE, shown);
    encoder.message.number(field::DURATION_NS, run.duration_ns);
    out.write_all(&encoder.message.0)?;
    out.finish().map(drop)
}
