//! Counter plugins that were written for VampirTrace or Score-P.
//!
//! `vampirtrace` and `scorep` turn their binary interfaces into one `interface`. `host` loads the
//! plugins just before `main` and finalises them in `exit`, since they are ordinary code that needs
//! a whole C library. `counters` reads a thread's share, and `claim` picks the processes.

mod claim;
mod counters;
mod entry;
mod host;
mod interface;
mod scorep;
mod vampirtrace;

use skewline_format::plugin::Request;
use skewline_recorder::{Description, PerThread, Process, Recording, Source, Thread};
use skewline_sys::keeping_errno;
use skewline_sys::signal::{Blocked, bit, change_mask};

use counters::Counters;
use host::Host;

/// The recorder passes on no longer request.
const MAX_REQUEST_BYTES: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
enum Role {
    /// It gets counters at its first event, so a library's helper thread gets none.
    #[expect(dead_code, reason = "zeros stand for it")]
    Unknown = 0,
    Program,
    /// A plugin has made it.
    Plugin,
}

#[derive(Clone, Copy)]
struct State {
    role: Role,
    is_in_plugin: bool,
    counters: Option<&'static Counters>,
}

// SAFETY: zeros are an unknown thread without counters.
static STATE: PerThread<State> = unsafe { PerThread::new() };

fn state(thread: &Thread) -> Option<State> {
    STATE.of(thread).map(|state| state.get())
}

fn update(thread: &Thread, change: impl FnOnce(State) -> State) {
    STATE.of(thread).inspect(|state| state.set(change(state.get())));
}

/// Runs `body`, which calls plugins, in the calling `thread`. What they do is not the program's, so
/// no event can be recorded meanwhile.
fn in_plugin(thread: &Thread, body: impl FnOnce()) {
    let _recording = Recording::if_free();
    update(thread, |state| State { is_in_plugin: true, ..state });
    keeping_errno(body);
    update(thread, |state| State { is_in_plugin: false, ..state });
}

pub struct Plugin;

impl Source for Plugin {
    fn describe(&self) -> Description {
        Description {
            name: "plugin",
            usage: "plugin:LIBRARY:METRIC",
            summary: "A metric from a counter plugin for VampirTrace or Score-P",
            is_default: false,
        }
    }

    fn claim(&self, settings: &str) -> Result<(), &'static str> {
        Request::parse_settings(settings)
            .ok_or("name a library and a metric, as in plugin:./libfile.so:/proc/loadavg")?;
        (settings.len() <= MAX_REQUEST_BYTES).then_some(()).ok_or("it is longer than 1,000 bytes")
    }

    fn start_process(
        &self,
        _process: &'static Process,
        _settings: &str,
    ) -> Result<(), &'static str> {
        STATE.reserve().inspect(|()| entry::intercept())
    }

    fn start_thread(&self, thread: &'static Thread) {
        if let Some(mut recording) = thread.try_record() {
            recording.watch(Some(on_event));
        }
    }

    fn on_create(&self, creator: &Thread, child: &Thread, is_by_program: bool) {
        let Some(parent) = state(creator) else { return };
        if parent.is_in_plugin || parent.role == Role::Plugin {
            update(child, |state| State { role: Role::Plugin, ..state });
        } else if parent.counters.is_some() && is_by_program {
            update(child, |state| State { role: Role::Program, ..state });
        }
    }

    fn on_entry(&self, thread: &'static Thread) {
        match (state(thread).map(|state| state.role), Host::get()) {
            (Some(Role::Plugin), _) => {
                // The program may count on having blocked a signal in all of its threads. glibc
                // needs 32 and 33 in every thread.
                change_mask(libc::SIG_BLOCK, !(bit(32) | bit(33) | bit(libc::SIGURG)));
                thread.give_name(b"[plugin]", &Blocked::all());
                thread.try_record().iter_mut().for_each(Recording::stop);
            }
            (Some(Role::Program), Some(host)) => in_plugin(thread, || host.join(thread, false)),
            _ => {}
        }
    }

    fn stop_thread(&self, thread: &Thread, _blocked: &Blocked) {
        if let Some(counters) = state(thread).and_then(|state| state.counters) {
            in_plugin(thread, || counters.end_thread());
        }
    }

    fn finish(&self, _process: &Process, _blocked: &Blocked) {
        Host::get().inspect(|host| host.abandon());
    }
}

fn on_event(recording: &mut Recording, ticks: u64) {
    let thread = recording.thread;
    let Some(state) = state(thread) else { return };
    match (state.counters, Host::get()) {
        (Some(counters), _) if counters.are_read_at_events() => {
            if !thread.is_paused() {
                in_plugin(thread, || counters.read_at_event(recording, ticks));
            }
        }
        (None, Some(host)) => {
            in_plugin(thread, || host.join(thread, false));
            if self::state(thread).is_some_and(|state| state.counters.is_some()) {
                on_event(recording, ticks);
            } else {
                recording.watch(None);
            }
        }
        // `main` has yet to start.
        (None, None) if !Host::has_started() => {}
        _ => {
            if let Some(host) = Host::of_parent().filter(|_| first_time!()) {
                host.report_fork();
            }
            recording.watch(None);
        }
    }
}
