//! What differs between the binary interfaces of MPI libraries.

use core::ffi::CStr;

use skewline_sys::symbol::{lookup_anywhere, lookup_global};
use skewline_sys::text::Text;

use super::library;

/// A handle of any kind. One that is an `int` has no upper bits.
pub type Handle = usize;
/// Room for the status of any interface.
pub type Status = [u64; 4];

#[derive(Clone, Copy)]
pub struct Abi {
    /// Handles other than those of files are `int`s.
    pub has_small_handles: bool,
    pub world: Handle,
    pub null_communicator: Handle,
    pub null_request: Handle,
    pub null_datatype: Handle,
    pub byte: Handle,
    pub no_op: Handle,
    pub replace: Handle,
    pub status_bytes: usize,
    /// Where a status has the source, which the tag follows.
    pub source_offset: usize,
    pub ignored_status: usize,
    pub in_place: usize,
    pub any_source: i32,
    pub no_process: i32,
    /// What the root of a collective on an intercommunicator passes.
    pub root: i32,
    pub exclusive_lock: i32,
    pub truncated: i32,
    /// Cartesian, graph and distributed graph.
    pub topologies: [i32; 3],
}

const MPICH: Abi = Abi {
    has_small_handles: true,
    world: 0x4400_0000,
    null_communicator: 0x0400_0000,
    null_request: 0x2c00_0000,
    null_datatype: 0x0c00_0000,
    byte: 0x4c00_010d,
    no_op: 0x5800_000e,
    replace: 0x5800_000d,
    status_bytes: 20,
    source_offset: 8,
    ignored_status: 1,
    in_place: usize::MAX,
    any_source: -2,
    no_process: -1,
    root: -3,
    exclusive_lock: 234,
    truncated: 14,
    topologies: [2, 1, 3],
};

const STANDARD: Abi = Abi {
    has_small_handles: false,
    world: 0x101,
    null_communicator: 0x100,
    null_request: 0x180,
    null_datatype: 0x200,
    byte: 0x247,
    no_op: 0x3d,
    replace: 0x3c,
    status_bytes: 32,
    source_offset: 0,
    ignored_status: 0,
    in_place: 1,
    any_source: -1,
    no_process: -3,
    root: -4,
    exclusive_lock: 301,
    truncated: 15,
    topologies: [211, 212, 213],
};

fn open_mpi() -> Option<Abi> {
    // An executable has its own copy of these objects, and that is the one in use.
    let object = |name: &CStr| {
        Some(lookup_global(name)).filter(|&address| address != 0).or_else(|| lookup_anywhere(name))
    };
    Some(Abi {
        world: object(c"ompi_mpi_comm_world")?,
        null_communicator: object(c"ompi_mpi_comm_null")?,
        null_request: object(c"ompi_request_null")?,
        null_datatype: object(c"ompi_mpi_datatype_null")?,
        byte: object(c"ompi_mpi_byte")?,
        no_op: object(c"ompi_mpi_op_no_op")?,
        replace: object(c"ompi_mpi_op_replace")?,
        status_bytes: 24,
        no_process: -2,
        exclusive_lock: 1,
        topologies: [1, 2, 3],
        ..STANDARD
    })
}

impl Abi {
    /// Fails with what the library says it is. These questions are allowed before `MPI_Init`.
    pub fn detect() -> Result<Abi, Text<96>> {
        const MPICH_FAMILY: [&str; 4] =
            ["MPICH", "MVAPICH", "Intel(R) MPI", "MPI VERSION    : CRAY MPICH"];
        let (mut major, mut minor, mut length, mut version) = (0, 0, 0, [0u8; 8192]);
        // SAFETY: the buffer is as long as any library's longest version.
        unsafe {
            if library::Abi_get_version(&mut major, &mut minor) && major == 1 {
                return Ok(STANDARD);
            }
            library::Get_library_version(version.as_mut_ptr(), &mut length);
        }
        if MPICH_FAMILY.iter().any(|name| version.starts_with(name.as_bytes())) {
            return Ok(MPICH);
        }
        let first_line = version.split(|byte| b"\0\n".contains(byte)).next().unwrap_or_default();
        first_line
            .starts_with(b"Open MPI")
            .then(open_mpi)
            .flatten()
            .ok_or_else(|| Text::of(first_line))
    }

    /// A handle that was passed by value, whose register may hold more.
    #[inline(always)]
    pub fn handle(&self, word: usize) -> Handle {
        if self.has_small_handles { word as u32 as usize } else { word }
    }

    /// # Safety
    /// `array` has more than `index` handles.
    #[inline(always)]
    pub unsafe fn handle_at(&self, array: usize, index: usize) -> Handle {
        // SAFETY: see above.
        unsafe {
            if self.has_small_handles {
                *(array as *const u32).add(index) as usize
            } else {
                *(array as *const usize).add(index)
            }
        }
    }
}
