//! The text of each view, made from its rows.

mod arrays;
mod counters;
mod files;
mod functions;
mod gpu;
mod lines;
mod openacc;
mod openmp;
pub(crate) mod parallel;
mod summary;
mod threads;

pub use summary::write_brief;

use std::io;

use skewline_query::Profile;
use skewline_query::views::View;

use crate::page::Page;

/// Without the gaps.
pub fn write_text(view: View, profile: &Profile, page: &mut Page) -> io::Result<()> {
    let write = match view {
        View::Messages | View::Mpi if profile.communication().is_none() => {
            return page.line("The run has no MPI calls.");
        }
        View::Lines | View::Loops | View::Modules if profile.sum(|totals| totals.samples) == 0 => {
            return page.line("The run has no samples.");
        }
        View::Summary => summary::write_text,
        View::Flat => functions::write_flat,
        View::Tree => functions::write_tree,
        View::Lines => lines::write_lines,
        View::Loops => lines::write_loops,
        View::Modules => lines::write_modules,
        View::Threads => threads::write_text,
        View::Messages => parallel::write_messages,
        View::Waits => parallel::write_waits,
        View::Causes => parallel::write_causes,
        View::CriticalPath => parallel::write_critical_path,
        View::Mpi => parallel::write_mpi,
        View::Openmp => openmp::write_text,
        View::Openacc => openacc::write_text,
        View::Arrays => arrays::write_text,
        View::Counters => counters::write_text,
        View::Files => files::write_text,
        View::Kernels => gpu::write_kernels,
        View::Copies => gpu::write_copies,
    };
    write(profile, page)
}
