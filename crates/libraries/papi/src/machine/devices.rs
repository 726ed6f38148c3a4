//! The `sysdetect` component. It describes CPUs, and says that it does not look for GPUs.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};

use super::hardware::{self, NODES};
use super::{field, leading_number, read_list, read_text};
use crate::abi::*;
use crate::status::{Result, number, require, status};

pub enum Value {
    Number(i32),
    Text(&'static CStr),
}

impl Value {
    fn of<const N: usize>(chars: &'static Chars<N>) -> Value {
        Value::Text(CStr::from_bytes_until_nul(&chars.0).unwrap_or_default())
    }

    /// # Safety
    /// `place` is null, or points to the type that the attribute's name gives.
    unsafe fn store(self, place: *mut c_void) -> Result<()> {
        require(!place.is_null(), EINVAL)?;
        // SAFETY: the caller vouches for the type.
        unsafe {
            match self {
                Value::Number(number) => place.cast::<i32>().write(number),
                Value::Text(text) => place.cast::<*const c_char>().write(text.as_ptr()),
            }
        }
        Ok(())
    }
}

/// A handle is the id of its kind plus one, so that none is null.
fn kind_of(handle: usize) -> Result<i32> {
    require((1..=DEV_TYPE_ID__MAX_NUM as usize).contains(&handle), EINVAL)
        .map(|()| handle as i32 - 1)
}

pub fn kind_attribute(handle: usize, attribute: i32) -> Result<Value> {
    let (kind, cpu) = (kind_of(handle)?, hardware::info());
    Ok(match (attribute, kind) {
        (DEV_TYPE_ATTR__INT_PAPI_ID, _) => Value::Number(kind),
        (DEV_TYPE_ATTR__INT_VENDOR_ID, DEV_TYPE_ID__CPU) => Value::Number(cpu.vendor),
        (DEV_TYPE_ATTR__INT_COUNT, DEV_TYPE_ID__CPU) => Value::Number(1),
        (DEV_TYPE_ATTR__INT_VENDOR_ID | DEV_TYPE_ATTR__INT_COUNT, _) => Value::Number(0),
        (DEV_TYPE_ATTR__CHAR_NAME, DEV_TYPE_ID__CPU) => Value::of(&cpu.vendor_name),
        (DEV_TYPE_ATTR__CHAR_NAME, DEV_TYPE_ID__CUDA) => Value::Text(c"NVIDIA"),
        (DEV_TYPE_ATTR__CHAR_NAME, _) => Value::Text(c"AMD/ATI"),
        (DEV_TYPE_ATTR__CHAR_STATUS, DEV_TYPE_ID__CPU) => Value::Text(c"Available"),
        (DEV_TYPE_ATTR__CHAR_STATUS, _) => Value::Text(c"This library does not look for GPUs"),
        _ => return Err(ENOSUPP.into()),
    })
}

/// These attributes come in fours: each property for L1 code, L1 data, L2 and L3.
fn cache_attribute(offset: usize) -> i32 {
    let (level, kind) =
        [(0, MH_TYPE_INST), (0, MH_TYPE_DATA), (1, MH_TYPE_DATA), (2, MH_TYPE_DATA)][offset % 4];
    let cache = hardware::info().levels[level].caches.iter().find(|cache| cache.kind & kind != 0);
    cache.map_or(0, |cache| [cache.bytes, cache.line_bytes, cache.lines, cache.ways][offset / 4])
}

/// For the attributes about NUMA, `id` is a node or a CPU.
pub fn attribute(handle: usize, id: i32, attribute: i32) -> Result<Value> {
    require(kind_of(handle)? == DEV_TYPE_ID__CPU, ENOSUPP)?;
    let cpu = hardware::info();
    let cpus_of = |node: i32| read_list(&format!("{NODES}/node{node}/cpulist"));
    Ok(Value::Number(match attribute {
        DEV_ATTR__CPU_CHAR_NAME => return Ok(Value::of(&cpu.model_name)),
        DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE..=DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC => {
            cache_attribute((attribute - DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE) as usize)
        }
        DEV_ATTR__CPU_UINT_SOCKET_COUNT => cpu.sockets,
        DEV_ATTR__CPU_UINT_NUMA_COUNT => cpu.nodes,
        DEV_ATTR__CPU_UINT_CORE_COUNT => cpu.cores_per_socket,
        DEV_ATTR__CPU_UINT_THREAD_COUNT => cpu.cpus,
        DEV_ATTR__CPU_UINT_FAMILY => cpu.cpuid_family,
        DEV_ATTR__CPU_UINT_MODEL => cpu.cpuid_model,
        DEV_ATTR__CPU_UINT_STEPPING => cpu.cpuid_stepping,
        DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE => {
            let kib = field(&read_text(format!("{NODES}/node{id}/meminfo")), "MemTotal")
                .map(leading_number);
            (kib.ok_or(EINVAL)? / 1024) as i32
        }
        DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY => {
            let mut nodes = read_list(&format!("{NODES}/online")).into_iter();
            nodes.find(|&node| cpus_of(node).contains(&id)).ok_or(EINVAL)?
        }
        DEV_ATTR__CPU_UINT_THR_PER_NUMA => cpus_of(id).len() as i32,
        _ => return Err(ENOSUPP.into()),
    }))
}

/// Each call gives the next of the chosen kinds. After the last it fails once, and starts again.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_enum_dev_type(kinds: i32, handle: Out<usize>) -> i32 {
    thread_local! {
        static NEXT_KIND: Cell<i32> = const { Cell::new(0) };
    }
    number(|| {
        let mut rest = NEXT_KIND.take()..DEV_TYPE_ID__MAX_NUM;
        let found = if kinds == DEV_TYPE_ENUM__FIRST {
            Some(0)
        } else {
            rest.find(|kind| kinds >> kind & 1 != 0)
        };
        let Some(kind) = found else { return Ok(EINVAL) };
        NEXT_KIND.set(kind + 1);
        handle.set(kind as usize + 1).map(|()| OK)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PAPI_get_dev_type_attr(
    handle: usize,
    attribute: i32,
    value: *mut c_void,
) -> i32 {
    // SAFETY: the program passes the type that the attribute's name gives.
    status(|| unsafe { kind_attribute(handle, attribute)?.store(value) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PAPI_get_dev_attr(
    handle: usize,
    id: i32,
    wanted: i32,
    value: *mut c_void,
) -> i32 {
    // SAFETY: as above.
    status(|| unsafe { attribute(handle, id, wanted)?.store(value) })
}
