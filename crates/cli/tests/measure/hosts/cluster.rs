//! The hosts of `programs/hosts/cluster.sh`, and what `late.c` does on them.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::tool;
use crate::support::{Finished, Job, Lab, Report, SKEWLINE, wait_until};

/// These reach the other hosts by `ssh`. The hosts' networks lead nowhere else.
pub const OPEN_MPI: &str = "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none";
pub const MPICH: &str = "mpirun.mpich";
const ENVIRONMENT: &str = "PATH=/tmp/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp/home \
    SLURM_CONF=/run/export/slurm.conf OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp \
    OMPI_MCA_mpi_yield_when_idle=1 MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp";
/// The calls of `step` in each rank.
pub const STEPS: u64 = 50_000;

pub struct Cluster {
    hosts: Job,
    /// Its folder is the one that the hosts share.
    pub lab: Lab,
}

impl Cluster {
    /// It has `late.c` as `openmpi` and as `mpich`. Only `head` has `skewline` in its path.
    pub fn new() -> Cluster {
        let lab = Lab::new();
        // Debian's MPICH has only UCX, which at times hangs in `MPI_Finalize` over TCP.
        let mpicc = tool("mpich", "mpicc");
        for (name, compiler) in [("openmpi", "mpicc.openmpi"), ("mpich", &mpicc)] {
            let flags = "-O1 -finstrument-functions -Wl,-rpath,/run/mpich/lib";
            lab.build_as(&format!("{compiler} {flags}"), "hosts/late.c", name);
        }
        lab.copy("hosts/cluster.sh");
        let unshare = "unshare --net --uts --ipc --mount --pid --fork --mount-proc --kill-child";
        let mut command = lab.command(&format!("{unshare} env -i {ENVIRONMENT} sh cluster.sh"));
        command.args([SKEWLINE, mpicc.trim_end_matches("/bin/mpicc")]);
        let cluster = Cluster { hosts: Job::start(&mut command).ready(), lab };
        cluster.execute(
            "mkdir /tmp/bin; touch /tmp/bin/skewline; mount --bind /run/skewline /tmp/bin/skewline",
        );
        cluster
    }

    /// A shell on `head`, in the shared folder.
    fn command(&self, script: &str) -> Command {
        let id = self.hosts.id();
        let enter = format!(
            "nsenter -t {id} --net --uts --ipc --mount --pid=/proc/{id}/ns/pid_for_children"
        );
        let mut command = self.lab.command(&format!("{enter} env -i -C /srv {ENVIRONMENT} sh -ec"));
        command.arg(script);
        command
    }

    pub fn start(&self, script: &str) -> Job {
        Job::start(&mut self.command(script))
    }

    #[track_caller]
    pub fn execute(&self, script: &str) -> Finished {
        self.start(script).wait().exits(0)
    }

    /// The report is made on `head`.
    pub fn report(&self, run: &str, view: &str) -> Report {
        let line = format!("skewline report {run} --format json --view {view}");
        Report::parse(&self.execute(&line).stdout)
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.lab.path(name)).unwrap_or_default()
    }

    /// Those of a run's files whose names end so.
    pub fn files(&self, run: &str, end: &str) -> Vec<String> {
        let entries = fs::read_dir(self.lab.path(run)).unwrap().flatten();
        let names = entries.map(|entry| entry.file_name().into_string().unwrap());
        names.filter(|name| name.ends_with(end)).collect()
    }

    pub fn wait_until_staying(&self, output: &str, ranks: usize) {
        wait_until(&format!("the ranks in {output} stay"), || {
            self.text(output).matches("ready\n").count() == ranks
        });
    }

    /// The hosts have done it themselves, if no report has been made.
    pub fn wait_until_finished(&self, run: &str) {
        wait_until(&format!("{run} is finished"), || self.files(run, ".log").is_empty());
    }

    /// All that `late.c` has done is in the run. `output` is what it printed.
    #[track_caller]
    pub fn assert_whole(&self, run: &str, hosts: [&str; 2], output: &str) {
        let threads = self.report(run, "threads --thread 0");
        let mut ranks = Vec::from_iter(threads.rows.iter().filter(|row| !row["rank"].is_null()));
        ranks.dedup_by_key(|row| row.number("rank"));
        let places = Vec::from_iter(ranks.iter().map(|row| (row.number("rank"), row.text("host"))));
        assert_eq!(places, [(0, hosts[0]), (1, hosts[1])], "{threads:#?}\n{output}");
        assert_eq!(self.report(run, "flat").row("step")["calls"], 2 * STEPS);

        let messages = self.report(run, "messages").without_sites();
        let sent = |from: u64| json!({"kind": "send", "from": from, "to": 1 - from, "count": 2, "bytes": 44});
        assert_eq!(
            Vec::from_iter(messages.rows.iter().map(|row| row.0.clone())),
            [sent(0), sent(1)]
        );

        // A third of the delay is allowed for the error of the clocks, which are hours apart.
        let (waits, delay_ns, error_ns) = (self.report(run, "waits"), 300_000_000, 100_000_000);
        for rank in [0, 1] {
            let wait = waits.only(|row| {
                row["rank"] == rank
                    && row["kind"] == "late-sender"
                    && row.key() == "main/ask/MPI_Sendrecv"
            });
            let said = output.split(&format!("rank {rank} waited ")).nth(1).expect(output);
            let call_ns: u64 = said.split(' ').next().unwrap().parse().unwrap();
            assert_eq!(wait["cause_rank"], 1 - rank);
            let bounds = delay_ns - error_ns..call_ns + error_ns;
            assert!(bounds.contains(&wait.number("wait_ns")), "{wait:?} is not in {bounds:?}");
        }
    }

    /// For a job that has ended well.
    #[track_caller]
    pub fn assert_complete(&self, run: &str, hosts: [&str; 2], job: &Finished) {
        assert!(!job.stderr.contains("ld.so"), "{job:#?}");
        // A launcher's helper may outlive it for a moment.
        wait_until(&format!("only finished files are left in {run}"), || {
            [".log", ".live", ".copy", ".runtime"].iter().all(|end| self.files(run, end).is_empty())
        });
        self.assert_whole(run, hosts, &job.stdout);
        self.report(run, "waits").assert_complete();
    }

    /// The ranks were killed, and nothing else is missing.
    #[track_caller]
    pub fn assert_only_killed(&self, run: &str) -> String {
        let mut waits = self.report(run, "waits");
        let killed = waits.gap("killed");
        waits.gaps.retain(|gap| gap["kind"] != "killed");
        waits.assert_complete();
        killed
    }
}
