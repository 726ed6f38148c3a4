//! Values of OTF2's enumerations.

/// No reference, no root, or every target.
pub const UNDEFINED: u32 = u32::MAX;
/// In a collective of an intercommunicator, roots from here up are in the caller's own group.
pub const OWN_GROUP_ROOTS: u32 = u32::MAX - 2;

pub mod value_type {
    pub const UINT64: u8 = 4;
    pub const INT64: u8 = 8;
    pub const DOUBLE: u8 = 10;
    pub const CALLING_CONTEXT: u8 = 21;
}

pub mod paradigm {
    pub const USER: u8 = 1;
    pub const COMPILER: u8 = 2;
    pub const OPENMP: u8 = 3;
    pub const MPI: u8 = 4;
    pub const CUDA: u8 = 5;
    pub const PTHREAD: u8 = 7;
    pub const OPENACC: u8 = 18;
    pub const SAMPLING: u8 = 21;
}

pub mod role {
    pub const FUNCTION: u8 = 1;
    pub const WRAPPER: u8 = 2;
    pub const LOOP: u8 = 3;
    pub const CODE: u8 = 4;
    pub const PARALLEL: u8 = 5;
    pub const SECTIONS: u8 = 6;
    pub const WORKSHARE: u8 = 8;
    pub const MASTER: u8 = 11;
    pub const CRITICAL: u8 = 12;
    pub const BARRIER: u8 = 15;
    pub const IMPLICIT_BARRIER: u8 = 16;
    pub const ORDERED: u8 = 18;
    pub const TASK: u8 = 20;
    pub const TASK_WAIT: u8 = 22;
    pub const ONE_TO_ALL: u8 = 23;
    pub const ALL_TO_ONE: u8 = 24;
    pub const ALL_TO_ALL: u8 = 25;
    pub const OTHER_COLLECTIVE: u8 = 26;
    pub const FILE_IO: u8 = 27;
    pub const POINT_TO_POINT: u8 = 28;
    pub const RMA: u8 = 29;
    pub const ARTIFICIAL: u8 = 31;
    pub const UNTIED_TASK: u8 = 34;
}

pub mod group_type {
    /// The location of each rank of the world.
    pub const COMM_LOCATIONS: u8 = 4;
    /// Places in that group.
    pub const COMM_GROUP: u8 = 5;
    pub const COMM_SELF: u8 = 6;
}

/// A group's flag: events give ranks of the world, and not of the communicator.
pub const GLOBAL_MEMBERS: u32 = 1;

pub mod location_type {
    pub const THREAD: u8 = 1;
    pub const STREAM: u8 = 2;
    pub const METRIC: u8 = 3;
}

pub mod location_group_type {
    pub const PROCESS: u8 = 1;
    pub const ACCELERATOR: u8 = 2;
}

pub mod domain {
    pub const MACHINE: u8 = 0;
    pub const SHARED_MEMORY: u8 = 1;
}

pub mod base {
    pub const BINARY: u8 = 0;
    pub const DECIMAL: u8 = 1;
}

pub mod metric {
    pub const OTHER_TYPE: u8 = 0;
    pub const USER_TYPE: u8 = 3;
    pub const ACCUMULATED_FROM_START: u8 = 0;
    pub const SYNCHRONOUS: u8 = 1;
    pub const ASYNCHRONOUS: u8 = 2;
    pub const ABSTRACT_RECORDER: u8 = 1;
    pub const CPU_RECORDER: u8 = 2;
}

pub mod rma {
    pub const EXCLUSIVE_LOCK: u8 = 0;
    pub const SHARED_LOCK: u8 = 1;
    pub const ACCUMULATE: u8 = 0;
    pub const FETCH_AND_ACCUMULATE: u8 = 7;
    pub const MEMORY_SYNC: u8 = 0;
    pub const PROCESS_AND_MEMORY: u32 = 3;
}

pub const UNSIGNED_PARAMETER: u8 = 2;
pub const TIMER_INTERRUPT: u8 = 0;
pub const PROCESS_PARADIGM: u8 = 0;
