mod cores;
mod job;
mod lab;
mod report;
mod times;

pub use job::{Finished, Job, wait_until};
pub use lab::{Lab, MPICH, OPEN_MPI, SKEWLINE, TRACED, line_of, tool};
pub use report::{BY_CHANCE, Report, Row};
pub use times::{Time, Times, in_one_of_three, ms};
