//! Ids for places in Java code. A name is written when it is first seen, so it survives any kill.

use core::ffi::CStr;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_format::record::Record;
use skewline_format::{Ids, chunk};
use skewline_recorder::Process;
use skewline_recorder::code::Interner;
use skewline_sys::Result;
use skewline_sys::lock::Lock;
use skewline_sys::memory::Vector;
use skewline_sys::signal::Blocked;
use skewline_sys::text::Text;

use super::hotspot::{Jvm, Method, Place};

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
    /// Counts the pauses, only after which a class can be gone.
    epoch: AtomicUsize,
    /// Of methods and sites. Its count is the last method's id.
    ids: Interner,
    stubs: Lock<Vector<Stub>>,
}

impl Sites {
    pub(super) fn new(process: &'static Process) -> Result<Sites> {
        Ok(Sites {
            process,
            epoch: AtomicUsize::new(0),
            ids: Interner::new()?,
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
                self.ids.cached([1, method, bytecode, epoch], || {
                    let line =
                        jvm.index_of(method, bytecode).and_then(|index| jvm.line(method, index));
                    self.define_site(
                        &[self.method(jvm, method, blocked)?, line.unwrap_or(0)],
                        blocked,
                    )
                })
            }
            Place::Compiled { blob, address } => {
                self.ids.cached([2, address, jvm.compile_id(blob)?, 0], || {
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
            Place::Stub { blob, address } => self.ids.cached([3, address, 0, epoch], || {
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

    fn method(&self, jvm: &mut Jvm, address: usize, blocked: &Blocked) -> Option<u32> {
        self.ids.cached([4, address, 0, self.epoch.load(Relaxed)], || {
            self.define_method(&jvm.method(address)?, blocked)
        })
    }

    pub(super) fn define_method(&self, method: &Method, blocked: &Blocked) -> Option<u32> {
        let (class, name) = (method.class.as_bytes(), method.name.as_bytes());
        let (descriptor, file) = (method.descriptor.as_bytes(), method.file.as_bytes());
        let key = [class, name, descriptor, file].map(|text| chunk::hash(text) as usize);
        self.ids.intern(key, blocked, |last_id| {
            let (id, line) = (*last_id + 1, method.line);
            let record = Record::JavaMethod { id, class, name, descriptor, file, line };
            self.process.define(&record, blocked).then(|| *last_id = id)?;
            Some(id)
        })
    }

    fn define_site(&self, frames: &[u32], blocked: &Blocked) -> Option<u32> {
        self.ids.intern(frames.iter().map(|&id| id as usize), blocked, |_| {
            let definition = |id| Record::JavaSite { id, frames: Ids::Plain(frames) };
            self.process.code.define_site(self.process, definition, blocked)
        })
    }
}
