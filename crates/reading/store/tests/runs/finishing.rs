//! Finishing changes how a run is stored, and nothing that it says.

use proptest::prelude::*;
use skewline_format::chunk::{self, Codec, HEADER_BYTES, Header, Stream};
use skewline_format::files::{LIVE_SUFFIX, LOG_SUFFIX, TRACE_SUFFIX};
use skewline_format::payload;
use skewline_store::Fate;
use skewline_store::disk::plain_chunk;

use crate::synthetic::{Contents, EXIT_CODE, PID, Synthetic, chunks_of, key, seeded, synthetic};

/// Follows `docs/internals/format.md`, and shares no code with the store's reader.
fn unpacked(chunk: &[u8]) -> Vec<u8> {
    let header = Header::decode(chunk).unwrap();
    let stored = &chunk[HEADER_BYTES..][..header.stored_bytes as usize];
    assert_eq!(chunk::checksum(stored), header.checksum);
    let length = header.plain_bytes as usize;
    let inflated = || lz4_flex::block::decompress(stored, length).unwrap();
    match header.codec {
        Codec::PLAIN => stored.to_vec(),
        Codec::LZ4 => inflated(),
        Codec::PLANES_LZ4 => {
            let planes = inflated();
            (0..length).map(|at| planes[at % 4 * (length / 4) + at / 4]).collect()
        }
        codec => panic!("{codec:?} is not documented"),
    }
}

fn read_through_index(trace: &[u8]) -> Contents {
    let trailer = trace.len() - HEADER_BYTES - 8;
    let start = u64::from_le_bytes(unpacked(&trace[trailer..]).try_into().unwrap()) as usize;
    let parts = chunks_of(&trace[start..trailer]);
    let index: Vec<u8> =
        parts.into_iter().flat_map(|(_, at)| unpacked(&trace[start..][at])).collect();
    let entries = index.chunks(8 + HEADER_BYTES).map(|entry| {
        let (offset, header) = entry.split_first_chunk().unwrap();
        let chunk = &trace[u64::from_le_bytes(*offset) as usize..];
        assert!(chunk.starts_with(header));
        (key(&Header::decode(header).unwrap()), unpacked(chunk))
    });
    entries.filter(|((_, thread, _), _)| *thread != 0).collect()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_finished_run_reads_back(synthetic in synthetic(), is_appended: bool) {
        let folder = synthetic.write(is_appended);
        let opened = folder.open();
        prop_assert!(!folder.file(LOG_SUFFIX).exists() && !folder.file(LIVE_SUFFIX).exists());
        prop_assert_eq!(&opened.contents, &synthetic.contents());
        prop_assert_eq!(read_through_index(&folder.read(TRACE_SUFFIX)), synthetic.contents());
        prop_assert_eq!(opened.run.gaps.iter().collect::<Vec<_>>(), []);
        prop_assert_eq!(&opened.run.command, &["solver", "50%"]);
        let process = &opened.run.processes[0];
        prop_assert_eq!((process.pid, process.rank), (PID, Some(5)));
        prop_assert_eq!(process.fate, Fate::Exited(EXIT_CODE));
        let parents: Vec<_> = process.threads.iter().map(|thread| thread.parent).collect();
        prop_assert_eq!(parents, [None, Some(0), Some(1)]);
    }

    #[test]
    fn finishing_again_gives_the_same_file(synthetic in synthetic(), has_trace: bool) {
        let folder = synthetic.write(false);
        let unfinished = [LOG_SUFFIX, LIVE_SUFFIX].map(|suffix| (suffix, folder.read(suffix)));
        folder.open();
        let trace = folder.read(TRACE_SUFFIX);
        // The first attempt stopped before, or just after, it put the trace in place.
        unfinished.iter().for_each(|(suffix, bytes)| folder.write(suffix, bytes));
        if !has_trace {
            std::fs::remove_file(folder.file(TRACE_SUFFIX)).unwrap();
        }
        prop_assert_eq!(folder.open().contents, synthetic.contents());
        prop_assert_eq!(folder.read(TRACE_SUFFIX), trace);
        prop_assert!(!folder.file(LOG_SUFFIX).exists());
    }

    #[test]
    fn an_unknown_stream_is_kept_and_passed_over(synthetic in synthetic(), stream in 100u8..) {
        let folder = synthetic.write(false);
        let header = Header { stream: Stream(stream), thread: 1, ..Header::default() };
        folder.write(LOG_SUFFIX, &[folder.read(LOG_SUFFIX), plain_chunk(header, b"new")].concat());
        let opened = folder.open();
        prop_assert!(!opened.is_damaged);
        prop_assert_eq!(opened.contents, synthetic.contents());
        prop_assert_eq!(&read_through_index(&folder.read(TRACE_SUFFIX))[&key(&header)], b"new");
    }
}

#[test]
fn each_payload_gets_the_codec_that_suits_it() {
    let calls = (0..1000).flat_map(|step| payload::word(step % 2, 40).to_le_bytes());
    let chunks = vec![
        (Stream::EVENTS, 1, calls.collect()),
        (Stream::EVENTS, 1, vec![1, 2, 3, 4]),
        (Stream::SAMPLES, 1, vec![0; 4000]),
    ];
    let folder = Synthetic { chunks }.write(false);
    folder.open();
    let trace = folder.read(TRACE_SUFFIX);
    let headers = chunks_of(&trace).into_iter().map(|(header, _)| header);
    let codecs: Vec<_> = headers.filter(|header| header.thread == 1).map(|at| at.codec).collect();
    assert_eq!(codecs, [Codec::PLANES_LZ4, Codec::PLAIN, Codec::LZ4]);
    assert!(trace.len() < 2000);
}

#[test]
fn an_index_of_several_chunks_reads_back() {
    let chunk = |step| (Stream::EVENTS, 1, payload::word(1, step).to_le_bytes().to_vec());
    let synthetic = Synthetic { chunks: (0..9000).map(chunk).collect() };
    let folder = synthetic.write(false);
    let opened = folder.open();
    assert!(!opened.is_damaged && opened.contents == synthetic.contents());
    let chunks = chunks_of(&folder.read(TRACE_SUFFIX));
    assert!(chunks.iter().filter(|(header, _)| header.stream == Stream::INDEX).count() > 1);
}

#[test]
fn a_long_stream_is_listed_by_bundles_and_reads_whole() {
    let chunk = |index: u32| (Stream::EVENTS, 1 + index % 2, index.to_le_bytes().to_vec());
    let synthetic = Synthetic { chunks: (0..9000).map(chunk).collect() };
    let opened = synthetic.write(false).open();
    assert!(opened.contents == synthetic.contents() && !opened.is_damaged);
    let listed: usize =
        opened.run.processes[0].threads.iter().map(|thread| thread.events.len()).sum();
    assert!(listed < 9000 / 20, "{listed}");
}
