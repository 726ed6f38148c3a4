//! Weak references, by which a program asks whether a function exists.
//!
//! A preloaded wrapper answers yes even where the function behind it is absent, and the program
//! would then call it. mpi4py picks the large-count MPI functions in this way.

use core::ffi::{CStr, c_char, c_void};

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

use crate::memory::Vector;
use crate::{symbol, syscall};

/// The word through which a module sees a symbol that it does not define.
#[derive(Clone, Copy)]
struct Reference {
    word: *mut usize,
    name: *const c_char,
    is_weak: bool,
    is_read_only: bool,
}

/// The tags for the address and the size of a table of relocations, and for how many of them, at
/// the front, have no symbol.
type Table = (usize, usize, Option<usize>);
const DATA: Table = (7, 8, Some(0x6fff_fff9));
const CALLS: Table = (23, 2, None);

struct Search {
    is_wanted: fn(&[u8]) -> bool,
    found: Vector<Reference>,
}

/// Resets to null each weak reference with a wanted name that is bound to one of our wrappers
/// although `lookup` finds no other definition.
pub fn unbind(is_wanted: fn(&[u8]) -> bool, lookup: fn(&CStr) -> Option<usize>) {
    unsafe extern "C" fn visit(module: *mut dl_phdr_info, _: usize, search: *mut c_void) -> i32 {
        // SAFETY: the loader passes a loaded module, and `search` is the one below.
        let (module, search) = unsafe { (&*module, &mut *search.cast::<Search>()) };
        let collect = |reference: Reference| {
            // SAFETY: the name lies in that module.
            let name = || unsafe { CStr::from_ptr(reference.name) }.to_bytes();
            if reference.is_weak && (search.is_wanted)(name()) {
                let _ = search.found.push(reference);
            }
        };
        // SAFETY: as above.
        unsafe { each_reference(module, DATA, collect) };
        0
    }
    // The loader's other functions may not be called from the callback.
    let mut search = Search { is_wanted, found: Vector::new() };
    // SAFETY: the callback fits its argument. A module with such references uses the library that
    // is being called, so it is not unloaded meanwhile.
    unsafe {
        libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast());
        for reference in search.found.iter() {
            if symbol::is_ours(*reference.word) && lookup(CStr::from_ptr(reference.name)).is_none()
            {
                reference.clear();
            }
        }
    }
}

/// Shows `visit` the path of each module whose reference to `name` is bound to `address`.
pub fn each_importer(name: &CStr, address: usize, visit: impl Fn(&CStr)) {
    type Job<'a> = (&'a CStr, usize, &'a dyn Fn(&CStr));
    unsafe extern "C" fn look(module: *mut dl_phdr_info, _: usize, job: *mut c_void) -> i32 {
        // SAFETY: the loader passes a loaded module, and `job` is the one below.
        unsafe {
            let (module, (wanted, address, visit)) = (&*module, *job.cast::<Job>());
            let mut is_bound = false;
            for table in [DATA, CALLS] {
                each_reference(module, table, |reference| {
                    is_bound |=
                        CStr::from_ptr(reference.name) == wanted && *reference.word == address;
                });
            }
            if is_bound {
                visit(CStr::from_ptr(module.dlpi_name));
            }
        }
        0
    }
    let mut job: Job = (name, address, &visit);
    // SAFETY: the callback fits its argument.
    unsafe { libc::dl_iterate_phdr(Some(look), (&raw mut job).cast()) };
}

fn page_of(address: usize) -> usize {
    // SAFETY: this only reads what the kernel told the process.
    address & !(unsafe { libc::getauxval(libc::AT_PAGESZ) } as usize - 1)
}

impl Reference {
    unsafe fn clear(&self) {
        // SAFETY: the page gets back the protection that the loader gave it.
        unsafe {
            let protect = |protection| {
                !self.is_read_only
                    || syscall!(libc::SYS_mprotect, page_of(self.word as usize), 1, protection)
                        .is_ok()
            };
            if protect(libc::PROT_READ | libc::PROT_WRITE) {
                self.word.write(0);
                protect(libc::PROT_READ);
            }
        }
    }
}

unsafe fn each_reference(
    module: &dl_phdr_info,
    (start, size, unnamed): Table,
    mut visit: impl FnMut(Reference),
) -> Option<()> {
    const DT_STRTAB: usize = 5;
    const DT_SYMTAB: usize = 6;
    const WEAK: u8 = 2;
    let bias = module.dlpi_addr as usize;
    let range = |segment: &Elf64_Phdr| {
        let start = bias.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    };
    // SAFETY: these are the tables by which the loader has just relocated the module.
    unsafe {
        let segments = core::slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into());
        let segment = |kind| segments.iter().find(|segment| segment.p_type == kind).map(range);
        let dynamic = segment(libc::PT_DYNAMIC)?.start as *const [usize; 2];
        let value = |tag| {
            let entries = (0..).map(|index| *dynamic.add(index)).take_while(|entry| entry[0] != 0);
            entries.filter(|entry| entry[0] == tag).map(|entry| entry[1]).last()
        };
        // glibc adds the bias in place, unless the section is read-only.
        let address = |tag| value(tag).map(|value| if value < bias { value + bias } else { value });
        let (names, symbols) =
            (address(DT_STRTAB)? as *const c_char, address(DT_SYMTAB)? as *const Elf64_Sym);
        let relocations = core::slice::from_raw_parts(
            address(start)? as *const [usize; 3],
            value(size).filter(|&bytes| bytes > 0)? / size_of::<[usize; 3]>(),
        );
        let frozen = segment(libc::PT_GNU_RELRO)
            .map_or(0..0, |range| page_of(range.start)..page_of(range.end));
        let is_data = |word| {
            let mut writable = segments.iter().filter(|segment| segment.p_flags & libc::PF_W != 0);
            writable.any(|segment| range(segment).contains(&word))
        };
        for &[offset, info, _] in relocations.iter().skip(unnamed.and_then(value).unwrap_or(0)) {
            let (symbol, word) = (&*symbols.add(info >> 32), bias.wrapping_add(offset));
            let name = names.add(symbol.st_name as usize);
            if symbol.st_shndx == 0 && is_data(word) {
                let reference = Reference {
                    word: word as *mut usize,
                    name,
                    is_weak: symbol.st_info >> 4 == WEAK,
                    is_read_only: frozen.contains(&word),
                };
                visit(reference);
            }
        }
    }
    Some(())
}
