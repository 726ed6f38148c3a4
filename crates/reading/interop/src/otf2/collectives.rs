//! MPI's collectives, and OTF2's operations for them.

use skewline_format::mpi::pattern::{ALL, BARRIER, FROM_ROOT, LOOSE, TO_ROOT};

use super::binding::constants::role::{self, ALL_TO_ALL, ALL_TO_ONE, ONE_TO_ALL, OTHER_COLLECTIVE};

/// By operation: the function, its pattern and its region's role.
const OPERATIONS: [(&str, u32, u8); 17] = [
    ("barrier", BARRIER, role::BARRIER),
    ("bcast", FROM_ROOT, ONE_TO_ALL),
    ("gather", TO_ROOT, ALL_TO_ONE),
    ("gatherv", TO_ROOT, ALL_TO_ONE),
    ("scatter", FROM_ROOT, ONE_TO_ALL),
    ("scatterv", FROM_ROOT, ONE_TO_ALL),
    ("allgather", ALL, ALL_TO_ALL),
    ("allgatherv", LOOSE, ALL_TO_ALL),
    ("alltoall", ALL, ALL_TO_ALL),
    ("alltoallv", LOOSE, ALL_TO_ALL),
    ("alltoallw", LOOSE, ALL_TO_ALL),
    ("allreduce", ALL, ALL_TO_ALL),
    ("reduce", TO_ROOT, ALL_TO_ONE),
    ("reduce_scatter", LOOSE, ALL_TO_ALL),
    ("scan", LOOSE, OTHER_COLLECTIVE),
    ("exscan", LOOSE, OTHER_COLLECTIVE),
    ("reduce_scatter_block", ALL, ALL_TO_ALL),
];
const BARRIER_OPERATION: u8 = 0;
const BROADCAST: u8 = 1;
const REDUCE: u8 = 12;
const ALLREDUCE: u8 = 11;
/// It promises nothing about who needs whom.
const ALLTOALLV: u8 = 9;
const CREATE_HANDLE: u8 = 17;
const DESTROY_HANDLE: u8 = 18;

/// The operation that a function is named for, in its blocking, immediate or large-count form.
fn named(function: &str) -> Option<u8> {
    let name = function.strip_prefix("MPI_")?.trim_end_matches("_c").to_ascii_lowercase();
    let name = name.strip_prefix('i').unwrap_or(&name);
    OPERATIONS.iter().position(|&(known, ..)| known == name).map(|index| index as u8)
}

pub(super) fn role_of(function: &str) -> Option<u8> {
    named(function).map(|operation| OPERATIONS[usize::from(operation)].2)
}

/// `None` for a collective of a file. A persistent one is started by a function that does not
/// name it, and one among neighbours has no operation; each gets one with a like pattern.
pub(super) fn operation_of(function: &str, pattern: u32) -> Option<u8> {
    const MAKERS: [&str; 6] =
        ["MPI_Comm_", "MPI_Cart_", "MPI_Graph_", "MPI_Dist_", "MPI_Intercomm_", "MPI_Win_"];
    named(function).or(match (function, pattern) {
        ("MPI_Init" | "MPI_Init_thread", _) => Some(CREATE_HANDLE),
        ("MPI_Finalize" | "MPI_Win_free", _) => Some(DESTROY_HANDLE),
        ("MPI_Win_fence", _) | (_, BARRIER) => Some(BARRIER_OPERATION),
        _ if function.starts_with("MPI_File_") => None,
        _ if MAKERS.iter().any(|start| function.starts_with(start)) => Some(CREATE_HANDLE),
        (_, ALL) => Some(ALLREDUCE),
        (_, FROM_ROOT) => Some(BROADCAST),
        (_, TO_ROOT) => Some(REDUCE),
        _ => Some(ALLTOALLV),
    })
}

/// Whether the operation is one that [`operation_of`] has only taken for its pattern.
pub(super) fn is_stand_in(function: &str, operation: u8) -> bool {
    named(function).is_none() && [ALLREDUCE, BROADCAST, REDUCE, ALLTOALLV].contains(&operation)
}

pub(super) fn pattern_of(operation: u8) -> u32 {
    OPERATIONS.get(usize::from(operation)).map_or(LOOSE, |&(_, pattern, _)| pattern)
}
