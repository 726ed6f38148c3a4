//! Why something could not be counted.

use std::fmt;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, for programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No event has this name, or the name is malformed.
    UnknownName,
    /// This machine cannot count the event.
    Unsupported,
    /// This user may not count it.
    Denied,
    /// It does not fit beside the events that are already counted.
    TooMany,
    /// The set is running, and must be stopped first.
    Running,
    /// The set is not running.
    NotRunning,
    /// The request makes no sense.
    Invalid,
    /// The kernel has taken the counters away.
    Lost,
    /// A system call failed for another reason.
    System,
}

/// A failure. It prints as a reason in words, which names the event only if the name is at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    reason: std::borrow::Cow<'static, str>,
}

impl Error {
    /// A fixed reason allocates nothing, so that reading may fail inside a signal handler.
    pub(crate) fn new(kind: ErrorKind, reason: impl Into<std::borrow::Cow<'static, str>>) -> Error {
        Error { kind, reason: reason.into() }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl std::error::Error for Error {}
