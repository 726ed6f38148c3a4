//! Builds programs, and finds addresses in them with tools independent of the crate.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use skewline_symbols::{Frame, Function, Module, ModuleId};
use tempfile::TempDir;

/// A scratch directory holding a copy of `tests/programs`.
pub struct Workshop(TempDir);

impl Workshop {
    pub fn new() -> Workshop {
        let shop = Workshop(TempDir::new().unwrap());
        fs::create_dir(shop.path("")).unwrap();
        for source in
            fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs")).unwrap()
        {
            let source = source.unwrap();
            fs::copy(source.path(), shop.path("").join(source.file_name())).unwrap();
        }
        shop
    }

    pub fn with(command: &str) -> Workshop {
        let shop = Workshop::new();
        shop.run(command);
        shop
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join("programs").join(name)
    }

    pub fn source(&self, name: &str) -> Option<String> {
        Some(self.path(name).display().to_string())
    }

    pub fn run(&self, command: &str) -> String {
        let output = Command::new("sh").args(["-ec", command]).current_dir(self.path("")).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn id(&self, name: &str) -> ModuleId {
        ModuleId { path: self.path(name), ..ModuleId::default() }
    }

    pub fn open(&self, name: &str) -> Module {
        Module::open(&self.id(name)).unwrap()
    }

    /// The addresses of the first symbol whose name starts with `prefix`, according to `nm`.
    pub fn symbol(&self, file: &str, prefix: &str) -> Range<u64> {
        let listing = self.run(&format!("nm --defined-only --portability {file}"));
        let line = listing.lines().find(|line| line.starts_with(prefix));
        let line = line.unwrap_or_else(|| panic!("no {prefix} in\n{listing}"));
        let mut numbers = line.split_whitespace().skip(2).map(hex);
        let start = numbers.next().unwrap();
        start..start + numbers.next().unwrap_or(0)
    }
}

pub fn hex(text: &str) -> u64 {
    u64::from_str_radix(text, 16).unwrap()
}

/// The frames at every address of every function.
pub fn all_stacks(module: &Module) -> Vec<Vec<Frame>> {
    let addresses = module.functions(false).into_iter().flat_map(|(range, _)| range);
    addresses.map(|address| module.frames_at(address)).collect()
}

/// The one function called `name`. Fails if any route to it gives a different value.
#[track_caller]
pub fn sole(stacks: &[Vec<Frame>], name: &str) -> Function {
    let all: HashSet<_> = stacks.iter().flatten().map(|frame| &frame.function).collect();
    match all.iter().filter(|function| function.name == name).collect::<Vec<_>>()[..] {
        [&function] => function.clone(),
        [] => panic!("no {name} among {:?}", all.iter().map(|f| &f.name).collect::<Vec<_>>()),
        ref several => panic!("{several:#?}"),
    }
}

/// Whether `name` occurs as a physical frame, and whether as an inlined one.
pub fn occurrences(stacks: &[Vec<Frame>], name: &str) -> (bool, bool) {
    let occurs = |inlined| {
        stacks.iter().flatten().any(|frame| frame.function.name == name && frame.inlined == inlined)
    };
    (occurs(false), occurs(true))
}

/// Checks the promises of `functions` against `function_at`.
pub fn check_listing(module: &Module) {
    let (full, bare) = (module.functions(true), module.functions(false));
    assert!(full.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start));
    assert_eq!(full.len(), bare.len());
    for ((range, function), (bare_range, bare)) in full.into_iter().zip(bare) {
        assert_eq!(module.function_at(range.start), function);
        assert_eq!(module.function_at(range.end - 1), function);
        assert_eq!((bare_range, bare), (range, Function { file: None, line: None, ..function }));
    }
}
