//! Turning an image's addresses into the records of its names stream.

mod records;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use skewline_format::chunk::Stream;
use skewline_format::record::{Record, module_role};
use skewline_symbols::{
    Function, Module, ModuleId, OpenError, PerfMap, modified_ns, widest_vector_bits,
};
use skewline_sys::process::Machine;

use crate::directory::open_regular;
use crate::disk::Payloads;
use crate::functions::{RUNTIME, UNKNOWN};
use crate::image::{Identity, Image};
use crate::linked::{self, Library};
use crate::{SourceFile, roles, text};
use records::{Found, Names, Wanted};

pub(crate) const MISSING_SYMBOLS: &str = "missing-symbols";

/// The kind and the message of a gap.
type Problem = (&'static str, String);
/// Values that several threads may ask for at once, and that are each made only once.
type Cache<K, V> = Mutex<FxHashMap<K, Arc<OnceLock<V>>>>;

struct Opened {
    module: Module,
    libraries: OnceLock<Vec<&'static Library>>,
}

/// Keeps modules open from one image to the next, since ranks run the same code.
#[derive(Default)]
pub(crate) struct Namer {
    modules: Cache<ModuleId, Result<Arc<Opened>, String>>,
    /// The checksum of each source file, and when it was written.
    sources: Cache<String, Option<(u32, u64)>>,
    machine: OnceLock<Machine>,
    has_lacked_memory: AtomicBool,
}

#[derive(Default)]
struct Request {
    /// `None` for code outside any file.
    id: Option<ModuleId>,
    is_runtime: bool,
    addresses: Vec<(Wanted, u64)>,
    /// The generated functions that the runtime has found, as the lines of a perf map.
    generated: String,
}

#[derive(Default)]
struct Answer {
    /// For each address.
    found: Vec<Found>,
    /// What the run lacks on account of the module.
    problems: Vec<Problem>,
    built_ns: Option<u64>,
}

pub(crate) fn module_of(record: Record) -> Option<(u32, ModuleId)> {
    let Record::Module { id, path, build_id, size, modified_ns, .. } = record else { return None };
    let (path, build_id) = (OsStr::from_bytes(path).into(), build_id.to_vec());
    Some((id, ModuleId { path, build_id, size, modified_ns }))
}

fn cached<K: std::hash::Hash + Eq, V: Clone>(
    cache: &Cache<K, V>,
    key: K,
    make: impl FnOnce() -> V,
) -> V {
    let cell = cache.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
    cell.get_or_init(make).clone()
}

/// Anyone can write to `/tmp`, and an earlier process may have had the same pid.
fn perf_map(identity: &Identity) -> Option<String> {
    /// A file's time comes from a coarse clock.
    const SLACK_NS: u64 = 50_000_000;
    let mut file = open_regular(Path::new(&format!("/tmp/perf-{}.map", identity.pid))).ok()?;
    let (metadata, mut bytes) = (file.metadata().ok()?, Vec::new());
    let is_own = metadata.uid() == std::fs::metadata("/proc/self").ok()?.uid();
    (is_own && modified_ns(&metadata) + SLACK_NS >= identity.realtime_ns).then_some(())?;
    file.read_to_end(&mut bytes).ok()?;
    Some(text(&bytes))
}

impl Namer {
    /// Of all modules, or `only` of those that are named again.
    pub(crate) fn names(&self, image: &mut Image, only: Option<&[u32]>) -> Payloads {
        let (mut requests, mut called) = (BTreeMap::<u32, Request>::new(), FxHashSet::default());
        let mut scripts = BTreeSet::new();
        image.records(Stream::DEFINITIONS, |_, record| match record {
            Record::Module { id, role, .. } => {
                let request = requests.entry(id).or_default();
                request.id = module_of(record).map(|it| it.1);
                request.is_runtime = role == module_role::RUNTIME;
            }
            Record::Site { id, module, address } => {
                requests.entry(module).or_default().addresses.push((Wanted::Site(id), address))
            }
            Record::FunctionRegion { id, module, address } => {
                requests.entry(module).or_default().addresses.push((Wanted::Region(id), address))
            }
            Record::GeneratedFunction { address, bytes, symbol } => {
                requests.entry(0).or_default().generated +=
                    &format!("{address:x} {bytes:x} {}\n", text(symbol))
            }
            Record::PythonSite { file, .. } if file.starts_with(b"/") => {
                _ = scripts.insert(text(file))
            }
            Record::CallRegion { name, .. } => _ = called.insert(text(name)),
            _ => {}
        });
        requests
            .retain(|id, it| !it.addresses.is_empty() && only.is_none_or(|only| only.contains(id)));
        let boot_id = self.machine.get_or_init(Machine::this).boot_id;
        let here = Some(&image.identity).filter(|it| it.boot_id.as_bytes() == boot_id.as_bytes());
        let answers: Vec<_> = requests
            .par_iter()
            .map(|(&module, request)| (module, request, self.answer(request, here)))
            .collect();
        let physical = answers.iter().flat_map(|it| &it.2.found).map(|it| &it.frames[0].function);
        called.extend(FxHashSet::from_iter(physical.map(|it| &it.signature)).into_iter().cloned());
        let checksum = |path: &str, built_ns| self.checksum(path, built_ns);
        let mut names = Names::new(&checksum);
        let machine_bits = here.map(|_| widest_vector_bits());
        if only.is_none() {
            names.payloads.push(&Record::Processor { vector_bits: machine_bits.unwrap_or(0) });
            // Python compiles a script as the process starts.
            names.turn_to(0, Some(image.identity.realtime_ns));
            for path in scripts.iter().filter(|it| roles::python::is_own(it)) {
                names.file(Some(path));
            }
        }
        for (module, request, Answer { found, problems, built_ns }) in answers {
            for (kind, problem) in
                problems.iter().filter(|it| only.is_none() || it.0 == MISSING_SYMBOLS)
            {
                let (kind, message) = (kind.as_bytes(), problem.as_bytes());
                names.payloads.push(&Record::Gap { kind, count: 1, message });
            }
            names.turn_to(module, built_ns);
            for (&(wanted, _), mut found) in request.addresses.iter().zip(found) {
                found.tail_calls.retain(|it| called.contains(&it.callee.signature));
                found.arithmetic = found.arithmetic.and_then(|it| it.on(machine_bits));
                names.add(wanted, found);
            }
        }
        names.payloads
    }

    /// The same, for storing. A reader with more memory would find the names that these lack.
    pub(crate) fn lasting_names(&self, image: &mut Image) -> io::Result<Payloads> {
        let names = self.names(image, None);
        match self.has_lacked_memory.load(Relaxed) {
            true => Err(io::ErrorKind::OutOfMemory.into()),
            false => Ok(names),
        }
    }

    /// Whether there is debug information for a module, or news of why there is none. Only a build id
    /// makes sure that it is the right one.
    pub(crate) fn has_gained(&self, id: &ModuleId) -> bool {
        let has_news = |it: &Module| it.has_debug_information() || !it.omissions().is_empty();
        !id.build_id.is_empty() && self.open(id).is_ok_and(|it| has_news(&it.module))
    }

    fn open(&self, id: &ModuleId) -> Result<Arc<Opened>, String> {
        cached(&self.modules, id.clone(), || {
            let module = Module::open(id).map_err(|error| self.note_failure(error))?;
            Ok(Arc::new(Opened { module, libraries: OnceLock::new() }))
        })
    }

    /// `None` unless the file is there and no newer than its module.
    fn checksum(&self, path: &str, built_ns: u64) -> Option<u32> {
        let read =
            || SourceFile::read(Path::new(path)).map(|(_, sum, written_ns)| (sum, written_ns));
        cached(&self.sources, path.to_owned(), read).filter(|it| it.1 <= built_ns).map(|it| it.0)
    }

    fn note_failure(&self, error: OpenError) -> String {
        if matches!(&error, OpenError::Unreadable(_, cause) if cause.kind() == io::ErrorKind::OutOfMemory)
        {
            self.has_lacked_memory.store(true, Relaxed);
        }
        error.to_string()
    }

    /// `here` is the process, if it ran on this machine.
    fn answer(&self, request: &Request, here: Option<&Identity>) -> Answer {
        let each = |find: &dyn Fn(Wanted, u64) -> Found| Answer {
            found: request
                .addresses
                .iter()
                .map(|&(wanted, address)| find(wanted, address))
                .collect(),
            ..Answer::default()
        };
        let named = |name: &str| Function::named(name.to_owned());
        let id = match &request.id {
            _ if request.is_runtime => return each(&|_, _| Found::only(named(RUNTIME))),
            Some(id) => id,
            None => {
                let mut sorted = Vec::from_iter(request.addresses.iter().map(|it| it.1));
                sorted.sort_unstable();
                let lines =
                    request.generated.clone() + &here.and_then(perf_map).unwrap_or_default();
                let map = PerfMap::parse(&lines, &sorted);
                return each(&|_, at| {
                    Found::only(map.function_at(at).unwrap_or_else(|| named(UNKNOWN)))
                });
            }
        };
        match self.open(id).as_deref() {
            Ok(Opened { module, libraries }) => {
                let answer = each(&|wanted, address| match wanted {
                    Wanted::Site(_) => Found {
                        frames: module.frames_at(address),
                        loops: module.loops_at(address),
                        arithmetic: module.arithmetic_at(address),
                        tail_calls: module.tail_calls_at(address),
                    },
                    Wanted::Region(_) => Found::only(module.function_at(address)),
                });
                let libraries = libraries.get_or_init(|| linked::out_of_reach(module)).iter();
                let omissions = module.omissions().into_iter().map(|text| (MISSING_SYMBOLS, text));
                let problems =
                    libraries.map(|it| (it.gap_kind, it.problem.to_owned())).chain(omissions);
                let problems =
                    problems.map(|(kind, text)| (kind, format!("{} {text}", module.name())));
                Answer { problems: problems.collect(), built_ns: module.built_ns(), ..answer }
            }
            Err(problem) => {
                let file_name = id.path.file_name().unwrap_or_default().display();
                Answer {
                    problems: vec![(
                        MISSING_SYMBOLS,
                        format!("{problem}; its code is shown by address"),
                    )],
                    ..each(&|_, address| Found::only(named(&format!("{file_name}+{address:#x}"))))
                }
            }
        }
    }
}
