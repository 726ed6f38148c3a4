//! Programs on CPython. These run on Debian's, and `compat` repeats them on other versions.

mod advice;
mod compat;
mod frames;
mod waits;

use crate::support::{Lab, Report, Row, line_of, tool};

const DEBIAN: &str = "/usr/bin/python3";

/// With a program from `tests/programs/python`.
fn lab_with(lab: Lab, program: &str) -> Lab {
    ["work.py", program].iter().for_each(|name| lab.copy(&format!("python/{name}")));
    lab
}

/// The line of a program that ends in this comment.
fn line(program: &str, comment: &str) -> u64 {
    line_of(&format!("python/{program}"), &format!("# {comment}"))
}

/// Debian's Python, with the wheels that `./dev test` installs.
fn with_packages() -> String {
    let folder = |name| {
        let home =
            std::path::Path::new(&tool(name, "python")).ancestors().nth(2).unwrap().join("lib");
        let version = home.read_dir().unwrap().next().unwrap().unwrap();
        version.path().join("site-packages").display().to_string()
    };
    format!(
        "env OPENBLAS_NUM_THREADS=1 PYTHONPATH={}:{} {DEBIAN}",
        folder("mpi4py"),
        folder("numba")
    )
}

/// Before 3.11, a function's name has no class.
fn plain_path(row: &Row, field: &str) -> String {
    let names = row.names(field).into_iter().map(|name| name.rsplit('.').next().unwrap());
    Vec::from_iter(names).join("/")
}

fn finding<'a>(summary: &'a Report, kind: &str) -> &'a Row {
    summary.only(|row| row["kind"] == kind)
}
