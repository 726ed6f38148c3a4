//! Creating and joining threads.

use core::ffi::c_int;

use skewline_format::threads::wait_kind::JOIN;
use skewline_recorder::Recording;
use skewline_sys::arch::ReturnAddress;

use super::{blocking, export, real_functions, recording_for};

real_functions!(pthread_join, pthread_timedjoin_np, pthread_clockjoin_np, thrd_join);

// A join that does not block is recorded too: in a replay, it holds a faster joiner up.
export!(pthread_join, pthread_timedjoin_np, pthread_clockjoin_np, thrd_join => |words, from, real, name| {
    blocking((real, words), (name, from), (JOIN, 0))
});

/// Records `create` as a call of `pthread_create`.
pub fn creating(from: ReturnAddress, create: impl FnOnce() -> c_int) -> c_int {
    let anchor = &raw const from as usize;
    let entered = recording_for(from).and_then(|mut recording| {
        // SAFETY: the anchor lies in this frame.
        let region = unsafe { recording.call_region(c"pthread_create", anchor) }?;
        recording.enter_call(region, anchor);
        Some(())
    });
    let result = create();
    if let Some(mut recording) = entered.and_then(|()| Recording::if_free()) {
        recording.exit_call();
    }
    result
}
