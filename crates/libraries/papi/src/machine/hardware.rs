//! Processors and caches.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::OnceLock;

use super::{field, leading_number, read_list, read_text};
use crate::abi::*;
use crate::library;

const CPUS: &str = "/sys/devices/system/cpu";
pub const NODES: &str = "/sys/devices/system/node";

pub fn info() -> &'static HardwareInfo {
    static INFO: OnceLock<HardwareInfo> = OnceLock::new();
    INFO.get_or_init(describe)
}

fn describe() -> HardwareInfo {
    // The kernel makes this file up as it is read, which takes long on a large machine.
    let lines =
        File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
    let first_cpu = lines
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n");
    let text =
        |keys: &[&str]| keys.iter().find_map(|key| field(&first_cpu, key)).unwrap_or_default();
    let number = |keys: &[&str]| leading_number(text(keys)) as i32;
    let (vendor, vendor_name) = match (text(&["vendor_id"]), number(&["CPU implementer"])) {
        (name @ "GenuineIntel", _) => (VENDOR_INTEL, name),
        (name @ ("AuthenticAMD" | "HygonGenuine"), _) => (VENDOR_AMD, name),
        (name, 0) => (VENDOR_UNKNOWN, name),
        (_, implementer) => (implementer, "ARM"),
    };
    let mhz = |file| match leading_number(&read_text(format!("{CPUS}/cpu0/cpufreq/{file}"))) {
        0 => number(&["cpu MHz", "clock"]),
        khz => (khz / 1000) as i32,
    };
    let count = |path: String| read_list(&path).len().max(1) as i32;
    let (cpus, nodes) = (count(format!("{CPUS}/online")), count(format!("{NODES}/online")));
    let [per_core, per_socket] =
        ["thread", "core"].map(|unit| count(format!("{CPUS}/cpu0/topology/{unit}_siblings_list")));
    let (model, stepping) = (number(&["model", "CPU part"]), number(&["stepping", "CPU revision"]));
    let (max_mhz, (level_count, levels)) = (mhz("cpuinfo_max_freq"), caches());
    let is_virtual = text(&["flags"]).split(' ').any(|flag| flag == "hypervisor");
    HardwareInfo {
        cpus_per_node: (cpus / nodes).max(1),
        threads_per_core: per_core,
        cores_per_socket: (per_socket / per_core).max(1),
        sockets: (cpus / per_socket).max(1),
        nodes,
        cpus,
        vendor,
        vendor_name: Chars::new(vendor_name),
        model,
        model_name: Chars::new(text(&["model name", "cpu"])),
        revision: stepping as f32,
        cpuid_family: number(&["cpu family", "CPU architecture"]),
        cpuid_model: model,
        cpuid_stepping: stepping,
        max_mhz,
        min_mhz: mhz("cpuinfo_min_freq"),
        level_count,
        levels,
        is_virtual: is_virtual.into(),
        hypervisor: Chars::new(if is_virtual {
            read_text("/sys/class/dmi/id/sys_vendor")
        } else {
            String::new()
        }),
        mhz: max_mhz as f32,
        clock_mhz: max_mhz,
        ..HardwareInfo::default()
    }
}

/// The number of levels, and the levels.
fn caches() -> (i32, [MemoryLevel; 4]) {
    let (mut count, mut levels) = (0, <[MemoryLevel; 4]>::default());
    for index in 0.. {
        let text = |file| read_text(format!("{CPUS}/cpu0/cache/index{index}/{file}"));
        let number = |file| leading_number(&text(file)) as i32;
        let kind = match text("type").as_str() {
            "Data" => MH_TYPE_DATA,
            "Instruction" => MH_TYPE_INST,
            "Unified" => MH_TYPE_UNIFIED,
            _ => break,
        };
        let (level, bytes, line_bytes) =
            (number("level"), number("size").saturating_mul(1024), number("coherency_line_size"));
        let caches =
            levels.get_mut((level - 1) as usize).into_iter().flat_map(|level| &mut level.caches);
        if let Some(cache) = caches.into_iter().find(|cache| cache.kind == MH_TYPE_EMPTY) {
            let lines = bytes.checked_div(line_bytes).unwrap_or(0);
            *cache =
                Cache { kind, bytes, line_bytes, lines, ways: number("ways_of_associativity") };
            count = count.max(level);
        }
    }
    (count, levels)
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_get_hardware_info() -> Option<&'static HardwareInfo> {
    library::require_initialized().ok().map(|()| info())
}
