//! The constants in MPI's records.

/// The `job` of a world whose ranks are PyTorch's. They have no call that starts or ends it.
pub const GLOO_WORLD: &str = "gloo";

/// Bits of a communicator's `flags`.
pub mod communicator_flags {
    /// It has the members and neighbours of its parent.
    pub const COPY: u32 = 1;
    pub const WINDOW: u32 = 2;
    pub const FILE: u32 = 4;
    /// A bridge is an intercommunicator that leads to another world. Its flag says how this side
    /// made it: by a spawn, as the spawned world, and so on.
    pub const SPAWNS: u32 = 8;
    pub const SPAWNED: u32 = 16;
    pub const ACCEPTS: u32 = 32;
    pub const CONNECTS: u32 = 64;
    /// Both sides make it with the same call.
    pub const JOINS: u32 = 128;
    pub const BRIDGE: u32 = SPAWNS | SPAWNED | ACCEPTS | CONNECTS | JOINS;
}

/// The lists of a communicator.
pub mod list {
    /// The own group, as ranks of `MPI_COMM_WORLD`. A process of another world is the size of
    /// this world plus its place in the parent's two groups, or negative if it is in neither.
    pub const LOCAL: u32 = 0;
    /// The other group of an intercommunicator, likewise.
    pub const REMOTE: u32 = 1;
    /// This process's neighbours in the topology, as ranks of the communicator.
    pub const NEIGHBOURS: u32 = 2;
}

/// Bits of an operation's `flags`.
pub mod operation_flags {
    /// This only describes it; it happens each time that its request is started.
    pub const PERSISTENT: u32 = 1;
    /// A probe, which looks at a message and leaves it for a receive.
    pub const PEEK: u32 = 2;
    /// A send that never waits for its receiver.
    pub const BUFFERED: u32 = 4;
    /// It matches only other partitioned operations.
    pub const PARTITIONED: u32 = 8;
    /// In `Done`: it never happened.
    pub const CANCELLED: u32 = 16;
}

/// What a call does with a request.
pub mod request_action {
    pub const START: u32 = 0;
    /// Blocks for it. Unless the call has `Done` or `Failed` records, its exit completes it.
    pub const AWAIT: u32 = 1;
    pub const FREE: u32 = 2;
    /// The request is that of the call's one-sided transfer.
    pub const TRANSFER: u32 = 3;
    /// Marks partitions of a send as ready.
    pub const READY: u32 = 4;
    /// Has found a partition of a receive.
    pub const ARRIVED: u32 = 5;
}

/// Whose arrival a rank needs before it can leave a collective.
pub mod pattern {
    /// Everybody's.
    pub const BARRIER: u32 = 0;
    /// Everybody's, unless there is no data.
    pub const ALL: u32 = 1;
    /// Anybody's, as the data or the library's algorithm has it.
    pub const LOOSE: u32 = 2;
    pub const FROM_ROOT: u32 = 3;
    pub const TO_ROOT: u32 = 4;
    pub const NEIGHBOURS: u32 = 5;
}

/// What a one-sided call does to its target, or an MPI-IO call to its file.
pub mod access {
    pub const GET: u32 = 0;
    pub const PUT: u32 = 1;
    pub const ACCUMULATE: u32 = 2;
    /// It both fetches and changes.
    pub const ATOMIC: u32 = 3;
}

/// The steps of one-sided synchronisation, other than a fence, which is a collective.
pub mod epoch {
    /// There is one record for each `peer` of the group, a rank of `MPI_COMM_WORLD`.
    pub const POST: u32 = 0;
    /// Likewise.
    pub const START: u32 = 1;
    pub const COMPLETE: u32 = 2;
    pub const WAIT: u32 = 3;
    /// From here on, `peer` is a rank of the window.
    pub const LOCK_SHARED: u32 = 4;
    pub const LOCK_EXCLUSIVE: u32 = 5;
    pub const UNLOCK: u32 = 6;
    pub const FLUSH: u32 = 7;
}
