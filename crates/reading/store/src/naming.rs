//! Turning an image's addresses into the records of its names stream.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use skewline_format::Ids;
use skewline_format::chunk::Stream;
use skewline_format::record::{Record, module_role};
use skewline_symbols::{Frame, Function, Module, ModuleId, OpenError};

use crate::disk::Payloads;
use crate::functions::{RUNTIME, UNKNOWN};
use crate::image::Image;
use crate::linked::{self, Library};

/// Longer names and paths are cut, so that every record fits the format.
const MAX_NAME_BYTES: usize = 16 << 10;

type Key = (PathBuf, Vec<u8>, u64, u64);
type Opened = Option<Result<(Module, Vec<&'static Library>), String>>;
/// The kind and the message of a gap.
type Problem = (&'static str, String);

/// Keeps modules open from one image to the next, since ranks run the same code.
#[derive(Default)]
pub(crate) struct Namer {
    modules: Mutex<FxHashMap<Key, Arc<Mutex<Opened>>>>,
    has_lacked_memory: AtomicBool,
}

#[derive(Clone, Copy)]
enum Wanted {
    Site(u32),
    Region(u32),
}

#[derive(Default)]
struct Request {
    /// `None` for code outside any file.
    key: Option<Key>,
    is_runtime: bool,
    addresses: Vec<(Wanted, u64)>,
}

fn made_up(name: String) -> Vec<Frame> {
    let function =
        Function { signature: name.clone(), name, mangled: String::new(), file: None, line: None };
    vec![Frame { function, file: None, line: None, inlined: false }]
}

impl Namer {
    pub(crate) fn names(&self, image: &mut Image) -> Payloads {
        let mut requests = std::collections::BTreeMap::<u32, Request>::new();
        image.records(Stream::DEFINITIONS, |_, record| match record {
            Record::Module { id, role, path, build_id, size, modified_ns } => {
                let request = requests.entry(id).or_default();
                request.key =
                    Some((OsStr::from_bytes(path).into(), build_id.to_vec(), size, modified_ns));
                request.is_runtime = role == module_role::RUNTIME;
            }
            Record::Site { id, module, address } => {
                requests.entry(module).or_default().addresses.push((Wanted::Site(id), address))
            }
            Record::FunctionRegion { id, module, address } => {
                requests.entry(module).or_default().addresses.push((Wanted::Region(id), address))
            }
            _ => {}
        });
        let answers: Vec<_> = requests
            .par_iter()
            .map(|(&module, request)| (module, request, self.answer(request)))
            .collect();
        let mut names = Names::default();
        for (module, request, (frames, problems)) in answers {
            for (kind, problem) in problems {
                names.payloads.push(&Record::Gap {
                    kind: kind.as_bytes(),
                    count: 1,
                    message: problem.as_bytes(),
                });
            }
            request
                .addresses
                .iter()
                .zip(frames)
                .for_each(|(&(wanted, _), frames)| names.add(module, wanted, frames));
        }
        names.payloads
    }

    /// The same, for storing. A reader with more memory would find the names that these lack.
    pub(crate) fn lasting_names(&self, image: &mut Image) -> io::Result<Payloads> {
        let names = self.names(image);
        match self.has_lacked_memory.load(Relaxed) {
            true => Err(io::ErrorKind::OutOfMemory.into()),
            false => Ok(names),
        }
    }

    fn note_failure(&self, error: OpenError) -> String {
        if matches!(&error, OpenError::Unreadable(_, cause) if cause.kind() == io::ErrorKind::OutOfMemory)
        {
            self.has_lacked_memory.store(true, Relaxed);
        }
        error.to_string()
    }

    /// The frames at each address, and what the run lacks on account of the module.
    fn answer(&self, request: &Request) -> (Vec<Vec<Frame>>, Vec<Problem>) {
        let each = |frames: &dyn Fn(Wanted, u64) -> Vec<Frame>| {
            request.addresses.iter().map(|&(wanted, address)| frames(wanted, address)).collect()
        };
        let key = match &request.key {
            _ if request.is_runtime => return (each(&|_, _| made_up(RUNTIME.into())), Vec::new()),
            Some(key) if !request.addresses.is_empty() => key,
            _ => return (each(&|_, _| made_up(UNKNOWN.into())), Vec::new()),
        };
        let shared = self
            .modules
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key.clone())
            .or_default()
            .clone();
        let mut opened = shared.lock().unwrap_or_else(PoisonError::into_inner);
        let (path, build_id, size, modified_ns) = key.clone();
        let open = || {
            let module = Module::open(&ModuleId { path, build_id, size, modified_ns })
                .map_err(|error| self.note_failure(error))?;
            let libraries = linked::out_of_reach(&module);
            Ok((module, libraries))
        };
        match opened.get_or_insert_with(open) {
            Ok((module, libraries)) => {
                let frames = |wanted, address| match wanted {
                    Wanted::Site(_) => module.frames_at(address),
                    Wanted::Region(_) => vec![Frame {
                        function: module.function_at(address),
                        file: None,
                        line: None,
                        inlined: false,
                    }],
                };
                let gap =
                    |it: &&Library| (it.gap_kind, format!("{} {}", module.name(), it.problem));
                let (frames, omissions) = (each(&frames), module.omissions().into_iter());
                let omissions =
                    omissions.map(|text| ("missing-symbols", format!("{} {text}", module.name())));
                (frames, libraries.iter().map(gap).chain(omissions).collect())
            }
            Err(problem) => {
                let file_name = key.0.file_name().unwrap_or_default().display();
                (
                    each(&|_, address| made_up(format!("{file_name}+{address:#x}"))),
                    vec![("missing-symbols", format!("{problem}; its code is shown by address"))],
                )
            }
        }
    }
}

#[derive(Default)]
struct Names {
    payloads: Payloads,
    files: FxHashMap<String, u32>,
    symbols: FxHashMap<(u32, Function), u32>,
}

fn bounded(text: &str) -> &[u8] {
    &text.as_bytes()[..text.floor_char_boundary(MAX_NAME_BYTES)]
}

impl Names {
    fn file(&mut self, path: Option<&str>) -> u32 {
        let Some(path) = path else { return 0 };
        if let Some(&id) = self.files.get(path) {
            return id;
        }
        let id = self.files.len() as u32 + 1;
        self.payloads.push(&Record::File { id, path: bounded(path) });
        self.files.insert(path.to_owned(), id);
        id
    }

    fn symbol(&mut self, module: u32, function: Function) -> u32 {
        let key = (module, function);
        if let Some(&id) = self.symbols.get(&key) {
            return id;
        }
        let (id, function) = (self.symbols.len() as u32 + 1, &key.1);
        let signature =
            if function.signature == function.name { &[] } else { bounded(&function.signature) };
        let file = self.file(function.file.as_deref());
        self.payloads.push(&Record::Symbol {
            id,
            module,
            name: bounded(&function.name),
            signature,
            file,
            line: function.line.unwrap_or(0),
        });
        self.symbols.insert(key, id);
        id
    }

    fn add(&mut self, module: u32, wanted: Wanted, frames: Vec<Frame>) {
        let triple = |frame: Frame| {
            [
                self.symbol(module, frame.function),
                self.file(frame.file.as_deref()),
                frame.line.unwrap_or(0),
            ]
        };
        let ids: Vec<u32> = frames.into_iter().take(1024).flat_map(triple).collect();
        self.payloads.push(&match wanted {
            Wanted::Site(site) => Record::SiteFrames { site, frames: Ids::Plain(&ids) },
            Wanted::Region(region) => Record::RegionSymbol { region, symbol: ids[0] },
        });
    }
}
