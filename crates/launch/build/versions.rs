//! The last step of `load_with_any_libc!`, which no linker can be told to take.

const DYNAMIC_SYMBOLS: usize = 11;
const NEEDED_VERSIONS: usize = 0x6fff_fffe;
const SYMBOL_VERSIONS: usize = 0x6fff_ffff;
const SECTION_BYTES: usize = 64;
const SYMBOL_BYTES: usize = 24;
const WEAK: u8 = 2;
const NO_VERSION: [u8; 2] = [1, 0];

fn number(file: &[u8], at: usize, bytes: usize) -> usize {
    file[at..at + bytes].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
}

/// The start and the size of the section of a kind.
fn section(file: &[u8], kind: usize) -> Option<(usize, usize)> {
    let mut headers =
        (0..number(file, 60, 2)).map(|index| number(file, 40, 8) + index * SECTION_BYTES);
    let header = headers.find(|header| number(file, header + 4, 4) == kind)?;
    Some((number(file, header + 24, 8), number(file, header + 32, 8)))
}

/// The entries of a list in which each has the distance to the next at `link`.
fn chain(file: &[u8], first: usize, link: usize) -> Vec<usize> {
    let next = |&at: &usize| Some(at + number(file, at + link, 4)).filter(|&next| next != at);
    std::iter::successors(Some(first), next).collect()
}

/// Takes the version off each weak import of an ELF file, and stops the file from asking for versions that
/// only those had. The loader fails if a library lacks a version, even that of a weak symbol.
pub fn strip_from_weak_imports(file: &mut [u8]) {
    let [Some((symbols, bytes)), Some((versions, _)), Some((needs, _))] =
        [DYNAMIC_SYMBOLS, SYMBOL_VERSIONS, NEEDED_VERSIONS].map(|kind| section(file, kind))
    else {
        return;
    };
    let mut used = Vec::new();
    for index in 0..bytes / SYMBOL_BYTES {
        let symbol = &file[symbols + index * SYMBOL_BYTES..];
        let (binding, is_import) = (symbol[4] >> 4, symbol[6..8] == [0, 0]);
        if binding == WEAK && is_import {
            file[versions + 2 * index..][..2].copy_from_slice(&NO_VERSION);
        }
        used.push(number(file, versions + 2 * index, 2));
    }
    for library in chain(file, needs, 12) {
        let asked = chain(file, library + number(file, library + 8, 4), 12);
        let (kept, spare): (Vec<_>, Vec<_>) =
            asked.into_iter().partition(|at| used.contains(&number(file, at + 6, 2)));
        // A spare entry gets the hash and the name of one that is kept.
        for (&from, to) in kept.iter().take(1).cycle().zip(spare) {
            file.copy_within(from..from + 4, to);
            file.copy_within(from + 8..from + 12, to + 8);
        }
    }
}
