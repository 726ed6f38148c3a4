//! Failures, and how a program learns of them.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use skewline_counters::{Error, ErrorKind};

use crate::abi::*;
use crate::shared::Shared;

pub type Result<T> = std::result::Result<T, Failure>;

/// Error codes, from 0 downwards.
const MESSAGES: [&CStr; NUM_ERRORS as usize] = [
    c"Success",
    c"An argument is not valid",
    c"Out of memory",
    c"A system call failed",
    c"The component cannot do this",
    c"The counters were taken away",
    c"The library has a bug",
    c"The event is unknown or cannot be counted here",
    c"The event does not fit beside the others",
    c"The event set is stopped",
    c"The event set is running",
    c"There is no such event set",
    c"There is no such preset",
    c"The machine has no counters",
    c"An error of no particular kind",
    c"Permission denied",
    c"PAPI_library_init has not been called",
    c"There is no such component, or the set has none yet",
    c"This is not supported",
    c"This is not implemented",
    c"The buffer is too small",
    c"The domain cannot be counted",
    c"The event's attributes are wrong or missing",
    c"There are too many events or attributes",
    c"These features do not go together",
    c"The event's component is disabled",
    c"The component starts on its first use",
    c"The events need more than one pass",
];

fn message(code: i32) -> Option<&'static CStr> {
    MESSAGES.get(usize::try_from(code.checked_neg()?).ok()?).copied()
}

#[derive(Clone)]
pub struct Failure {
    pub code: i32,
    reason: Option<Error>,
}

impl From<i32> for Failure {
    fn from(code: i32) -> Failure {
        Failure { code, reason: None }
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Failure {
        let code = match error.kind() {
            ErrorKind::UnknownName | ErrorKind::Unsupported => ENOEVNT,
            ErrorKind::Denied => EPERM,
            ErrorKind::TooMany => ECNFLCT,
            ErrorKind::Running => EISRUN,
            ErrorKind::NotRunning => ENOTRUN,
            ErrorKind::Invalid => EINVAL,
            ErrorKind::Lost => ECLOST,
            _ => ESYS,
        };
        Failure { code, reason: Some(error) }
    }
}

impl Failure {
    /// The cause alone, without the words for the code.
    pub fn reason(&self) -> String {
        self.reason.as_ref().map_or_else(|| self.to_string(), Error::to_string)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&message(self.code).unwrap_or_default().to_string_lossy())?;
        self.reason.iter().try_for_each(|reason| write!(formatter, " ({reason})"))
    }
}

pub fn require(condition: bool, code: i32) -> Result<()> {
    if condition { Ok(()) } else { Err(code.into()) }
}

thread_local! {
    static LAST: Cell<Option<Failure>> = const { Cell::new(None) };
}
pub static DEBUG_LEVEL: AtomicI32 = AtomicI32::new(QUIET);
pub static DEBUG_HANDLER: Shared<Option<DebugHandler>> = Shared::new(None);

/// Runs the body of a function that returns `PAPI_OK` or an error code.
#[inline(always)]
pub fn status(body: impl FnOnce() -> Result<()>) -> i32 {
    number(|| body().map(|()| OK))
}

/// The same for one that returns a number.
#[inline(always)]
pub fn number(body: impl FnOnce() -> Result<i32>) -> i32 {
    body().unwrap_or_else(report)
}

/// `PAPI_VERB_ESTOP` does not end the program. PAPI's released builds do not, and programs probe
/// for events by failing.
#[cold]
pub fn report(failure: Failure) -> i32 {
    let code = failure.code;
    if DEBUG_LEVEL.load(Relaxed) != QUIET {
        match DEBUG_HANDLER.with(|handler| *handler) {
            Some(handler) => _ = handler(code),
            None => warn(&failure),
        }
    }
    let _ = LAST.try_with(|last| last.set(Some(failure)));
    code
}

pub fn warn(message: impl fmt::Display) {
    print(&format!("PAPI (Skewline): {message}\n"));
}

/// Unlike `eprint!`, this does not panic if stderr is gone.
fn print(line: &str) {
    let _ = io::stderr().write_all(line.as_bytes());
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_debug(level: i32) -> i32 {
    status(|| {
        require((QUIET..=VERB_ESTOP).contains(&level), EINVAL)
            .map(|()| DEBUG_LEVEL.store(level, Relaxed))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_strerror(code: i32) -> *const c_char {
    message(code).map_or(std::ptr::null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_perror(prefix: Text) {
    let failure = LAST.try_with(Cell::take).ok().flatten().unwrap_or(OK.into());
    match prefix.get() {
        Ok(prefix) if !prefix.is_empty() => print(&format!("{prefix}: {failure}\n")),
        _ => print(&format!("{failure}\n")),
    }
    let _ = LAST.try_with(|last| last.set(Some(failure)));
}
