//! `skewline report --distributed`: the processes of a launch share the work, and the first prints.

mod launcher;
mod mpi;

use std::io;
use std::os::unix::ffi::OsStringExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use skewline_store::{Directory, Workers};
use skewline_sys::process::Machine;

pub use launcher::Launch;
use mpi::World;

/// What each worker says of itself before they start.
#[derive(Serialize, Deserialize)]
struct Introduction {
    host: String,
    cores: String,
    version: String,
    arguments: Vec<Vec<u8>>,
    /// Why it cannot open the run.
    problem: Option<String>,
}

impl Launch {
    /// Joins the other processes, and gives `work` the run. Its outer error must be one that all workers
    /// meet. Its inner one is this worker's own, and ends them all.
    pub fn work_together(
        self,
        path: io::Result<PathBuf>,
        work: impl FnOnce(&Directory, Workers) -> Result<Result<()>>,
    ) -> Result<()> {
        let world = Arc::new(World::join(&self)?);
        let workers = Workers::new(world.rank, world.size, world.clone());
        let name = format!("worker {} on {}", world.rank, host());
        let fail = move |cause: String| skewline_text::warn(format_args!("{name} failed: {cause}"));
        let on_panic = fail.clone();
        std::panic::set_hook(Box::new(move |panic| {
            let place = panic.location().map(|place| format!(" ({place})")).unwrap_or_default();
            on_panic(format!("{}{place}", panic.payload_as_str().unwrap_or("it panicked")));
        }));
        // An error of this is known to all workers.
        let all = || {
            let directory = agree(
                &workers,
                path.map_err(Into::into).and_then(|path| Ok(Directory::open(&path)?)),
            )?;
            if let Err(error) = work(&directory, workers.clone())?
                && error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::BrokenPipe)
            {
                fail(format!("{error:#}"));
                world.abort();
            }
            Ok(())
        };
        // The others would wait for this one for ever.
        let result = catch_unwind(AssertUnwindSafe(all)).unwrap_or_else(|_| world.abort());
        world.leave();
        // If another worker failed too, a launcher could end the lead before it has said why.
        if workers.is_lead() { result } else { Ok(()) }
    }
}

fn host() -> String {
    String::from_utf8_lossy(Machine::this().host.as_bytes()).into_owned()
}

/// Fails for all workers unless all can open the run and will take the same steps.
fn agree(workers: &Workers, directory: Result<Directory>) -> Result<Directory> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let all = workers.all_gather(Introduction {
        host: host(),
        cores: status.lines().filter(|line| line.starts_with("Cpus_allowed:")).collect(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        arguments: std::env::args_os().skip(1).map(OsStringExt::into_vec).collect(),
        problem: directory.as_ref().err().map(|error| format!("{error:#}")),
    });
    let failed = all.iter().enumerate().find_map(|(at, it)| Some((at, it, it.problem.as_ref()?)));
    if let Some((index, Introduction { host, .. }, problem)) = failed {
        ensure!(all.iter().any(|it| it.problem.is_none()), "{problem}");
        bail!("worker {index} on {host}: {problem}; every worker must see the run directory");
    }
    for (index, Introduction { host, version, arguments, .. }) in all.iter().enumerate() {
        let lead = &all[Workers::LEAD];
        ensure!(
            *version == lead.version,
            "worker {index} on {host} is Skewline {version}, and the first is {}",
            lead.version
        );
        ensure!(
            *arguments == lead.arguments,
            "worker {index} on {host} has other options than the first"
        );
    }
    // Workers that the launcher has not bound to cores of their own would each take them all.
    let own = &all[workers.index()];
    let rivals = all.iter().filter(|it| (&it.host, &it.cores) == (&own.host, &own.cores)).count();
    if std::env::var_os("RAYON_NUM_THREADS").is_none() {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let _ = rayon::ThreadPoolBuilder::new().num_threads((cores / rivals).max(1)).build_global();
    }
    directory
}
