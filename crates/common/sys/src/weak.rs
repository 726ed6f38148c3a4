//! Weak references, by which a program asks whether a function exists.
//!
//! A preloaded wrapper answers yes even where the function behind it is absent, and the program
//! would then call it. mpi4py picks the large-count MPI functions in this way.

use core::ffi::{CStr, c_char};

use libc::{Elf64_Phdr, Elf64_Sym};

use crate::exports::{DT_STRTAB, DT_SYMTAB};
use crate::memory::{Vector, page_of};
use crate::modules::{self, Module};
use crate::syscall;

/// The word through which a module sees a symbol that it does not define.
#[derive(Clone, Copy)]
struct Reference {
    word: *mut usize,
    name: *const c_char,
    is_read_only: bool,
}

/// The tags for the address and the size of a table of relocations, and for how many of them, at
/// the front, have no symbol.
type Table = (usize, usize, Option<usize>);
const DATA: Table = (7, 8, Some(0x6fff_fff9));
const CALLS: Table = (23, 2, None);

/// Resets to null each weak reference with a wanted name for which `is_false` holds, given the
/// address that it has found and that name.
pub fn unbind(is_wanted: fn(&[u8]) -> bool, is_false: fn(usize, &CStr) -> bool) {
    let mut found = Vector::<Reference>::new();
    // SAFETY: a name lies in its module. One with such references uses the library that is being
    // called, so it is not unloaded meanwhile.
    unsafe {
        modules::for_each(|module| {
            let is_wanted = |name, is_weak| is_weak && is_wanted(CStr::from_ptr(name).to_bytes());
            each_reference(module, DATA, is_wanted, |reference| _ = found.push(reference));
        });
        for reference in found.iter() {
            if is_false(*reference.word, CStr::from_ptr(reference.name)) {
                reference.clear();
            }
        }
    }
}

/// Shows `visit` the path of each module whose reference to `name` is bound to `address`.
pub fn each_importer(name: &CStr, address: usize, visit: impl Fn(&CStr)) {
    modules::for_each(|module| {
        let mut is_bound = false;
        for table in [DATA, CALLS] {
            // SAFETY: the module is loaded, and has the name and the word.
            unsafe {
                let is_wanted = |other, _| CStr::from_ptr(other) == name;
                each_reference(module, table, is_wanted, |it| is_bound |= *it.word == address)
            };
        }
        if is_bound {
            visit(module.path());
        }
    });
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

/// `is_wanted` gets the name of a symbol, and whether it is weak.
unsafe fn each_reference(
    module: &Module,
    (start, size, unnamed): Table,
    is_wanted: impl Fn(*const c_char, bool) -> bool,
    mut visit: impl FnMut(Reference),
) -> Option<()> {
    const WEAK: u8 = 2;
    let bias = module.dlpi_addr as usize;
    let range = |segment: &Elf64_Phdr| {
        let start = bias.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    };
    // SAFETY: these are the tables by which the loader has just relocated the module.
    unsafe {
        let segments = module.segments();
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
        let named = relocations.get(unnamed.and_then(value).unwrap_or(0)..)?;
        // Linkers sort them by symbol, and a C++ library has thousands for some.
        for alike in named.chunk_by(|first, second| first[1] == second[1]) {
            let symbol = &*symbols.add(alike[0][1] >> 32);
            let name = names.add(symbol.st_name as usize);
            if symbol.st_shndx != 0 || !is_wanted(name, symbol.st_info >> 4 == WEAK) {
                continue;
            }
            for word in alike.iter().map(|it| bias.wrapping_add(it[0])).filter(|&it| is_data(it)) {
                let is_read_only = frozen.contains(&word);
                visit(Reference { word: word as *mut usize, name, is_read_only });
            }
        }
    }
    Some(())
}
