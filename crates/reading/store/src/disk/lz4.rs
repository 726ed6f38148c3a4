//! Decoding an LZ4 block.
//!
//! Planes consist largely of short patterns that repeat many times. `lz4_flex` copies those a byte
//! at a time, which costs more than all the rest of a report.

/// Short copies move this many bytes whatever their length, since a fixed size needs no branches.
const STRIDE: usize = 32;

/// `None` unless `block` holds exactly `length` bytes.
pub(super) fn inflate<'a>(
    mut block: &[u8],
    length: usize,
    buffer: &'a mut Vec<u8>,
) -> Option<&'a [u8]> {
    let (out, mut at) = (sized(buffer, length + STRIDE), 0);
    loop {
        let token = *block.split_off_first()?;
        let literals = extended(token >> 4, &mut block).filter(|count| at + count <= length)?;
        match block.first_chunk::<STRIDE>() {
            Some(stride) if literals <= STRIDE => out[at..at + STRIDE].copy_from_slice(stride),
            _ => out[at..at + literals].copy_from_slice(block.get(..literals)?),
        }
        at += literals;
        let Some((distance, rest)) = block[literals..].split_first_chunk() else {
            return (block.len() == literals && at == length).then_some(&out[..length]);
        };
        block = rest;
        let from = at.checked_sub(u16::from_le_bytes(*distance).into())?;
        let end = at + 4 + extended(token & 15, &mut block)?;
        if from == at || end > length {
            return None;
        }
        // All from `from` to `at` repeats the pattern, so each copy can be twice the last.
        while at < end {
            let count = (end - at).min(at - from);
            if count <= STRIDE {
                out.copy_within(from..from + STRIDE, at);
            } else {
                out.copy_within(from..from + count, at);
            }
            at += count;
        }
    }
}

/// A length of 15 goes on in the following bytes, up to one that is not 255.
#[inline(always)]
fn extended(nibble: u8, block: &mut &[u8]) -> Option<usize> {
    let (mut length, mut goes_on) = (usize::from(nibble), nibble == 15);
    while goes_on {
        let byte = *block.split_off_first()?;
        (length, goes_on) = (length + usize::from(byte), byte == 255);
    }
    Some(length)
}

/// The first `length` bytes of `buffer`, which only ever grows.
pub(super) fn sized(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if buffer.len() < length {
        buffer.resize(length, 0);
    }
    &mut buffer[..length]
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Patterns on both sides of [`STRIDE`], some alone and some repeated.
    fn plain() -> impl Strategy<Value = Vec<u8>> {
        let pattern =
            prop_oneof![vec(0..3u8, 1..5), vec(any::<u8>(), 1..70), vec(any::<u8>(), 300)];
        let run = (pattern, prop_oneof![1..3usize, 1..200usize]);
        vec(run.prop_map(|(pattern, times)| pattern.repeat(times)), 0..12)
            .prop_map(|runs| runs.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_block_gives_its_bytes_at_its_own_length_only(plain in plain()) {
            let (block, mut buffer) = (lz4_flex::block::compress(&plain), vec![0xaa; 1000]);
            prop_assert_eq!(inflate(&block, plain.len(), &mut buffer), Some(&plain[..]));
            for length in [plain.len() + 1, plain.len().checked_sub(1).unwrap_or(9)] {
                prop_assert_eq!(inflate(&block, length, &mut buffer), None);
            }
        }

        #[test]
        fn a_changed_block_is_read_as_the_library_reads_it(
            plain in plain(),
            changes in vec((any::<Index>(), prop_oneof![any::<u8>(), Just(0), Just(255)]), 20),
        ) {
            let block = lz4_flex::block::compress(&plain);
            for (place, byte) in changes {
                let (mut changed, at) = (block.clone(), place.index(block.len()));
                changed[at] = byte;
                for block in [&changed[..], &changed[..at]] {
                    let theirs = lz4_flex::block::decompress(block, plain.len()).ok();
                    let theirs = theirs.as_deref().filter(|bytes| bytes.len() == plain.len());
                    let mut buffer = Vec::new();
                    prop_assert_eq!(inflate(block, plain.len(), &mut buffer), theirs);
                }
            }
        }
    }
}
