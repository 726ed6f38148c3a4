//! A file that stays ours although the program may close its descriptor, or reuse the number.

use core::ffi::CStr;
use core::mem::ManuallyDrop;
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use skewline_format::files::Stem;
use skewline_sys::file::File;
use skewline_sys::{Errno, Result, memory};

use crate::Config;

pub(super) struct Descriptor {
    number: AtomicI32,
    /// Device and inode.
    identity: (u64, u64),
    /// Some file systems do not.
    counts_links: bool,
    /// Kept whole, since a thread that needs it may have little stack.
    path: &'static CStr,
    flags: i32,
}

impl Descriptor {
    pub(super) fn create(
        config: &Config,
        stem: &Stem,
        suffix: &str,
        flags: i32,
    ) -> Result<Descriptor> {
        let path = config.path(format_args!("{stem}.{suffix}"));
        let file = open(path.as_c_str(), flags | libc::O_CREAT)?;
        let file = file.beyond_the_limit();
        let status = file.status()?;
        Ok(Descriptor {
            number: AtomicI32::new(ManuallyDrop::new(file).0),
            identity: (status.st_dev, status.st_ino),
            counts_links: status.st_nlink != 0,
            path: memory::keep(path.as_bytes().iter().copied())?,
            flags: flags & !libc::O_EXCL,
        })
    }

    /// The file, opened again if need be. One that has been removed would fill the disk unseen.
    pub(super) fn get(&self) -> Result<ManuallyDrop<File>> {
        let number = self.number.load(Relaxed);
        match self.status_if_ours(number) {
            Some(status) if status.st_nlink == 0 && self.counts_links => Err(Errno(libc::ENOENT)),
            Some(_) => Ok(File::borrow(number)),
            None => self.reopen(number),
        }
    }

    #[cold]
    #[inline(never)]
    fn reopen(&self, stale: i32) -> Result<ManuallyDrop<File>> {
        let file = open(self.path, self.flags)?;
        if !self.is_ours(file.0) {
            return Err(Errno(libc::ESTALE));
        }
        Ok(match self.number.compare_exchange(stale, file.0, Relaxed, Relaxed) {
            // Another thread got there first.
            Err(theirs) if theirs != file.0 => File::borrow(theirs),
            _ => ManuallyDrop::new(file),
        })
    }

    pub(super) fn close(&self) {
        let number = self.number.swap(-1, Relaxed);
        if self.is_ours(number) {
            drop(File(number));
        }
    }

    fn is_ours(&self, number: i32) -> bool {
        self.status_if_ours(number).is_some()
    }

    fn status_if_ours(&self, number: i32) -> Option<libc::stat> {
        let status = File::borrow(number).status().ok();
        status.filter(|status| (status.st_dev, status.st_ino) == self.identity)
    }
}

fn open(path: &CStr, flags: i32) -> Result<File> {
    File::open(path, flags).map(File::out_of_the_way)
}
