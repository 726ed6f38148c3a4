//! Creating and naming threads. One that is made in another way registers at its first event.

use core::ffi::{CStr, c_char, c_int, c_ulong, c_void};

use skewline_recorder::{Process, Recording, Thread};
use skewline_sys::arch::ReturnAddress;
use skewline_sys::signal::Blocked;

use crate::real;
use crate::sources::creating;
use crate::start::ensure_started;

type Start = unsafe extern "C" fn(usize) -> usize;

fn is_in_program() -> bool {
    Recording::if_free().is_some_and(|mut recording| !recording.is_in_wrapped_call())
}

/// Calls `create` with a start function and argument that register the thread first.
fn create_measured(
    entry: Start,
    [start, argument]: [usize; 2],
    is_by_program: bool,
    create: impl FnOnce(usize, usize) -> c_int,
    has_failed: fn(c_int) -> bool,
) -> c_int {
    ensure_started();
    let Some(thread) =
        Process::current().and_then(|process| Thread::reserve(process, Thread::current()))
    else {
        return create(start, argument);
    };
    thread.handover.set([start, argument]);
    if let Some(creator) = Thread::registered() {
        thread
            .process
            .sources()
            .for_each(|source| source.on_create(creator, thread, is_by_program));
    }
    let result = create(entry as usize, &raw const *thread as usize);
    if has_failed(result) {
        thread.release();
    }
    result
}

/// No frame of ours may need cleaning up here: `pthread_exit` unwinds through it.
unsafe extern "C" fn enter_thread(thread: usize) -> usize {
    // SAFETY: these are the values that `create_measured` passed on.
    unsafe {
        let thread = &*(thread as *const Thread);
        let [start, argument] = thread.handover.get();
        thread.begin();
        thread.set_base(&raw const start as usize);
        thread.process.sources().for_each(|source| source.on_entry(thread));
        core::mem::transmute::<usize, Start>(start)(argument)
    }
}

skewline_sys::export_with_return_address!(pthread_create => create_posix_thread);

unsafe extern "C" fn create_posix_thread(
    handle: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    start: usize,
    argument: usize,
    from: ReturnAddress,
) -> c_int {
    // SAFETY: the program's own call.
    let create =
        |start, argument| unsafe { real::pthread_create(handle, attributes, start, argument) };
    let is_by_program = is_in_program();
    creating(from, || {
        create_measured(enter_thread, [start, argument], is_by_program, create, |result| {
            result != 0
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn thrd_create(
    handle: *mut libc::pthread_t,
    start: usize,
    argument: usize,
) -> c_int {
    // SAFETY: the program's own call.
    let create = |start, argument| unsafe { real::thrd_create(handle, start, argument) };
    create_measured(enter_thread, [start, argument], is_in_program(), create, |result| result != 0)
}

/// libc runs no destructors for a thread that it does not know of.
unsafe extern "C" fn enter_bare_thread(thread: usize) -> usize {
    // SAFETY: as for `enter_thread`.
    unsafe {
        let result = enter_thread(thread);
        (*(thread as *const Thread)).end();
        result
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clone(
    start: usize,
    stack: *mut c_void,
    flags: c_int,
    argument: usize,
    parent_tid: usize,
    tls: usize,
    child_tid: usize,
) -> c_int {
    // SAFETY: the program's own call.
    let create = |start, argument| unsafe {
        real::clone(start, stack, flags, argument, parent_tid, tls, child_tid)
    };
    // The child would inherit a deferral that only this process can end.
    crate::deferral::cut_short();
    if flags & libc::CLONE_VFORK != 0 {
        super::exec::mark_vfork();
    }
    let shares_slot =
        flags & (libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_SETTLS) == libc::CLONE_VM;
    if shares_slot && let Some(thread) = Thread::current() {
        thread.share_slot();
        if flags & libc::CLONE_THREAD != 0 {
            return create_measured(
                enter_bare_thread,
                [start, argument],
                false,
                create,
                |result| result < 0,
            );
        }
    }
    create(start, argument)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_setname_np(handle: libc::pthread_t, name: *const c_char) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        let result = real::pthread_setname_np(handle, name);
        if result == 0
            && let Some(process) = Process::current()
        {
            Thread::renamed(process, handle, CStr::from_ptr(name).to_bytes());
        }
        result
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn prctl(option: c_int, a: c_ulong, b: c_ulong, c: c_ulong, d: c_ulong) -> c_int {
    // SAFETY: the program's own call.
    let result = unsafe {
        let call = || real::prctl(option, a, b, c, d).into();
        crate::sandbox::prctl(option, [a as usize, b as usize], call) as c_int
    };
    if option == libc::PR_SET_NAME
        && let Some(thread) = Thread::registered().filter(|thread| thread.process.is_caller())
    {
        thread.refresh_name(&Blocked::all());
    }
    result
}
