//! What is known about the process's code: each address gets a small id and a definition when it
//! is first seen. Names are looked up after the run.

mod address_map;
mod call_sites;
mod debug_frame;
mod elf;
mod frames;
mod generated;
mod interner;
mod interpreter;
mod jit;
mod maps;
mod modules;
mod paths;
mod sections;
mod walk;

use core::ops::Range;
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use skewline_format::record::Record;
use skewline_sys::lock::Lock;
use skewline_sys::memory::CheckedReader;
use skewline_sys::signal::Blocked;
use skewline_unwind::{Cursor, Memory, Rule};

use crate::Process;
pub use address_map::AddressMap;
use address_map::Reader;
pub(crate) use address_map::Writer;
pub(crate) use call_sites::Fate;
pub(crate) use frames::{Frame, Root};
pub use generated::Generator;
pub use interner::Interner;
pub use interpreter::{Chain, Interpreter, Link, Native, ObjectReader};
pub use maps::is_mapped;
pub use modules::Module;
use modules::Modules;
pub(crate) use walk::{Graft, Observer};

/// The region of a function that the filter excludes.
pub const EXCLUDED: u32 = 0;

#[derive(Clone, Copy)]
struct Site {
    id: u32,
    rule: Rule,
}

pub(crate) struct Checked(CheckedReader);

impl Checked {
    #[inline]
    pub(crate) fn new() -> Checked {
        let on_stack = 0u8;
        Checked(CheckedReader::new(&raw const on_stack as usize))
    }
}

impl Memory for Checked {
    #[inline]
    fn read(&mut self, address: usize) -> Option<usize> {
        self.0.word(address)
    }
}

pub struct Code {
    functions: Reader<u32>,
    sites: Reader<Site>,
    known: Lock<Known>,
    generator: AtomicPtr<Generator>,
    /// Counts the calls of `dlclose`, after each of which an address may mean something else.
    pub(crate) era: AtomicU32,
}

#[derive(Default)]
struct Known {
    modules: Modules,
    functions: Writer<u32>,
    sites: Writer<Site>,
    paths: paths::Paths,
    last_region: u32,
    last_site: u32,
    /// Calls of `dlclose` that are under way.
    unloads: u32,
    /// It is hidden meanwhile, since it may be what is being unloaded.
    interpreter: Option<&'static Interpreter>,
}

impl Known {
    fn forget(functions: &mut Writer<u32>, sites: &mut Writer<Site>) -> impl FnMut(Range<usize>) {
        |range| {
            functions.remove(&range);
            sites.remove(&range);
        }
    }

    /// Makes sure, first of all, that nothing stale is known about `address`.
    fn module_at(&mut self, process: &Process, address: usize, blocked: &Blocked) -> Module {
        self.modules.at(
            process,
            address,
            Known::forget(&mut self.functions, &mut self.sites),
            blocked,
        )
    }
}

impl Code {
    pub(crate) fn new() -> Code {
        Code {
            functions: Reader::new(),
            sites: Reader::new(),
            known: Lock::new(Known::default()),
            generator: AtomicPtr::default(),
            era: AtomicU32::new(0),
        }
    }

    /// While a library is being unloaded, its addresses may already be another's. The readers
    /// then find nothing, and every lookup checks its module.
    fn publish(&self, known: &Known) {
        self.functions.follow((known.unloads == 0).then_some(&known.functions));
        self.sites.follow((known.unloads == 0).then_some(&known.sites));
    }

    /// The region of a function that has been seen before, or [`EXCLUDED`].
    #[inline(always)]
    pub fn known_function(&self, address: usize) -> Option<u32> {
        self.functions.get(address)
    }

    /// The region of a function, or [`EXCLUDED`] if `is_excluded` says so for its module and its
    /// address in that file. `None` once recording has failed.
    pub fn function(
        &self,
        process: &Process,
        address: usize,
        is_excluded: impl FnOnce(&Module, u64) -> bool,
        blocked: &Blocked,
    ) -> Option<u32> {
        let mut known = self.known.lock(blocked);
        let module = known.module_at(process, address, blocked);
        if let Some(region) = known.functions.get(address) {
            return Some(region);
        }
        // The filter may take a while, and other threads' samples need the lock.
        drop(known);
        let is_excluded = is_excluded(&module, module.file_address(address));
        let mut known = self.known.lock(blocked);
        if let Some(region) = known.functions.get(address) {
            return Some(region);
        }
        let id = if is_excluded { EXCLUDED } else { known.last_region + 1 };
        if !is_excluded {
            let record = Record::FunctionRegion {
                id,
                module: module.id,
                address: module.file_address(address),
            };
            process.define(&record, blocked).then(|| known.last_region = id)?;
        }
        known
            .functions
            .insert(address, id)
            .inspect_err(|&errno| process.output.fail(errno))
            .ok()?;
        self.publish(&known);
        Some(id)
    }

    /// The function that a region is, if it is one and is still loaded.
    pub(crate) fn address_of(&self, region: u32, blocked: &Blocked) -> Option<usize> {
        let address = self.known.lock(blocked).functions.address_with(region)?;
        (address < crate::Call::FIRST_NOT_A_FUNCTION).then_some(address)
    }

    #[inline]
    fn site(
        &self,
        process: &Process,
        (address, frame): (usize, Option<&Cursor>),
        blocked: &Blocked,
    ) -> Option<Site> {
        self.sites.get(address).or_else(|| self.new_site(process, (address, frame), blocked))
    }

    pub(crate) fn site_id(
        &self,
        process: &Process,
        address: usize,
        blocked: &Blocked,
    ) -> Option<u32> {
        self.site(process, (address, None), blocked).map(|site| site.id)
    }

    pub(crate) fn module_at(&self, process: &Process, address: usize, blocked: &Blocked) -> Module {
        self.known.lock(blocked).module_at(process, address, blocked)
    }

    #[cold]
    fn new_site(
        &self,
        process: &Process,
        (address, frame): (usize, Option<&Cursor>),
        blocked: &Blocked,
    ) -> Option<Site> {
        let mut known = self.known.lock(blocked);
        let module = known.module_at(process, address, blocked);
        if let Some(site) = known.sites.get(address) {
            return Some(site);
        }
        let generated = (module.id == 0)
            .then(|| known.modules.define_generated(process, (address, frame), blocked));
        let rule =
            generated.flatten().unwrap_or_else(|| known.modules.rule(&module, address, frame));
        let site = Site { id: known.last_site + 1, rule };
        let record =
            Record::Site { id: site.id, module: module.id, address: module.file_address(address) };
        process.define(&record, blocked).then(|| known.last_site = site.id)?;
        // Without room the site is only defined again next time.
        let _ = known.sites.insert(address, site);
        self.publish(&known);
        Some(site)
    }

    /// Where the unwind tables say that the function around `address` starts.
    pub(crate) fn function_start(
        &self,
        process: &Process,
        address: usize,
        blocked: &Blocked,
    ) -> Option<usize> {
        self.module_at(process, address, blocked).tables?.function_start(address)
    }

    /// Runs `unload`, and forgets the addresses of the modules that it removed.
    pub fn unloading<T>(&self, unload: impl FnOnce() -> T) -> T {
        let update = |change: fn(&mut Known)| {
            let blocked = Blocked::all();
            let mut known = self.known.lock(&blocked);
            change(&mut known);
            self.publish(&known);
        };
        update(|known| {
            known.unloads += 1;
            known.interpreter = Interpreter::current().or(known.interpreter);
            Interpreter::set(None);
        });
        let result = unload();
        self.era.fetch_add(1, Relaxed);
        update(|known| {
            known.modules.drop_unloaded(Known::forget(&mut known.functions, &mut known.sites));
            known.unloads -= 1;
            if let Some(hidden) = known.interpreter.take_if(|_| known.unloads == 0) {
                Interpreter::set(Some(hidden).filter(|it| known.modules.holds(it.code.start)));
            }
        });
        result
    }
}
