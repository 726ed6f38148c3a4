//! Recognising that a launcher has started one `skewline run` for each rank.

use std::fs;

use skewline_format::chunk::checksum;
use skewline_format::launchers::{self, Launcher};

pub(super) struct Job {
    /// The same for all ranks of one launch, and fit for a file name.
    pub(super) key: String,
    pub(super) rank: u32,
    pub(super) ranks: usize,
    /// Whether the launcher may start its ranks again, and then in another number.
    pub(super) may_restart: bool,
}

/// What the environment says of a launcher around us.
pub(super) enum Launch {
    Known(Job),
    /// A variable looks like a rank, but none tells one launch from another.
    Unknown {
        rank: u32,
    },
    Unannounced,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

fn number(name: &str) -> Option<u32> {
    variable(name)?.parse().ok()
}

impl Job {
    fn of(launcher: Launcher) -> Option<Job> {
        let key = match launcher {
            launchers::TORCHRUN => torchrun_key(),
            launchers::OPEN_MPI => open_mpi_key(),
            launchers::PMI => intel_mpi_key().or_else(hydra_key),
            launchers::SLURM => slurm_key(),
            _ => None,
        };
        Some(Job {
            key: key?,
            rank: number(launcher.rank)?,
            ranks: number(launcher.size)? as usize,
            may_restart: launcher == launchers::TORCHRUN,
        })
    }
}

impl Launch {
    pub(super) fn around_us() -> Launch {
        // Hydra on a port tells no size, and a launcher further out numbers only its proxies.
        let known = launchers::around(number)
            .take_while(|&launcher| launcher != launchers::PMI_PORT)
            .find_map(Job::of);
        match known {
            Some(job) if job.ranks > 1 => Launch::Known(job),
            Some(job) if !job.may_restart => Launch::Unannounced,
            _ => announced_rank()
                .or_else(likely_rank)
                .map_or(Launch::Unannounced, |rank| Launch::Unknown { rank }),
        }
    }

    pub(super) fn job(&self) -> Option<&Job> {
        if let Launch::Known(job) = self { Some(job) } else { None }
    }

    pub(super) fn rank(&self) -> Option<u32> {
        match *self {
            Launch::Known(Job { rank, .. }) | Launch::Unknown { rank } => Some(rank),
            Launch::Unannounced => None,
        }
    }
}

/// The rank as the runtime takes it.
pub(super) fn announced_rank() -> Option<u32> {
    launchers::announced_rank(number)
}

/// Such as `PALS_RANKID`, `FLUX_TASK_RANK`, `SGE_TASK_ID` or `ALPS_APP_PE`.
fn likely_rank() -> Option<u32> {
    const ENDINGS: [&str; 6] = ["RANK", "RANKID", "TASK_ID", "APP_PE", "VNODENUM", "PARALLEL_SEQ"];
    let candidates = std::env::vars_os().filter_map(|(name, value)| {
        let (name, rank) = (name.into_string().ok()?, value.to_str()?.parse().ok()?);
        let is_partial = ["LOCAL", "NODE_", "GROUP"].iter().any(|word| name.contains(word));
        let is_rank = |ending: &&str| {
            name.strip_suffix(ending).is_some_and(|start| start.is_empty() || start.ends_with('_'))
        };
        ENDINGS.iter().any(is_rank).then_some((is_partial, name, rank))
    });
    candidates.min().map(|(.., rank)| rank)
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

/// Without a rendezvous of its own, each launch has the id `none`.
fn torchrun_key() -> Option<String> {
    let rest = ["MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE"].into_iter().filter_map(variable);
    let identity: Vec<_> = [variable("TORCHELASTIC_RUN_ID")?].into_iter().chain(rest).collect();
    Some(hashed(identity.join(" ").as_bytes()))
}

fn intel_mpi_key() -> Option<String> {
    variable("I_MPI_HYDRA_UUID").map(|id| hashed(id.as_bytes()))
}

/// MPICH's Hydra puts no job id in the environment, but all its proxies are told the same address.
fn hydra_key() -> Option<String> {
    skewline_sys::process::ancestors().find_map(|pid| {
        let command = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let is_option = |word: &&[u8]| matches!(*word, b"--control-port" | b"--upstream-port");
        command.split(|&byte| byte == 0).skip_while(|word| !is_option(word)).nth(1).map(hashed)
    })
}

fn slurm_key() -> Option<String> {
    Some(format!("{}.{}", number("SLURM_JOB_ID")?, number("SLURM_STEP_ID")?))
}
