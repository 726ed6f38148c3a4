//! Recognising that a launcher has started one `skewline run` for each rank.

use std::fs;

use skewline_format::chunk::checksum;

pub(super) struct Job {
    /// The same for all ranks of one launch, and fit for a file name.
    pub(super) key: String,
    pub(super) rank: u32,
    pub(super) ranks: usize,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

impl Job {
    /// `mpirun` goes before Slurm, in whose step its daemons may run.
    pub(super) fn around_us() -> Option<Job> {
        let job = |rank, ranks, key: fn() -> Option<String>| {
            Some(Job {
                rank: variable(rank)?.parse().ok()?,
                ranks: variable(ranks)?.parse().ok()?,
                key: key()?,
            })
        };
        job("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", open_mpi_key)
            .or_else(|| job("PMI_RANK", "PMI_SIZE", hydra_key))
            .or_else(|| job("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurm_key))
            .filter(|job| job.ranks > 1)
    }
}

/// The rank as the runtime takes it.
pub(super) fn announced_rank() -> Option<u32> {
    let names = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];
    names.into_iter().find_map(|name| variable(name)?.parse().ok())
}

fn hashed(identity: &[u8]) -> String {
    format!("{:08x}", checksum(identity))
}

fn open_mpi_key() -> Option<String> {
    // Open MPI 4 has only 65,536 namespaces, but also draws a random key for each job.
    let names =
        ["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"];
    let identity: String = names.into_iter().filter_map(variable).collect();
    (!identity.is_empty()).then(|| hashed(identity.as_bytes()))
}

/// Hydra puts no job id in the environment, but all its proxies are told the same address.
fn hydra_key() -> Option<String> {
    let parent = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    std::iter::successors(Some(std::os::unix::process::parent_id()), parent).find_map(|pid| {
        let command = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let is_option = |word: &&[u8]| matches!(*word, b"--control-port" | b"--upstream-port");
        command.split(|&byte| byte == 0).skip_while(|word| !is_option(word)).nth(1).map(hashed)
    })
}

fn slurm_key() -> Option<String> {
    let number = |name| variable(name)?.parse::<u32>().ok();
    Some(format!("{}.{}", number("SLURM_JOB_ID")?, number("SLURM_STEP_ID")?))
}
