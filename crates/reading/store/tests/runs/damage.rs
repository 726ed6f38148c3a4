//! Damage costs the chunks that it touches and no others, and never goes unreported.

use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use skewline_format::chunk::{self, HEADER_BYTES, Stream};
use skewline_format::files::{LIVE_SUFFIX, LOG_SUFFIX, TRACE_SUFFIX};

use crate::synthetic::{Folder, Synthetic, chunks_of, key, seeded, synthetic};

#[derive(Clone, Copy, Debug)]
enum Harm {
    FlipBit(u8),
    /// As when blocks never reached the disk.
    Zero(usize),
    Remove(usize),
    Insert(usize),
    CutEnd,
}

fn harm() -> impl Strategy<Value = Harm> {
    let bytes = || prop_oneof![1..8usize, 1..600usize];
    prop_oneof![
        (0..8u8).prop_map(Harm::FlipBit),
        bytes().prop_map(Harm::Zero),
        bytes().prop_map(Harm::Remove),
        bytes().prop_map(Harm::Insert),
        Just(Harm::CutEnd),
    ]
}

impl Harm {
    /// Returns the part of the old file that is touched.
    fn apply(self, folder: &Folder, suffix: &str, place: Index) -> Range<usize> {
        let mut file = folder.read(suffix);
        let at = place.index(file.len());
        let touched = at..file.len().min(match self {
            Harm::FlipBit(_) => at + 1,
            Harm::Zero(bytes) | Harm::Remove(bytes) => at + bytes,
            Harm::Insert(_) => at,
            Harm::CutEnd => usize::MAX,
        });
        match self {
            Harm::FlipBit(bit) => file[at] ^= 1 << bit,
            Harm::Zero(_) => file[touched.clone()].fill(0),
            Harm::Remove(_) | Harm::CutEnd => drop(file.drain(touched.clone())),
            // Markers that start no header are the hardest filling to skip.
            Harm::Insert(bytes) => {
                drop(file.splice(at..at, chunk::MARKER.into_iter().cycle().take(bytes)))
            }
        }
        folder.write(suffix, &file);
        touched
    }
}

fn check(synthetic: &Synthetic, folder: &Folder, suffix: &str, harm: Harm, place: Index) {
    let (written, chunks) = (synthetic.contents(), chunks_of(&folder.read(suffix)));
    let mut touched = harm.apply(folder, suffix, place);
    // A scan follows sizes and reads no payloads. If a shortened chunk's size leads exactly to a
    // later header, it passes over the chunks in between, and only reports them.
    let ends = || chunks.iter().map(|(_, span)| span.end);
    if let Harm::Remove(bytes) = harm
        && let Some(end) = ends().find(|&end| end > touched.start)
        && ends().any(|later| later == end + bytes)
    {
        touched.end = end + bytes;
    }
    // The first reader of a log finishes it, and the second must learn the same from the trace.
    for opened in [folder.open(), folder.open()] {
        assert!(opened.contents.iter().all(|(key, payload)| written.get(key) == Some(payload)));
        for lost in written.keys().filter(|key| !opened.contents.contains_key(key)) {
            let (_, span) = chunks.iter().find(|(header, _)| key(header) == *lost).unwrap();
            assert!(span.start < touched.end && touched.start < span.end, "{lost:?} was intact");
            assert!(opened.is_damaged, "{lost:?} was lost silently");
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn in_a_log(synthetic in synthetic(), harm in harm(), place: Index) {
        check(&synthetic, &synthetic.write(false), LOG_SUFFIX, harm, place);
    }

    #[test]
    fn in_a_finished_file(synthetic in synthetic(), harm in harm(), place: Index) {
        let folder = synthetic.write(false);
        folder.open();
        check(&synthetic, &folder, TRACE_SUFFIX, harm, place);
    }

    #[test]
    fn a_torn_append_costs_nothing(synthetic in synthetic(), place: Index) {
        let folder = synthetic.write(true);
        let log = folder.read(LOG_SUFFIX);
        let (_, last) = chunks_of(&log).pop().unwrap();
        folder.write(LOG_SUFFIX, &log[..last.start + place.index(last.len())]);
        let opened = folder.open();
        prop_assert!(!opened.is_damaged);
        prop_assert_eq!(opened.contents, synthetic.contents());
    }

    /// Windows have no checksum, so only a cut is sure to be noticed.
    #[test]
    fn in_a_live_file(synthetic in synthetic(), harm in harm(), place: Index) {
        let (folder, written) = (synthetic.write(false), synthetic.contents());
        let logged = chunks_of(&folder.read(LOG_SUFFIX));
        harm.apply(&folder, LIVE_SUFFIX, place);
        let opened = folder.open();
        for key in logged[1..].iter().map(|(header, _)| key(header)) {
            prop_assert_eq!(opened.contents.get(&key), written.get(&key));
        }
        prop_assert!(opened.is_damaged || !matches!(harm, Harm::CutEnd));
    }

    /// With its checksums mended, the damage reaches the decompressor and the records.
    #[test]
    fn behind_valid_checksums(
        synthetic in synthetic(),
        suffix in select(&[LOG_SUFFIX, TRACE_SUFFIX][..]),
        changes in vec((any::<Index>(), any::<Index>(), any::<u8>()), 1..6),
    ) {
        let folder = synthetic.write(false);
        if suffix == TRACE_SUFFIX {
            folder.open();
        }
        let mut file = folder.read(suffix);
        let chunks = chunks_of(&file);
        for (which, place, byte) in changes {
            let chunk = &mut file[which.get(&chunks).1.clone()];
            chunk[place.index(chunk.len())] = byte;
            let payload = chunk::checksum(&chunk[HEADER_BYTES..]);
            chunk[56..60].copy_from_slice(&payload.to_le_bytes());
            let own = chunk::checksum(&chunk[..60]);
            chunk[60..64].copy_from_slice(&own.to_le_bytes());
        }
        folder.write(suffix, &file);
        folder.open();
    }
}

#[test]
fn a_short_chunk_does_not_hide_a_small_one_at_the_end_of_the_log() {
    let chunks = [400, 4, 4].map(|bytes| (Stream::EVENTS, 1, vec![0; bytes]));
    let folder = Synthetic { chunks: chunks.into() }.write(false);
    let mut log = folder.read(LOG_SUFFIX);
    log.drain(log.len() - 200..log.len() - 190);
    folder.write(LOG_SUFFIX, &log);
    let opened = folder.open();
    assert!(opened.is_damaged);
    assert_eq!(opened.contents.keys().map(|key| key.2).collect::<Vec<_>>(), [1, 2]);
}
