//! `vfork`, `exec` and `posix_spawn`. libc's variants call one another directly, so each needs a
//! wrapper.

use core::ffi::{CStr, c_char, c_int};

use libc::{posix_spawn_file_actions_t, posix_spawnattr_t};
use skewline_recorder::{Ending, Process, Recording};
use skewline_sys::arch::Caller;
use skewline_sys::symbol::Next;
use skewline_sys::text::Path;
use skewline_sys::{export_observed, export_with_list, file};

use super::environment::{Environment, environ, with_runtime};
use crate::deferral;
use crate::real::{self, Strings};

export_observed!(vfork => before_vfork);

extern "C" fn before_vfork(_: Caller) -> usize {
    mark_vfork();
    real::next::vfork.address()
}

pub(super) fn mark_vfork() {
    if let Some(mut recording) = Recording::if_free() {
        recording.mark_vfork();
    }
}

/// Programs try `exec` on files that are not there, and what sources do at an end cannot be undone.
fn is_executable(path: &CStr) -> bool {
    file::permits(path, libc::X_OK)
}

#[inline(never)]
fn is_on_path(name: &CStr) -> bool {
    if name.to_bytes().contains(&b'/') {
        return is_executable(name);
    }
    let own = Environment::own();
    own.get("PATH").unwrap_or(b"/bin:/usr/bin").split(|&byte| byte == b':').any(|directory| {
        let mut path = Path::of(if directory.is_empty() { b"." } else { directory });
        path.push(b"/");
        path.push(name.to_bytes());
        is_executable(path.as_c_str())
    })
}

/// # Safety
/// `path` is null or a C string, and `environment` is valid for `exec`.
unsafe fn replace(
    path: *const c_char,
    may_succeed: fn(&CStr) -> bool,
    environment: Strings,
    exec: impl FnOnce(Strings) -> c_int,
) -> c_int {
    // SAFETY: see above.
    let (path, environment) = unsafe {
        (if path.is_null() { c"" } else { CStr::from_ptr(path) }, Environment::new(environment))
    };
    let (process, ending) = (Process::running(), Ending::Exec(path.to_bytes()));
    if !(process.is_some() || deferral::is_deferred()) || !may_succeed(path) {
        return with_runtime(environment, exec);
    }
    process.map_or_else(|| deferral::end(ending), |process| process.end(ending));
    let result = with_runtime(environment, exec);
    Process::running().map_or_else(deferral::resume, Process::resume);
    result
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn execve(
    path: *const c_char,
    arguments: Strings,
    environment: Strings,
) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        replace(path, is_executable, environment, |environment| {
            real::execve(path, arguments, environment)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvpe(
    file: *const c_char,
    arguments: Strings,
    environment: Strings,
) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        replace(file, is_on_path, environment, |environment| {
            real::execvpe(file, arguments, environment)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fexecve(descriptor: c_int, arguments: Strings, environment: Strings) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        replace(
            c"an open file".as_ptr(),
            |_| true,
            environment,
            |environment| real::fexecve(descriptor, arguments, environment),
        )
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn execveat(
    directory: c_int,
    path: *const c_char,
    arguments: Strings,
    environment: Strings,
    flags: c_int,
) -> c_int {
    let exec = |environment: Strings| {
        let (path, arguments, environment) =
            (path as usize, arguments as usize, environment as usize);
        // SAFETY: the program's own call.
        unsafe {
            real::syscall(
                libc::SYS_execveat,
                directory as usize,
                path,
                arguments,
                environment,
                flags as usize,
            ) as c_int
        }
    };
    // SAFETY: the program's own call.
    unsafe {
        match directory {
            libc::AT_FDCWD => replace(path, is_executable, environment, exec),
            _ => replace(c"an open file".as_ptr(), |_| true, environment, exec),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execv(path: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        replace(path, is_executable, environ(), |environment| {
            real::execve(path, arguments, environment)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvp(file: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        replace(file, is_on_path, environ(), |environment| {
            real::execvpe(file, arguments, environment)
        })
    }
}

/// In `execle`, the environment follows the null that ends the arguments.
unsafe extern "C" fn exec_with_listed_environment(
    path: *const c_char,
    arguments: Strings,
) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        let count = (0..).take_while(|&index| !(*arguments.add(index)).is_null()).count();
        execve(path, arguments, (*arguments.add(count + 1)).cast())
    }
}

export_with_list!(execl => execv);
export_with_list!(execlp => execvp);
export_with_list!(execle => exec_with_listed_environment);

/// The first argument gets the child's id, or a descriptor for it.
macro_rules! spawn {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            child: *mut c_int,
            path: *const c_char,
            actions: *const posix_spawn_file_actions_t,
            attributes: *const posix_spawnattr_t,
            arguments: Strings,
            environment: Strings,
        ) -> c_int {
            type Spawn = unsafe extern "C" fn(*mut c_int, *const c_char, usize, usize, Strings, Strings) -> c_int;
            static NEXT: Next = Next::new(concat!(stringify!($name), "\0"));
            // SAFETY: the program's own call, of the function that has this type.
            unsafe {
                let Some(spawn) = core::mem::transmute::<usize, Option<Spawn>>(NEXT.address()) else { return libc::ENOSYS };
                with_runtime(Environment::new(environment), |environment| spawn(child, path, actions as usize, attributes as usize, arguments, environment))
            }
        }
    )*};
}

spawn!(posix_spawn, posix_spawnp, pidfd_spawn, pidfd_spawnp);
