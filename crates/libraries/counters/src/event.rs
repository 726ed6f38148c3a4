//! An event, and what the kernel calls it.

use crate::{Domain, EventSet, Options, Result, names};

/// The fields of `perf_event_attr` that say what is counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    /// The field `type`.
    pub kind: u32,
    /// The event, within its kind.
    pub config: u64,
    /// Also a breakpoint's address.
    pub config1: u64,
    /// Also a breakpoint's length.
    pub config2: u64,
    /// The accesses that a breakpoint counts.
    pub bp_type: u32,
    /// Do not count in user mode.
    pub exclude_user: bool,
    /// Do not count in the kernel. `exclude_hv` is set whenever one of the two is.
    pub exclude_kernel: bool,
}

impl Encoding {
    pub(crate) const HARDWARE: u32 = 0;
    pub(crate) const SOFTWARE: u32 = 1;
    pub(crate) const TRACEPOINT: u32 = 2;
    pub(crate) const CACHE: u32 = 3;
    pub(crate) const RAW: u32 = 4;
    pub(crate) const BREAKPOINT: u32 = 5;

    pub(crate) fn of(kind: u32, config: u64) -> Encoding {
        Encoding { kind, config, ..Encoding::default() }.within(Domain::User)
    }

    /// Whether it takes one of the processor's own counters.
    pub(crate) fn needs_pmu(self) -> bool {
        matches!(self.kind, Encoding::HARDWARE | Encoding::CACHE | Encoding::RAW)
    }

    /// What to open for it on a processor with these kinds of core: each with the PMU of the only kind on
    /// which it counts, or 0. A generic event needs a counter for each kind.
    pub(crate) fn on_cores(self, kinds: &[u32]) -> Vec<(u32, Encoding)> {
        let on =
            |&kind: &u32| (kind, Encoding { config: self.config | u64::from(kind) << 32, ..self });
        match self.kind {
            _ if kinds.is_empty() => vec![(0, self)],
            Encoding::HARDWARE | Encoding::CACHE => kinds.iter().map(on).collect(),
            kind if kind == Encoding::RAW || kinds.contains(&kind) => vec![(kind, self)],
            _ => vec![(0, self)],
        }
    }

    pub(crate) fn within(self, domain: Domain) -> Encoding {
        let (exclude_user, exclude_kernel) = (domain == Domain::Kernel, domain == Domain::User);
        Encoding { exclude_user, exclude_kernel, ..self }
    }
}

/// One of the kernel's counters within an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// What each of its counts adds to the event.
    pub coefficient: i64,
    /// What it counts.
    pub encoding: Encoding,
}

/// Something that can be counted: a weighted sum of the kernel's counters, most often of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) unit: String,
    pub(crate) parts: Vec<Part>,
    /// The name or the event's nature settles the domain, so a set's does not apply.
    pub(crate) has_own_domain: bool,
}

impl Event {
    pub(crate) fn plain(name: &str, description: &str, encoding: Encoding) -> Event {
        Event {
            name: name.into(),
            description: description.into(),
            unit: String::new(),
            parts: vec![Part { coefficient: 1, encoding }],
            has_own_domain: false,
        }
    }

    pub(crate) fn confined_to(mut self, domain: Domain) -> Event {
        self.parts.iter_mut().for_each(|part| part.encoding = part.encoding.within(domain));
        Event { has_own_domain: true, ..self }
    }

    /// Finds an event, without opening it. For a misspelt name, the error gives the nearest one.
    ///
    /// | Kind | Examples |
    /// | --- | --- |
    /// | Generic, software and cache | `cycles`, `page-faults`, `LLC-load-misses`, `perf::CS` |
    /// | Raw | `r00c0` |
    /// | Breakpoint | `mem:0x404028/4:w` |
    /// | From sysfs, and tracepoints | `msr/tsc/`, `cpu/event=0xc0/`, `sched:sched_switch` |
    /// | PAPI preset | `PAPI_TOT_INS` |
    /// | Native, if libpfm4 is installed | `INST_RETIRED:ANY_P` |
    ///
    /// An event counts in user mode unless its name ends in `:k` or `:uk`. One that happens only in
    /// the kernel, such as a context switch, counts there, and is refused with `:u`.
    pub fn find(name: &str) -> Result<Event> {
        names::find(name)
    }

    /// Every event that has a name here, whether or not it opens; [`probe`](Event::probe) tells.
    /// Presets are included where this processor has a definition. Tracepoints and libpfm4's uncore
    /// events, of which there are many thousands, are left out.
    pub fn all() -> Vec<Event> {
        names::all()
    }

    /// The name, as it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it counts, in a line.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// What one count stands for, such as `ns`; empty for plain occurrences.
    pub fn unit(&self) -> &str {
        &self.unit
    }

    /// The counters whose weighted sum this is. There is at least one.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Opens the event for the calling thread, and closes it again.
    pub fn probe(&self) -> Result<()> {
        Event::probe_together(std::slice::from_ref(self))
    }

    /// The same for events that are to be counted at once, without multiplexing.
    pub fn probe_together(events: &[Event]) -> Result<()> {
        let mut set = EventSet::new(Options::default());
        events.iter().try_for_each(|event| set.add(event.clone()))
    }
}
