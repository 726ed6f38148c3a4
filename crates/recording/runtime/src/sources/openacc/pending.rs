//! The events of a thread that have started and not yet ended.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use skewline_acc::ThreadWord;
use skewline_sys::memory;

use super::record::Entered;
use super::sharing::Listeners;

#[derive(Clone, Copy)]
pub struct Pending {
    pub kind: i32,
    pub entered: Option<Entered>,
    pub listeners: Listeners,
}

/// All zeros are an empty one.
struct Stack {
    depth: usize,
    /// The starts that found no room, and whose ends are yet to come.
    excess: usize,
    events: [MaybeUninit<Pending>; 64],
    /// The open data constructs, of which the outer ones have a place.
    data_depth: usize,
    data: [MaybeUninit<Option<Entered>>; 64],
}

/// Apart from the recorder's thread, since other tools get their events even where recording stops.
static STACK: ThreadWord = ThreadWord::new(Some(release));

unsafe extern "C" fn release(stack: *mut c_void) {
    if let Some(stack) = NonNull::new(stack.cast()) {
        // SAFETY: the thread's word no longer points to it.
        unsafe { memory::unmap(stack, size_of::<Stack>()) }
    }
}

fn with_stack<T>(body: impl FnOnce(&mut Stack) -> Option<T>) -> Option<T> {
    let mut stack = STACK.get() as *mut Stack;
    if stack.is_null() {
        stack = memory::allocate(size_of::<Stack>()).ok()?.as_ptr().cast();
        if !STACK.set(stack as usize) {
            // SAFETY: nothing else points to it.
            unsafe { release(stack.cast()) };
            return None;
        }
    }
    // SAFETY: the stack is this thread's, and no signal handler may use OpenACC.
    body(unsafe { &mut *stack })
}

pub fn open_data(start: Option<Entered>) {
    with_stack(|stack| {
        stack.data_depth += 1;
        stack.data.get_mut(stack.data_depth - 1).map(|place| _ = place.write(start))
    });
}

/// The start of the innermost data construct.
pub fn close_data() -> Option<Entered> {
    with_stack(|stack| {
        stack.data_depth = stack.data_depth.checked_sub(1)?;
        // SAFETY: the places below the former depth are written.
        unsafe { stack.data.get(stack.data_depth)?.assume_init() }
    })
}

/// False if there is no room.
pub fn push(pending: Pending) -> bool {
    let push = |stack: &mut Stack| {
        stack.excess += usize::from(stack.depth == stack.events.len());
        stack.events.get_mut(stack.depth)?.write(pending);
        stack.depth += 1;
        Some(())
    };
    with_stack(push).is_some()
}

/// Takes the innermost event of this kind. A runtime may end events in another order than it began them.
pub fn pop(kind: i32) -> Option<Pending> {
    with_stack(|stack| {
        if stack.excess > 0 {
            stack.excess -= 1;
            return None;
        }
        // SAFETY: the events below the depth are written.
        let read = |place: usize| unsafe { stack.events[place].assume_init() };
        let place = (0..stack.depth).rfind(|&place| read(place).kind == kind)?;
        let found = read(place);
        stack.events.copy_within(place + 1..stack.depth, place);
        stack.depth -= 1;
        Some(found)
    })
}
