//! The list in which LLVM shows debuggers the code that it has generated, as it does for numba.
//!
//! Each entry points to an ELF object whose sections have their run-time addresses. Another thread
//! may free one at any time, so all of it is read through the kernel.

use core::ffi::CStr;
use core::ops::Range;

use libc::{Elf64_Ehdr, Elf64_Shdr, Elf64_Sym};
use skewline_sys::memory::read_checked;
use skewline_sys::text::Text;
use skewline_unwind::Tables;

use super::elf;
use super::sections::{self, MOST_SECTIONS, Sections};

const SYMBOL_TABLE: u32 = 2;
const UNWIND_TABLES: u32 = 0x7000_0001;
const FUNCTION: u8 = 2;
/// The list's head has a version and two pointers, of which the second is the first entry.
const HEAD_BYTES: u64 = 24;
/// Older ones are not looked at, so that a new address costs a few milliseconds at most.
const MOST_OBJECTS: usize = 512;

pub(super) struct Generated {
    pub code: Range<usize>,
    pub symbol: Text<256>,
    /// They last as long as the code.
    pub tables: Option<Tables>,
}

/// The file's own address of the list's head, which a library seldom exports.
pub(super) fn list_in(path: &CStr, fingerprint: u32) -> Option<usize> {
    type Batch = [Elf64_Sym; 256];
    let all = Sections::open(path, fingerprint)?;
    let table = all.iter().find(|it| it.sh_type == SYMBOL_TABLE)?;
    let (names, end) =
        (all.get(table.sh_link as u16)?, table.sh_offset.checked_add(table.sh_size)?);
    let is_head = |it: &&Elf64_Sym| {
        it.st_size == HEAD_BYTES && all.has_name(&names, it.st_name, b"__jit_debug_descriptor\0")
    };
    (table.sh_offset..end).step_by(size_of::<Batch>()).find_map(|offset| {
        // SAFETY: symbols are made of integers. The names follow the table, so the last batch is whole.
        let batch = unsafe { sections::read::<Batch>(&all.file, offset) }?;
        batch.iter().find(is_head).map(|it| it.st_value as usize)
    })
}

/// The function that holds `address`.
pub(super) fn function_at(head: usize, address: usize) -> Option<Generated> {
    // SAFETY: an entry starts with the next one, the previous one and its object.
    let entry = |at| unsafe { read_checked::<[usize; 3]>(at) };
    let entries = core::iter::successors(entry(entry(head)?[2]), |&[next, ..]| entry(next));
    entries.take(MOST_OBJECTS).find_map(|[.., object]| function_in(object, address))
}

fn function_in(object: usize, address: usize) -> Option<Generated> {
    let at = |offset: u64, more: usize| object.wrapping_add(offset as usize).wrapping_add(more);
    // SAFETY: all that is read is made of integers, and the tables are readable.
    unsafe {
        let header = read_checked::<Elf64_Ehdr>(object)?;
        let section = |index: u16| {
            read_checked::<Elf64_Shdr>(at(
                header.e_shoff,
                usize::from(index) * size_of::<Elf64_Shdr>(),
            ))
        };
        let all = || (0..header.e_shnum.min(MOST_SECTIONS)).map_while(section).zip(0..);
        let holds = |start: u64, bytes| (address as u64).wrapping_sub(start) < bytes;
        let (code, index) =
            all().find(|(it, _)| it.sh_addr != 0 && holds(it.sh_addr, it.sh_size))?;
        let (table, _) = all().find(|(it, _)| it.sh_type == SYMBOL_TABLE)?;
        let offsets = (0..table.sh_size as usize).step_by(size_of::<Elf64_Sym>());
        let start = |it: &Elf64_Sym| code.sh_addr.wrapping_add(it.st_value);
        let symbol = offsets
            .map_while(|it| read_checked::<Elf64_Sym>(at(table.sh_offset, it)))
            .find(|it| {
                it.st_info & 0xf == FUNCTION && it.st_shndx == index && holds(start(it), it.st_size)
            })?;
        let names = section(table.sh_link as u16)?.sh_offset;
        let name = read_checked::<[u8; 255]>(at(names, symbol.st_name as usize))?;
        let start = start(&symbol) as usize;
        let unwinding = all().map(|it| it.0).find(|it| it.sh_type == UNWIND_TABLES);
        let unwinding =
            unwinding.and_then(|it| elf::bytes(it.sh_addr as usize, it.sh_size as usize));
        Some(Generated {
            code: start..start.saturating_add(symbol.st_size as usize),
            symbol: Text::of(name.split(|&it| it == 0).next()?),
            tables: unwinding.map(|it| {
                Tables::without_index(it.as_ptr() as usize..it.as_ptr_range().end as usize)
            }),
        })
    }
}
