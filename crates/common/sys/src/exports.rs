//! Finding a function in the loaded libraries' own symbol tables. Unlike `dlsym`, this does not
//! wait for a `dlopen` or `dlclose` in another thread.

use core::ffi::{CStr, c_int, c_void};
use core::mem::zeroed;

use libc::{Elf64_Sym, dl_phdr_info};

const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_VERSYM: usize = 0x6fff_fff0;
const DT_VERDEF: usize = 0x6fff_fffc;
/// Marks a version that only programs linked long ago ask for.
const HIDDEN: u16 = 0x8000;
const STT_FUNC: u8 = 2;

/// The library's tables are of a kind that only the loader reads.
struct Unreadable;

struct Search<'a> {
    name: &'a CStr,
    found: Option<usize>,
}

/// The function `name`, if exactly one library other than ours exports it.
pub fn sole_definition(name: &CStr) -> Option<usize> {
    unsafe extern "C" fn visit(library: *mut dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader keeps the library mapped meanwhile, and `search` is the one below.
        unsafe {
            let search = &mut *search.cast::<Search>();
            match definition(&*library, search.name) {
                Ok(None) => 0,
                Ok(Some(address)) => search.found.replace(address).is_some().into(),
                Err(Unreadable) => 1,
            }
        }
    }
    let mut search = Search { name, found: None };
    // SAFETY: the callback fits its argument.
    let is_in_doubt = unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) } != 0;
    search.found.filter(|_| !is_in_doubt)
}

/// Whether it is certain that no library other than ours exports `name`.
pub(crate) fn is_absent(mut name: &CStr) -> bool {
    unsafe extern "C" fn visit(library: *mut dl_phdr_info, _: usize, name: *mut c_void) -> c_int {
        // SAFETY: the loader keeps the library mapped meanwhile, and `name` is the one below.
        (!matches!(unsafe { definition(&*library, *name.cast()) }, Ok(None))).into()
    }
    // SAFETY: the callback fits its argument.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut name).cast()) == 0 }
}

/// The first answer that `ask` gives about a loaded library.
fn first_answer<T, F: FnMut(&dl_phdr_info) -> Option<T>>(ask: F) -> Option<T> {
    unsafe extern "C" fn visit<T, F: FnMut(&dl_phdr_info) -> Option<T>>(
        library: *mut dl_phdr_info,
        _: usize,
        pair: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader keeps the library mapped meanwhile, and `pair` is the one below.
        let (library, (ask, answer)) = unsafe { (&*library, &mut *pair.cast::<(F, Option<T>)>()) };
        *answer = ask(library);
        answer.is_some().into()
    }
    let mut pair = (ask, None);
    // SAFETY: the callback fits its argument.
    unsafe { libc::dl_iterate_phdr(Some(visit::<T, F>), (&raw mut pair).cast()) };
    pair.1
}

/// The function `name` of the first library that was loaded after ours and has it, in any scope.
pub(crate) fn next_definition(name: &CStr) -> Option<usize> {
    if name == c"dl_iterate_phdr" {
        return next_up_to_libc(name);
    }
    let mut is_after_ours = false;
    // SAFETY: the library is loaded.
    first_answer(|library| unsafe {
        is_after_ours |= holds(library, next_definition as *const () as usize);
        is_after_ours.then(|| definition(library, name).ok())??
    })
}

/// The same without the loader's help or its lock, so it is safe in a signal handler. It looks only
/// as far as libc, which precedes all libraries that can be unloaded.
pub(crate) fn next_up_to_libc(name: &CStr) -> Option<usize> {
    unsafe extern "C" {
        static _DYNAMIC: u8;
    }
    let all = core::iter::successors(crate::glibc::link_map(), |module| module.next);
    for module in all.skip_while(|module| module.dynamic != &raw const _DYNAMIC as u64).skip(1) {
        // SAFETY: both are plain data, and describe the only segment that is looked at.
        let found = unsafe {
            let p_vaddr = module.dynamic.wrapping_sub(module.bias);
            let segment = libc::Elf64_Phdr { p_type: libc::PT_DYNAMIC, p_vaddr, ..zeroed() };
            let (dlpi_addr, dlpi_phdr) = (module.bias, &raw const segment);
            definition(&dl_phdr_info { dlpi_addr, dlpi_phdr, dlpi_phnum: 1, ..zeroed() }, name)
        };
        match found {
            Ok(None) if !module.is_libc() => {}
            Err(Unreadable) if !crate::glibc::is_supported() => {}
            _ => return found.ok()?,
        }
    }
    None
}

/// The function `name` of the library that holds `address`.
pub fn lookup_beside(address: usize, name: &CStr) -> Option<usize> {
    // SAFETY: the library is loaded.
    first_answer(|library| unsafe {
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
    first_answer(|library| unsafe { holds(library, address) }.then(|| are_known(library)))
        == Some(Some(true))
}

/// Whether a loaded module needs a symbol whose name has this start.
pub fn is_imported(start: &[u8]) -> bool {
    // SAFETY: the library is loaded. Undefined symbols precede those that the hash table has.
    let imports = |library: &dl_phdr_info| unsafe {
        let (strings, symbols) = (table(library, DT_STRTAB).ok()?, table(library, DT_SYMTAB).ok()?);
        let count = *(table(library, DT_GNU_HASH).ok()? as *const u32).add(1) as usize;
        let name =
            |symbol: &Elf64_Sym| CStr::from_ptr((strings + symbol.st_name as usize) as *const _);
        let mut symbols = core::slice::from_raw_parts(symbols as *const Elf64_Sym, count).iter();
        symbols.any(|symbol| name(symbol).to_bytes().starts_with(start)).then_some(())
    };
    first_answer(imports).is_some()
}

pub fn is_beside(address: usize, name: &CStr) -> bool {
    lookup_beside(address, name).is_some()
}

/// Whether `address` lies in the executable, which is the first module.
pub fn is_in_program(mut address: usize) -> bool {
    unsafe extern "C" fn visit(
        library: *mut dl_phdr_info,
        _: usize,
        address: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader keeps the library mapped meanwhile, and `address` is the one below.
        if unsafe { holds(&*library, *address.cast()) } { 1 } else { -1 }
    }
    // SAFETY: the callback fits its argument.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut address).cast()) == 1 }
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
    let bias = library.dlpi_addr as usize;
    // SAFETY: the loader itself relies on these tables.
    unsafe {
        let is_ours = holds(library, sole_definition as *const () as usize);
        if is_ours || dynamic_segment(library).is_none() {
            return Ok(None);
        }
        let table = |wanted| table(library, wanted);
        let (strings, symbols) = (table(DT_STRTAB)?, table(DT_SYMTAB)? as *const Elf64_Sym);
        let versions = table(DT_VERSYM).ok();
        let symbol = candidates(table(DT_GNU_HASH)? as *const u32, name)
            .filter(|&index| {
                versions.is_none_or(|all| *(all as *const u16).add(index) & HIDDEN == 0)
            })
            .map(|index| &*symbols.add(index))
            .find(|symbol| {
                symbol.st_shndx != 0
                    && CStr::from_ptr((strings + symbol.st_name as usize) as *const _) == name
            });
        match symbol {
            Some(symbol) if symbol.st_info & 0xf != STT_FUNC => Err(Unreadable),
            _ => Ok(symbol.map(|symbol| bias.wrapping_add(symbol.st_value as usize))),
        }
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
