//! What launchers tell the processes that they start, through the environment.

/// The names of a launcher's variables.
#[derive(Clone, Copy)]
pub struct Launcher {
    /// A number that only this launcher sets.
    sign: &'static str,
    pub rank: &'static str,
    /// The number of ranks.
    pub size: &'static str,
}

const fn signed_by_rank(rank: &'static str, size: &'static str) -> Launcher {
    Launcher { sign: rank, rank, size }
}

pub const TORCHRUN: Launcher =
    Launcher { sign: "TORCHELASTIC_RESTART_COUNT", rank: "RANK", size: "WORLD_SIZE" };
pub const OPEN_MPI: Launcher = signed_by_rank("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
/// PMIx itself puts no size in the environment.
pub const PMIX: Launcher = signed_by_rank("PMIX_RANK", SLURM.size);
/// Hydra, of MPICH and Intel MPI, and others that speak its protocol.
pub const PMI: Launcher = signed_by_rank("PMI_RANK", "PMI_SIZE");
/// Hydra when its processes call back on a port, where they learn the size.
pub const PMI_PORT: Launcher = signed_by_rank("PMI_ID", PMI.size);
/// It also numbers a batch script, which is in no step.
pub const SLURM: Launcher =
    Launcher { sign: "SLURM_STEP_ID", rank: "SLURM_PROCID", size: "SLURM_STEP_NUM_TASKS" };

/// One that can run inside another comes before it.
const ALL: [Launcher; 5] = [TORCHRUN, OPEN_MPI, PMIX, PMI, SLURM];

fn innermost(number: &impl Fn(&str) -> Option<u32>) -> Option<Launcher> {
    ALL.into_iter().find(|launcher| number(launcher.sign).is_some())
}

/// The rank that a launcher has given a process, where `number` reads a variable.
pub fn announced_rank(number: impl Fn(&str) -> Option<u32>) -> Option<u32> {
    number(innermost(&number)?.rank)
}

/// How many ranks that launcher has started.
pub fn announced_ranks(number: impl Fn(&str) -> Option<u32>) -> Option<u32> {
    number(innermost(&number)?.size)
}
