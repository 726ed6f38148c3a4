//! What a descriptor is called in the reports. Pipes and sockets go by their kind, since their
//! numbers say nothing and there may be no end to them.

use core::net::{Ipv4Addr, Ipv6Addr};

use skewline_format::aggregate::io::class;
use skewline_sys::file::File;
use skewline_sys::syscall;
use skewline_sys::text::{Path, Text};

/// Writes the name and returns the class. `None` if the descriptor is not open.
pub fn describe(number: i32, name: &mut Path) -> Option<u32> {
    let status = (number >= 0).then(|| File::borrow(number).status().ok())??;
    let mut buffer = [0; libc::PATH_MAX as usize];
    let link = link(number, &mut buffer);
    let kind = status.st_mode & libc::S_IFMT;
    let standard = ["[stdin]", "[stdout]", "[stderr]"].get(number as usize);
    if link.starts_with(b"/") {
        name.push(
            link.strip_suffix(b" (deleted)").filter(|_| status.st_nlink == 0).unwrap_or(link),
        );
        let is_stored = matches!(kind, libc::S_IFREG | libc::S_IFDIR | libc::S_IFBLK);
        return Some(if is_stored { class::STORAGE } else { class::OTHER });
    }
    match (kind, standard, link.strip_prefix(b"anon_inode:")) {
        (libc::S_IFIFO | libc::S_IFSOCK, Some(standard), _) => name.push(standard.as_bytes()),
        (libc::S_IFIFO, ..) => name.push(b"[pipe]"),
        (libc::S_IFSOCK, ..) => {
            socket(number, name);
            return Some(class::SOCKET);
        }
        (.., Some(kind)) if kind.starts_with(b"[") => name.push(kind),
        (.., Some(kind)) => [b"[", kind, b"]"].into_iter().for_each(|part| name.push(part)),
        _ => name.append(format_args!("[descriptor {number}]")),
    }
    Some(class::OTHER)
}

/// Empty where `/proc` is not mounted.
fn link(number: i32, buffer: &mut [u8]) -> &[u8] {
    let path = Text::<48>::formatted(format_args!("/proc/thread-self/fd/{number}"));
    // SAFETY: the path is terminated, and the kernel writes at most the buffer's length.
    let length = unsafe {
        syscall!(
            libc::SYS_readlinkat,
            libc::AT_FDCWD,
            path.as_c_str().as_ptr(),
            buffer.as_mut_ptr(),
            buffer.len()
        )
    };
    &buffer[..length.unwrap_or(0)]
}

/// Such as `[tcp 192.0.2.7]`, by the peer's address.
fn socket(number: i32, name: &mut Path) {
    let option = |option: i32| {
        let (mut value, mut length) = (0i32, size_of::<i32>() as u32);
        // SAFETY: the kernel writes at most `length` bytes.
        let _ = unsafe {
            syscall!(
                libc::SYS_getsockopt,
                number,
                libc::SOL_SOCKET,
                option,
                &raw mut value,
                &raw mut length
            )
        };
        value
    };
    let (mut peer, mut length) = ([0u8; 28], 28u32);
    // SAFETY: as above.
    let has_peer =
        unsafe { syscall!(libc::SYS_getpeername, number, peer.as_mut_ptr(), &raw mut length) }
            .is_ok();
    let domain = option(libc::SO_DOMAIN);
    name.push(match (domain, option(libc::SO_PROTOCOL)) {
        (libc::AF_UNIX, _) => b"[unix socket",
        (libc::AF_INET | libc::AF_INET6, libc::IPPROTO_TCP) => b"[tcp",
        (libc::AF_INET | libc::AF_INET6, libc::IPPROTO_UDP) => b"[udp",
        _ => b"[socket",
    });
    // The address follows the family and the port, and in IPv6 the flow.
    match domain {
        libc::AF_INET if has_peer => name.append(format_args!(
            " {}",
            Ipv4Addr::from(core::array::from_fn::<u8, 4, _>(|index| peer[4 + index]))
        )),
        libc::AF_INET6 if has_peer => {
            let address =
                Ipv6Addr::from(core::array::from_fn::<u8, 16, _>(|index| peer[8 + index]));
            name.append(format_args!(" {}", address.to_canonical()))
        }
        _ => {}
    }
    name.push(b"]");
}
