//! Finding a function in the loaded libraries' own symbol tables. Unlike `dlsym`, this does not
//! wait for a `dlopen` or `dlclose` in another thread.

use core::ffi::CStr;
use core::mem::zeroed;

use libc::{Elf64_Sym, dl_phdr_info};

use crate::glibc::{LinkMap, link_maps};
use crate::modules;

pub(crate) const DT_STRTAB: usize = 5;
pub(crate) const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_VERSYM: usize = 0x6fff_fff0;
const DT_VERDEF: usize = 0x6fff_fffc;
/// Marks a version that only programs linked long ago ask for.
const HIDDEN: u16 = 0x8000;
const STT_FUNC: u8 = 2;

/// The library's tables are of a kind that only the loader reads.
struct Unreadable;

/// The function `name`, if exactly one library other than ours exports it.
pub fn sole_definition(name: &CStr) -> Option<usize> {
    let mut found = None;
    // SAFETY: the library is loaded.
    let doubt = modules::find_map(|library| match unsafe { definition(library, name) } {
        Ok(address) => found.replace(address?).map(drop),
        Err(Unreadable) => Some(()),
    });
    found.filter(|_| doubt.is_none())
}

/// Whether it is certain that no library other than ours exports `name`.
pub(crate) fn is_absent(name: &CStr) -> bool {
    // SAFETY: the library is loaded.
    modules::find_map(|library| unsafe { definition(library, name) }.transpose()).is_none()
}

/// The function `name` of the first library that was loaded after ours and has it, in any scope.
pub(crate) fn next_definition(name: &CStr) -> Option<usize> {
    if name == c"dl_iterate_phdr" {
        return next_up_to_libc(name);
    }
    let mut is_after_ours = false;
    // SAFETY: the library is loaded.
    modules::find_map(|library| unsafe {
        is_after_ours |= holds(library, next_definition as *const () as usize);
        is_after_ours.then(|| definition(library, name).ok())??
    })
}

/// The function `name` of the first library other than ours that has it.
pub(crate) fn first_definition(name: &CStr) -> Option<usize> {
    // SAFETY: the library is loaded.
    modules::find_map(|library| unsafe { definition(library, name) }.ok()?)
}

pub(crate) fn is_defined_before_ours(name: &CStr) -> bool {
    // SAFETY: the library is loaded.
    let verdict = modules::find_map(|library| unsafe {
        match holds(library, is_defined_before_ours as *const () as usize) {
            true => Some(false),
            false => definition(library, name).ok()?.map(|_| true),
        }
    });
    verdict == Some(true)
}

/// As [`next_definition`], but without the loader's help or its lock, so it is safe in a signal handler. It looks only
/// as far as libc, which precedes all libraries that can be unloaded.
pub(crate) fn next_up_to_libc(name: &CStr) -> Option<usize> {
    for module in link_maps().skip_while(|module| !module.is_ours()).skip(1) {
        match definition_in(module, name) {
            Ok(None) if !module.is_libc() => {}
            Err(Unreadable) if !crate::glibc::is_merged() => {}
            found => return found.ok()?,
        }
    }
    None
}

/// libc's own function, whoever wraps it. This is safe in a signal handler too.
pub fn lookup_in_libc(name: &CStr) -> Option<usize> {
    definition_in(link_maps().find(|module| module.is_libc())?, name).ok()?
}

fn definition_in(module: &LinkMap, name: &CStr) -> Result<Option<usize>, Unreadable> {
    // SAFETY: both are plain data, and describe the only segment that is looked at.
    unsafe {
        let p_vaddr = module.dynamic.wrapping_sub(module.bias);
        let segment = libc::Elf64_Phdr { p_type: libc::PT_DYNAMIC, p_vaddr, ..zeroed() };
        let (dlpi_addr, dlpi_phdr) = (module.bias, &raw const segment);
        definition(&dl_phdr_info { dlpi_addr, dlpi_phdr, dlpi_phnum: 1, ..zeroed() }, name)
    }
}

/// The function `name` of the library that holds `address`.
pub fn lookup_beside(address: usize, name: &CStr) -> Option<usize> {
    // SAFETY: the library is loaded.
    modules::find_map(|library| unsafe {
        holds(library, address).then(|| definition(library, name).ok())
    })??
}

/// Whether the library that holds `address` defines versions of its symbols, and all are known.
pub fn has_only_versions(address: usize, is_known: impl Fn(&[u8]) -> bool) -> bool {
    /// Offsets in a definition: of the distances to its name and to the next definition.
    const TO_NAME: usize = 12;
    const TO_NEXT: usize = 16;
    // SAFETY: the library is loaded, and the loader itself relies on these tables.
    let are_known = |library: &dl_phdr_info| unsafe {
        let word = |at: usize| *(at as *const u32) as usize;
        let (strings, first) = (table(library, DT_STRTAB).ok()?, table(library, DT_VERDEF).ok()?);
        let next = |&at: &usize| Some(at + word(at + TO_NEXT)).filter(|&next| next != at);
        let name = |at| CStr::from_ptr((strings + word(at + word(at + TO_NAME))) as *const _);
        // The first is the library's own name.
        Some(core::iter::successors(next(&first), next).all(|at| is_known(name(at).to_bytes())))
    };
    // SAFETY: the library is loaded.
    modules::find_map(|library| unsafe { holds(library, address) }.then(|| are_known(library)))
        == Some(Some(true))
}

/// Whether a loaded module needs a symbol whose name has this start.
pub fn is_imported(start: &[u8]) -> bool {
    is_imported_where(|name| name.starts_with(start))
}

/// The same for any name that is wanted.
pub fn is_imported_where(is_name: impl Fn(&[u8]) -> bool) -> bool {
    has_import(is_name, |_| true)
}

/// The same for the module that holds `address`.
pub fn is_imported_by(address: usize, start: &[u8]) -> bool {
    // SAFETY: the library is loaded.
    has_import(|name| name.starts_with(start), |library| unsafe { holds(library, address) })
}

fn has_import(is_name: impl Fn(&[u8]) -> bool, is_wanted: impl Fn(&dl_phdr_info) -> bool) -> bool {
    // SAFETY: the library is loaded. Undefined symbols precede those that the hash table has.
    let imports = |library: &dl_phdr_info| unsafe {
        let (strings, symbols) = (table(library, DT_STRTAB).ok()?, table(library, DT_SYMTAB).ok()?);
        let count = *(table(library, DT_GNU_HASH).ok()? as *const u32).add(1) as usize;
        let name =
            |symbol: &Elf64_Sym| CStr::from_ptr((strings + symbol.st_name as usize) as *const _);
        let mut symbols = core::slice::from_raw_parts(symbols as *const Elf64_Sym, count).iter();
        symbols.any(|symbol| is_name(name(symbol).to_bytes())).then_some(())
    };
    modules::find_map(|library| is_wanted(library).then(|| imports(library))?).is_some()
}

/// The read-only segment of a loaded module that holds `address`. It lasts as long as the module.
pub fn segment_at(address: usize) -> Option<&'static [u8]> {
    // SAFETY: the library is loaded, and the segment is readable.
    modules::find_map(|library| unsafe {
        let offset = (address as u64).wrapping_sub(library.dlpi_addr);
        let mut fixed = library.segments().iter().filter(|it| {
            it.p_type == libc::PT_LOAD && it.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R
        });
        let found = fixed.find(|it| offset.wrapping_sub(it.p_vaddr) < it.p_filesz)?;
        Some(core::slice::from_raw_parts(
            library.dlpi_addr.wrapping_add(found.p_vaddr) as *const u8,
            found.p_filesz as usize,
        ))
    })
}

pub fn is_beside(address: usize, name: &CStr) -> bool {
    lookup_beside(address, name).is_some()
}

/// Whether `address` lies in the executable, which is the first module.
pub fn is_in_program(address: usize) -> bool {
    // SAFETY: the library is loaded.
    modules::find_map(|library| Some(unsafe { holds(library, address) })) == Some(true)
}

/// # Safety
/// `library` is loaded.
unsafe fn holds(library: &dl_phdr_info, address: usize) -> bool {
    let offset = (address as u64).wrapping_sub(library.dlpi_addr);
    // SAFETY: see above.
    unsafe { core::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) }.iter().any(
        |segment| {
            segment.p_type == libc::PT_LOAD
                && offset.wrapping_sub(segment.p_vaddr) < segment.p_memsz
        },
    )
}

/// The address of one of the tables that the dynamic section lists.
///
/// # Safety
/// `library` is loaded.
unsafe fn table(library: &dl_phdr_info, wanted: usize) -> Result<usize, Unreadable> {
    let bias = library.dlpi_addr as usize;
    // SAFETY: the loader itself relies on this section.
    unsafe {
        let section = dynamic_segment(library).ok_or(Unreadable)?.p_vaddr as usize;
        let entries = bias.wrapping_add(section) as *const [usize; 2];
        let mut all = (0..).map(|index| *entries.add(index)).take_while(|&[tag, _]| tag != 0);
        let [_, address] = all.find(|&[tag, _]| tag == wanted).ok_or(Unreadable)?;
        // The loader adds the bias in place only where the section is writable.
        Ok(if address < bias { address.wrapping_add(bias) } else { address })
    }
}

/// # Safety
/// `library` is loaded.
unsafe fn dynamic_segment(library: &dl_phdr_info) -> Option<&libc::Elf64_Phdr> {
    // SAFETY: see above.
    let segments =
        unsafe { core::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) };
    segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)
}

/// # Safety
/// `library` is loaded.
unsafe fn definition(library: &dl_phdr_info, name: &CStr) -> Result<Option<usize>, Unreadable> {
    // SAFETY: see above.
    match unsafe { exported(library, name) }? {
        Some(symbol) if symbol.st_info & 0xf != STT_FUNC => Err(Unreadable),
        symbol => Ok(symbol.map(|it| library.dlpi_addr.wrapping_add(it.st_value) as usize)),
    }
}

/// # Safety
/// `library` is loaded.
unsafe fn exported(library: &dl_phdr_info, name: &CStr) -> Result<Option<Elf64_Sym>, Unreadable> {
    // SAFETY: the loader itself relies on these tables.
    unsafe {
        let is_ours = holds(library, sole_definition as *const () as usize);
        if is_ours || dynamic_segment(library).is_none() {
            return Ok(None);
        }
        let table = |wanted| table(library, wanted);
        let (strings, symbols) = (table(DT_STRTAB)?, table(DT_SYMTAB)? as *const Elf64_Sym);
        let versions = table(DT_VERSYM).ok();
        Ok(candidates(table(DT_GNU_HASH)? as *const u32, name)
            .filter(|&index| {
                versions.is_none_or(|all| *(all as *const u16).add(index) & HIDDEN == 0)
            })
            .map(|index| *symbols.add(index))
            .find(|symbol| {
                symbol.st_shndx != 0
                    && CStr::from_ptr((strings + symbol.st_name as usize) as *const _) == name
            }))
    }
}

/// One loaded module's functions and variables. Looking one up is safe in a signal handler.
pub struct Exports(dl_phdr_info);

impl Exports {
    /// # Safety
    /// These are the segments of a module whose dynamic tables are sound, and which outlasts the result.
    pub unsafe fn new(bias: usize, segments: &[libc::Elf64_Phdr]) -> Exports {
        let (dlpi_addr, dlpi_phdr, dlpi_phnum) =
            (bias as u64, segments.as_ptr(), segments.len() as u16);
        // SAFETY: the rest is plain data.
        Exports(dl_phdr_info { dlpi_addr, dlpi_phdr, dlpi_phnum, ..unsafe { zeroed() } })
    }

    pub fn find(&self, name: &CStr) -> Option<core::ops::Range<usize>> {
        // SAFETY: the module is loaded.
        let symbol = unsafe { exported(&self.0, name) }.ok()??;
        let start = self.0.dlpi_addr.wrapping_add(symbol.st_value) as usize;
        Some(start..start.saturating_add(symbol.st_size as usize))
    }
}

/// The indexes of the symbols that share a bucket with `name`.
///
/// # Safety
/// `table` is a library's GNU hash table, and outlives the iterator.
unsafe fn candidates(table: *const u32, name: &CStr) -> impl Iterator<Item = usize> {
    // SAFETY: four words, a filter and the buckets precede the chains, which end in an odd word.
    let word = move |index: usize| unsafe { *table.add(index) } as usize;
    let (bucket_count, first_symbol, buckets) = (word(0), word(1), 4 + 2 * word(2));
    let mix = |hash: u32, &byte: &u8| hash.wrapping_mul(33).wrapping_add(byte.into());
    let hash = name.to_bytes().iter().fold(5381, mix) as usize;
    let start = hash.checked_rem(bucket_count).map(|bucket| word(buckets + bucket));
    core::iter::successors(start.filter(|&index| index != 0), move |&index| {
        (word(buckets + bucket_count + index - first_symbol) & 1 == 0).then_some(index + 1)
    })
}
