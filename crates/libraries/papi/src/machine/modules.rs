//! Where the program and its libraries are loaded.

use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use crate::abi::*;
use crate::library;
use crate::shared::Shared;

/// The program comes first.
fn loaded() -> Vec<AddressMap> {
    let mut maps = Vec::new();
    skewline_sys::modules::for_each(|module| {
        let name = Chars::new(module.path().to_bytes());
        maps.push(AddressMap { name, ..extents(module.dlpi_addr, module.segments()) });
    });
    maps
}

fn extents(bias: u64, segments: &[libc::Elf64_Phdr]) -> AddressMap {
    let mut map = AddressMap::default();
    let extend = |extent: &mut [usize; 2], start, end| {
        *extent = [if extent[0] == 0 { start } else { extent[0] }, end]
    };
    for segment in segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD) {
        let [start, file_end, end] = [0, segment.p_filesz, segment.p_memsz]
            .map(|offset| bias.wrapping_add(segment.p_vaddr + offset) as usize);
        if segment.p_flags & libc::PF_X != 0 {
            extend(&mut map.text, start, end);
        } else if segment.p_flags & libc::PF_W != 0 {
            extend(&mut map.data, start, file_end);
            map.bss = [file_end, end];
        }
    }
    map
}

pub fn executable() -> &'static ExecutableInfo {
    static INFO: OnceLock<ExecutableInfo> = OnceLock::new();
    INFO.get_or_init(|| {
        let path = std::env::current_exe().unwrap_or_default();
        let name = Chars::new(path.file_name().unwrap_or_default().as_bytes());
        let map = loaded().into_iter().next().unwrap_or_default();
        ExecutableInfo {
            path: Chars::new(path.as_os_str().as_bytes()),
            map: AddressMap { name, ..map },
        }
    })
}

/// The maps stay valid until a later call finds that the libraries have changed.
pub fn libraries() -> *const LibrariesInfo {
    static LATEST: Shared<(LibrariesInfo, Vec<AddressMap>)> =
        Shared::new((LibrariesInfo { maps: 0, count: 0 }, Vec::new()));
    let fresh: Vec<_> = loaded()
        .into_iter()
        .filter(|map| map.name.bytes().contains(&b'/') && map.text[0] != 0)
        .collect();
    LATEST.with(|(info, maps)| {
        if !maps
            .iter()
            .map(|map| (map.text, map.name.0))
            .eq(fresh.iter().map(|map| (map.text, map.name.0)))
        {
            *maps = fresh;
            *info = LibrariesInfo { maps: maps.as_ptr() as usize, count: maps.len() as i32 };
        }
        &raw const *info
    })
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_get_executable_info() -> Option<&'static ExecutableInfo> {
    library::require_initialized().ok().map(|()| executable())
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_get_shared_lib_info() -> *const LibrariesInfo {
    library::require_initialized().map_or(std::ptr::null(), |()| libraries())
}
