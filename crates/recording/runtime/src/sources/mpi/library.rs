//! The questions that we put to the MPI library. All are local: none involves another process.

#![allow(non_snake_case, reason = "these are MPI's names")]

use core::ffi::{c_char, c_int};

use skewline_sys::symbol::Anywhere;

use super::abi::Handle;

macro_rules! questions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// Whether the library has the function and it succeeded.
        #[inline]
        pub unsafe fn $name($($argument: $type),*) -> bool {
            static REAL: Anywhere = Anywhere::new(concat!("PMPI_", stringify!($name), "\0"));
            // SAFETY: this is the standard's signature; the caller keeps its contract.
            unsafe {
                let real: Option<unsafe extern "C" fn($($type),*) -> c_int> = core::mem::transmute(REAL.address());
                real.is_some_and(|real| real($($argument),*) == 0)
            }
        }
    )*};
}

questions! {
    Abi_get_version(major: &mut c_int, minor: &mut c_int);
    Get_library_version(version: *mut u8, length: &mut c_int);
    Query_thread(level: &mut c_int);
    Error_class(code: c_int, class: &mut c_int);
    Type_size_x(datatype: Handle, bytes: &mut i64);
    Request_get_status(request: Handle, is_done: &mut c_int, status: usize);
    Test_cancelled(status: usize, is_cancelled: &mut c_int);
    Get_elements_x(status: usize, datatype: Handle, count: &mut i64);

    File_get_size(file: Handle, bytes: &mut i64);
    File_get_position(file: Handle, offset: &mut i64);
    File_get_position_shared(file: Handle, offset: &mut i64);
    File_get_byte_offset(file: Handle, offset: i64, bytes: &mut i64);

    Comm_get_parent(parent: &mut Handle);
    Comm_rank(communicator: Handle, rank: &mut c_int);
    Comm_test_inter(communicator: Handle, is_inter: &mut c_int);
    Comm_group(communicator: Handle, group: &mut Handle);
    Comm_remote_group(communicator: Handle, group: &mut Handle);
    Group_from_session_pset(session: Handle, name: *const c_char, group: &mut Handle);
    Group_rank(group: Handle, rank: &mut c_int);
    Group_size(group: Handle, size: &mut c_int);
    Group_translate_ranks(from: Handle, count: c_int, ranks: *const c_int, to: Handle, translated: *mut c_int);
    Group_free(group: &mut Handle);

    Topo_test(communicator: Handle, topology: &mut c_int);
    Cartdim_get(communicator: Handle, dimensions: &mut c_int);
    Cart_shift(communicator: Handle, dimension: c_int, step: c_int, source: &mut c_int, destination: &mut c_int);
    Graph_neighbors_count(communicator: Handle, rank: c_int, count: &mut c_int);
    Graph_neighbors(communicator: Handle, rank: c_int, count: c_int, neighbours: *mut c_int);
    Dist_graph_neighbors_count(communicator: Handle, sources: &mut c_int, destinations: &mut c_int, is_weighted: &mut c_int);
    Dist_graph_neighbors(communicator: Handle, in_count: c_int, sources: *mut c_int, in_weights: *mut c_int,
        out_count: c_int, destinations: *mut c_int, out_weights: *mut c_int);
}
