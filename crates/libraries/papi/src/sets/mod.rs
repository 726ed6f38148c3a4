//! Event sets.

pub mod counting;
pub mod members;
mod overflow;
mod profile;
pub mod table;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize};

use skewline_counters::{Event, EventSet, Options, Target};

use crate::abi::*;
use crate::components::{self, COUNTERS};
use crate::options::defaults;
use crate::status::{Result, number, require, status};
use crate::{library, threads};

pub struct Set {
    counters: EventSet,
    /// In the order of the counters' events.
    members: Vec<Member>,
    component: Option<i32>,
    settings: Settings,
}

struct Member {
    code: i32,
    /// What `PAPI_write` has added to the count.
    offset: AtomicI64,
    /// `OVERFLOWING`, with `PROFILING` for a histogram; or 0.
    state: i32,
    /// Its place in the set, for an overflow handler. Removing another member may change it.
    index: Arc<AtomicUsize>,
}

/// A set's options in PAPI's terms.
#[derive(Clone, Copy)]
pub struct Settings {
    pub domain: i32,
    pub granularity: i32,
    pub thread: Option<u32>,
    pub cpu: Option<u32>,
    pub inherit: bool,
    pub multiplex: bool,
}

impl Settings {
    fn options(self) -> Options {
        let target = match (self.thread, self.cpu) {
            (Some(thread), _) => Target::Thread(thread),
            (_, Some(cpu)) if self.granularity == GRN_SYS => Target::Cpu(cpu),
            (_, Some(cpu)) => Target::CallerOnCpu(cpu),
            // SAFETY: the call takes nothing.
            _ if self.granularity == GRN_SYS => Target::Cpu(unsafe { libc::sched_getcpu() } as u32),
            _ => Target::Caller,
        };
        Options {
            target,
            domain: defaults::modes(self.domain),
            inherit: self.inherit,
            multiplex: self.multiplex,
        }
    }
}

impl Set {
    fn new() -> Set {
        let (domain, granularity) = (defaults::domain(), defaults::granularity());
        let settings = Settings {
            domain,
            granularity,
            thread: None,
            cpu: None,
            inherit: defaults::inherit(),
            multiplex: false,
        };
        Set {
            counters: EventSet::new(settings.options()),
            members: Vec::new(),
            component: None,
            settings,
        }
    }

    fn require_stopped(&self) -> Result<()> {
        require(!self.counters.is_running(), EISRUN)
    }

    fn index_of(&self, code: i32) -> Option<usize> {
        self.members.iter().position(|member| member.code == code)
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    pub fn configure(&mut self, edit: impl FnOnce(&mut Settings)) -> Result<()> {
        let mut settings = self.settings;
        edit(&mut settings);
        require(settings.thread.is_none() || settings.cpu.is_none(), ECOMBO)?;
        let options = settings.options();
        // An empty set opens nothing, so a clock, which every machine has, tries the permission.
        if self.members.is_empty() && options.target != Target::Caller {
            EventSet::new(options).add(Event::find("cpu-clock")?)?;
        }
        self.counters.set_options(options)?;
        self.settings = settings;
        self.component.get_or_insert(COUNTERS);
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_create_eventset(handle: Option<&mut i32>) -> i32 {
    status(|| {
        library::require_initialized()?;
        let handle = handle.filter(|handle| **handle == NULL).ok_or(EINVAL)?;
        *handle = table::insert(Set::new(), threads::register())?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_cleanup_eventset(handle: i32) -> i32 {
    status(|| table::change(handle, |set| set.require_stopped().map(|()| *set = Set::new())))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_destroy_eventset(handle: Option<&mut i32>) -> i32 {
    status(|| {
        let handle = handle.ok_or(EINVAL)?;
        table::with(*handle, |set| {
            set.require_stopped().and(require(set.members.is_empty(), EINVAL))
        })?;
        table::destroy(std::mem::replace(handle, NULL));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_assign_eventset_component(handle: i32, component: i32) -> i32 {
    status(|| {
        table::change(handle, |set| {
            components::check(component)?;
            require(*set.component.get_or_insert(component) == component, EINVAL)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_eventset_component(handle: i32) -> i32 {
    number(|| table::with(handle, |set| Ok(set.component.ok_or(ENOCMP)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_state(handle: i32, state: Out<i32>) -> i32 {
    status(|| {
        table::with(handle, |set| {
            let Settings { thread, cpu, multiplex, .. } = set.settings;
            let bit = |is_set: bool, bit: i32| i32::from(is_set) * bit;
            let own = bit(multiplex, MULTIPLEXING)
                | bit(thread.is_some(), ATTACHED)
                | bit(cpu.is_some(), CPU_ATTACHED);
            let running = if set.counters.is_running() { RUNNING } else { STOPPED };
            state.set(set.members.iter().fold(running | own, |all, member| all | member.state))
        })
    })
}
