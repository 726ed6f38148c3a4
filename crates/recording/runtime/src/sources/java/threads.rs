//! The living Java threads, and their full names, of which the kernel keeps 15 bytes.

use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use skewline_format::record::Record;
use skewline_sys::lock::Lock;
use skewline_sys::memory::Vector;
use skewline_sys::signal::Blocked;
use skewline_sys::symbol::Anywhere;

use super::agent::Agent;
use super::hotspot::{JavaThread, Jvm};
use super::jvmti::{Handle, Jni, Jvmti};

const MAX_NAME_BYTES: usize = 1024;
/// How the names start of the JDK's threads that spend their lives in `Object.wait`.
const IDLERS: [&str; 4] = ["Reference Handler", "Finalizer", "Common-Cleaner", "Cleaner-"];

/// The field of a `java.lang.Thread` that holds the address of the JVM's own thread.
static EETOP: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(null_mut());
/// Each with whether it is an idler.
static LIVING: Lock<Vector<(JavaThread, bool)>> = Lock::new(Vector::new());

/// The address of the JVM's own thread. A virtual thread has none.
///
/// # Safety
/// `jni` is the calling thread's, and `thread` is a reference to a thread.
pub(super) unsafe fn address_of(jni: Jni, thread: Handle) -> Option<usize> {
    let field = Some(EETOP.load(Relaxed)).filter(|id| !id.is_null())?;
    // SAFETY: the field is one of every thread's.
    Some(unsafe { jni.get_long_field(thread, field) }).filter(|&address| address != 0)
}

/// The first living thread that `is_wanted`, and whether it is an idler.
pub(super) fn find(mut is_wanted: impl FnMut(&JavaThread) -> bool) -> Option<(JavaThread, bool)> {
    LIVING.lock(&Blocked::all()).iter().find(|(thread, _)| is_wanted(thread)).copied()
}

/// Records the name of any thread, and lists it if it `is_new`.
///
/// # Safety
/// As for [`address_of`].
unsafe fn meet(jni: Jni, thread: Handle, is_new: bool) -> Option<()> {
    // SAFETY: see above.
    let (agent, address) = (Agent::get()?, unsafe { address_of(jni, thread) }?);
    let own = Jvm::new(agent.layout.as_ref()?).thread(address)?;
    let record = |name: &[u8]| {
        let (name, blocked) = (&name[..name.len().min(MAX_NAME_BYTES)], Blocked::all());
        // The launcher gives the main thread this name once `main` has returned.
        if name != b"DestroyJavaVM" {
            agent.process.define(&Record::JavaThread { tid: own.tid, name }, &blocked);
        }
        if is_new {
            let is_idler = IDLERS.iter().any(|start| name.starts_with(start.as_bytes()));
            forget(address, &blocked);
            let _ = LIVING.lock(&blocked).push((own, is_idler));
        }
    };
    // SAFETY: see above.
    unsafe { agent.jvmti.with_thread_name(jni, thread, record) };
    Some(())
}

fn forget(address: usize, blocked: &Blocked) {
    let mut living = LIVING.lock(blocked);
    if let Some(index) = living.iter().rposition(|(thread, _)| thread.address == address) {
        living.swap_remove(index);
    }
}

pub(super) unsafe extern "C" fn on_start(_: Jvmti, jni: Jni, thread: Handle) {
    // SAFETY: the JVM's own arguments.
    unsafe { meet(jni, thread, true) };
}

pub(super) unsafe extern "C" fn on_end(_: Jvmti, jni: Jni, thread: Handle) {
    // SAFETY: the JVM's own arguments.
    if let Some(address) = Agent::get().and_then(|_| unsafe { address_of(jni, thread) }) {
        // SAFETY: as above.
        unsafe { meet(jni, thread, false) };
        forget(address, &Blocked::all());
    }
}

/// Some threads start too early for an event.
pub(super) unsafe extern "C" fn on_vm_init(jvmti: Jvmti, jni: Jni) {
    // SAFETY: the calls are allowed in this event.
    unsafe {
        let class = jni.find_class(c"java/lang/Thread".as_ptr());
        if !class.is_null() {
            EETOP.store(jni.get_field_id(class, c"eetop".as_ptr(), c"J".as_ptr()), Relaxed);
        }
        jni.exception_clear();
        meet_all(jvmti, jni, true);
    }
}

pub(super) unsafe extern "C" fn on_vm_death(jvmti: Jvmti, jni: Jni) {
    // SAFETY: the JVM's own arguments.
    unsafe { meet_all(jvmti, jni, false) }
}

unsafe fn meet_all(jvmti: Jvmti, jni: Jni, are_new: bool) {
    let (mut count, mut threads) = (0, null_mut());
    // SAFETY: on success there are `count` references, which are ours to free.
    unsafe {
        if Agent::get().is_some() && jvmti.get_all_threads(&mut count, &mut threads) == 0 {
            // `-Xcheck:jni` would otherwise warn of too many references.
            jni.ensure_local_capacity(count + 2);
            jni.exception_clear();
            (0..count as usize).for_each(|index| _ = meet(jni, *threads.add(index), are_new));
            jvmti.deallocate(threads.cast());
        }
    }
}

/// `Thread.setName` ends here, and JVMTI has no event for it. From release 21 on, that is so only for
/// the calling thread, and another's name is found at its end or the JVM's.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_SetNativeThreadName(jni: Jni, thread: Handle, name: Handle) {
    static REAL: Anywhere = Anywhere::new("JVM_SetNativeThreadName\0");
    // SAFETY: the JVM's own call, so it has the function.
    unsafe {
        meet(jni, thread, false);
        let real: unsafe extern "C" fn(Jni, Handle, Handle) = core::mem::transmute(REAL.address());
        real(jni, thread, name);
    }
}
