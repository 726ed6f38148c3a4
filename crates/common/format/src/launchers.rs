//! What launchers are told, and what they tell the processes that they start.

/// The names of a launcher's variables.
#[derive(Clone, Copy, PartialEq, Eq)]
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

/// One that can run inside another comes before it. Hydra starts its proxies with `srun`, which may
/// number them through PMIx too.
const ALL: [Launcher; 6] = [TORCHRUN, OPEN_MPI, PMI, PMI_PORT, PMIX, SLURM];

/// The launchers around a process, from the innermost outwards, where `number` reads a variable.
pub fn around(number: impl Fn(&str) -> Option<u32>) -> impl Iterator<Item = Launcher> {
    ALL.into_iter().filter(move |launcher| number(launcher.sign).is_some())
}

/// The rank that the innermost launcher has given a process.
pub fn announced_rank(number: impl Fn(&str) -> Option<u32>) -> Option<u32> {
    number(around(&number).next()?.rank)
}

/// How many ranks that launcher has started.
pub fn announced_ranks(number: impl Fn(&str) -> Option<u32>) -> Option<u32> {
    number(around(&number).next()?.size)
}

/// What follows the dashes of a launcher's option, which may have one or two.
pub fn option_name(word: &[u8]) -> Option<&str> {
    Some(str::from_utf8(word).ok()?.strip_prefix('-')?.trim_start_matches('-'))
}

/// Whether the words of a launcher's command line, or a variable that `is_set`, may name other hosts.
pub fn may_name_hosts<'a>(
    words: impl Iterator<Item = &'a [u8]>,
    is_set: impl Fn(&str) -> bool,
) -> bool {
    const OPTIONS: [&str; 11] = [
        "H",
        "host",
        "hosts",
        "hostfile",
        "machinefile",
        "default-hostfile",
        "f",
        "rf",
        "rankfile",
        "app",
        "configfile",
    ];
    const VARIABLES: [&str; 7] = [
        "SLURM_JOB_ID",
        "PBS_NODEFILE",
        "LSB_JOBID",
        "PE_HOSTFILE",
        "HYDRA_HOST_FILE",
        "OMPI_MCA_orte_default_hostfile",
        "PRTE_MCA_prte_default_hostfile",
    ];
    let mut before = &[][..];
    let mut pairs = words.map(|word| (core::mem::replace(&mut before, word), word));
    let are_others = |name, value: &[u8]| {
        OPTIONS.contains(&name) && !matches!(value, b"localhost" | b"127.0.0.1")
    };
    let names_others = |(before, word): (&'a [u8], &'a [u8])| {
        let joined = option_name(word).and_then(|it| it.split_once('='));
        option_name(before).is_some_and(|name| are_others(name, word))
            || joined.is_some_and(|(name, value)| are_others(name, value.as_bytes()))
    };
    pairs.any(names_others) || VARIABLES.into_iter().any(is_set)
}

#[test]
fn other_hosts_are_named_by_options_or_variables() {
    let names = |line: &str, variable: &str| {
        may_name_hosts(line.split(' ').map(str::as_bytes), |name| name == variable)
    };
    assert!(names("mpirun -n 2 --host a,b ./app", "") && names("mpiexec -f hosts ./app", ""));
    assert!(names("mpirun --hostfile=hosts ./app", "") && !names("mpirun --host=localhost a", ""));
    assert!(names("mpirun ./app", "PBS_NODEFILE"));
    assert!(!names("mpirun -n 2 ./app", "HOME") && !names("mpirun -H localhost ./app host a", ""));
}
