//! Memory straight from the kernel, and reading memory that may not be there.

use core::ffi::CStr;
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::file::File;
use crate::{Errno, Result, syscall};

fn map(
    address: usize,
    bytes: usize,
    protection: i32,
    flags: i32,
    file: i32,
    offset: usize,
) -> Result<NonNull<u8>> {
    // SAFETY: no caller passes `MAP_FIXED`, so nothing is replaced.
    let address =
        unsafe { syscall!(libc::SYS_mmap, address, bytes, protection, flags, file, offset) }?;
    NonNull::new(address as *mut u8).ok_or(Errno(libc::ENOMEM))
}

const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// Zeroed pages, which cost nothing until they are touched.
pub fn allocate(bytes: usize) -> Result<NonNull<u8>> {
    map(0, bytes, READ_WRITE, ANONYMOUS, -1, 0)
}

/// Zeroed words for the rest of the process's life.
pub fn zeroed_words(count: usize) -> Result<&'static mut [usize]> {
    let start = allocate(count.saturating_mul(size_of::<usize>()))?.cast();
    // SAFETY: the pages are new, large enough, and never unmapped.
    Ok(unsafe { core::slice::from_raw_parts_mut(start.as_ptr(), count) })
}

/// Moves `value` to pages of its own for the rest of the process's life.
pub fn leak<T>(value: T) -> Result<&'static mut T> {
    let place = allocate(size_of::<T>())?.cast::<T>();
    // SAFETY: the pages are large enough, aligned, and never unmapped.
    unsafe {
        place.write(value);
        Ok(&mut *place.as_ptr())
    }
}

/// Copies text for the rest of the process's life. The first few share a page, since each page that
/// a short process touches costs it more than all its system calls.
pub fn keep(text: impl Iterator<Item = u8> + Clone) -> Result<&'static CStr> {
    const SHARED_BYTES: usize = 1024;
    static mut SHARED: [u8; SHARED_BYTES] = [0; SHARED_BYTES];
    static TAKEN_BYTES: AtomicUsize = AtomicUsize::new(0);
    let bytes = text.clone().count() + 1;
    let offset = TAKEN_BYTES.fetch_add(bytes, Relaxed);
    // SAFETY: either room is zeroed, large enough, given out once, and never unmapped.
    let room = unsafe {
        let start = match offset + bytes <= SHARED_BYTES {
            true => (&raw mut SHARED).cast::<u8>().add(offset),
            false => allocate(bytes)?.as_ptr(),
        };
        core::slice::from_raw_parts_mut(start, bytes)
    };
    room[..bytes - 1].iter_mut().zip(text).for_each(|(place, byte)| *place = byte);
    Ok(CStr::from_bytes_until_nul(room).unwrap_or_default())
}

/// Maps part of a file so that writes reach it. A forked child does not inherit the mapping.
pub fn share(file: &File, offset: usize, bytes: usize) -> Result<NonNull<u8>> {
    let start = map(0, bytes, READ_WRITE, libc::MAP_SHARED, file.0, offset)?;
    // SAFETY: the range was just mapped, and neither piece of advice changes its contents.
    unsafe {
        let _ = syscall!(libc::SYS_madvise, start.as_ptr(), bytes, libc::MADV_DONTFORK);
        // Otherwise the first touch reads ahead, and zeroes pages that may never be used.
        let _ = syscall!(libc::SYS_madvise, start.as_ptr(), bytes, libc::MADV_RANDOM);
    }
    Ok(start)
}

/// A whole file, for the rest of the process's life. The file must never shrink.
pub fn map_file(file: &File) -> Result<&'static [u8]> {
    let bytes = file.status()?.st_size as usize;
    if bytes == 0 {
        return Ok(&[]);
    }
    let start = map(0, bytes, libc::PROT_READ, libc::MAP_PRIVATE, file.0, 0)?;
    // SAFETY: the range is mapped and never unmapped.
    Ok(unsafe { core::slice::from_raw_parts(start.as_ptr(), bytes) })
}

pub fn page_bytes() -> usize {
    // SAFETY: this only reads what the kernel told the process.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

pub fn page_of(address: usize) -> usize {
    address & !(page_bytes() - 1)
}

/// Puts a private zeroed page wherever nothing is mapped in a range.
pub fn fill_holes(range: core::ops::Range<usize>) {
    for page in (page_of(range.start)..range.end).step_by(page_bytes()) {
        let _ = map(page, page_bytes(), READ_WRITE, ANONYMOUS | libc::MAP_FIXED_NOREPLACE, -1, 0);
    }
}

/// # Safety
/// The range is the caller's and is not used again.
pub unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
    // SAFETY: the caller vouches for the range.
    let _ = unsafe { syscall!(libc::SYS_munmap, start.as_ptr(), bytes) };
}

/// Whether the eight bytes at `address` can be read without a fault.
pub fn is_readable(address: usize) -> bool {
    // The kernel copies the set in before it looks at `how`, which is invalid. Unlike
    // `process_vm_readv`, this call is allowed in every sandbox.
    // SAFETY: the call changes nothing.
    address != 0
        && unsafe { syscall!(libc::SYS_rt_sigprocmask, -1isize, address, 0, 8) }
            == Err(Errno(libc::EINVAL))
}

/// A value from memory that another thread may be unmapping.
///
/// # Safety
/// Any bits are a valid `T`.
pub unsafe fn read_checked<T>(address: usize) -> Option<T> {
    const { assert!(size_of::<T>() <= 4096) };
    let mut value = core::mem::MaybeUninit::<T>::zeroed();
    // SAFETY: the bytes are initialised, and the caller vouches for the rest.
    unsafe {
        let bytes = core::slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>());
        copy_checked(address, bytes).then(|| value.assume_init())
    }
}

/// `buffer` is no longer than a page.
fn copy_checked(start: usize, buffer: &mut [u8]) -> bool {
    let (local, remote) = ([buffer.as_mut_ptr() as usize, buffer.len()], [start, buffer.len()]);
    // SAFETY: the pairs are `iovec`s, and the kernel checks the remote one.
    match unsafe {
        syscall!(
            libc::SYS_process_vm_readv,
            crate::process::tid(),
            local.as_ptr(),
            1,
            remote.as_ptr(),
            1,
            0
        )
    } {
        Ok(bytes) => bytes == buffer.len(),
        Err(Errno(libc::EFAULT)) => false,
        // Some sandboxes refuse the call. That leaves a moment between the check and the copy.
        Err(_) if is_readable(start) && is_readable(start + buffer.len().saturating_sub(8)) => {
            // SAFETY: both pages that the bytes may lie on are readable.
            unsafe {
                buffer.as_mut_ptr().copy_from_nonoverlapping(start as *const u8, buffer.len())
            };
            true
        }
        Err(_) => false,
    }
}

/// Reads words at addresses that may be wild, and asks the kernel once per page.
pub struct CheckedReader<const PAGES: usize = 4> {
    pages: [usize; PAGES],
}

impl CheckedReader {
    /// `readable` is an address that is known to be so.
    pub fn new(readable: usize) -> Self {
        Self::remembering(readable)
    }
}

impl<const PAGES: usize> CheckedReader<PAGES> {
    const PAGE_BYTES: usize = 4096;

    /// The same, for reads that come back to more pages than those of a stack do.
    pub fn remembering(readable: usize) -> Self {
        Self { pages: [readable / Self::PAGE_BYTES; PAGES] }
    }

    #[inline]
    fn check(&mut self, address: usize) -> bool {
        let page = address / Self::PAGE_BYTES;
        let known = &mut self.pages[page % PAGES];
        if *known != page && is_readable(page * Self::PAGE_BYTES) {
            *known = page;
        }
        *known == page
    }

    #[inline]
    pub fn word(&mut self, address: usize) -> Option<usize> {
        let last = address.checked_add(size_of::<usize>() - 1)?;
        // SAFETY: both pages that the word may lie on are readable.
        (self.check(address) && self.check(last))
            .then(|| unsafe { (address as *const usize).read_unaligned() })
    }
}

/// A growable array that does not use the allocator.
pub struct Vector<T: Copy> {
    start: NonNull<T>,
    length: usize,
    capacity: usize,
}

// SAFETY: the vector owns its elements.
unsafe impl<T: Copy + Send> Send for Vector<T> {}

impl<T: Copy> Default for Vector<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Copy> Vector<T> {
    pub const fn new() -> Self {
        Self { start: NonNull::dangling(), length: 0, capacity: 0 }
    }

    pub fn push(&mut self, value: T) -> Result<()> {
        if self.length == self.capacity {
            let capacity = (2 * self.capacity).max(4096 / size_of::<T>()).max(1);
            let start = allocate(capacity * size_of::<T>())?.cast::<T>();
            // SAFETY: the new pages are larger than the old ones and apart from them.
            unsafe { start.copy_from_nonoverlapping(self.start, self.length) };
            *self = Self { start, length: self.length, capacity };
        }
        // SAFETY: there is room.
        unsafe { self.start.add(self.length).write(value) };
        self.length += 1;
        Ok(())
    }

    pub fn pop(&mut self) -> Option<T> {
        let last = *self.last()?;
        self.length -= 1;
        Some(last)
    }

    pub fn swap_remove(&mut self, index: usize) {
        if let Some(last) = self.pop()
            && let Some(place) = self.get_mut(index)
        {
            *place = last;
        }
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }
}

impl<T: Copy> Deref for Vector<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        // SAFETY: the first `length` elements are written.
        unsafe { core::slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }
}

impl<T: Copy> DerefMut for Vector<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `length` elements are written.
        unsafe { core::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }
}

impl<T: Copy> Drop for Vector<T> {
    fn drop(&mut self) {
        if self.capacity > 0 {
            // SAFETY: the pages are this vector's.
            unsafe { unmap(self.start.cast(), self.capacity * size_of::<T>()) };
        }
    }
}
