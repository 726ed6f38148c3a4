//! What tells a spawn or a connection from others at the same time. Its two sides have no handle
//! in common, but their roots may know a name for it.

use core::ffi::{CStr, c_char};

use skewline_format::chunk;
use skewline_format::mpi::communicator_flags::{ACCEPTS, CONNECTS, SPAWNED, SPAWNS};
use skewline_sys::text::{Lossy, Text};

use super::call::Call;
use super::communicators::{self, Communicator};
use super::function::Role;
use super::startup;

/// The bridge's tag, which is 0 if this process knows no name. `flag` says how it was made.
pub fn tag(call: &Call, flag: u32, parent: Option<Communicator>) -> i64 {
    let is_root = parent.is_some_and(|parent| call.int(Role::root) == Some(parent.rank as i32));
    let hashed = |name: &[u8]| i64::from(chunk::hash(name) as u32) + 1;
    let tag = match flag {
        ACCEPTS | CONNECTS => call.pointer(Role::port).filter(|_| is_root).map(|port| {
            // SAFETY: the library has read the root's port as a string.
            hashed(unsafe { CStr::from_ptr(port as *const c_char) }.to_bytes())
        }),
        // Open MPI 4 tells the spawned ranks a port that starts with the root's job and rank.
        SPAWNS => communicators::world().filter(|_| is_root).map(|world| {
            let job = startup::variable("PMIX_NAMESPACE");
            let job = Lossy(job.as_bytes());
            hashed(Text::<256>::formatted(format_args!("{job}.{}", world.rank)).as_bytes())
        }),
        SPAWNED => {
            let port = startup::variable("OMPI_PARENT_PORT");
            let root = port.as_bytes().split(|&byte| byte == b':').next();
            let is_name = |name: &&[u8]| name.iter().filter(|byte| !byte.is_ascii_digit()).eq(b".");
            root.filter(is_name).map(hashed)
        }
        _ => call.int(Role::tag).map(i64::from),
    };
    tag.unwrap_or(0)
}
