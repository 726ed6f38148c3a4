//! What an archive defines. Tools write these in any order, and a reference may lead nowhere.

use std::collections::BTreeMap;
use std::io;

use rustc_hash::FxHashMap;
use skewline_format::annotation::scope;

use crate::otf2::binding::Definition;
use crate::otf2::binding::constants::{
    GLOBAL_MEMBERS, TIMER_INTERRUPT, UNDEFINED, base, group_type, location_group_type,
    location_type, metric, paradigm, value_type,
};
use crate::otf2::metrics::Shape;

/// Longer names are cut, so that every record fits the format.
pub(super) const MAX_TEXT_BYTES: usize = 16 << 10;
/// Later times, of more than a century, are taken as this one.
const MAX_NS: u64 = 1 << 62;

pub(super) struct Region {
    pub name: u32,
    pub canonical: u32,
    pub description: u32,
    pub role: u8,
    pub paradigm: u8,
    pub file: u32,
    pub line: u32,
}

pub(super) struct Location {
    pub id: u64,
    pub name: u32,
    pub kind: u8,
    /// Not every tool tells the truth here.
    pub events: u64,
}

/// A location group, with those of its accelerators.
pub(super) struct Unit {
    pub name: u32,
    pub node: u32,
    pub rank: Option<u32>,
    /// The threads come first, then the metrics.
    pub locations: Vec<Location>,
    pub streams: Vec<Location>,
}

pub(super) enum Group {
    /// Ranks of the world. If `is_global`, so are the peers in events.
    Ranks {
        ranks: Vec<u32>,
        is_global: bool,
    },
    Alone,
}

pub(super) struct Member {
    pub name: u32,
    pub description: u32,
    pub unit: u32,
    pub shape: Shape,
    pub exponent: i64,
}

pub(super) struct Class {
    pub members: Vec<u32>,
    pub is_synchronous: bool,
}

pub(super) struct Instance {
    pub class: u32,
    pub scope: u32,
    /// If the scope is one location.
    pub location: Option<u64>,
}

#[derive(Default)]
pub(super) struct Definitions {
    ticks_per_second: u64,
    offset: u64,
    strings: FxHashMap<u32, String>,
    /// The name and the parent.
    nodes: FxHashMap<u32, (u32, u32)>,
    pub processes: Vec<Unit>,
    pub ranks: u32,
    /// The names of attributes.
    pub attributes: FxHashMap<u32, u32>,
    pub regions: FxHashMap<u32, Region>,
    /// The region and the parent.
    pub contexts: FxHashMap<u32, (u32, u32)>,
    /// Of the interrupts that come by time.
    pub periods_ns: FxHashMap<u32, u64>,
    /// Only those of MPI.
    pub groups: FxHashMap<u32, Group>,
    /// A communicator's group, and the second one of an intercommunicator.
    pub communicators: FxHashMap<u32, (u32, Option<u32>)>,
    /// A window's communicator.
    pub windows: FxHashMap<u32, u32>,
    pub members: FxHashMap<u32, Member>,
    pub classes: BTreeMap<u32, Class>,
    pub instances: FxHashMap<u32, Instance>,
    /// The members that are read at enters and exits and count upwards, in rising order.
    pub counters: Vec<u32>,
}

impl Definitions {
    pub fn new(all: Vec<Definition>) -> io::Result<Definitions> {
        let mut known = Definitions::default();
        let (mut world, mut units, mut locations, mut instances) =
            (Vec::new(), BTreeMap::new(), BTreeMap::new(), Vec::new());
        for definition in all {
            match definition {
                Definition::LocationGroup { id, name, kind, node, creator } => {
                    let is_part = kind == location_group_type::ACCELERATOR && creator != UNDEFINED;
                    units.insert(id, (name, node, if is_part { creator } else { id }));
                }
                Definition::Location { id, name, kind, events, group } => {
                    locations.insert(id, (Location { id, name, kind, events }, group));
                }
                Definition::Group {
                    kind: group_type::COMM_LOCATIONS,
                    paradigm: paradigm::MPI,
                    members,
                    ..
                } => world = members,
                Definition::MetricInstance { id, class, scope_kind, scope, .. } => {
                    instances.push((id, class, scope_kind, scope))
                }
                other => known.add(other),
            }
        }
        if known.ticks_per_second == 0 {
            return Err(io::Error::other("it does not define its clock"));
        }
        known.ranks = world.len() as u32;
        let ranks: FxHashMap<u64, u32> = world.into_iter().zip(0..).collect();
        let mut processes = BTreeMap::new();
        for (location, group) in locations.into_values() {
            let group = units.get(&group).map_or(group, |&(.., owner)| owner);
            let (name, node, _) = units.get(&group).copied().unwrap_or((UNDEFINED, UNDEFINED, 0));
            let new = Unit { name, node, rank: None, locations: Vec::new(), streams: Vec::new() };
            let unit = processes.entry(group).or_insert(new);
            unit.rank = unit.rank.or(ranks.get(&location.id).copied());
            unit.locations.push(location);
        }
        known.processes = processes.into_values().collect();
        for unit in &mut known.processes {
            // Without a thread to hold their work, streams are taken for threads.
            if unit.locations.iter().any(|own| own.kind == location_type::THREAD) {
                unit.streams = unit
                    .locations
                    .extract_if(.., |own| own.kind == location_type::STREAM)
                    .collect();
            }
            unit.locations.sort_by_key(|own| own.kind == location_type::METRIC);
        }
        for (id, class, kind, subject) in instances {
            let has_parent = |&(_, parent): &(u32, u32)| parent != UNDEFINED;
            let scope = match kind {
                0 => scope::THREAD,
                1 => scope::PROCESS,
                2 if known.nodes.get(&(subject as u32)).is_some_and(has_parent) => scope::HOST,
                _ => scope::JOB,
            };
            let location = (scope == scope::THREAD).then_some(subject);
            known.instances.insert(id, Instance { class, scope, location });
        }
        known.find_counters();
        Ok(known)
    }

    fn add(&mut self, definition: Definition) {
        match definition {
            Definition::ClockProperties { ticks_per_second, offset, .. } => {
                (self.ticks_per_second, self.offset) = (ticks_per_second, offset)
            }
            Definition::String { id, mut text } => {
                text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
                self.strings.insert(id, text);
            }
            Definition::SystemTreeNode { id, name, parent, .. } => {
                self.nodes.insert(id, (name, parent));
            }
            Definition::Region {
                id,
                name,
                canonical,
                description,
                role,
                paradigm,
                file,
                line,
                ..
            } => {
                self.regions.insert(
                    id,
                    Region { name, canonical, description, role, paradigm, file, line },
                );
            }
            Definition::Attribute { id, name, .. } => _ = self.attributes.insert(id, name),
            Definition::CallingContext { id, region, parent, .. } => {
                self.contexts.insert(id, (region, parent));
            }
            Definition::InterruptGenerator {
                id,
                mode: TIMER_INTERRUPT,
                base,
                exponent,
                period,
                ..
            } => {
                let base: f64 = if base == base::BINARY { 2.0 } else { 10.0 };
                let seconds = period as f64 * base.powf(exponent as f64);
                self.periods_ns.insert(id, (seconds * 1e9).round() as u64);
            }
            Definition::Group { id, kind, paradigm: paradigm::MPI, flags, members, .. } => {
                let ranks = members.into_iter().map(|rank| rank.try_into().unwrap_or(UNDEFINED));
                let is_global = flags & GLOBAL_MEMBERS != 0;
                let group = match kind {
                    group_type::COMM_GROUP => Group::Ranks { ranks: ranks.collect(), is_global },
                    group_type::COMM_SELF => Group::Alone,
                    _ => return,
                };
                self.groups.insert(id, group);
            }
            Definition::Comm { id, group, .. } => _ = self.communicators.insert(id, (group, None)),
            Definition::InterComm { id, first, second, .. } => {
                self.communicators.insert(id, (first, Some(second)));
            }
            Definition::RmaWin { id, comm, .. } => _ = self.windows.insert(id, comm),
            Definition::MetricMember {
                id,
                name,
                description,
                mode,
                value_type,
                base,
                exponent,
                unit,
                ..
            } => {
                let shape = Shape { mode, value_type, base };
                self.members.insert(id, Member { name, description, unit, shape, exponent });
            }
            Definition::MetricClass { id, members, occurrence, .. } => {
                let is_synchronous = occurrence != metric::ASYNCHRONOUS;
                self.classes.insert(id, Class { members, is_synchronous });
            }
            _ => {}
        }
    }

    fn find_counters(&mut self) {
        let counts = |member: &Member| {
            let Shape { mode, value_type, .. } = member.shape;
            mode == metric::ACCUMULATED_FROM_START
                && [value_type::UINT64, value_type::INT64].contains(&value_type)
                && member.exponent == 0
        };
        let synchronous = self.classes.values().filter(|class| class.is_synchronous);
        let members = synchronous.flat_map(|class| &class.members).copied();
        self.counters = members.filter(|id| self.members.get(id).is_some_and(counts)).collect();
        self.counters.sort_unstable();
        self.counters.dedup();
    }

    /// Empty if it is not defined.
    pub fn text(&self, string: u32) -> &str {
        self.strings.get(&string).map_or("", String::as_str)
    }

    pub fn host_of(&self, unit: &Unit) -> &str {
        self.nodes.get(&unit.node).map_or("", |&(name, _)| self.text(name))
    }

    /// Nanoseconds, from 1, since a sync point at 0 is none.
    pub fn ticks(&self, time: u64) -> u64 {
        let since = time.saturating_sub(self.offset);
        let ns = match self.ticks_per_second {
            1_000_000_000 => since.into(),
            rate => u128::from(since) * 1_000_000_000 / u128::from(rate),
        };
        ns.min(MAX_NS.into()) as u64 + 1
    }
}
