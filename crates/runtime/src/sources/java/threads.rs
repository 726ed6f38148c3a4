//! The full names of Java threads, of which the kernel keeps 15 bytes.

use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use skewline_format::record::Record;
use skewline_sys::process;
use skewline_sys::signal::Blocked;
use skewline_sys::symbol::Anywhere;

use super::agent::Agent;
use super::hotspot::Jvm;
use super::jvmti::{Handle, Jni, Jvmti};

const MAX_NAME_BYTES: usize = 1024;

/// The field of a `java.lang.Thread` that holds the address of the JVM's own thread.
static EETOP: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(null_mut());

/// # Safety
/// `jni` is the calling thread's, and `thread` is a reference to a thread.
unsafe fn record_name(agent: &Agent, jni: Jni, thread: Handle, tid: u32) {
    let record = |name: &[u8]| {
        // The launcher gives the main thread this name once `main` has returned.
        if name != b"DestroyJavaVM" {
            let name = &name[..name.len().min(MAX_NAME_BYTES)];
            agent.process.define(&Record::JavaThread { tid, name }, &Blocked::all());
        }
    };
    // SAFETY: see above.
    unsafe { agent.jvmti.with_thread_name(jni, thread, record) }
}

/// The same for a thread that need not be the caller.
unsafe fn record_other(jni: Jni, thread: Handle) -> Option<()> {
    let (agent, field) = (Agent::get()?, Some(EETOP.load(Relaxed)).filter(|id| !id.is_null())?);
    // SAFETY: the field is one of every thread's.
    unsafe {
        let tid = Jvm::new(agent.layout.as_ref()?).tid_of(jni.get_long_field(thread, field))?;
        record_name(agent, jni, thread, tid);
    }
    Some(())
}

pub(super) unsafe extern "C" fn on_start(_: Jvmti, jni: Jni, thread: Handle) {
    // SAFETY: the JVM's own arguments.
    Agent::get().inspect(|agent| unsafe { record_name(agent, jni, thread, process::tid()) });
}

/// Names the threads that started too early for an event.
pub(super) unsafe extern "C" fn on_vm_init(jvmti: Jvmti, jni: Jni) {
    let (mut count, mut threads) = (0, null_mut());
    // SAFETY: the calls are allowed in this event, and on success there are `count` references.
    unsafe {
        let class = jni.find_class(c"java/lang/Thread".as_ptr());
        if !class.is_null() {
            EETOP.store(jni.get_field_id(class, c"eetop".as_ptr(), c"J".as_ptr()), Relaxed);
        }
        jni.exception_clear();
        if jvmti.get_all_threads(&mut count, &mut threads) == 0 {
            (0..count as usize).for_each(|index| _ = record_other(jni, *threads.add(index)));
            jvmti.deallocate(threads.cast());
        }
    }
}

/// `Thread.setName` ends here, and JVMTI has no event for it.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_SetNativeThreadName(jni: Jni, thread: Handle, name: Handle) {
    static REAL: Anywhere = Anywhere::new("JVM_SetNativeThreadName\0");
    // SAFETY: the JVM's own call, so it has the function.
    unsafe {
        record_other(jni, thread);
        let real: unsafe extern "C" fn(Jni, Handle, Handle) = core::mem::transmute(REAL.address());
        real(jni, thread, name);
    }
}
