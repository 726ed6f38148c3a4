//! The names of generated code, from the map that a just-in-time compiler writes for `perf`.
//!
//! Each line has an address and a size, both in hexadecimal, and a name.

use crate::Function;
use crate::spans::Spans;

pub struct PerfMap {
    names: Vec<String>,
    spans: Spans<usize>,
}

impl PerfMap {
    /// Only the entries that hold one of the `sorted` addresses are kept. Where code has replaced
    /// other code, the later entry wins.
    pub fn parse(text: &str, sorted: &[u64]) -> PerfMap {
        let hexadecimal = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok();
        let (mut names, mut owners) = (Vec::new(), vec![None; sorted.len()]);
        for line in text.lines() {
            let mut words = line.trim().splitn(3, ' ');
            let mut number = || hexadecimal(words.next()?);
            if let (Some(start), Some(size), Some(name)) = (number(), number(), words.next()) {
                let [first, end] = [start, start.saturating_add(size)]
                    .map(|edge| sorted.partition_point(|&address| address < edge));
                owners[first..end].fill(Some(names.len()));
                names.extend((first < end).then(|| name.trim().to_owned()));
            }
        }
        let span = |(&address, owner): (&u64, Option<usize>)| {
            Some((address..address.saturating_add(1), owner?))
        };
        PerfMap { spans: Spans::new(sorted.iter().zip(owners).filter_map(span).collect()), names }
    }

    pub fn function_at(&self, address: u64) -> Option<Function> {
        let name = &self.names[self.spans.find(address)?.value];
        Some(from_v8(name).unwrap_or_else(|| Function::named(name.clone())))
    }
}

/// V8 writes `JS:*solve /work/app.js:12:3`, with a mark for each of its compilers.
fn from_v8(entry: &str) -> Option<Function> {
    let (kind, rest) = entry.split_once(':')?;
    ["JS", "LazyCompile", "Function", "Script", "Eval"].contains(&kind).then_some(())?;
    let (name, place) = rest.trim_start_matches(['*', '~', '^', '+', '\'']).split_once(' ')?;
    let mut parts = place.rsplitn(3, ':');
    let (line, file) = (parts.nth(1)?.parse().ok()?, parts.next()?);
    let name = if name.is_empty() { "(anonymous)" } else { name };
    let file = Some(file.trim_start_matches("file://").to_owned());
    Some(Function { file, line: Some(line), ..Function::named(name.to_owned()) })
}

#[test]
fn the_latest_entry_names_an_address() {
    let text = "1000 40 old code\r\nnonsense\n0x1020 0x10 JS:*hot /a b/x.js:3:9\n2000 8 unused\n30";
    let map = PerfMap::parse(text, &[0x1000, 0x1020, 0x1040]);
    assert_eq!(map.function_at(0x1000).unwrap().name, "old code");
    let Function { name, file, line, .. } = map.function_at(0x1020).unwrap();
    assert_eq!((&*name, file.as_deref(), line), ("hot", Some("/a b/x.js"), Some(3)));
    assert_eq!(map.function_at(0x1040), None);
}
