//! pprof's compressed `Profile` message, with a sample for each call path and its lines.

use std::collections::BTreeMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use rustc_hash::FxHashMap;
use skewline_query::Profile;
use skewline_query::lines::Place;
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
    /// By the function and the string of its file.
    functions: FxHashMap<(FunctionId, u64), u64>,
    locations: FxHashMap<Place, u64>,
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

    /// pprof gives a function one file, so one with code from several is listed for each.
    fn location(&mut self, profile: &Profile, place: &Place) -> u64 {
        if let Some(&known) = self.locations.get(place) {
            return known;
        }
        let (id, function) = (self.locations.len() as u64 + 1, &profile.run.functions[place.0]);
        let mapping = self.mapping(function.module.as_deref().unwrap_or(""));
        let file = place.1.as_ref().map(|it| &*it.0).or(function.file.as_deref());
        let [name, signature, file] =
            [&function.name, &function.signature, file.unwrap_or("")].map(|text| self.string(text));
        let own = *self.functions.entry((place.0, file)).or_insert_with(|| {
            let start = function.line.unwrap_or(0).into();
            self.message.nested(field::FUNCTION, |own| {
                own.number(1, id)
                    .number(2, name)
                    .number(3, signature)
                    .number(4, file)
                    .number(5, start);
            });
            id
        });
        let line = place.1.as_ref().map_or(0, |it| it.1.into());
        self.message.nested(field::LOCATION, |location| {
            location.number(1, id).number(2, mapping);
            location.nested(4, |place| _ = place.number(1, own).number(2, line));
        });
        *self.locations.entry(place.clone()).or_insert(id)
    }

    /// `locations` are outermost first.
    fn sample(&mut self, locations: &[u64], values: &[u64], out: &mut dyn Write) -> io::Result<()> {
        if values.iter().any(|&value| value != 0) {
            self.message.nested(field::SAMPLE, |sample| {
                sample.packed(1, locations.iter().rev().copied()).packed(2, values.iter().copied());
            });
        }
        out.write_all(&std::mem::take(&mut self.message.0))
    }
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
    // pprof takes the first mapping for the program.
    if let Some((process, ..)) = profile.threads.first() {
        encoder.mapping(&process.program);
    }
    let mut stacks = FxHashMap::<_, BTreeMap<_, _>>::default();
    for (stack, amounts) in &profile.lines.stacks {
        stacks.entry(tree.find(stack.iter().map(|it| it.0))).or_default().insert(stack, amounts);
    }
    let mut path = Vec::new();
    for (node, depth) in tree.in_order(&tree.totals(), &run.functions) {
        path.truncate(depth);
        path.push(encoder.location(profile, &(tree[node].function, None)));
        let own = tree[node].own;
        let counts = columns.iter().map(|&column| tree.own_count(node, column) as u64);
        let mut rest = Vec::from_iter(
            [own.samples, own.cpu_ns, own.calls, own.timed_ns].into_iter().chain(counts),
        );
        for (stack, it) in stacks.remove(&Some(node)).unwrap_or_default() {
            let counts =
                columns.iter().map(|column| it.counts.get(column).map_or(0, |&it| it as u64));
            let values = Vec::from_iter([it.samples, it.cpu_ns, 0, 0].into_iter().chain(counts));
            rest.iter_mut()
                .zip(&values)
                .for_each(|(rest, &value)| *rest = rest.wrapping_sub(value));
            let locations = Vec::from_iter(stack.iter().map(|it| encoder.location(profile, it)));
            encoder.sample(&locations, &values, &mut out)?;
        }
        // What was not sampled has no lines.
        encoder.sample(&path, &rest, &mut out)?;
    }
    let gaps = profile.gaps.iter().map(|gap| gap.to_string());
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
