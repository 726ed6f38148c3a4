//! The waits of `java.util.concurrent`, all of which end in `Unsafe.park`.
//!
//! JVMTI has no event for them, but lets an agent choose the function behind a native method.

use core::mem::transmute;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_format::threads::wait_kind::CONDITION;
use skewline_recorder::{Awaited, Recording, Release, Waiting};

use super::agent::Agent;
use super::hotspot::Jvm;
use super::jvmti::{Handle, Jni, Jvmti};
use super::{report_unmeasured, threads};

type Park = unsafe extern "C" fn(Jni, Handle, usize, i64);
type Unpark = unsafe extern "C" fn(Jni, Handle, Handle);

/// The JVM's own functions.
static PARK: AtomicUsize = AtomicUsize::new(0);
static UNPARK: AtomicUsize = AtomicUsize::new(0);

/// The JVM binds these methods before JVMTI can tell their names.
pub(super) unsafe extern "C" fn on_bind(
    _: Jvmti,
    _: Jni,
    _thread: Handle,
    id: usize,
    function: usize,
    chosen: *mut usize,
) {
    let Some(agent @ Agent { layout: Some(layout), .. }) = Agent::get() else { return };
    let mut jvm = Jvm::new(layout);
    let Some(method) = jvm.word(id).and_then(|address| jvm.method(address)) else { return };
    let is_unsafe =
        matches!(method.class.as_bytes(), b"jdk/internal/misc/Unsafe" | b"sun/misc/Unsafe");
    let (real, ours) = match (method.name.as_bytes(), method.descriptor.as_bytes()) {
        (b"park", b"(ZJ)V") if is_unsafe => (&PARK, park as Park as usize),
        (b"unpark", b"(Ljava/lang/Object;)V") if is_unsafe => (&UNPARK, unpark as Unpark as usize),
        (b"registerNatives", _) if method.class.as_bytes() == b"java/lang/VirtualThread" => {
            let message = "virtual threads count as their carriers, and their waits are missing";
            return report_unmeasured(agent.process, message);
        }
        _ => return,
    };
    // Another agent that binds the method again passes its calls on to ours.
    if real.compare_exchange(0, function, Relaxed, Relaxed).is_ok() {
        // SAFETY: the JVM passes a place for the function, and ours has the same signature.
        unsafe { chosen.write(ours) };
    }
}

/// Call this once the JVM has started.
pub(super) fn report_if_unbound(agent: &Agent) {
    if agent.layout.is_some() && (PARK.load(Relaxed) == 0 || UNPARK.load(Relaxed) == 0) {
        report_unmeasured(agent.process, "the waits of java.util.concurrent are only time asleep");
    }
}

unsafe extern "C" fn park(jni: Jni, this: Handle, is_absolute: usize, time: i64) {
    // SAFETY: the JVM's own call.
    unsafe {
        let waiting = begin_wait(jni);
        transmute::<usize, Park>(PARK.load(Relaxed))(jni, this, is_absolute, time);
        waiting.into_iter().for_each(Waiting::end);
    }
}

/// # Safety
/// `jni` is the calling thread's.
#[inline(never)]
unsafe fn begin_wait(jni: Jni) -> Option<Waiting> {
    let mut thread = null_mut();
    // SAFETY: the place is valid, and gets a reference that ends with the native method. It lies
    // in this frame, so it is an anchor too.
    unsafe {
        (Agent::get()?.jvmti.get_current_thread(&mut thread) == 0).then_some(())?;
        let object = threads::address_of(jni, thread)?;
        let mut recording = Recording::for_event()?;
        let region = recording.call_region(c"thread park", &raw const thread as usize)?;
        Some(recording.begin_wait(
            region,
            usize::MAX,
            Awaited { kind: CONDITION, object, holder: 0 },
        ))
    }
}

unsafe extern "C" fn unpark(jni: Jni, this: Handle, thread: Handle) {
    // SAFETY: the JVM's own call, which takes a thread or null.
    unsafe {
        let object = (!thread.is_null()).then(|| threads::address_of(jni, thread)).flatten();
        if let Some(release) = object.and_then(Release::if_due)
            && let Some(mut recording) = Recording::for_event()
        {
            // A walk of the stack would hold up the thread that is to be woken.
            release.record_without_call(&mut recording);
        }
        transmute::<usize, Unpark>(UNPARK.load(Relaxed))(jni, this, thread);
    }
}
