//! Why the runtime stayed idle in a process. It leaves an empty file for each reason, which a reader
//! turns into a gap.

#[derive(Clone, Copy)]
pub struct Obstacle {
    /// That of the gap.
    pub kind: &'static str,
    pub message: &'static str,
}

/// The kind follows this in the file's name.
pub const FILE_PREFIX: &str = ".unmeasured-";

pub const OLD_LIBC: Obstacle = Obstacle {
    kind: "old-libc",
    message: "processes ran unmeasured: their C library is not glibc 2.28 or later",
};
pub const VALGRIND: Obstacle = Obstacle {
    kind: "valgrind",
    message: "processes ran unmeasured under Valgrind, where their times would mean nothing",
};
pub const SECCOMP: Obstacle = Obstacle {
    kind: "seccomp",
    message: "processes ran unmeasured: their seccomp filter forbids system calls that recording needs",
};
pub const PRELOADED_LIBC: Obstacle = Obstacle {
    kind: "preloaded-libc",
    message: "processes ran unmeasured: their LD_PRELOAD names libc itself, which hides the runtime; take it out",
};

pub const ALL: [Obstacle; 4] = [OLD_LIBC, PRELOADED_LIBC, VALGRIND, SECCOMP];
