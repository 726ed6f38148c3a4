//! Programs that the runtime and the tools know by name.

/// Their CPU time goes into starting a job, however much it is.
const LAUNCHERS: [&str; 14] = [
    "mpirun",
    "mpiexec",
    "orterun",
    "orted",
    "prterun",
    "prte",
    "prted",
    "hydra_pmi_proxy",
    "hydra_bstrap_proxy",
    "srun",
    "aprun",
    "jsrun",
    "ssh",
    "skewline",
];

/// `program` is a file name, such as `mpirun.openmpi`.
pub fn is_launcher(program: &str) -> bool {
    LAUNCHERS.contains(&program.split('.').next().unwrap_or_default())
}
