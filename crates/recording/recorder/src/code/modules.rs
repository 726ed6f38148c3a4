//! The modules in which addresses have been seen.
//!
//! A module is found when it is first needed. Wrapping `dlopen` would tell us sooner, but would
//! change its caller, and with that the directories that it searches.

use core::ffi::{c_int, c_void};
use core::ops::Range;

use skewline_format::record::{Record, module_role};
use skewline_format::{chunk, files};
use skewline_sys::file;
use skewline_sys::memory::Vector;
use skewline_sys::signal::Blocked;
use skewline_sys::text::{Lossy, Path};
use skewline_unwind::{Rule, Tables};

use super::elf::{self, Image};
use super::maps::{self, Mapping};
use crate::{Process, Thread};

/// Generated code has no header to check, so it is looked up again after this many uses.
const GENERATED_CODE_USES: u32 = 64;

#[derive(Clone, Copy, Default)]
pub struct Module {
    /// 0 for code outside any ELF file.
    pub id: u32,
    /// The same in every process that loads this file from this path.
    pub key: u64,
    /// The start of the file's name.
    pub(crate) name: [u8; 16],
    start: usize,
    end: usize,
    bias: usize,
    file_start: usize,
    fingerprint: u32,
    uses: u32,
    pub(super) tables: Option<Tables>,
}

impl Module {
    pub(super) fn file_address(&self, address: usize) -> u64 {
        address.wrapping_sub(self.bias) as u64
    }

    pub(super) fn rule(&self, address: usize) -> Rule {
        self.tables.map_or(Rule::UNKNOWN, |tables| Rule::find(&tables, address))
    }

    /// The path of the file that holds the code at one of the module's own addresses.
    pub fn path(&self, file_address: u64) -> Option<Path> {
        maps::find(self.bias.wrapping_add(file_address as usize)).map(|mapping| mapping.path)
    }

    fn is_loaded(&self) -> bool {
        if self.id == 0 {
            self.uses < GENERATED_CODE_USES
        } else {
            elf::fingerprint(self.file_start) == Some(self.fingerprint)
        }
    }
}

#[derive(Default)]
pub(super) struct Modules {
    loaded: Vector<Module>,
    last_id: u32,
    has_reported_blindness: bool,
}

impl Modules {
    /// The module that holds `address` now. If another one did before, `forget` gets its range.
    pub(super) fn at(
        &mut self,
        process: &Process,
        address: usize,
        forget: impl FnMut(Range<usize>),
        blocked: &Blocked,
    ) -> Module {
        if let Some(module) =
            self.loaded.iter_mut().find(|module| (module.start..module.end).contains(&address))
        {
            if module.is_loaded() {
                module.uses = module.uses.saturating_add(1);
                return *module;
            }
            self.drop_unloaded(forget);
        }
        let Some(mapping) = maps::find(address) else {
            if !self.has_reported_blindness && !maps::is_readable() {
                self.has_reported_blindness = true;
                let message = "code is `[unknown]` in processes that could not read their maps in /proc, as in a chroot or a sandbox";
                process.report_gap("unknown-code", 1, format_args!("{message}"), blocked);
            }
            return Module::default();
        };
        let generated =
            Module { start: mapping.range.start, end: mapping.range.end, ..Module::default() };
        let module = self.define(process, &mapping, blocked).unwrap_or(generated);
        let _ = self.loaded.push(module);
        module
    }

    pub(super) fn drop_unloaded(&mut self, mut forget: impl FnMut(Range<usize>)) {
        for index in (0..self.loaded.len()).rev() {
            let module = self.loaded[index];
            if !module.is_loaded() {
                if module.id != 0 {
                    forget(module.start..module.end);
                }
                self.loaded.swap_remove(index);
            }
        }
    }

    fn define(
        &mut self,
        process: &Process,
        mapping: &Mapping,
        blocked: &Blocked,
    ) -> Option<Module> {
        let file_start = mapping.file_start?;
        let image = Image::at(file_start, mapping.range.start, mapping.offset)?;
        let (extent, fingerprint) = (image.extent()?, elf::fingerprint(file_start)?);
        let (path, build_id) = (mapping.path.as_bytes(), image.build_id());
        let status =
            build_id.is_empty().then(|| file::status(mapping.path.as_c_str()).ok()).flatten();
        self.last_id += 1;
        let is_runtime =
            extent.contains(&(find_self as *const () as usize)) || files::is_wrapper_library(path);
        let record = Record::Module {
            id: self.last_id,
            role: if is_runtime { module_role::RUNTIME } else { module_role::PROGRAM },
            path,
            build_id,
            size: status.map_or(0, |status| status.st_size as u64),
            modified_ns: status.map_or(0, |status| {
                (status.st_mtime as u64)
                    .wrapping_mul(1_000_000_000)
                    .wrapping_add(status.st_mtime_nsec as u64)
            }),
        };
        process.define(&record, blocked);
        process.config.note(format_args!("module {} at {:#x}", Lossy(path), extent.start));
        let mut name = [0; _];
        let file_name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        name.iter_mut().zip(file_name).for_each(|(place, &byte)| *place = byte);
        Some(Module {
            name,
            id: self.last_id,
            key: u64::from(chunk::checksum(path)) << 32 | u64::from(fingerprint),
            start: extent.start,
            end: extent.end,
            bias: image.bias,
            file_start,
            fingerprint,
            uses: 0,
            tables: image.unwind_tables(),
        })
    }
}

impl Process {
    /// Finds every loaded module now, for a process that is about to lose `/proc`.
    pub fn find_loaded_modules(&self) {
        unsafe extern "C" fn collect(
            module: *mut libc::dl_phdr_info,
            _: usize,
            starts: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader passes a loaded module, and `starts` is the vector below.
            unsafe {
                let (module, starts) = (&*module, &mut *starts.cast::<Vector<usize>>());
                let segments =
                    core::slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into());
                let is_code = |segment: &&libc::Elf64_Phdr| {
                    segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_X != 0
                };
                if let Some(code) = segments.iter().find(is_code) {
                    let _ = starts.push(module.dlpi_addr.wrapping_add(code.p_vaddr) as usize);
                }
            }
            0
        }
        let mut starts = Vector::<usize>::new();
        // SAFETY: the callback fits its argument.
        unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut starts).cast()) };
        let (thread, blocked) = (Thread::current(), Blocked::all());
        let find =
            || starts.iter().for_each(|&start| _ = self.code.module_at(self, start, &blocked));
        thread.inspect(|thread| thread.on_own_stack(&blocked, find));
    }
}

/// An address in the runtime.
fn find_self() {}
