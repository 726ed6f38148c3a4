//! The last step of `load_with_any_libc!`, which no linker can be told to take.

const DYNAMIC_SYMBOLS: usize = 11;
const SYMBOL_VERSIONS: usize = 0x6fff_ffff;
const SECTION_BYTES: usize = 64;
const SYMBOL_BYTES: usize = 24;
const WEAK: u8 = 2;
const NO_VERSION: [u8; 2] = [1, 0];

/// Takes the version off each weak import of an ELF file. Before glibc 2.30, the loader fails even for
/// a weak symbol if the library that the version names lacks it.
pub fn strip_from_weak_imports(file: &mut [u8]) {
    let number = |at: usize, bytes: usize| {
        file[at..at + bytes].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
    };
    let section = |kind| {
        let mut headers = (0..number(60, 2)).map(|index| number(40, 8) + index * SECTION_BYTES);
        let header = headers.find(|header| number(header + 4, 4) == kind)?;
        Some((number(header + 24, 8), number(header + 32, 8)))
    };
    let (Some((symbols, bytes)), Some((versions, _))) =
        (section(DYNAMIC_SYMBOLS), section(SYMBOL_VERSIONS))
    else {
        return;
    };
    for index in 0..bytes / SYMBOL_BYTES {
        let symbol = &file[symbols + index * SYMBOL_BYTES..];
        let (binding, is_import) = (symbol[4] >> 4, symbol[6..8] == [0, 0]);
        if binding == WEAK && is_import {
            file[versions + 2 * index..][..2].copy_from_slice(&NO_VERSION);
        }
    }
}
