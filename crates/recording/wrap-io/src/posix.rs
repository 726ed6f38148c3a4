//! Calls on descriptors and on names.

use crate::hooks::Effect::{self, Copied, Opened, Other, Read, Written};
use crate::hooks::Target::{self, ClosedDescriptor, Metadata, New};

fn on(descriptor: usize) -> Target {
    Target::Descriptor(descriptor as i32)
}

fn opened(descriptor: isize) -> Effect {
    Opened(descriptor as i32)
}

fn got(bytes: isize) -> Effect {
    Read(bytes.max(0))
}

fn put(bytes: isize) -> Effect {
    Written(bytes.max(0) as usize)
}

/// What is only peeked at will be received again.
fn received(bytes: isize, flags: usize) -> Effect {
    got(if flags as i32 & libc::MSG_PEEK == 0 { bytes } else { 0 })
}

fn copied(bytes: isize, to: usize) -> Effect {
    Copied { bytes: bytes.max(0) as usize, to: to as i32 }
}

/// # Safety
/// The kernel has filled in `count` of the `messages`.
unsafe fn bytes_of(messages: usize, count: isize) -> isize {
    // SAFETY: see above.
    let bytes =
        |index| unsafe { (*(messages as *const libc::mmsghdr).add(index)).msg_len } as isize;
    (0..(count as i32).max(0) as usize).map(bytes).sum()
}

/// # Safety
/// `request` is an `aiocb`.
unsafe fn request(request: usize) -> &'static libc::aiocb {
    // SAFETY: see above.
    unsafe { &*(request as *const libc::aiocb) }
}

/// glibc notes the operation in the request, with a high bit for the 64-bit functions.
fn completed(request: &libc::aiocb, bytes: isize) -> Effect {
    match request.aio_lio_opcode & 0x7f {
        libc::LIO_READ => got(bytes),
        libc::LIO_WRITE => put(bytes),
        _ => Other,
    }
}

measured! {
    open, open64, __open, __open64, __open_2, __open64_2, creat, creat64: (path, flags, mode) New => opened;
    openat, openat64, openat2, __openat_2, __openat64_2: (directory, path, flags, mode) New => opened;
    mkstemp, mkstemp64, mkostemp, mkostemp64, mkstemps, mkstemps64, mkostemps, mkostemps64:
        (pattern, second, third) New => opened;
    close, __close: (file) ClosedDescriptor(file as i32) => |_| Other;

    read, __read, __read_chk, readv: (file, buffer, size, room) on(file) => got;
    pread, pread64, __pread64, __pread_chk, __pread64_chk, preadv, preadv64, preadv2, preadv64v2:
        (file, buffer, size, offset, more) on(file) => got;
    write, __write, writev: (file, buffer, size) on(file) => put;
    pwrite, pwrite64, __pwrite64, pwritev, pwritev64, pwritev2, pwritev64v2:
        (file, buffer, size, offset, flags) on(file) => put;
    vdprintf [dprintf(2)]: (file, format, list) on(file) => |bytes| put(bytes as i32 as isize);
    __vdprintf_chk [__dprintf_chk(3)]: (file, level, format, list) on(file) => |bytes| put(bytes as i32 as isize);
    aio_return, aio_return64: (block) on(request(block).aio_fildes as usize) => |bytes| completed(request(block), bytes);

    lseek, lseek64, fsync, fdatasync, ftruncate, ftruncate64, sync_file_range,
    fallocate, fallocate64, posix_fallocate, posix_fallocate64: (file, second, third, fourth) on(file) => |_| Other;

    stat, stat64, lstat, lstat64, fstatat, fstatat64, statx, access, faccessat, rename, renameat, renameat2,
    __xstat, __xstat64, __lxstat, __lxstat64, __fxstatat, __fxstatat64,
    unlink, unlinkat, remove, mkdir, mkdirat, rmdir, link, linkat, symlink, symlinkat, truncate, truncate64,
    opendir, readdir, readdir64: (first, second, third, fourth, fifth) Metadata => |_| Other;

    sendfile, sendfile64: (to, from, offset, size) on(from) => |bytes| copied(bytes, to);
    copy_file_range, splice: (from, from_offset, to, to_offset, size, flags) on(from) => |bytes| copied(bytes, to);

    recv, recvfrom: (socket, buffer, size, flags, peer, length) on(socket) => |bytes| received(bytes, flags);
    __recv_chk, __recvfrom_chk: (socket, buffer, size, room, flags, peer, length) on(socket) => |bytes| received(bytes, flags);
    recvmsg: (socket, message, flags) on(socket) => |bytes| received(bytes, flags);
    recvmmsg: (socket, messages, count, flags, timeout) on(socket) => |done| received(bytes_of(messages, done), flags);
    send, sendto, sendmsg: (socket, buffer, size, flags, peer, length) on(socket) => put;
    sendmmsg: (socket, messages, count, flags) on(socket) => |done| put(bytes_of(messages, done));
}
