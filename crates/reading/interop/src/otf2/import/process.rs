//! One process's file, and its ids. Each is defined at its first use.

use std::borrow::Cow;
use std::io;

use rustc_hash::FxHashMap;
use skewline_format::chunk::{Header, Stream};
use skewline_format::live::state;
use skewline_format::record::{MAX_SAMPLE_DEPTH, Record, clock, module_role, sample_flags};
use skewline_format::region::{self, Paradigm, Role};
use skewline_format::threads::region_flags::{CONSTRUCT, TASK};
use skewline_format::{Ids, SyncPoint};
use skewline_store::disk::Payloads;
use skewline_store::{Gaps, ProcessWriter};

use super::archive::{Archive, Clocks, NOT_IMPORTED};
use super::definitions::MAX_TEXT_BYTES;
use super::definitions::{Definitions, Region, Unit};
use super::streams::StreamWriter;
use crate::otf2::binding::constants::{UNDEFINED, paradigm, role};

/// The symbol and site that every stack starts with. Reports hide it, and because of it they do not
/// take the trace's own outermost frames for those of libc's start.
const FOOT: u32 = 1;
/// Stands among the archive's regions for the time from a fork until a member is at work.
pub(super) const OPENMP_RUNTIME: u32 = UNDEFINED - 1;
/// Any wall clock would do, since the trace's times are on one scale already.
const EPOCH_NS: u64 = 1 << 60;

/// The ids that are taken so far, by what they stand for.
struct Numbering<Key>(FxHashMap<Key, u32>);

impl<Key: Eq + std::hash::Hash> Numbering<Key> {
    fn new() -> Self {
        Numbering(FxHashMap::default())
    }

    /// The id, from 2, and whether it is new.
    fn of(&mut self, key: Key) -> (u32, bool) {
        let next = self.0.len() as u32 + 2;
        let id = *self.0.entry(key).or_insert(next);
        (id, id == next)
    }
}

pub(super) struct Process<'a, 'file> {
    pub archive: &'a Archive<'a>,
    pub unit: &'a Unit,
    pub file: &'a mut ProcessWriter<'file>,
    pub communicators: Communicators,
    /// The ticks of its first and last event.
    pub life: Option<[u64; 2]>,
    pub program: &'a str,
    pub exit_code: u32,
    pub cpu_ns: u64,
    /// Of its start and exit, and of unmeasured children.
    outside_cpu_ns: [u64; 2],
    pub gaps: Gaps,
    index: usize,
    /// Counts by message, for the gaps that may come with every event.
    losses: FxHashMap<&'static str, u64>,
    definitions: StreamWriter,
    names: StreamWriter,
    modules: Numbering<&'a str>,
    files: Numbering<&'a str>,
    /// By the archive's region. Each symbol has a site with the same id.
    symbols: Numbering<u32>,
    partial_site: Option<u32>,
    /// By the archive's region, and the path if it is a wrapped call.
    regions: Numbering<(u32, Option<u32>)>,
    /// By parent and site.
    paths: Numbering<(u32, u32)>,
    paths_by_context: FxHashMap<u32, u32>,
    /// By member and scope.
    series: Numbering<(u32, u32)>,
}

/// Tools name MPI's Fortran functions as the compiler does.
pub(super) fn name_of(definitions: &Definitions, region: u32) -> Cow<'_, str> {
    let stand_in = if region == OPENMP_RUNTIME { "[OpenMP]" } else { "[unknown]" };
    let Some(known) = definitions.regions.get(&region) else { return stand_in.into() };
    let name = definitions.text(known.name);
    let fortran = name.strip_prefix("mpi_").and_then(|rest| rest.strip_suffix('_'));
    match fortran.and_then(|rest| rest.split_at_checked(1)) {
        Some((first, rest)) => format!("MPI_{}{rest}", first.to_ascii_uppercase()).into(),
        None => name.into(),
    }
}

/// The flags of a region, if it is a construct or a call of threads or of CUDA.
pub(super) fn call_flags(region: &Region) -> Option<u32> {
    let openmp = |role| region::flags(Paradigm::OpenMp, role);
    Some(match (region.paradigm, region.role) {
        (paradigm::OPENMP, role::PARALLEL) => openmp(Role::Parallel) | CONSTRUCT,
        (paradigm::OPENMP, role::LOOP | role::SECTIONS..=role::MASTER) => {
            openmp(Role::Workshare) | CONSTRUCT
        }
        (paradigm::OPENMP, role::TASK | role::UNTIED_TASK) => openmp(Role::Task) | CONSTRUCT | TASK,
        (paradigm::OPENMP, role::ORDERED) => openmp(Role::Ordered),
        (paradigm::OPENMP, role::BARRIER) => openmp(Role::Barrier),
        (paradigm::OPENMP, role::IMPLICIT_BARRIER) => openmp(Role::ImplicitBarrier),
        (paradigm::OPENMP, role::CRITICAL | role::TASK_WAIT | role::WRAPPER) => {
            openmp(Role::Synchronisation)
        }
        (paradigm::OPENMP, _) => openmp(Role::Code) | CONSTRUCT,
        (paradigm::PTHREAD, _) => region::flags(Paradigm::Threads, Role::Synchronisation),
        (paradigm::CUDA, role::ARTIFICIAL) => region::flags(Paradigm::Cuda, Role::Flush),
        (paradigm::CUDA, role::WRAPPER) => 0,
        _ => return None,
    })
}

impl<'a, 'file> Process<'a, 'file> {
    pub fn new(
        archive: &'a Archive<'a>,
        index: usize,
        file: &'a mut ProcessWriter<'file>,
        gaps: Gaps,
    ) -> io::Result<Self> {
        let (all, unit) = (&archive.definitions, &archive.definitions.processes[index]);
        let mut process = Process {
            archive,
            unit,
            file,
            communicators: Communicators::default(),
            life: None,
            program: all.text(unit.name),
            exit_code: 0,
            cpu_ns: 0,
            outside_cpu_ns: [0; 2],
            gaps,
            index,
            losses: FxHashMap::default(),
            definitions: StreamWriter::new(Stream::DEFINITIONS, 0),
            names: StreamWriter::new(Stream::NAMES, 0),
            modules: Numbering::new(),
            files: Numbering::new(),
            symbols: Numbering::new(),
            partial_site: None,
            regions: Numbering::new(),
            paths: Numbering::new(),
            paths_by_context: FxHashMap::default(),
            series: Numbering::new(),
        };
        let (name, signature) = (b"[skewline]", b"");
        process.name(&Record::Symbol { id: FOOT, module: 0, name, signature, file: 0, line: 0 })?;
        process.name(&Record::SiteFrames { site: FOOT, frames: Ids::Plain(&[FOOT, 0, 0]) })?;
        process.define(&Record::CallPath { id: FOOT, parent: 0, site: FOOT })?;
        for (id, member) in (1..).zip(&all.counters) {
            let member = &all.members[member];
            let [name, unit] = [member.name, member.unit].map(|text| all.text(text).as_bytes());
            let unit = if unit == b"#" { b"" } else { unit };
            process.define(&Record::Counter { id, name, unit, period: 0 })?;
        }
        Ok(process)
    }

    pub fn define(&mut self, record: &Record) -> io::Result<()> {
        self.definitions.record(self.file, 0, record)
    }

    fn name(&mut self, record: &Record) -> io::Result<()> {
        self.names.record(self.file, 0, record)
    }

    pub fn lose(&mut self, count: u64, message: &'static str) {
        if count > 0 {
            *self.losses.entry(message).or_default() += count;
        }
    }

    /// The symbol of one of the archive's regions, which is also its site.
    fn symbol(&mut self, region: u32) -> io::Result<u32> {
        let (id, is_new) = self.symbols.of(region);
        if !is_new {
            return Ok(id);
        }
        let (all, is_ours) = (&self.archive.definitions, self.archive.is_ours);
        let (mut module, mut file, mut line, mut signature) = (0, 0, 0, "");
        match all.regions.get(&region) {
            Some(known) => {
                if is_ours {
                    module = self.module(all.text(known.description))?;
                    signature = all.text(known.canonical);
                }
                // Without a line, the file is often only the tool's word for the region's kind.
                if is_ours || known.line != 0 {
                    (file, line) = (self.source_file(all.text(known.file))?, known.line);
                }
            }
            None if region == OPENMP_RUNTIME => {}
            None => self.lose(1, "regions are not defined in the trace, and are under [unknown]"),
        }
        let name = if is_ours {
            all.regions.get(&region).map_or("[unknown]", |known| all.text(known.name)).into()
        } else {
            name_of(all, region)
        };
        // A cut falls between characters, which have up to four bytes.
        if !is_ours && name.len() + 4 > MAX_TEXT_BYTES {
            self.lose(1, "names of regions end after 16 KiB, and those that start alike are one");
        }
        if name == "[partial stack]" {
            self.partial_site = Some(id);
        }
        let (name, signature) = (name.as_bytes(), signature.as_bytes());
        self.name(&Record::Symbol { id, module, name, signature, file, line })?;
        self.name(&Record::SiteFrames { site: id, frames: Ids::Plain(&[id, 0, 0]) })?;
        Ok(id)
    }

    fn module(&mut self, name: &'a str) -> io::Result<u32> {
        let (id, is_new) = if name.is_empty() { (0, false) } else { self.modules.of(name) };
        if is_new {
            let (role, path) = (module_role::PROGRAM, name.as_bytes());
            self.define(&Record::Module {
                id,
                role,
                path,
                build_id: b"",
                size: 0,
                modified_ns: 0,
            })?;
        }
        Ok(id)
    }

    fn source_file(&mut self, path: &'a str) -> io::Result<u32> {
        let (id, is_new) = if path.is_empty() { (0, false) } else { self.files.of(path) };
        if is_new {
            self.name(&Record::File { id, path: path.as_bytes() })?;
        }
        Ok(id)
    }

    /// With a `path`, it is a wrapped call.
    pub fn region(&mut self, region: u32, path: Option<u32>) -> io::Result<u32> {
        let (id, is_new) = self.regions.of((region, path));
        if !is_new {
            return Ok(id);
        }
        let all = &self.archive.definitions;
        if let Some(path) = path {
            // A construct's name has its place in the source already, and must not get a second.
            let (name, known) = (name_of(all, region), all.regions.get(&region));
            let is_placed = name.starts_with("omp ") || name.starts_with("acc ");
            let flags = match (known.and_then(call_flags), known.map(|known| known.role)) {
                (Some(flags), _) => flags,
                (_, Some(role::CODE)) if self.archive.is_ours => CONSTRUCT,
                _ => 0,
            };
            let name = if is_placed { b"[unknown]" } else { name.as_bytes() };
            self.define(&Record::CallRegion { id, name, path, flags })?;
        }
        let symbol = self.symbol(region)?;
        self.name(&Record::RegionSymbol { region: id, symbol })?;
        Ok(id)
    }

    /// The path `parent`, or the empty one, and then one of the archive's regions.
    pub fn path(&mut self, parent: Option<u32>, region: u32) -> io::Result<u32> {
        let site = self.symbol(region)?;
        self.link(parent.unwrap_or(FOOT), site)
    }

    fn link(&mut self, parent: u32, site: u32) -> io::Result<u32> {
        let (id, is_new) = self.paths.of((parent, site));
        if is_new {
            self.define(&Record::CallPath { id, parent, site })?;
        }
        Ok(id)
    }

    /// Outermost first. The limit on the depth also ends a circle of parents.
    fn sites_of(&mut self, context: u32) -> io::Result<Vec<u32>> {
        let contexts = &self.archive.definitions.contexts;
        let mut links = std::iter::successors(contexts.get(&context), |(_, up)| contexts.get(up));
        let regions =
            links.by_ref().take(MAX_SAMPLE_DEPTH - 1).map(|&(region, _)| self.symbol(region));
        let mut sites = regions.chain([Ok(FOOT)]).collect::<io::Result<Vec<_>>>()?;
        sites.reverse();
        self.lose(
            links.take(1).count() as u64,
            "stacks of more than 6,000 frames lack their outer ones",
        );
        Ok(sites)
    }

    /// A sample's sites and flags. Two of the frames that an export has stand for flags.
    pub fn stack_of(&mut self, context: u32) -> io::Result<(Vec<u32>, u32)> {
        let all = &self.archive.definitions;
        let (context, mut flags) = match all.contexts.get(&context) {
            Some(&(region, up)) if up != UNDEFINED && name_of(all, region) == "[kernel]" => {
                (up, sample_flags::KERNEL)
            }
            _ => (context, 0),
        };
        let mut sites = self.sites_of(context)?;
        if sites.get(1).is_some_and(|&site| Some(site) == self.partial_site) {
            flags |= sample_flags::PARTIAL;
            sites.drain(..2);
        } else if sites.len() == 2 {
            // A lone frame is always kept, and after the foot it might pass for the runtime's errand.
            sites.remove(0);
        }
        Ok((sites, flags))
    }

    /// Whether the context is one under which an export has put CPU time from outside any thread.
    pub fn take_outside_time(&mut self, context: u32, weight_ns: u64) -> bool {
        let all = &self.archive.definitions;
        let name = all.contexts.get(&context).map(|&(region, _)| name_of(all, region));
        let index = ["[start and exit]", "[unmeasured]"]
            .iter()
            .position(|&own| name.as_deref() == Some(own));
        let total_ns = index.map(|index| &mut self.outside_cpu_ns[index]);
        total_ns.map(|total_ns| *total_ns = total_ns.saturating_add(weight_ns)).is_some()
    }

    pub fn path_of(&mut self, context: u32) -> io::Result<u32> {
        if let Some(&path) = self.paths_by_context.get(&context) {
            return Ok(path);
        }
        let path =
            self.sites_of(context)?[1..].iter().try_fold(FOOT, |up, &site| self.link(up, site))?;
        self.paths_by_context.insert(context, path);
        Ok(path)
    }

    /// `None` if the member is not defined, or not as the format allows.
    pub fn series(&mut self, member: u32, scope: u32) -> io::Result<Option<u32>> {
        let all = &self.archive.definitions;
        let Some(known) = all.members.get(&member) else { return Ok(None) };
        let Some(flags) = known.shape.flags() else { return Ok(None) };
        let (id, is_new) = self.series.of((member, scope));
        if is_new {
            let [name, unit, group] =
                [known.name, known.unit, known.description].map(|text| all.text(text).as_bytes());
            let (group, exponent) =
                (if self.archive.is_ours { group } else { b"" }, known.exponent);
            self.define(&Record::Series { id, name, unit, group, flags, scope, exponent })?;
        }
        Ok(Some(id))
    }

    /// Returns its gaps.
    pub fn finish(mut self) -> io::Result<Gaps> {
        for (message, count) in std::mem::take(&mut self.losses) {
            self.gaps.add(NOT_IMPORTED, count, message);
        }
        let gaps = std::mem::take(&mut self.gaps);
        for gap in gaps.iter() {
            let (kind, message) = (gap.kind.as_bytes(), gap.message.as_bytes());
            self.define(&Record::Gap { kind, count: gap.count, message })?;
        }
        if let [start_and_exit_ns, children_ns] = self.outside_cpu_ns
            && start_and_exit_ns | children_ns != 0
        {
            let own_ns = self.cpu_ns.saturating_add(start_and_exit_ns);
            self.define(&Record::CpuClocks { own_ns, children_ns })?;
        }
        self.definitions.flush(self.file)?;
        self.names.flush(self.file)?;
        // Without a thread or an identity, a reader takes only the gaps of this file.
        if let Some(life) = self.life {
            self.write_identity(life)?;
        }
        Ok(gaps)
    }

    fn write_identity(&mut self, [start_ticks, end_ticks]: [u64; 2]) -> io::Result<()> {
        let pid = self.index as u32 + 1;
        let identity = Record::Identity {
            host: self.archive.definitions.host_of(self.unit).as_bytes(),
            boot_id: b"",
            pid_namespace: 0,
            pid,
            parent_pid: 0,
            birth: 0,
            image: 0,
            rank: self.unit.rank.map_or(-1, i64::from),
            program: self.program.as_bytes(),
            clock: clock::MONOTONIC_NS,
            realtime_ns: EPOCH_NS + start_ticks,
            time_namespace: match self.archive.clocks {
                Clocks::None if self.unit.rank.is_some() => pid.into(),
                Clocks::OfEachHost => self.unit.node.into(),
                _ => 0,
            },
        };
        let outcome = Record::Outcome {
            state: state::EXITED,
            exit_code: self.exit_code,
            end_ticks,
            end_monotonic_ns: end_ticks,
            cpu_ns: self.cpu_ns,
            used_cpu_ns: 0,
            lost_events: 0,
            unmatched_exits: 0,
            failure: 0,
            failure_ticks: 0,
        };
        let sync = SyncPoint { ticks: start_ticks, monotonic_ns: start_ticks };
        [identity, outcome].iter().try_for_each(|record| {
            let mut payloads = Payloads::default();
            payloads.push(record);
            self.file
                .add(Header { stream: Stream::PROCESS, sync, ..Header::default() }, &payloads.0[0])
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Handle {
    Communicator(u32),
    Window(u32),
}

pub(super) struct Local {
    pub id: u32,
    /// The rank here of each rank of the world, if the events give those.
    pub ranks: Option<FxHashMap<u32, u32>>,
}

/// Those that a process has used; `None` if the archive does not define it as one of MPI.
#[derive(Default)]
pub(super) struct Communicators(pub FxHashMap<Handle, Option<Local>>);
