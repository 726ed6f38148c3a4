//! The process's use of memory.

use super::{field, leading_number, read_text};
use crate::abi::*;
use crate::status::{require, status};

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_dmem_info(info: Out<MemoryInfo>) -> i32 {
    status(|| {
        let text = read_text("/proc/self/status");
        require(!text.is_empty(), ESYS)?;
        let kib = |key| field(&text, key).map_or(0, leading_number);
        // SAFETY: the call takes a number.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
        let shared = kib("RssFile") + kib("RssShmem");
        let [peak, size, resident, high_water_mark] =
            ["VmPeak", "VmSize", "VmRSS", "VmHWM"].map(kib);
        let [code, libraries, heap, locked, stack, tables] =
            ["VmExe", "VmLib", "VmData", "VmLck", "VmStk", "VmPTE"].map(kib);
        info.set([
            peak,
            size,
            resident,
            high_water_mark,
            shared,
            code,
            libraries,
            heap,
            locked,
            stack,
            page_bytes,
            tables,
        ])
    })
}
