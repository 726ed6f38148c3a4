//! Programs that the runtime and the tools know by name, such as `mpirun.openmpi`.

/// The commands by which a user starts ranks.
const FRONT_ENDS: [&str; 7] = ["mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun"];
/// What those start on each host.
const DAEMONS: [&str; 5] = ["orted", "prte", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy"];

fn is_among(names: &[&str], program: &str) -> bool {
    names.contains(&program.split('.').next().unwrap_or_default())
}

pub fn is_front_end(program: &str) -> bool {
    is_among(&FRONT_ENDS, program)
}

/// `srun` may start one as a task, which does not make it a rank.
pub fn is_daemon(program: &str) -> bool {
    is_among(&DAEMONS, program)
}

/// Its CPU time goes into starting a job, however much it is.
pub fn is_launcher(program: &str) -> bool {
    is_front_end(program) || is_daemon(program) || is_among(&["ssh", "skewline"], program)
}

/// For each launcher: a variable that it sets, that of the rank, and that of the number of ranks. One
/// that can run inside another comes before it. Slurm also numbers a batch script, which is in no step.
const RANK_VARIABLES: [[&str; 3]; 5] = [
    ["TORCHELASTIC_RESTART_COUNT", "RANK", "WORLD_SIZE"],
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["PMIX_RANK", "PMIX_RANK", "SLURM_STEP_NUM_TASKS"],
    ["PMI_RANK", "PMI_RANK", "PMI_SIZE"],
    ["SLURM_STEP_ID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];

fn rank_variables(number: &impl Fn(&str) -> Option<u32>) -> Option<[&'static str; 3]> {
    RANK_VARIABLES.into_iter().find(|[sign, ..]| number(sign).is_some())
}

/// The rank that a launcher has given a process, where `number` reads a variable.
pub fn announced_rank(number: impl Fn(&str) -> Option<u32>) -> Option<u32> {
    number(rank_variables(&number)?[1])
}

/// How many ranks that launcher has started.
pub fn announced_ranks(number: impl Fn(&str) -> Option<u32>) -> Option<u32> {
    number(rank_variables(&number)?[2])
}

/// Starts the name of an empty file in a run, which ends in a number of ranks that a launch has had.
pub const RANKS_PREFIX: &str = ".ranks-";
