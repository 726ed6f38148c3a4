//! The constants of the records about threads that wait for one another.

/// Values of a wait's `kind`.
pub mod wait_kind {
    /// Each `Release` of the object ends one holder's part of the wait.
    pub const LOCK: u32 = 0;
    /// The last `Release` of the object is what was waited for.
    pub const CONDITION: u32 = 1;
    /// As a condition; the object is the handle in a thread's `ThreadEnd`.
    pub const JOIN: u32 = 2;
    /// All that wait on the object leave together. Object 0 is the thread's team.
    pub const BARRIER: u32 = 3;
    /// For tasks that other threads of the team are running.
    pub const TASKS: u32 = 4;
    /// A lock without releases or timeouts. It is known to change hands when a wait for it ends,
    /// or begins with another holder.
    pub const MONITOR: u32 = 5;
    /// No wait of its own: the open wait for a condition ends by taking this mutex again. With
    /// object 0, that wait has ended without a signal.
    pub const RETAKE: u32 = 6;
    /// A lock that may have been free. The call has waited only if a `Release` falls within it.
    pub const ACQUIRE: u32 = 7;
    /// A lock that a thread needs to run Python code at all.
    pub const GIL: u32 = 8;
}

/// A barrier's `holder` if threads of other processes take part.
pub const OTHER_PROCESSES: u32 = u32::MAX;
/// A condition's `holder` if what ends the wait may leave no `Release`, as another process does.
pub const UNSEEN_WAKER: u32 = u32::MAX;

/// Bits of a call region's `flags`, above those of a sample.
pub mod region_flags {
    /// Other recorded calls are made inside, as in a parallel region, a loop or a task.
    pub const CONSTRUCT: u32 = 8;
    /// The path's innermost site is no caller: it only says where the construct is in the source.
    pub const LOCATED: u32 = 16;
    pub const TASK: u32 = 32;
    /// That site is the start of the function that the compiler has made of the construct.
    pub const BODY: u32 = 64;
}

/// The outermost site of a stack or path may be this plus a call region. It then stands for that
/// region's path and the region itself.
pub const REGION_SITE: u32 = 1 << 31;
