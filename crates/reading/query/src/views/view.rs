//! The views by name, and what each needs.

use serde_json::{Value, json};
use skewline_causality::Detail;
use skewline_model::Selection;
use skewline_store::{Paradigm, Role, Run};
use skewline_text::units::share;

use super::{
    arrays::arrays, counters::counters, files::files, functions, gpu, lines, openacc::openacc,
    parallel, threads::threads,
};
use crate::bounds::Overhead;
use crate::lines::Reach;
use crate::profile::{Passes, Profile};
use crate::summary::{Summary, findings};
use crate::table::{Table, object};

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
pub enum View {
    /// Where the time goes, and what to do about it
    Summary,
    /// Time by function
    Flat,
    /// Time by call path
    Tree,
    /// CPU time by source line
    Lines,
    /// CPU time by loop, and how wide its vectors are
    Loops,
    /// CPU time by executable and library
    Modules,
    /// Each thread, and how it ended
    Threads,
    /// Messages and bytes between each pair of ranks
    Messages,
    /// Who waits for whom, where, and what the other does meanwhile
    Waits,
    /// The work that makes others wait, and what it costs them
    Causes,
    /// The work that the end of the run had to wait for
    CriticalPath,
    /// Calls, time, waiting and bytes by MPI function
    Mpi,
    /// Time, each thread's share, imbalance and serial time by parallel region
    Openmp,
    /// Calls, time and bytes of each OpenACC event, by queue and by variable or kernel
    Openacc,
    /// Operations, bytes and latency by global array and line
    Arrays,
    /// The readings of each counter
    Counters,
    /// Operations, bytes and time by file
    Files,
    /// Time and resources by GPU kernel
    Kernels,
    /// Bytes and bandwidth of the GPU's copies, by direction and call path
    Copies,
}

impl View {
    /// Collective.
    pub fn profile<'a>(self, run: &'a Run, selection: &Selection) -> Profile<'a> {
        let dependencies = match self {
            View::CriticalPath => Some(Detail::Full),
            View::Waits => Some(Detail::ForWaits),
            View::Summary | View::Causes | View::Messages | View::Mpi | View::Openmp => {
                Some(Detail::ForFindings)
            }
            _ => None,
        };
        let only_dependencies =
            matches!(self, View::Waits | View::Causes | View::CriticalPath | View::Messages);
        let mut profile = crate::summary::profile(
            run,
            selection,
            Passes {
                dependencies,
                causes: matches!(self, View::Summary | View::Causes),
                replay: self == View::Summary,
                series: self == View::Counters,
                lines: match self {
                    View::Lines | View::Loops => Reach::Callers,
                    View::Summary | View::Causes => Reach::Innermost,
                    _ => Reach::None,
                },
                only_dependencies,
                only_samples: matches!(self, View::Lines | View::Loops | View::Modules),
            },
        );
        if self == View::Loops {
            profile.report_missing_loops();
        }
        let open = profile.threads.iter().flat_map(|(.., totals)| &totals.open_calls);
        let count =
            open.filter(|&&call| run.functions[call].is(Paradigm::OpenAcc, Role::Code)).count();
        if self == View::Openacc && count > 0 {
            let message =
                "OpenACC events had not ended, so their time is only in the views flat and tree";
            profile.gaps.add("unmeasured-openacc", count as u64, message);
        }
        profile
    }

    pub fn table<'a>(self, profile: &'a Profile) -> Table<'a> {
        match self {
            View::Summary => summary(profile),
            View::Flat => Table::new(functions::flat(profile)),
            View::Tree => Table::new(functions::tree(profile)),
            View::Lines => Table::new(lines::lines(profile)),
            View::Loops => Table::new(lines::loops(profile)),
            View::Modules => Table::new(lines::modules(profile)),
            View::Threads => Table::new(threads(profile)),
            View::Messages => Table::new(parallel::messages(profile)),
            View::Waits => Table::new(parallel::waits(profile)),
            View::Causes => Table::new(parallel::causes(profile)),
            View::CriticalPath => Table::new(parallel::critical_path(profile)),
            View::Mpi => Table::new(parallel::mpi(profile)),
            View::Openmp => Table::new(parallel::openmp(profile)),
            View::Openacc => Table::new(openacc(profile)),
            View::Arrays => Table::new(arrays(profile)),
            View::Counters => Table::new(counters(profile)),
            View::Files => Table::new(files(profile)),
            View::Kernels => Table::new(gpu::kernels(profile))
                .with("devices", Value::from_iter(gpu::devices(profile).map(|it| object(&it)))),
            View::Copies => Table::new(gpu::copies(profile)),
        }
    }
}

fn summary<'a>(profile: &Profile) -> Table<'a> {
    let efficiency = json!(profile.outlook.efficiency);
    let overhead = Overhead::new(profile).map(|overhead| {
        json!({
            "total_ns": overhead.total_ns(),
            "calls_ns": overhead.calls_ns,
            "samples_ns": overhead.samples_ns,
            "cpu_share": (overhead.cpu_ns > 0).then(|| share(overhead.total_ns(), overhead.cpu_ns).min(1.0)),
        })
    });
    let launchers = Some(&profile.run.launchers).filter(|all| !all.programs.is_empty());
    let launchers = launchers.map(|all| json!({"programs": all.programs, "cpu_ns": profile.is_sampled().then_some(all.cpu_ns)}));
    let table = Table::new(findings(&Summary::new(profile), profile));
    table.with("efficiency", efficiency).with("overhead", overhead).with("launchers", launchers)
}
