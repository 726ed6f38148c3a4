//! Seeded changes to a run: to its records, before they get their checksums, and to its files.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use skewline_format::chunk::{self, HEADER_BYTES, Header, Stream};

use super::seed::{Field, Item, Rank};

/// One that may be a valid id, or lies at the edge of a type or a limit.
fn number(random: &mut Rng, old: u64) -> u64 {
    match random.u32(0..8) {
        0..3 => random.u64(0..8),
        3 => random.u64(0..32),
        4 => old.wrapping_add(random.u64(0..3)).wrapping_sub(1),
        5 => random.u64(..) >> random.u32(0..64),
        _ => {
            let bits = [8, 16, 24, 24, 31, 32, 32, 32, 62, 63, 63, 64, 64, 64][random.usize(0..14)];
            ((1u128 << bits) - random.u128(0..3)) as u64
        }
    }
}

fn renumber(random: &mut Rng, place: &mut u64) {
    *place = number(random, *place);
}

fn change_field(random: &mut Rng, field: &mut Field) {
    const TEXTS: [&[u8]; 9] = [
        b"",
        b" ",
        b"\xff\xc0\x80",
        b"\x1b[2J\n",
        b"L[(",
        b"omp ",
        b"acc ",
        b"MPI_",
        "日本".as_bytes(),
    ];
    match field {
        Field::Number(place) | Field::Wide(place) => renumber(random, place),
        Field::Text(text) => {
            text.truncate(random.usize(0..=text.len()));
            text.extend(
                TEXTS[random.usize(..TEXTS.len())].repeat([1, 1, 1, 2000][random.usize(0..4)]),
            );
        }
        Field::List(all) | Field::Values(all) if all.is_empty() || random.u32(0..4) == 0 => {
            all.resize_with(random.usize(0..9), || random.u64(0..5))
        }
        Field::List(all) | Field::Values(all) => {
            let at = random.usize(..all.len());
            renumber(random, &mut all[at]);
        }
    }
}

fn change_header(random: &mut Rng, header: &mut Header) {
    match random.u32(0..7) {
        0 => header.stream = Stream(random.u8(0..10)),
        1 => header.thread = number(random, header.thread.into()) as u32,
        2 => header.sequence = number(random, header.sequence.into()) as u32,
        3 => renumber(random, &mut header.first_ticks),
        4 => renumber(random, &mut header.last_ticks),
        5 => renumber(random, &mut header.sync.ticks),
        _ => renumber(random, &mut header.sync.monotonic_ns),
    }
}

pub fn change_records(random: &mut Rng, rank: &mut Rank) {
    let places: Vec<(usize, usize)> = (0..rank.chunks.len())
        .flat_map(|chunk| (0..rank.chunks[chunk].items.len()).map(move |item| (chunk, item)))
        .collect();
    let [(chunk, at), (other, other_at)] = [(); 2].map(|()| places[random.usize(..places.len())]);
    let foreign = rank.chunks[other].items[other_at].clone();
    let chunk = &mut rank.chunks[chunk];
    match (random.u32(0..24), &mut chunk.items[at]) {
        (0, _) => {
            let at = random.usize(..rank.outcome.len());
            renumber(random, &mut rank.outcome[at]);
        }
        (1 | 2, _) => change_header(random, &mut chunk.header),
        (3 | 4, _) => drop(chunk.items.remove(at)),
        (5 | 6, _) => chunk.items.insert(at, foreign),
        (7 | 8, item) => {
            let copies = vec![item.clone(); random.usize(1..5)];
            chunk.items.splice(at..at, copies);
        }
        (9, _) => {
            let to = random.usize(..chunk.items.len());
            chunk.items.swap(at, to);
        }
        (_, Item::Word { region }) => *region = random.u32(0..32),
        (10, Item::Record { kind, .. }) => {
            *kind = kind.wrapping_add(random.u8(0..9)).wrapping_sub(4)
        }
        (action, Item::Record { fields, .. }) => {
            let field = random.usize(..fields.len());
            change_field(random, &mut fields[field]);
            // Sums overflow only if a large number comes more than once.
            if action < 15 {
                let copies = vec![chunk.items[at].clone(); 2];
                chunk.items.splice(at..at, copies);
            }
        }
    }
}

/// Changes bytes of one file. In half the cases, the chunks then get valid checksums again.
pub fn change_file(random: &mut Rng, folder: &Path) {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let path = &paths[random.usize(..paths.len())];
    let mut bytes = fs::read(path).unwrap();
    let starts: Vec<usize> =
        (0..bytes.len()).filter(|&at| Header::decode(&bytes[at..]).is_some()).collect();
    for _ in 0..random.u32(1..4) {
        let at = random.usize(0..=bytes.len());
        let end = bytes.len().min(at + random.usize(1..9));
        match random.u32(0..8) {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(at..end)),
            2 => bytes[at..end].fill([0, 0xff][random.usize(0..2)]),
            _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = random.u8(..)),
        }
    }
    let mends = random.bool();
    for &start in starts.iter().filter(|_| mends) {
        let Some((header, rest)) =
            bytes.get_mut(start..).and_then(|all| all.split_at_mut_checked(HEADER_BYTES))
        else {
            break;
        };
        let stored_bytes = u32::from_le_bytes(header[16..20].try_into().unwrap()) as usize;
        header[56..60].copy_from_slice(
            &chunk::checksum(rest.get(..stored_bytes).unwrap_or(rest)).to_le_bytes(),
        );
        let own = chunk::checksum(&header[..60]);
        header[60..].copy_from_slice(&own.to_le_bytes());
    }
    fs::write(path, bytes).unwrap();
}
