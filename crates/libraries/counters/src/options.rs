//! Whose events a set counts, and how.

/// The processor modes in which events count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Domain {
    /// The program's own code, which needs the fewest privileges.
    #[default]
    User,
    /// The kernel.
    Kernel,
    /// Both.
    All,
}

/// Whose events are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// The thread that starts the set.
    #[default]
    Caller,
    /// The same thread, but only while it is on this CPU. Such a set cannot multiplex.
    CallerOnCpu(u32),
    /// The thread with this kernel id, in any process.
    Thread(u32),
    /// Everything that runs on this CPU.
    Cpu(u32),
}

/// How an [`EventSet`](crate::EventSet) counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Whose events are counted.
    pub target: Target,
    /// Holds for the events whose names do not settle their domain.
    pub domain: Domain,
    /// Also count the threads and processes that the target starts after the last change to the set.
    pub inherit: bool,
    /// Let the events take turns if the counters are too few. Their counts are then estimates.
    pub multiplex: bool,
}
