//! The agent's start, and the events that it listens to.

use core::ffi::{CStr, c_char, c_int};
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use skewline_format::record::GC_PAUSE;
use skewline_recorder::code::Generator;
use skewline_recorder::{Process, Recording};
use skewline_sys::memory;
use skewline_sys::signal::Blocked;
use skewline_unwind::Cursor;

use super::hotspot::{self, Layout, Tables};
use super::jvmti::{Event, Jni, Jvmti, Vm};
use super::sites::Sites;
use super::{TRACES_METHODS, attach, methods, monitors, parks, report_unmeasured, threads};

pub(super) struct Agent {
    pub(super) process: &'static Process,
    pub(super) jvmti: Jvmti,
    /// `None` in a version of the JVM whose memory we cannot read.
    pub(super) layout: Option<Layout>,
    pub(super) sites: Sites,
}

static AGENT: AtomicPtr<Agent> = AtomicPtr::new(null_mut());

impl Agent {
    /// `None` in a forked child too, where the parent's ids mean nothing.
    #[inline]
    pub(super) fn get() -> Option<&'static Agent> {
        // SAFETY: the agent is never freed.
        let agent = unsafe { AGENT.load(Acquire).as_ref() }?;
        core::ptr::eq(agent.process, Process::running()?).then_some(agent)
    }
}

static GENERATOR: Generator = Generator { holds, walk };

fn holds(address: usize) -> bool {
    Agent::get().and_then(|agent| agent.layout.as_ref()).is_some_and(|layout| layout.holds(address))
}

fn walk(cursor: &mut Cursor, sites: &mut [u32], blocked: &Blocked) -> (usize, bool) {
    let Some(agent @ Agent { layout: Some(layout), .. }) = Agent::get() else { return (0, false) };
    let mut count = 0;
    let is_through = hotspot::walk(layout, cursor, |jvm, place| {
        *sites.get_mut(count)? = agent.sites.site(jvm, place, blocked)?;
        count += 1;
        Some(())
    });
    (count, is_through.is_some())
}

/// Any result but 0 would end the JVM.
#[unsafe(no_mangle)]
extern "C" fn Agent_OnLoad_skewline(vm: Vm) -> c_int {
    if let Some(process) = super::measured()
        && AGENT.load(Acquire).is_null()
        && start(process, vm).is_none()
    {
        report_unmeasured(process, "the JVM refused Skewline's agent some of its events");
    }
    0
}

fn start(process: &'static Process, vm: Vm) -> Option<()> {
    let tables = Tables::of(vm.address())?;
    // SAFETY: the JVM has read its options, and has no other thread yet.
    unsafe { tables.forget_option(attach::OPTION) };
    let layout = Layout::read(&tables).filter(|_| hotspot::LIMIT.is_none());
    let sites = Sites::new(process).ok()?;
    let agent = memory::leak(Agent { process, jvmti: vm.jvmti()?, layout, sites }).ok()?;
    AGENT.store(agent, Release);
    match agent.layout {
        Some(_) => process.code.set_generator(&GENERATOR),
        None => report_unmeasured(
            process,
            hotspot::LIMIT
                .unwrap_or("this version of the JVM is unknown, so its Java code has no names"),
        ),
    }
    let always = [
        (Event::VM_INIT, on_vm_init as *const ()),
        (Event::VM_DEATH, threads::on_vm_death as *const ()),
        (Event::THREAD_START, threads::on_start as *const ()),
        (Event::THREAD_END, threads::on_end as *const ()),
        (Event::MONITOR_CONTENDED_ENTER, monitors::on_contention as *const ()),
        (Event::MONITOR_CONTENDED_ENTERED, monitors::on_resume as *const ()),
        (Event::MONITOR_WAIT, monitors::on_wait as *const ()),
        (Event::MONITOR_WAITED, monitors::on_resume as *const ()),
        (Event::NATIVE_METHOD_BIND, parks::on_bind as *const ()),
        (Event::COMPILED_METHOD_LOAD, on_compiled as *const ()),
        (Event::DYNAMIC_CODE_GENERATED, on_stub as *const ()),
        (Event::GARBAGE_COLLECTION_START, on_pause as *const ()),
        (Event::GARBAGE_COLLECTION_FINISH, on_resume as *const ()),
    ];
    let calls = [
        (Event::METHOD_ENTRY, methods::on_entry as *const ()),
        (Event::METHOD_EXIT, methods::on_exit as *const ()),
    ];
    let traces = TRACES_METHODS.load(Relaxed) && agent.layout.is_some();
    // SAFETY: the callbacks fit their events.
    unsafe { agent.jvmti.listen(always.into_iter().chain(calls.into_iter().filter(|_| traces))) }
        .then_some(())
}

unsafe extern "C" fn on_vm_init(jvmti: Jvmti, jni: Jni) {
    Agent::get().into_iter().for_each(parks::report_if_unbound);
    // SAFETY: the JVM's own arguments.
    unsafe { threads::on_vm_init(jvmti, jni) }
}

/// Only while an agent listens to this event does compiled code know its lines and inlined methods
/// between safepoints.
extern "C" fn on_compiled(_: Jvmti) {}

unsafe extern "C" fn on_stub(_: Jvmti, name: *const c_char, start: usize, bytes: c_int) {
    if let Some(agent) = Agent::get().filter(|_| !name.is_null()) {
        agent.layout.iter().for_each(Layout::note_code);
        // SAFETY: the JVM passes a C string.
        agent.sites.add_stub(start..start + bytes as usize, unsafe { CStr::from_ptr(name) });
    }
}

extern "C" fn on_pause(_: Jvmti) {
    if let Some(mut recording) = Recording::for_event() {
        recording.enter_named(GC_PAUSE.as_bytes());
    }
}

extern "C" fn on_resume(_: Jvmti) {
    Agent::get().inspect(|agent| agent.sites.distrust_addresses());
    if let Some(mut recording) = Recording::for_event() {
        recording.exit_named(GC_PAUSE.as_bytes());
    }
}
