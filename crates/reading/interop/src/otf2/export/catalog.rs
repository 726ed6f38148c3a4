//! The archive's definitions. Readers want the ids of each kind to count up from 0, and a
//! definition to follow those that it refers to.

use rustc_hash::FxHashMap;
use skewline_causality::mpi::transcript::Peer;
use skewline_format::annotation::scope;
use skewline_store::{Function, FunctionId, Paradigm, Process, Role, Series};

use super::census::Census;
use crate::otf2::binding::constants::{
    PROCESS_PARADIGM, TIMER_INTERRUPT, UNDEFINED, UNSIGNED_PARAMETER, base, domain, group_type,
    metric, paradigm, role, value_type,
};
use crate::otf2::binding::{Definition, Notes};
use crate::otf2::metrics::Shape;
use crate::otf2::{collectives, parameters};
use crate::source::Source;

/// The only interrupt generator.
pub(super) const CPU_TIMER: u32 = 0;
/// The root of the system tree.
const MACHINE: u32 = 0;
/// A string must fit into a chunk of definitions.
pub(super) const MAX_TEXT_BYTES: usize = 16 << 10;

pub(super) struct Catalog<'a> {
    source: Source<'a>,
    definitions: Vec<Definition>,
    /// Those that may refer to locations which are not yet written.
    metrics: Vec<Definition>,
    strings: FxHashMap<String, u32>,
    nodes: FxHashMap<&'a str, u32>,
    groups: u32,
    locations: u64,
    last_ns: u64,
    /// By function; `UNDEFINED` until it is needed.
    function_regions: Vec<u32>,
    copy_regions: FxHashMap<&'static str, u32>,
    regions: u32,
    /// By parent and region.
    contexts: FxHashMap<(u32, u32), u32>,
    /// Each has one member. The first are the run's counters.
    classes: std::collections::BTreeMap<&'a Series, u32>,
    /// By class and by the locations that record it and that it is about.
    instances: FxHashMap<(u32, u64, u64), u32>,
    members: u32,
    metric_ids: u32,
    /// Groups of ranks, numbered from 1.
    rank_groups: FxHashMap<Vec<Peer>, u32>,
    /// How many samples there are, and their CPU time.
    pub sampled: [u64; 2],
}

/// OTF2's role and paradigm.
fn kind_of(id: FunctionId, function: &Function) -> (u8, u8) {
    let role = match function.role {
        _ if id.is_stand_in() => return (role::ARTIFICIAL, paradigm::SAMPLING),
        _ if function.is_annotation() => return (role::CODE, paradigm::USER),
        Role::Kernel => return (role::FUNCTION, paradigm::CUDA),
        Role::FileIo => role::FILE_IO,
        Role::OneSided => role::RMA,
        Role::PointToPoint => role::POINT_TO_POINT,
        _ if function.is_mpi() => collectives::role_of(&function.name).unwrap_or(role::FUNCTION),
        _ if !function.is_wrapped => return (role::FUNCTION, paradigm::COMPILER),
        Role::Parallel => role::PARALLEL,
        Role::Workshare => role::WORKSHARE,
        Role::Task => role::TASK,
        Role::Barrier => role::BARRIER,
        Role::ImplicitBarrier => role::IMPLICIT_BARRIER,
        Role::Ordered => role::ORDERED,
        Role::Code => role::CODE,
        _ => role::WRAPPER,
    };
    let paradigm = match function.paradigm {
        Paradigm::Mpi => paradigm::MPI,
        Paradigm::OpenMp => paradigm::OPENMP,
        Paradigm::OpenAcc => paradigm::OPENACC,
        Paradigm::Threads => paradigm::PTHREAD,
        Paradigm::Cuda => paradigm::CUDA,
        _ => paradigm::USER,
    };
    (role, paradigm)
}

impl<'a> Catalog<'a> {
    pub fn new(source: Source<'a>) -> Catalog<'a> {
        let functions = &source.run.functions;
        let mut catalog = Catalog {
            source,
            definitions: Vec::new(),
            metrics: Vec::new(),
            strings: FxHashMap::default(),
            nodes: FxHashMap::default(),
            groups: 0,
            locations: 0,
            last_ns: 0,
            function_regions: vec![UNDEFINED; functions.count()],
            copy_regions: FxHashMap::default(),
            regions: 0,
            contexts: FxHashMap::default(),
            classes: Default::default(),
            instances: FxHashMap::default(),
            members: 0,
            metric_ids: 0,
            rank_groups: FxHashMap::default(),
            sampled: [0; 2],
        };
        catalog.string("");
        for (id, texts) in (0..).zip(Notes::ATTRIBUTES) {
            let [name, description] = texts.map(|text| catalog.string(text));
            let kind = if id == 0 { value_type::CALLING_CONTEXT } else { value_type::UINT64 };
            catalog.definitions.push(Definition::Attribute { id, name, description, kind });
        }
        for (id, name) in (0..).zip(parameters::NAMES) {
            let name = catalog.string(name);
            catalog.definitions.push(Definition::Parameter { id, name, kind: UNSIGNED_PARAMETER });
        }
        catalog.add_node(MACHINE, ["machine"; 2], UNDEFINED, domain::MACHINE);
        let (mode, value_type) = (metric::ACCUMULATED_FROM_START, value_type::INT64);
        for counter in &source.run.counters {
            let texts = [&counter.name, "", counter.unit.as_deref().unwrap_or("#")];
            catalog.add_class(texts, Shape { mode, value_type, base: base::DECIMAL }, None);
        }
        catalog
    }

    pub fn string(&mut self, text: &str) -> u32 {
        let (text, id) =
            (&text[..text.floor_char_boundary(MAX_TEXT_BYTES)], self.strings.len() as u32);
        *self.strings.entry(text.to_owned()).or_insert_with(|| {
            self.definitions.push(Definition::String { id, text: text.to_owned() });
            id
        })
    }

    fn add_node(&mut self, id: u32, texts: [&str; 2], parent: u32, domain: u8) {
        let [name, class] = texts.map(|text| self.string(text));
        self.definitions.push(Definition::SystemTreeNode { id, name, class, parent });
        self.definitions.push(Definition::SystemTreeNodeDomain { node: id, domain });
    }

    pub fn node(&mut self, host: &'a str) -> u32 {
        let next = self.nodes.len() as u32 + 1;
        let id = *self.nodes.entry(host).or_insert(next);
        if id == next {
            self.add_node(id, [host, "node"], MACHINE, domain::SHARED_MEMORY);
        }
        id
    }

    pub fn group(&mut self, name: &str, kind: u8, node: u32, creator: u32) -> u32 {
        let (id, name) = (self.groups, self.string(name));
        self.definitions.push(Definition::LocationGroup { id, name, kind, node, creator });
        self.groups += 1;
        id
    }

    /// Also the id of the location that is being written.
    pub fn next_location(&self) -> u64 {
        self.locations
    }

    pub fn location(&mut self, name: &str, kind: u8, group: u32, (events, last_ns): (u64, u64)) {
        let (id, name) = (self.locations, self.string(name));
        self.definitions.push(Definition::Location { id, name, kind, events, group });
        (self.locations, self.last_ns) = (id + 1, self.last_ns.max(last_ns));
    }

    #[inline]
    pub fn region(&mut self, function: FunctionId) -> u32 {
        let index = function.0 as usize;
        if self.function_regions[index] == UNDEFINED {
            let own = &self.source.run.functions[function];
            self.function_regions[index] = self.add_region(own, kind_of(function, own));
        }
        self.function_regions[index]
    }

    /// The description is the function's module.
    fn add_region(&mut self, function: &Function, (role, paradigm): (u8, u8)) -> u32 {
        let [name, canonical] = [&function.name, &function.signature].map(|text| self.string(text));
        let description = self.string(function.module.as_deref().unwrap_or(""));
        let file = function.file.as_ref().map_or(UNDEFINED, |file| self.string(file));
        let (id, line) = (self.regions, function.line.unwrap_or(0));
        self.definitions.push(Definition::Region {
            id,
            name,
            canonical,
            description,
            role,
            paradigm,
            flags: 0,
            file,
            line,
            last_line: 0,
        });
        self.regions += 1;
        id
    }

    /// For a GPU's copies of one kind.
    pub fn copy_region(&mut self, kind: &'static str) -> u32 {
        if !self.copy_regions.contains_key(kind) {
            let (name, module) = (format!("[{kind}]"), Some("[gpu]".to_owned()));
            let function =
                Function { signature: name.clone(), name, module, ..Function::default() };
            let id = self.add_region(&function, (role::ARTIFICIAL, paradigm::CUDA));
            self.copy_regions.insert(kind, id);
        }
        self.copy_regions[kind]
    }

    /// `UNDEFINED` for the empty path.
    pub fn context(&mut self, path: &[FunctionId]) -> u32 {
        path.iter().fold(UNDEFINED, |parent, &function| {
            let (region, id) = (self.region(function), self.contexts.len() as u32);
            *self.contexts.entry((parent, region)).or_insert_with(|| {
                self.definitions.push(Definition::CallingContext {
                    id,
                    region,
                    place: UNDEFINED,
                    parent,
                });
                id
            })
        })
    }

    /// The texts are the name, the description and the unit. Only a series has an exponent.
    fn add_class(&mut self, texts: [&str; 3], shape: Shape, exponent: Option<i64>) -> u32 {
        let ([name, description, unit], Shape { mode, value_type, base }) =
            (texts.map(|text| self.string(text)), shape);
        let (kind, occurrence, recorder) = match exponent {
            Some(_) => (metric::USER_TYPE, metric::ASYNCHRONOUS, metric::ABSTRACT_RECORDER),
            None => (metric::OTHER_TYPE, metric::SYNCHRONOUS, metric::CPU_RECORDER),
        };
        let (member, id, exponent) = (self.members, self.metric_ids, exponent.unwrap_or(0));
        (self.members, self.metric_ids) = (member + 1, id + 1);
        self.metrics.extend([
            Definition::MetricMember {
                id: member,
                name,
                description,
                kind,
                mode,
                value_type,
                base,
                exponent,
                unit,
            },
            Definition::MetricClass { id, members: vec![member], occurrence, recorder },
        ]);
        id
    }

    /// The metric under which the present location records a series of the thread at `location`.
    pub fn metric(&mut self, series: &'a Series, unit: Unit, location: u64) -> u32 {
        if !self.classes.contains_key(series) {
            let texts = [&*series.name, &series.group, &series.unit];
            let class = self.add_class(texts, Shape::of(series.flags), Some(series.exponent));
            self.classes.insert(series, class);
        }
        let (class, recorder) = (self.classes[series], self.locations);
        *self.instances.entry((class, recorder, location)).or_insert_with(|| {
            let (scope_kind, scope) = match series.scope {
                scope::THREAD => (0, location),
                scope::PROCESS => (1, unit.group.into()),
                scope::HOST => (2, unit.node.into()),
                _ => (2, MACHINE.into()),
            };
            let id = self.metric_ids;
            self.metric_ids += 1;
            self.metrics.push(Definition::MetricInstance {
                id,
                class,
                recorder,
                scope_kind,
                scope,
            });
            id
        })
    }

    pub fn rank_group(&mut self, peers: &[Peer]) -> u32 {
        let next = self.rank_groups.len() as u32 + 1;
        *self.rank_groups.entry(peers.to_vec()).or_insert(next)
    }

    /// `world` has the location of each rank. A communicator's id is its index in the census.
    pub fn define_mpi(&mut self, world: Vec<u64>, census: &Census) {
        let (name, paradigm, flags) = (self.string("MPI"), paradigm::MPI, 0);
        self.definitions.push(Definition::Paradigm { paradigm, name, class: PROCESS_PARADIGM });
        let mut communicators = Vec::new();
        for (id, own) in (0..).zip(&census.groups) {
            let name =
                if id == 0 { "MPI_COMM_WORLD".to_owned() } else { format!("Communicator {id}") };
            let (name, first) = (self.string(&name), self.rank_group(&own.sides[0]));
            communicators.push(match &own.sides[1][..] {
                [] => Definition::Comm { id, name, group: first, parent: UNDEFINED, flags },
                other => {
                    let second = self.rank_group(other);
                    Definition::InterComm { id, name, first, second, common: UNDEFINED, flags }
                }
            });
            if let Some(window) = own.window {
                let name = self.string(&format!("Window {window}"));
                communicators.push(Definition::RmaWin { id: window, name, comm: id, flags });
            }
        }
        let group =
            |id, kind, members| Definition::Group { id, name: 0, kind, paradigm, flags, members };
        self.definitions.push(group(0, group_type::COMM_LOCATIONS, world));
        let mut groups: Vec<_> = self.rank_groups.drain().collect();
        groups.sort_unstable_by_key(|&(_, id)| id);
        self.definitions.extend(groups.into_iter().map(|(peers, id)| {
            group(id, group_type::COMM_GROUP, peers.into_iter().map(u64::from).collect())
        }));
        self.definitions.append(&mut communicators);
    }

    pub fn finish(mut self) -> Vec<Definition> {
        if let [samples @ (1..), cpu_ns] = self.sampled {
            let (name, period) = (self.string("CPU time"), cpu_ns / samples);
            let (id, mode, base) = (CPU_TIMER, TIMER_INTERRUPT, base::DECIMAL);
            self.definitions.push(Definition::InterruptGenerator {
                id,
                name,
                mode,
                base,
                exponent: -9,
                period,
            });
        }
        let offset = self.source.window_ns().start;
        let length = self.last_ns.saturating_sub(offset).saturating_add(1);
        let clock = Definition::ClockProperties {
            ticks_per_second: 1_000_000_000,
            offset,
            length,
            realtime_ns: u64::MAX,
        };
        [clock].into_iter().chain(self.definitions).chain(self.metrics).collect()
    }
}

/// A process and its definitions.
#[derive(Clone, Copy)]
pub(super) struct Unit<'a> {
    pub process: &'a Process,
    pub peer: Option<Peer>,
    pub group: u32,
    pub node: u32,
}
