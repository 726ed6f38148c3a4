//! A thread's state in the interpreter, and the name of its `threading.Thread`.

use core::iter::successors;

use skewline_recorder::code::Interpreter;
use skewline_recorder::{PerThread, Thread};
use skewline_sys::memory::read_checked;
use skewline_sys::signal::Blocked;
use skewline_sys::text::Text;

use super::Cpython;
use super::frames::{POINTER_BITS, Walker};
use super::objects::Objects;

/// A list that is longer has changed while it was read.
const MOST_STATES: usize = 4096;

// SAFETY: zeros are no state, and no name.
static LAST_STATE: PerThread<usize> = unsafe { PerThread::new() };
// SAFETY: likewise.
static NAME: PerThread<Text<48>> = unsafe { PerThread::new() };

pub(super) fn reserve() -> Result<(), &'static str> {
    LAST_STATE.reserve().and(NAME.reserve())
}

/// That of the calling thread, which may be in a signal handler. `None` if it runs no Python code.
pub(super) fn own_state(objects: &mut Objects) -> Option<usize> {
    let layout = objects.layout;
    let Some(lists) = layout.lists else {
        return Some((layout.thread_state)()).filter(|&it| it != 0);
    };
    // SAFETY: it only reads the thread's pointer.
    let own = unsafe { libc::pthread_self() } as usize;
    let is_running = |state, follow: &mut dyn FnMut(usize, usize) -> Option<usize>| {
        follow(state, lists.state_thread) == Some(own)
            && follow(state, layout.innermost.0)
                .and_then(|frame| follow(frame, layout.frame.previous))
                .is_some()
    };
    let mut quickly = |object, offset| objects.word(object, offset).filter(|&it| it != 0);
    let (first, last) = (
        quickly(layout.runtime.start, lists.first_interpreter)?,
        LAST_STATE.of(Thread::registered()?)?,
    );
    // With several interpreters, the thread may have gone on to a state in another.
    if quickly(first, lists.next_interpreter).is_none() && is_running(last.get(), &mut quickly) {
        return Some(last.get());
    }
    // Other threads may free their states meanwhile.
    let mut safely = |object: usize, offset| {
        // SAFETY: any bits will do.
        unsafe { read_checked(object.wrapping_add(offset)) }.filter(|&it: &usize| it != 0)
    };
    let follow = safely;
    let interpreters =
        successors(Some(first), |&it| follow(it, lists.next_interpreter)).take(MOST_STATES);
    let states = |it| successors(follow(it, lists.first_state), |&it| follow(it, lists.next_state));
    interpreters
        .flat_map(states)
        .take(MOST_STATES)
        .find(|&it| is_running(it, &mut safely))
        .inspect(|&it| last.set(it))
}

/// If the calling thread is in `Thread.start`, keeps that object's name for `child`.
pub(super) fn note_name(cpython: &Cpython, child: &Thread) -> Option<()> {
    let (state, layout, mut ignore) =
        (Some(Interpreter::context()).filter(|&it| it != 0)?, &cpython.layout, |_| {});
    let mut memory = cpython.reader();
    let mut walker = Walker::new(cpython, &mut memory, &mut ignore);
    walker.start(state)?;
    let (code, frame, objects) = (walker.code_of(walker.frame)?, walker.frame, &mut walker.objects);
    let mut text = |field| objects.word(code, field).and_then(|it| objects.string::<1024>(it));
    let is_start = text(layout.code.name)?.as_bytes() == b"start"
        && text(layout.code.file)?.as_bytes().ends_with(b"/threading.py");
    let (object, calls) = (
        objects.word(frame, layout.frame.locals).filter(|_| is_start)? & POINTER_BITS,
        layout.calls,
    );
    // SAFETY: the thread has the GIL, and the frame keeps its `self` alive. An attribute that is a plain
    // string is looked up without running any Python code.
    let name = unsafe {
        (object != 0 && (calls.has_gil)() != 0).then_some(())?;
        let key = (calls.string)(c"_name".as_ptr());
        let value = if key == 0 { 0 } else { (calls.attribute)(object, key) };
        let name = objects.string(value);
        if value == 0 {
            (calls.clear_error)();
        }
        [key, value].into_iter().for_each(|it| (calls.release)(it));
        name
    };
    NAME.of(child)?.set(name?);
    Some(())
}

pub(super) fn give_name(thread: &Thread) {
    if let Some(name) = NAME.of(thread).map(|it| it.get()).filter(|it| !it.as_bytes().is_empty()) {
        thread.give_name(name.as_bytes(), &Blocked::all());
    }
}
