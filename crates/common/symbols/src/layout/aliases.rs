//! Which of several symbols at one address is the name that people know.

use std::cmp::Reverse;

use crate::names::is_encoded;

/// What the symbol table says about a symbol. Less is better, field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Standing {
    /// Absent from the dynamic table. This comes first so that a debug file, which only adds such
    /// symbols, never changes a name.
    pub is_unexported: bool,
    /// Kept only for old programs, like `cfree`.
    pub is_old_version: bool,
    pub is_local: bool,
    pub is_untyped: bool,
}

/// A key whose least value marks the public name.
pub(super) fn rank(name: &[u8], standing: Standing, is_weak: bool) -> impl Ord {
    // MPI's standard names are weak aliases of the profiling and internal ones.
    let is_mpi = name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"mpi_"));
    let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
    // Of a constructor's two symbols, DWARF and clones use the later in the alphabet (`C2`).
    let encoded = is_encoded(name).then_some(Reverse(name));
    (standing, !is_mpi, underscores, is_weak, name.len(), encoded, name)
}
