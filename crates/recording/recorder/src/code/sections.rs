//! The sections of a module's file, which the loader does not map.

use core::ffi::CStr;

use libc::{Elf64_Ehdr, Elf64_Shdr};
use skewline_format::chunk;
use skewline_sys::file::File;

pub(super) const MOST_SECTIONS: u16 = 256;

pub(super) struct Sections {
    pub file: File,
    pub header: Elf64_Ehdr,
}

/// # Safety
/// Any bits are a valid `T`.
pub(super) unsafe fn read<T>(file: &File, offset: u64) -> Option<T> {
    let mut value = core::mem::MaybeUninit::<T>::zeroed();
    // SAFETY: the bytes are initialised, and the caller vouches for the rest.
    unsafe {
        let bytes = core::slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>());
        (file.read_at(bytes, offset as usize).ok()? == size_of::<T>()).then(|| value.assume_init())
    }
}

impl Sections {
    /// `None` if the file is no longer the one with that fingerprint.
    pub fn open(path: &CStr, fingerprint: u32) -> Option<Sections> {
        let file = File::open(path, libc::O_RDONLY | libc::O_NONBLOCK).ok()?;
        // SAFETY: both are made of integers.
        let (front, header) = unsafe { (read::<[u8; 1024]>(&file, 0)?, read(&file, 0)?) };
        (chunk::checksum(&front) == fingerprint).then_some(Sections { file, header })
    }

    pub fn get(&self, index: u16) -> Option<Elf64_Shdr> {
        let offset = u64::from(index) * size_of::<Elf64_Shdr>() as u64;
        // SAFETY: it is made of integers.
        unsafe { read(&self.file, self.header.e_shoff.checked_add(offset)?) }
    }

    pub fn iter(&self) -> impl Iterator<Item = Elf64_Shdr> {
        (0..self.header.e_shnum.min(MOST_SECTIONS)).map_while(|index| self.get(index))
    }

    /// Whether a table of strings has `name`, which ends in a NUL, at that offset.
    pub fn has_name<const N: usize>(
        &self,
        table: &Elf64_Shdr,
        offset: u32,
        name: &[u8; N],
    ) -> bool {
        // SAFETY: any bytes will do.
        unsafe { read(&self.file, table.sh_offset.saturating_add(offset.into())) == Some(*name) }
    }
}
