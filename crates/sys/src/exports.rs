//! Finding a function in the loaded libraries' own symbol tables. Unlike `dlsym`, this does not
//! wait for a `dlopen` or `dlclose` in another thread.

use core::ffi::{CStr, c_int, c_void};

use libc::{Elf64_Sym, dl_phdr_info};

const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_VERSYM: usize = 0x6fff_fff0;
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

/// The function `name` of the library that holds `address`.
pub fn lookup_beside(address: usize, name: &CStr) -> Option<usize> {
    unsafe extern "C" fn visit(library: *mut dl_phdr_info, _: usize, pair: *mut c_void) -> c_int {
        // SAFETY: the loader keeps the library mapped meanwhile, and `pair` is the one below.
        unsafe {
            let (address, search) = &mut *pair.cast::<(usize, Search)>();
            let is_holder = holds(&*library, *address);
            if is_holder {
                search.found = definition(&*library, search.name).ok().flatten();
            }
            is_holder.into()
        }
    }
    let mut pair = (address, Search { name, found: None });
    // SAFETY: the callback fits its argument.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut pair).cast()) };
    pair.1.found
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

/// # Safety
/// `library` is loaded.
unsafe fn definition(library: &dl_phdr_info, name: &CStr) -> Result<Option<usize>, Unreadable> {
    let bias = library.dlpi_addr as usize;
    // SAFETY: the loader itself relies on these tables.
    unsafe {
        let segments = core::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
        let is_ours = holds(library, sole_definition as *const () as usize);
        let dynamic = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC);
        let Some(dynamic) = dynamic.filter(|_| !is_ours) else { return Ok(None) };
        let entries = bias.wrapping_add(dynamic.p_vaddr as usize) as *const [usize; 2];
        let table = |wanted| {
            let mut all = (0..).map(|index| *entries.add(index)).take_while(|&[tag, _]| tag != 0);
            let [_, address] = all.find(|&[tag, _]| tag == wanted).ok_or(Unreadable)?;
            // The loader adds the bias in place only where the section is writable.
            Ok(if address < bias { address.wrapping_add(bias) } else { address })
        };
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
