//! Files, through bare system calls.

use core::ffi::CStr;
use core::mem::{ManuallyDrop, zeroed};

use crate::{Errno, Result, syscall};

/// An open descriptor, closed on drop and on `exec`.
pub struct File(pub i32);

impl File {
    /// A file that is created is private to its owner.
    pub fn open(path: &CStr, flags: i32) -> Result<File> {
        // SAFETY: `path` is terminated.
        unsafe {
            syscall!(
                libc::SYS_openat,
                libc::AT_FDCWD,
                path.as_ptr(),
                flags | libc::O_CLOEXEC,
                0o600
            )
        }
        .map(|descriptor| File(descriptor as i32))
    }

    /// As much of a file as fits in `buffer`.
    pub fn read_start<'a>(path: &CStr, buffer: &'a mut [u8]) -> Result<&'a [u8]> {
        let file = File::open(path, libc::O_RDONLY)?;
        let mut length = 0;
        while length < buffer.len() {
            match file.read(&mut buffer[length..])? {
                0 => break,
                count => length += count,
            }
        }
        Ok(&buffer[..length])
    }

    /// A descriptor that stays open when the value is dropped.
    pub fn borrow(descriptor: i32) -> ManuallyDrop<File> {
        ManuallyDrop::new(File(descriptor))
    }

    pub fn read(&self, buffer: &mut [u8]) -> Result<usize> {
        // SAFETY: the kernel writes at most the buffer's length.
        unsafe { syscall!(libc::SYS_read, self.0, buffer.as_mut_ptr(), buffer.len()) }
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: usize) -> Result<usize> {
        // SAFETY: the kernel writes at most the buffer's length.
        unsafe { syscall!(libc::SYS_pread64, self.0, buffer.as_mut_ptr(), buffer.len(), offset) }
    }

    /// Writes both parts in one call, so that no other append comes between them.
    pub fn write_parts(&self, parts: [&[u8]; 2]) -> Result<()> {
        let vectors = parts
            .map(|part| libc::iovec { iov_base: part.as_ptr() as *mut _, iov_len: part.len() });
        // SAFETY: the vectors describe live slices, which the kernel only reads.
        let written =
            unsafe { syscall!(libc::SYS_writev, self.0, vectors.as_ptr(), vectors.len()) }?;
        if written == parts[0].len() + parts[1].len() { Ok(()) } else { Err(Errno(libc::ENOSPC)) }
    }

    /// Whether a read would sleep. False if that cannot be told.
    pub fn is_drained(&self) -> bool {
        let (mut asked, mut no_time) =
            (libc::pollfd { fd: self.0, events: libc::POLLIN, revents: 0 }, [0u64; 2]);
        // SAFETY: both pointers are valid, and the array has the layout of a `timespec`.
        let ready =
            unsafe { syscall!(libc::SYS_ppoll, &raw mut asked, 1, no_time.as_mut_ptr(), 0, 8) };
        ready == Ok(0)
    }

    pub fn status(&self) -> Result<libc::stat> {
        status_at(self.0, c"", libc::AT_EMPTY_PATH)
    }

    /// Gives a range its disk space, so that writing to a mapping of it cannot raise SIGBUS.
    pub fn reserve(&self, offset: usize, length: usize) -> Result<()> {
        static ZEROS: [u8; 4096] = [0; 4096];
        // SAFETY: the calls take numbers, and a buffer that they only read.
        unsafe {
            match syscall!(libc::SYS_fallocate, self.0, 0, offset, length) {
                Err(Errno(libc::EOPNOTSUPP | libc::ENOSYS | libc::EPERM)) => {}
                result => return result.map(drop),
            }
            let (mut at, end) = (offset, offset + length);
            while at < end {
                at += syscall!(
                    libc::SYS_pwrite64,
                    self.0,
                    ZEROS.as_ptr(),
                    ZEROS.len().min(end - at),
                    at
                )?;
            }
        }
        Ok(())
    }

    pub fn control(&self, command: i32, argument: usize) -> Result<usize> {
        // SAFETY: the kernel checks an argument that is an address; no command used here writes.
        unsafe { syscall!(libc::SYS_fcntl, self.0, command, argument) }
    }

    /// The same file under a high number, which leaves the program the numbers that it would
    /// have had alone.
    pub fn out_of_the_way(self) -> File {
        // Above 1,023 the kernel's table would grow further for no gain.
        let floor = soft_limit(libc::RLIMIT_NOFILE).min(1024).saturating_sub(8);
        self.control(libc::F_DUPFD_CLOEXEC, floor as usize).map_or(self, |high| File(high as i32))
    }

    /// The same file under a number beyond a low soft limit, if the hard one allows, so that the
    /// program can open as many as alone. The limit moves meanwhile: no other thread may be running.
    pub fn beyond_the_limit(self) -> File {
        let limits @ [soft, hard] = limits(libc::RLIMIT_NOFILE);
        // SAFETY: the kernel reads two 64-bit numbers.
        let set = |limits: [u64; 2]| unsafe {
            syscall!(libc::SYS_prlimit64, 0, libc::RLIMIT_NOFILE, limits.as_ptr(), 0).is_ok()
        };
        // A program that has lowered its limit may still look at the numbers that it had before.
        let floor = soft.max(hard.min(1024).saturating_sub(8));
        if soft > 1024 || soft >= hard || !set([hard.min(floor + 8), hard]) {
            return self;
        }
        let moved = self.control(libc::F_DUPFD_CLOEXEC, floor as usize);
        set(limits);
        moved.map_or(self, |high| File(high as i32))
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        let _ = unsafe { syscall!(libc::SYS_close, self.0) };
    }
}

pub fn status(path: &CStr) -> Result<libc::stat> {
    status_at(libc::AT_FDCWD, path, 0)
}

/// What an ordinary user may still write to the file system that holds `path`.
pub fn free_bytes(path: &CStr) -> Result<u64> {
    file_system(path).map(|system| system.f_bavail.saturating_mul(system.f_frsize as u64))
}

/// The kind of network file system that `path` is on. FUSE counts, as most of its users are one.
pub fn network_file_system(path: &CStr) -> Option<&'static str> {
    const KINDS: [(u32, &str); 14] = [
        (0x6969, "NFS"),
        (0x0bd0_0bd0, "Lustre"),
        (0x4750_4653, "GPFS"),
        (0x1983_0326, "BeeGFS"),
        (0x00c3_6400, "Ceph"),
        (0xfe53_4d42, "SMB"),
        (0xff53_4d42, "SMB"),
        (0xaad7_aaea, "PanFS"),
        (0x2003_0528, "OrangeFS"),
        (0x5346_414f, "AFS"),
        (0x0116_1970, "GFS2"),
        (0x7461_636f, "OCFS2"),
        (0x0102_1997, "9P"),
        (0x6573_5546, "FUSE"),
    ];
    let kind = file_system(path).ok()?.f_type as u32;
    KINDS.into_iter().find(|&(magic, _)| magic == kind).map(|(_, name)| name)
}

fn file_system(path: &CStr) -> Result<libc::statfs> {
    // SAFETY: the struct is plain numbers, and has the kernel's layout on 64-bit targets.
    unsafe {
        let mut system: libc::statfs = zeroed();
        syscall!(libc::SYS_statfs, path.as_ptr(), &raw mut system).map(|_| system)
    }
}

/// Whether the real user may use a file as `mode` says, such as `R_OK`. True if a sandbox won't tell.
pub fn permits(path: &CStr, mode: i32) -> bool {
    // SAFETY: `path` is terminated.
    let result = unsafe { syscall!(libc::SYS_faccessat, libc::AT_FDCWD, path.as_ptr(), mode) };
    !matches!(result, Err(Errno(libc::ENOENT | libc::EACCES | libc::ENOTDIR)))
}

fn status_at(directory: i32, path: &CStr, flags: i32) -> Result<libc::stat> {
    // SAFETY: the struct is plain numbers, and has the kernel's layout on 64-bit targets.
    unsafe {
        let mut status: libc::stat = zeroed();
        syscall!(libc::SYS_newfstatat, directory, path.as_ptr(), &raw mut status, flags)?;
        Ok(status)
    }
}

/// Fails if a file of `bytes` would pass `RLIMIT_FSIZE`, which would kill the program.
pub fn check_size_limit(bytes: u64) -> Result<()> {
    if bytes <= soft_limit(libc::RLIMIT_FSIZE) { Ok(()) } else { Err(Errno(libc::EFBIG)) }
}

pub fn soft_limit(resource: libc::__rlimit_resource_t) -> u64 {
    limits(resource)[0]
}

/// Soft and hard.
fn limits(resource: libc::__rlimit_resource_t) -> [u64; 2] {
    let mut limits = [u64::MAX; 2];
    // SAFETY: the kernel writes two 64-bit numbers.
    let _ = unsafe { syscall!(libc::SYS_prlimit64, 0, resource, 0, limits.as_mut_ptr()) };
    limits
}
