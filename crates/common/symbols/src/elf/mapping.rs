//! The bytes of an ELF image, without copying them.

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::Mmap;
use object::NativeEndian;
use object::elf::FileHeader64;

pub(super) enum Mapping {
    File(Mmap),
    Vdso(&'static [u8]),
    Unpacked(Vec<u8>),
}

impl Mapping {
    pub(super) fn of_file(file: &File) -> io::Result<Mapping> {
        // SAFETY: the mapping is read-only and every read of it is bounds-checked. As with any
        // mapped file, nobody may rewrite it in place meanwhile; linkers and package managers
        // replace a file, which leaves this mapping with the old contents.
        unsafe { Mmap::map(file) }.map(Mapping::File)
    }

    pub(super) fn of_own_vdso() -> Option<Mapping> {
        // SAFETY: `getauxval` only reads the process's auxiliary vector.
        let start = unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) } as *const u8;
        // SAFETY: if not null, this is the kernel's page-aligned ELF header of the vDSO, which
        // stays mapped and unchanged for the life of the process.
        let header = unsafe { start.cast::<FileHeader64<NativeEndian>>().as_ref() }?;
        let table_bytes = usize::from(header.e_shnum.get(NativeEndian))
            * usize::from(header.e_shentsize.get(NativeEndian));
        let length = header.e_shoff.get(NativeEndian) as usize + table_bytes;
        // SAFETY: the kernel maps the vDSO's whole file, which ends with its section headers.
        Some(Mapping::Vdso(unsafe { std::slice::from_raw_parts(start, length) }))
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Mapping::File(mapped) => mapped,
            Mapping::Vdso(bytes) => bytes,
            Mapping::Unpacked(bytes) => bytes,
        }
    }
}
