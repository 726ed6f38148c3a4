//! Finding the function that a wrapper stands in front of. Looking one up can take the loader's
//! lock, unless it is one of libc's.

use core::ffi::{CStr, c_void};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub use crate::exports::{Exports, is_imported_by, lookup_in_libc, segment_at, sole_definition};
use crate::exports::{
    first_definition, is_absent, is_defined_before_ours, next_definition, next_up_to_libc,
};
pub use crate::exports::{
    has_only_versions, is_beside, is_imported, is_imported_where, is_in_program, lookup_beside,
};
use crate::memory::Vector;
use crate::{glibc, keeping_errno};

/// The definition of a name that follows ours in the loader's search order.
pub struct Next {
    address: AtomicUsize,
    name: Name,
}

/// Not a pointer: the loader would write to hundreds of those as each process starts.
struct Name {
    text: [u8; 47],
    bytes: u8,
}

impl Name {
    const fn new(name: &'static str) -> Name {
        let (given, mut text) = (c_name(name).to_bytes_with_nul(), [0; _]);
        text.split_at_mut(given.len()).0.copy_from_slice(given);
        Name { text, bytes: given.len() as u8 }
    }

    #[inline(always)]
    const fn get(&self) -> &CStr {
        // SAFETY: `new` has copied a C string of that size.
        unsafe {
            CStr::from_bytes_with_nul_unchecked(self.text.split_at_unchecked(self.bytes as usize).0)
        }
    }
}

/// `name` ends in its only NUL.
pub const fn c_name(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a symbol's name must end in its only NUL"),
    }
}

impl Next {
    /// `name` ends in a NUL.
    pub const fn new(name: &'static str) -> Next {
        Next { address: AtomicUsize::new(0), name: Name::new(name) }
    }

    /// 0 if no library in the global scope has it.
    #[inline]
    pub fn address(&self) -> usize {
        match self.address.load(Relaxed) {
            0 => self.resolve(),
            address => address,
        }
    }

    /// Looks it up now, if that will succeed. A lookup that fails allocates, and an allocator that
    /// starts before libc does cannot read its settings from the environment.
    pub fn prepare(&self) {
        if next_up_to_libc(self.name()).is_some() || !is_absent(self.name()) {
            self.resolve();
        }
    }

    /// Whether looking it up needs neither the loader nor the allocator.
    pub fn is_near(&self) -> bool {
        next_up_to_libc(self.name()).inspect(|&found| self.address.store(found, Relaxed)).is_some()
    }

    /// 0 until it has been found.
    #[inline(always)]
    pub fn known_address(&self) -> usize {
        self.address.load(Relaxed)
    }

    pub const fn name(&self) -> &CStr {
        self.name.get()
    }

    #[cold]
    fn resolve(&self) -> usize {
        // An old `dlsym` allocates, and misses a libpthread that a plugin has brought.
        let address = next_up_to_libc(self.name()).unwrap_or_else(|| match glibc::is_merged() {
            true => lookup(libc::RTLD_NEXT, self.name()),
            false => next_definition(self.name()).unwrap_or(0),
        });
        self.address.store(address, Relaxed);
        address
    }
}

/// Like [`Next`], for a function of a library that is loaded once, but perhaps with `RTLD_LOCAL`.
pub struct Anywhere(Next);

impl Anywhere {
    pub const fn new(name: &'static str) -> Anywhere {
        Anywhere(Next::new(name))
    }

    pub const fn name(&self) -> &CStr {
        self.0.name()
    }

    /// `None` until it has been looked up and found.
    #[inline(always)]
    pub fn known(&self) -> Option<usize> {
        Some(self.0.address.load(Relaxed)).filter(|&address| address != 0)
    }

    /// 0 if no library has it.
    #[inline(always)]
    pub fn address(&self) -> usize {
        match self.0.address.load(Relaxed) {
            0 => self.resolve(),
            address => address,
        }
    }

    #[cold]
    fn resolve(&self) -> usize {
        let address =
            lookup_next(self.name()).or_else(|| lookup_anywhere(self.name())).unwrap_or(0);
        self.0.address.store(address, Relaxed);
        address
    }
}

/// The definition after ours in the global scope.
pub fn lookup_next(name: &CStr) -> Option<usize> {
    Some(lookup(libc::RTLD_NEXT, name)).filter(|&address| address != 0)
}

/// The definition that the program itself is bound to; 0 if there is none in the global scope.
pub fn lookup_global(name: &CStr) -> usize {
    match glibc::has_libdl() {
        true => lookup(libc::RTLD_DEFAULT, name),
        false => first_definition(name).unwrap_or(0),
    }
}

/// `dlsym`, leaving no error behind for the program's next `dlerror`.
fn lookup(handle: *mut c_void, name: &CStr) -> usize {
    if !glibc::has_libdl() {
        return next_definition(name).unwrap_or(0);
    }
    // SAFETY: callers pass a handle from `dlopen` or a pseudo-handle, and `name` is terminated.
    keeping_errno(|| unsafe {
        let address = libc::dlsym(handle, name.as_ptr()) as usize;
        if address == 0 {
            libc::dlerror();
        }
        address
    })
}

static UNLOADS: AtomicUsize = AtomicUsize::new(0);

/// Call this after a `dlclose`, which may have removed a [`Scoped`] function or its caller.
pub fn note_unload() {
    UNLOADS.fetch_add(1, Release);
}

/// Like [`Next`], for a function whose library may have been loaded with `RTLD_LOCAL`, as Python
/// does. There may then be several, and each caller must reach the one that it was linked to.
pub struct Scoped {
    name: Name,
    bindings: Bindings,
}

impl Scoped {
    pub const fn new(name: &'static str) -> Scoped {
        Scoped { name: Name::new(name), bindings: Bindings::NONE }
    }

    pub fn address_for(&self, caller: usize) -> usize {
        self.bindings.address_for(self.name.get(), caller)
    }
}

/// What a [`Scoped`] remembers. On its own it is all zeros, and costs nothing until it is used.
pub struct Bindings {
    definitions: [AtomicUsize; Bindings::DEFINITIONS],
    /// A caller's address times [`Bindings::DEFINITIONS`], plus the index of its definition.
    callers: [AtomicUsize; 256],
    /// The value of [`UNLOADS`] for which the callers hold.
    unloads: AtomicUsize,
}

impl Bindings {
    const DEFINITIONS: usize = 16;

    #[allow(clippy::declare_interior_mutable_const, reason = "it only initialises statics")]
    pub const NONE: Bindings = Bindings {
        definitions: [const { AtomicUsize::new(0) }; _],
        callers: [const { AtomicUsize::new(0) }; _],
        unloads: AtomicUsize::new(0),
    };

    /// `name` is the same in every call.
    #[inline(always)]
    pub fn address_for(&self, name: &CStr, caller: usize) -> usize {
        // The loader is asked last: a constructor may hold its lock while it waits for this thread.
        self.remembered(caller, move || {
            sole_definition(name)
                .or_else(|| lookup_next(name))
                .or_else(|| lookup_from(caller, name))
                .or_else(|| lookup_anywhere(name))
        })
    }

    /// What `find` gives for `caller`, or 0. It is asked again after any library is unloaded.
    #[inline(always)]
    pub fn remembered(&self, caller: usize, find: impl FnOnce() -> Option<usize>) -> usize {
        let is_current = self.unloads.load(Acquire) == UNLOADS.load(Acquire);
        let known = self.callers[caller % 251].load(Acquire);
        if is_current && known != 0 && known / Self::DEFINITIONS == caller {
            return self.definitions[known % Self::DEFINITIONS].load(Relaxed);
        }
        self.look_up(caller, find)
    }

    #[cold]
    fn look_up(&self, caller: usize, find: impl FnOnce() -> Option<usize>) -> usize {
        let unloads = UNLOADS.load(Acquire);
        if self.unloads.load(Acquire) != unloads {
            self.callers.iter().for_each(|place| place.store(0, Relaxed));
            self.unloads.store(unloads, Release);
        }
        let place = &self.callers[caller % 251];
        let address = find().unwrap_or(0);
        let claim = |slot: &AtomicUsize| {
            slot.compare_exchange(0, address, Relaxed, Relaxed)
                .err()
                .is_none_or(|other| other == address)
        };
        if let Some(index) = self.definitions.iter().position(claim) {
            place.store(caller * Self::DEFINITIONS + index, Release);
        }
        address
    }
}

/// Looks `name` up in every loaded library but ours, whatever its scope.
pub fn lookup_anywhere(name: &CStr) -> Option<usize> {
    // Asking the loader about every library is slow, and mpi4py has hundreds of absent names.
    if is_absent(name) {
        return None;
    }
    // The loader's other functions may not be called from the callback.
    let mut libraries = Vector::<usize>::new();
    crate::modules::for_each(|library| _ = libraries.push(library.dlpi_phdr as usize));
    libraries.iter().find_map(|&address| lookup_from(address, name))
}

/// Looks `name` up in the library that holds `address` and in its dependencies, passing over our
/// own wrapper. The library that has the name stays loaded.
pub fn lookup_from(address: usize, name: &CStr) -> Option<usize> {
    let found =
        with_library(address, 0, |user| lookup(user, name)).filter(|&found| !is_ours(found))?;
    with_library(found, libc::RTLD_NODELETE, |_| found)
}

/// Whether `address` is code of the library that this code is part of.
#[inline]
pub fn is_ours(address: usize) -> bool {
    unsafe extern "C" {
        static __ehdr_start: u8;
    }
    // Linkers put the code between the file's header and the variables.
    (&raw const __ehdr_start as usize..&raw const UNLOADS as usize).contains(&address)
}

/// As [`is_in_program`], but without a call that a sanitizer wraps.
pub fn is_in_first_module(address: usize) -> bool {
    glibc::link_map().is_some_and(|first| is_in_one_library(address, first.dynamic as usize))
}

pub fn is_in_one_library(first: usize, second: usize) -> bool {
    let base = |address| library_at(address).map(|info| info.dli_fbase);
    base(first) == base(second)
}

/// Whether the program's calls of `name` go to a definition that precedes ours.
pub fn is_overridden(name: &CStr) -> bool {
    const RTLD_DL_SYMENT: i32 = 1;
    if !glibc::has_libdl() {
        return is_defined_before_ours(name);
    }
    let (address, mut symbol) = (lookup_global(name), core::ptr::null::<libc::Elf64_Sym>());
    // SAFETY: `dladdr1` fills both if it succeeds. An executable that is not position independent
    // gives an address of its own to a function that it does not define.
    !is_ours(address)
        && unsafe {
            let (mut info, extra) = (core::mem::zeroed(), (&raw mut symbol).cast());
            libc::dladdr1(address as *const c_void, &mut info, extra, RTLD_DL_SYMENT);
            symbol.as_ref().is_some_and(|symbol| symbol.st_shndx != 0)
        }
}

fn library_at(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: `dladdr` fills the struct if it succeeds.
    unsafe {
        let mut info = core::mem::zeroed();
        (glibc::has_libdl() && libc::dladdr(address as *const c_void, &mut info) != 0)
            .then_some(info)
    }
}

fn with_library<T>(address: usize, flags: i32, body: impl FnOnce(*mut c_void) -> T) -> Option<T> {
    // SAFETY: `RTLD_NOLOAD` runs no code, and the reference that it takes is given back.
    keeping_errno(|| unsafe {
        let handle = libc::dlopen(
            library_at(address)?.dli_fname,
            libc::RTLD_LAZY | libc::RTLD_NOLOAD | flags,
        );
        if handle.is_null() {
            libc::dlerror();
            return None;
        }
        let result = body(handle);
        libc::dlclose(handle);
        Some(result)
    })
}
