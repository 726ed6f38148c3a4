//! The tables that give the line of each instruction, in their three formats.

/// How far the line of the instruction at `offset`, in bytes, lies below its function's first. One
/// that has no line of its own gets that of the last one before it.
pub(super) fn distance(minor: u8, table: impl Iterator<Item = u8>, offset: usize) -> i64 {
    if minor >= 11 { in_locations(table, offset) } else { in_pairs(table, offset, minor == 10) }
}

/// A pair is a number of bytes and a change of the line. That comes before them, or in 3.9 after them.
fn in_pairs(mut table: impl Iterator<Item = u8>, offset: usize, changes_first: bool) -> i64 {
    let (mut distance, mut end) = (0, 0);
    while let (Some(bytes), Some(change)) = (table.next(), table.next().map(|it| it as i8)) {
        end += usize::from(bytes);
        if if changes_first { change != i8::MIN } else { end <= offset } {
            distance += i64::from(change);
        }
        if end > offset {
            break;
        }
    }
    distance
}

/// An entry starts with the only byte that has its top bit set, which gives its form and its length.
fn in_locations(mut table: impl Iterator<Item = u8>, offset: usize) -> i64 {
    let (mut distance, mut end) = (0, 0);
    while let Some(first) = table.find(|byte| byte & 0x80 != 0).filter(|_| end <= offset) {
        end += 2 * (usize::from(first & 7) + 1);
        distance += match first >> 3 & 15 {
            form @ 10..=12 => i64::from(form - 10),
            13 | 14 => signed_number(&mut table),
            _ => 0,
        };
    }
    distance
}

/// Six bits a byte, from the low end, and the sign first of all.
fn signed_number(table: &mut impl Iterator<Item = u8>) -> i64 {
    let mut number = 0;
    for (shift, byte) in (0..36).step_by(6).zip(table) {
        number |= i64::from(byte & 0x3f) << shift;
        if byte & 0x40 == 0 {
            break;
        }
    }
    if number & 1 == 0 { number >> 1 } else { -(number >> 1) }
}
