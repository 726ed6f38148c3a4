//! Each view's rows. A new view is a row and a function here, and its text in the crate `report`.

mod arrays;
mod counters;
mod files;
mod functions;
mod gpu;
mod lines;
mod openacc;
mod parallel;
mod threads;
mod view;

pub use arrays::{ArrayRow, ArraySite, Traffic, arrays};
pub use counters::{CounterRow, counters};
pub use files::{FileRow, files};
pub use functions::{FunctionRow, MetricColumn, TreeRow, flat, metric_columns, tree};
pub use gpu::{CopyRow, DeviceRow, KernelRow, copies, devices, kernels};
pub use lines::{LineRow, LoopRow, ModuleRow, lines, loops, modules};
pub use openacc::{OpenAccRow, openacc};
pub use parallel::{
    CauseRow, CriticalRow, MessageRow, MpiRow, RegionRow, Site, WaitRow, Waited, causes,
    critical_path, messages, mpi, openmp, waits,
};
pub use threads::{ThreadRow, threads};
pub use view::View;
