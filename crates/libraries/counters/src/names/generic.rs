//! The events that the kernel defines on every processor, under perf's names and libpfm4's.

use crate::{Domain, Encoding, Event, Result};

/// `config`, the names with the usual one first, and the description.
type Row = (u64, &'static str, &'static str);

#[rustfmt::skip]
const HARDWARE: [Row; 10] = [
    (0, "cycles cpu-cycles", "Processor cycles"),
    (1, "instructions", "Instructions retired"),
    (2, "cache-references", "Cache accesses, on most processors to the last level"),
    (3, "cache-misses", "Cache misses, on most processors in the last level"),
    (4, "branches branch-instructions", "Branches retired"),
    (5, "branch-misses", "Branches that were predicted wrongly"),
    (6, "bus-cycles", "Bus cycles"),
    (7, "stalled-cycles-frontend idle-cycles-frontend", "Cycles in which the front end stalled"),
    (8, "stalled-cycles-backend idle-cycles-backend", "Cycles in which the back end stalled"),
    (9, "ref-cycles ref-cpu-cycles", "Cycles at the nominal frequency"),
];

#[rustfmt::skip]
const SOFTWARE: [Row; 10] = [
    (0, "cpu-clock", "Time on a CPU by that CPU's clock, user and kernel mode alike"),
    (1, "task-clock", "Time on a CPU, user and kernel mode alike"),
    (2, "page-faults faults", "Page faults"),
    (3, "context-switches cs", "Context switches"),
    (4, "cpu-migrations migrations", "Moves to another CPU"),
    (5, "minor-faults page-faults-min", "Page faults that needed no disk"),
    (6, "major-faults page-faults-maj", "Page faults that waited for a disk"),
    (7, "alignment-faults", "Unaligned accesses that the kernel had to mend"),
    (8, "emulation-faults", "Instructions that the kernel had to emulate"),
    (11, "cgroup-switches", "Context switches to a task of another cgroup"),
];

/// In the kernel's order: name, description, and how many of the operations it has.
const CACHES: [(&str, &str, usize); 7] = [
    ("L1-dcache", "level 1 data cache", 3),
    ("L1-icache", "level 1 instruction cache", 1),
    ("LLC", "last-level cache", 3),
    ("dTLB", "data TLB", 3),
    ("iTLB", "instruction TLB", 1),
    ("branch", "branch predictor", 1),
    ("node", "local memory node", 3),
];
const OPERATIONS: [(&str, &str); 3] =
    [("load", "loads"), ("store", "stores"), ("prefetch", "prefetches")];

pub fn happens_only_in_kernel(encoding: Encoding) -> bool {
    encoding.kind == Encoding::SOFTWARE && matches!(encoding.config, 3 | 4 | 11)
}

fn rows() -> impl Iterator<Item = (u32, Row)> {
    let hardware = HARDWARE.into_iter().map(|row| (Encoding::HARDWARE, row));
    hardware.chain(SOFTWARE.into_iter().map(|row| (Encoding::SOFTWARE, row)))
}

fn event((kind, (config, names, description)): (u32, Row)) -> Event {
    let encoding = Encoding::of(kind, config);
    let event = Event::plain(names.split(' ').next().unwrap_or(names), description, encoding);
    match (kind, config) {
        (Encoding::SOFTWARE, 0 | 1) => Event { unit: "ns".into(), ..event },
        _ if happens_only_in_kernel(encoding) => event.confined_to(Domain::All),
        _ => event,
    }
}

fn cache_events() -> impl Iterator<Item = Event> {
    (0..).zip(CACHES).flat_map(|(cache_id, (cache, words, operations))| {
        (0..).zip(&OPERATIONS[..operations]).flat_map(move |(operation_id, (one, many))| {
            let encoding = |miss: u64| {
                Encoding::of(Encoding::CACHE, cache_id | operation_id << 8 | miss << 16)
            };
            [
                Event::plain(
                    &format!("{cache}-{many}"),
                    &format!("All {many} at the {words}"),
                    encoding(0),
                ),
                Event::plain(
                    &format!("{cache}-{one}-misses"),
                    &format!("The {many} that missed the {words}"),
                    encoding(1),
                ),
            ]
        })
    })
}

pub fn all() -> impl Iterator<Item = Event> {
    rows().map(event).chain(cache_events())
}

pub fn find(name: &str) -> Result<Option<Event>> {
    let lower = name.to_ascii_lowercase();
    let name = lower.strip_prefix("perf::").unwrap_or(&lower);
    let constant =
        ["perf_count_hw_", "perf_count_sw_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let name = constant.map_or_else(|| name.into(), |rest| rest.replace('_', "-"));
    let row = rows().find(|(_, (_, names, _))| names.split(' ').any(|known| known == name));
    Ok(row
        .map(event)
        .or_else(|| cache_events().find(|event| event.name.eq_ignore_ascii_case(&name))))
}
