//! Ids for places in Java code. A name is written when it is first seen, so it survives any kill.
//!
//! An id belongs to a name and a line, not to an address: the JVM compiles a method many times,
//! and gives the memory of old code and of unloaded classes to new ones.

use core::ffi::CStr;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_format::record::Record;
use skewline_format::{Ids, chunk};
use skewline_recorder::Process;
use skewline_recorder::code::AddressMap;
use skewline_sys::Result;
use skewline_sys::lock::Lock;
use skewline_sys::memory::{self, Vector};
use skewline_sys::signal::Blocked;
use skewline_sys::text::Text;

use super::hotspot::{Jvm, Method, Place};

const CACHE_ENTRIES: usize = 1 << 15;
/// HotSpot inlines less deeply than this.
const MAX_INLINED: usize = 128;

#[derive(Clone, Copy)]
struct Stub {
    start: usize,
    end: usize,
    name: Text<48>,
}

pub(super) struct Sites {
    process: &'static Process,
    /// Spares most frames the reading of names. An entry is half of its key's hash, and an id.
    cache: &'static [AtomicUsize],
    /// Counts the pauses, only after which a class can be gone.
    epoch: AtomicUsize,
    /// Methods and sites, by the hash of their definitions.
    ids: AddressMap<u32>,
    /// Held to add an id.
    last_method: Lock<u32>,
    stubs: Lock<Vector<Stub>>,
}

fn hash(words: impl IntoIterator<Item = usize>) -> usize {
    words.into_iter().fold(0x243f_6a88_85a3_08d3, |hash, word| {
        let product = (hash ^ word) as u128 * 0x9e37_79b9_7f4a_7c15;
        product as usize ^ (product >> 64) as usize
    })
}

impl Sites {
    pub(super) fn new(process: &'static Process) -> Result<Sites> {
        let words = memory::zeroed_words(CACHE_ENTRIES)?;
        Ok(Sites {
            process,
            // SAFETY: an atomic has the layout of its word, and nothing else refers to these.
            cache: unsafe { &*(&raw mut *words as *const [AtomicUsize]) },
            epoch: AtomicUsize::new(0),
            ids: AddressMap::new(),
            last_method: Lock::new(0),
            stubs: Lock::new(Vector::new()),
        })
    }

    pub(super) fn distrust_addresses(&self) {
        self.epoch.fetch_add(1, Relaxed);
    }

    pub(super) fn add_stub(&self, code: Range<usize>, name: &CStr) {
        // An adapter's name ends in a number that tells nothing.
        let name = name.to_bytes().split(|&byte| byte == b'(').next().unwrap_or_default();
        let stub = Stub { start: code.start, end: code.end, name: Text::of(name.trim_ascii()) };
        let _ = self.stubs.lock(&Blocked::all()).push(stub);
    }

    /// `None` if the place is not what it seemed, or recording has failed.
    pub(super) fn site(&self, jvm: &mut Jvm, place: Place, blocked: &Blocked) -> Option<u32> {
        let epoch = self.epoch.load(Relaxed);
        match place {
            Place::Interpreted { method, bytecode } => {
                self.cached([1, method, bytecode, epoch], || {
                    let line =
                        jvm.index_of(method, bytecode).and_then(|index| jvm.line(method, index));
                    self.define_site(
                        &[self.method(jvm, method, blocked)?, line.unwrap_or(0)],
                        blocked,
                    )
                })
            }
            Place::Compiled { blob, address } => {
                self.cached([2, address, jvm.compile_id(blob)?, 0], || {
                    let (mut frames, mut count) = ([[0; 2]; MAX_INLINED], 0);
                    jvm.scopes(blob, address, |jvm, method, index| {
                        let line = index.and_then(|index| jvm.line(method, index)).unwrap_or(0);
                        *frames.get_mut(count)? = [self.method(jvm, method, blocked)?, line];
                        count += 1;
                        Some(())
                    })?;
                    self.define_site(frames[..count].as_flattened(), blocked)
                })
            }
            Place::Stub { blob, address } => self.cached([3, address, 0, epoch], || {
                let name = self.stub_name(address, blocked).or_else(|| jvm.blob_name(blob))?;
                let stub = Method { name: Text::of(name.as_bytes()), ..Method::default() };
                self.define_site(&[self.define_method(&stub, blocked)?, 0], blocked)
            }),
        }
    }

    fn stub_name(&self, address: usize, blocked: &Blocked) -> Option<Text<48>> {
        let stubs = self.stubs.lock(blocked);
        let around = stubs.iter().rev().filter(|stub| (stub.start..stub.end).contains(&address));
        around.min_by_key(|stub| stub.end - stub.start).map(|stub| stub.name)
    }

    fn cached(&self, key: [usize; 4], find: impl FnOnce() -> Option<u32>) -> Option<u32> {
        let key = hash(key);
        let entry = &self.cache[key % CACHE_ENTRIES];
        match entry.load(Relaxed) {
            found if found != 0 && found >> 32 == key >> 32 => Some(found as u32),
            _ => find().inspect(|&id| entry.store(key >> 32 << 32 | id as usize, Relaxed)),
        }
    }

    fn method(&self, jvm: &mut Jvm, address: usize, blocked: &Blocked) -> Option<u32> {
        self.cached([4, address, 0, self.epoch.load(Relaxed)], || {
            self.define_method(&jvm.method(address)?, blocked)
        })
    }

    pub(super) fn define_method(&self, method: &Method, blocked: &Blocked) -> Option<u32> {
        let (class, name) = (method.class.as_bytes(), method.name.as_bytes());
        let (descriptor, file) = (method.descriptor.as_bytes(), method.file.as_bytes());
        let key = hash([class, name, descriptor, file].map(|text| chunk::hash(text) as usize));
        self.intern(key, blocked, |last_id| {
            let (id, line) = (*last_id + 1, method.line);
            let record = Record::JavaMethod { id, class, name, descriptor, file, line };
            self.process.define(&record, blocked).then(|| *last_id = id)?;
            Some(id)
        })
    }

    fn define_site(&self, frames: &[u32], blocked: &Blocked) -> Option<u32> {
        self.intern(hash(frames.iter().map(|&id| id as usize)), blocked, |_| {
            let definition = |id| Record::JavaSite { id, frames: Ids::Plain(frames) };
            self.process.code.define_site(self.process, definition, blocked)
        })
    }

    fn intern(
        &self,
        hash: usize,
        blocked: &Blocked,
        define: impl FnOnce(&mut u32) -> Option<u32>,
    ) -> Option<u32> {
        // The map has its own uses for the lowest key and the highest.
        let key = hash >> 1 | 1;
        self.ids.get(key).or_else(|| {
            let mut last_method = self.last_method.lock(blocked);
            self.ids.get(key).or_else(|| {
                define(&mut last_method).inspect(|&id| _ = self.ids.set(key, Some(id), blocked))
            })
        })
    }
}
