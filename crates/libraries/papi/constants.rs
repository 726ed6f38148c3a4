//! Reads `include/papi_constants.h`, from which build scripts make the Rust and Fortran constants.

/// The name of each constant, and its value as an expression that all three languages accept.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    let definitions = include_str!("include/papi_constants.h").lines();
    definitions.filter_map(|line| line.strip_prefix("#define ")?.split_once(' '))
}
