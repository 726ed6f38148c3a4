//! Whole stacks, and time by line and by loop.

mod calls;
mod loops;
mod source;
mod stacks;

use crate::support::{Report, Row, line_of};

const KERNELS: &str = "lines/kernels.c";

/// The one row at the line of `source` that holds `text`.
#[track_caller]
fn at<'a>(report: &'a Report, source: &str, text: &str) -> &'a Row {
    let line = line_of(source, text);
    report.only(|row| row["line"] == line && row.text("file").ends_with(source))
}

/// By the kernel's name for it.
fn has_feature(name: &str) -> bool {
    std::fs::read_to_string("/proc/cpuinfo").unwrap().split_whitespace().any(|it| it == name)
}
