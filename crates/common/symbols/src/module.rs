//! An executable or shared library, open for questions about its addresses.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::elf::Files;
use crate::resolver::Resolver;
use crate::{Arithmetic, Frame, Function, Loop, OpenError, TailCalls};

/// Which file ran, in enough detail to notice that it has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleId {
    /// The file's path, or `[vdso]`.
    pub path: PathBuf,
    /// The GNU build id; empty if the file had none.
    pub build_id: Vec<u8>,
    /// The file's size in bytes, or 0 if unknown. Used only without a build id.
    pub size: u64,
    /// The modification time since the Unix epoch, or 0 if unknown. Used only without a build id.
    pub modified_ns: u64,
}

/// An executable or shared library. Calls on one module take turns; modules are independent.
pub struct Module {
    name: String,
    resolver: Mutex<Resolver>,
}

impl Module {
    /// Finds the file and its separate debug information, and checks that they match `id`.
    ///
    /// Debug files are sought beside the file, under the colon-separated directories of
    /// `SKEWLINE_DEBUG_PATH`, and under `/usr/lib/debug`. If `SKEWLINE_DEBUGINFOD` names a server,
    /// that is asked last.
    pub fn open(id: &ModuleId) -> Result<Module, OpenError> {
        let name = id.path.file_name().unwrap_or(id.path.as_os_str());
        let name = name.to_string_lossy().into_owned();
        let resolver = Resolver::new(name.clone(), Files::open(id)?);
        Ok(Module { name, resolver: Mutex::new(resolver) })
    }

    /// The file name, such as `libc.so.6`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The physical function at `address`, then the functions inlined there, inwards. Never empty.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        self.resolver().frames_at(address)
    }

    /// The physical function at `address`, taken as a function pointer: a PLT stub that serves
    /// as the address of a library's function gives that function.
    pub fn function_at(&self, address: u64) -> Function {
        self.resolver().function_at(address)
    }

    /// The loops around `address` in its physical function, outermost first.
    pub fn loops_at(&self, address: u64) -> Vec<Loop> {
        self.resolver().loops_at(address)
    }

    /// The main kind of floating-point arithmetic in the basic block around `address`, if it has any.
    pub fn arithmetic_at(&self, address: u64) -> Option<Arithmetic> {
        self.resolver().arithmetic_at(address)
    }

    /// For a call that ends at `address`: the functions that its callee can end by jumping to.
    pub fn tail_calls_at(&self, address: u64) -> Vec<TailCalls> {
        self.resolver().tail_calls_at(address)
    }

    pub fn has_debug_information(&self) -> bool {
        let resolver = self.resolver();
        resolver.files().debug.as_ref().unwrap_or(&resolver.files().code).has_dwarf()
    }

    /// When the file that ran was written, since the Unix epoch. `None` if a debug file stands in for it.
    pub fn built_ns(&self) -> Option<u64> {
        self.resolver().files().built_ns
    }

    /// Every function that has a symbol or an unwind entry, sorted and without overlap, named
    /// as by [`Module::function_at`]. A function in several pieces is listed once for each.
    ///
    /// Without `with_files`, files and lines are left out, which spares reading the DWARF.
    pub fn functions(&self, with_files: bool) -> Vec<(Range<u64>, Function)> {
        self.resolver().functions(with_files)
    }

    /// Whether this is a program with `text` among its constants, which stripping leaves there.
    pub fn is_program_with(&self, text: &str) -> bool {
        self.resolver().is_program_with(text)
    }

    /// What the answers so far lack although the module has it, each as the rest of a sentence
    /// that starts with the module's name.
    pub fn omissions(&self) -> Vec<String> {
        self.resolver().omissions()
    }

    fn resolver(&self) -> MutexGuard<'_, Resolver> {
        // The resolver only holds caches, which are whole at every moment.
        self.resolver.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
