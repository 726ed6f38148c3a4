//! `system` and `popen`. Their shell gets `environ` as it is, which another thread may be reading.
//! So where our variables are missing from it, that shell sets them and becomes a second one.

use core::ffi::{CStr, c_char, c_int};

use skewline_sys::Result;
use skewline_sys::memory::Vector;

use super::environment::{Environment, environ, with_runtime};
use crate::real;

fn push(line: &mut Vector<u8>, bytes: &[u8]) -> Result<()> {
    bytes.iter().try_for_each(|&byte| line.push(byte))
}

fn push_quoted(line: &mut Vector<u8>, word: &CStr) -> Result<()> {
    push(line, b" '")?;
    for &byte in word.to_bytes() {
        if byte == b'\'' { push(line, br"'\''") } else { line.push(byte) }?;
    }
    line.push(b'\'')
}

/// Empty if `wanted` adds nothing to `given`.
fn line_for(command: &CStr, given: Environment, wanted: Environment) -> Result<Vector<u8>> {
    /// The kernel takes no longer argument.
    const MAX_BYTES: usize = 128 << 10;
    let mut line = Vector::new();
    for entry in wanted.entries().filter(|&entry| given.entries().all(|known| known != entry)) {
        push(&mut line, b"export")?;
        push_quoted(&mut line, entry)?;
        push(&mut line, b"; ")?;
    }
    if !line.is_empty() {
        push(&mut line, b"exec /bin/sh -c --")?;
        push_quoted(&mut line, command)?;
        push(&mut line, b" sh\0")?;
    }
    Ok(if line.len() <= MAX_BYTES { line } else { Vector::new() })
}

/// # Safety
/// `command` is null or a C string.
unsafe fn measured<T>(command: *const c_char, start: impl FnOnce(*const c_char) -> T) -> T {
    let entries = environ();
    // SAFETY: both environments outlive their use here.
    let line = unsafe {
        let given = Environment::new(entries);
        with_runtime(given, |wanted| {
            (wanted != entries && !command.is_null())
                .then(|| line_for(CStr::from_ptr(command), given, Environment::new(wanted)).ok())?
        })
    };
    start(
        line.as_ref().filter(|line| !line.is_empty()).map_or(command, |line| line.as_ptr().cast()),
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn system(command: *const c_char) -> c_int {
    // SAFETY: the program's own call.
    unsafe { measured(command, |command| real::system(command)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> *mut libc::FILE {
    // SAFETY: the program's own call.
    unsafe { measured(command, |command| real::popen(command, mode)) }
}
