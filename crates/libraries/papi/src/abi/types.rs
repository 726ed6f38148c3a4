//! The header's structs. Pointers that are only handed out are held as addresses.

use std::ffi::c_void;

use super::{Array, Chars};

#[derive(Default)]
#[repr(C)]
pub struct EventInfo {
    pub code: i32,
    pub symbol: Chars<1024>,
    pub short_description: Chars<64>,
    pub description: Chars<1024>,
    pub component: i32,
    pub unit: Chars<64>,
    /// From `location` to `update_freq`. Zeros say: a running sum of a core, as a signed integer.
    pub nature: [i32; 6],
    pub term_count: i32,
    pub categories: i32,
    pub derivation: Chars<64>,
    pub postfix: Chars<256>,
    pub term_codes: [i32; 12],
    pub term_names: [Chars<256>; 12],
    pub note: Chars<1024>,
}

#[derive(Default)]
#[repr(C)]
pub struct ComponentInfo {
    pub name: Chars<128>,
    pub short_name: Chars<64>,
    pub description: Chars<128>,
    pub versions: [Chars<64>; 3],
    pub disabled_reason: Chars<1024>,
    pub disabled: i32,
    pub initialized: i32,
    pub index: i32,
    pub counters: i32,
    pub multiplexed_counters: i32,
    pub presets: i32,
    pub natives: i32,
    pub default_domain: i32,
    pub domains: i32,
    pub default_granularity: i32,
    pub granularities: i32,
    pub signal: i32,
    pub kind: i32,
    /// One array of 80, which is too long for `Default`.
    pub pmu_names: [[usize; 20]; 4],
    pub reserved: [i32; 8],
    pub features: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Cache {
    pub kind: i32,
    pub bytes: i32,
    pub line_bytes: i32,
    pub lines: i32,
    pub ways: i32,
}

#[derive(Default)]
#[repr(C)]
pub struct MemoryLevel {
    pub tlbs: [[i32; 4]; 6],
    pub caches: [Cache; 6],
}

#[derive(Default)]
#[repr(C)]
pub struct HardwareInfo {
    pub cpus_per_node: i32,
    pub threads_per_core: i32,
    pub cores_per_socket: i32,
    pub sockets: i32,
    pub nodes: i32,
    pub cpus: i32,
    pub vendor: i32,
    pub vendor_name: Chars<128>,
    pub model: i32,
    pub model_name: Chars<128>,
    pub revision: f32,
    pub cpuid_family: i32,
    pub cpuid_model: i32,
    pub cpuid_stepping: i32,
    pub max_mhz: i32,
    pub min_mhz: i32,
    pub level_count: i32,
    pub levels: [MemoryLevel; 4],
    pub is_virtual: i32,
    pub hypervisor: Chars<128>,
    pub hypervisor_version: Chars<128>,
    pub mhz: f32,
    pub clock_mhz: i32,
    pub reserved: [i32; 8],
}

#[derive(Default)]
#[repr(C)]
pub struct AddressMap {
    pub name: Chars<1024>,
    /// Each is a start and an end.
    pub text: [usize; 2],
    pub data: [usize; 2],
    pub bss: [usize; 2],
}

#[repr(C)]
pub struct ExecutableInfo {
    pub path: Chars<1024>,
    pub map: AddressMap,
}

#[repr(C)]
pub struct LibrariesInfo {
    pub maps: usize,
    pub count: i32,
}

pub type MemoryInfo = [i64; 12];

#[repr(C)]
pub struct AllThreads {
    pub count: i32,
    pub ids: Array<libc::c_ulong>,
    pub values: Array<usize>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct ProfileRange {
    pub buckets: usize,
    pub bytes: u32,
    pub start: usize,
    pub scale: u32,
}

pub type OverflowHandler = extern "C" fn(i32, usize, i64, *mut c_void);
pub type DebugHandler = extern "C" fn(i32) -> i32;

/// `PAPI_option_t`, with one member for each shape. Programs also pass a pointer to just the member
/// that they use, so this is never touched as a whole.
#[repr(C)]
pub union OptionValue {
    /// The members that are only integers, up to four.
    pub integers: [i32; 4],
    pub attach: Pair<i32, libc::c_ulong>,
    pub debug: Pair<i32, Option<DebugHandler>>,
    pub preload: [Pair<Chars<128>, u8>; 2],
    pub address: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<A, B>(pub A, pub B);

#[cfg(target_pointer_width = "64")]
const _: () = {
    assert!(size_of::<EventInfo>() == 6680 && size_of::<ComponentInfo>() == 2272);
    assert!(size_of::<HardwareInfo>() == 1480 && size_of::<ExecutableInfo>() == 2096);
    assert!(size_of::<OptionValue>() == 264 && size_of::<MemoryInfo>() == 96);
};
