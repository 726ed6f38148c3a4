//! Words and records.

use proptest::collection::vec;
use proptest::prelude::*;
use skewline_format::Ids;
use skewline_format::payload::{
    self, Decoder, EXIT, Event, MAX_RECORD_BYTES, MAX_WORD_REGION, MAX_WORD_TICKS, WORD_BYTES,
};
use skewline_format::record::{MAX_OPENING_DEPTH, MAX_SAMPLE_DEPTH, Record};

use crate::support::{Values, encoded, framed, kind_and_body, number, seeded, values};

fn event_of(record: Record) -> Event {
    match record {
        Record::Enter { region } => Event::Enter(region),
        record => Event::Record(record),
    }
}

fn call(region: u32) -> Event<'static> {
    if region == EXIT { Event::Exit } else { Event::Enter(region) }
}

/// `None` if the payload is malformed.
fn decoded(payload: &[u8]) -> Option<Vec<(u64, Event<'_>)>> {
    let mut decoder = Decoder::new(payload);
    let events = decoder.by_ref().collect();
    decoder.is_complete().then_some(events)
}

fn decoded_quickly(payload: &[u8]) -> Vec<(u64, Event<'_>)> {
    let (mut decoder, mut events) = (Decoder::new(payload), Vec::new());
    loop {
        decoder.words(|region, ticks| {
            events.push((ticks, call(region)));
            true
        });
        let Some(event) = decoder.next() else { return events };
        events.push(event);
    }
}

fn words() -> impl Strategy<Value = Vec<(u32, u64)>> {
    let region = prop_oneof![Just(EXIT), Just(MAX_WORD_REGION), 1..=MAX_WORD_REGION];
    vec((region, prop_oneof![Just(0), Just(MAX_WORD_TICKS), 0..=MAX_WORD_TICKS]), 0..40)
}

/// Every record, each after the same words.
fn mixture<'a>(values: &'a Values, words: &[(u32, u64)]) -> (Vec<u8>, Vec<(u64, Event<'a>)>) {
    let (mut payload, mut events) = (Vec::new(), Vec::new());
    for (record, &ticks) in values.records().into_iter().zip(values.numbers.iter().cycle()) {
        for &(region, ticks) in words {
            payload.extend(payload::word(region, ticks).to_le_bytes());
            events.push((ticks, call(region)));
        }
        payload.extend(encoded(&record, ticks));
        events.push((ticks, event_of(record)));
    }
    (payload, events)
}

fn is_known(kind: u8) -> bool {
    kind == 0 || decoded(&framed(kind, &[])) != Some(vec![(0, Event::Record(Record::Elapse {}))])
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn words_and_records_read_back(values in values(), words in words()) {
        let (payload, events) = mixture(&values, &words);
        prop_assert_eq!(&decoded_quickly(&payload), &events);
        prop_assert_eq!(decoded(&payload), Some(events));
    }

    #[test]
    fn a_decoded_record_encodes_to_the_same_bytes(values in values()) {
        for bytes in values.records().iter().map(|record| encoded(record, 0)) {
            for record in Decoder::new(&bytes).records() {
                prop_assert_eq!(&encoded(&record, 0), &bytes);
            }
        }
    }

    #[test]
    fn a_record_is_written_only_if_all_of_it_fits(values in values(), room in 0..300usize) {
        for record in values.records() {
            let length = encoded(&record, 1).len();
            prop_assert!(length.is_multiple_of(WORD_BYTES));
            for room in [room, length - 1, length] {
                let written = payload::encode(&record, 1, &mut vec![0; room]);
                prop_assert_eq!(written, (length <= room).then_some(length));
            }
        }
    }

    #[test]
    fn an_unknown_kind_only_carries_time(ticks in number(), fields in vec(any::<u8>(), 0..40)) {
        let body = [kind_and_body(&encoded(&Record::Elapse {}, ticks)).1, &fields].concat();
        for kind in (0..=u8::MAX).filter(|&kind| !is_known(kind)) {
            let payload = [framed(kind, &body), payload::word(7, 9).to_le_bytes().into()].concat();
            let expected = vec![(ticks, Event::Record(Record::Elapse {})), (9, Event::Enter(7))];
            prop_assert_eq!(decoded(&payload), Some(expected));
        }
    }

    #[test]
    fn added_fields_are_passed_over(values in values(), added in vec(any::<u8>(), 1..40)) {
        for record in values.records() {
            let bytes = encoded(&record, 3);
            let (kind, body) = kind_and_body(&bytes);
            let payload = [framed(kind, &[body, &added].concat()), vec![0; WORD_BYTES]].concat();
            prop_assert_eq!(decoded(&payload), Some(vec![(3, event_of(record)), (0, Event::Exit)]));
        }
    }

    #[test]
    fn a_cut_payload_gives_the_events_before_the_cut(
        values in values(), words in words(), cut: prop::sample::Index,
    ) {
        let (payload, events) = mixture(&values, &words);
        let before = decoded_quickly(&payload[..cut.index(payload.len())]);
        prop_assert!(before.len() < events.len() && events.starts_with(&before));
    }

    #[test]
    fn any_body_decodes_or_is_refused(
        body in vec(prop_oneof![any::<u8>(), 0..8u8, Just(0x80), Just(0xff)], 0..80),
    ) {
        for payload in (0..=u8::MAX).map(|kind| framed(kind, &body)) {
            // Encoding walks the lists, which are decoded only on demand.
            Decoder::new(&payload).records().for_each(|record| drop(encoded(&record, 0)));
        }
    }

    #[test]
    fn both_ways_through_any_bytes_agree(
        payload in vec(prop_oneof![any::<u8>(), 0..52u8, Just(0), Just(0xff)], 0..400),
    ) {
        prop_assert_eq!(decoded_quickly(&payload), Decoder::new(&payload).collect::<Vec<_>>());
    }
}

#[test]
fn the_tests_know_every_kind() {
    let values = Values { numbers: [0; _], texts: Default::default(), ids: Vec::new() };
    let tested: Vec<u8> =
        values.records().iter().map(|record| kind_and_body(&encoded(record, 0)).0).collect();
    assert_eq!(tested, (0..=u8::MAX).filter(|&kind| is_known(kind)).collect::<Vec<_>>());
}

#[test]
fn fields_that_an_older_record_lacks_are_zero_or_empty() {
    let record =
        Record::Module { id: 7, role: 0, path: b"", build_id: b"", size: 0, modified_ns: 0 };
    assert_eq!(decoded(&framed(24, &[5, 7])), Some(vec![(5, Event::Record(record))]));
}

#[test]
fn malformed_fields_are_refused() {
    let cases: [(&str, u8, &[u8]); 4] = [
        ("a number without an end", 9, &[0, 0x80]),
        ("a number of eleven bytes", 9, b"\0\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\0"),
        ("an id of 33 bits", 1, &[0, 0x80, 0x80, 0x80, 0x80, 0x10]),
        ("a string that passes the end", 32, &[0, 3, b'a', b'b']),
    ];
    for (case, kind, body) in cases {
        assert_eq!(decoded(&framed(kind, body)), None, "{case}");
    }
}

#[test]
fn the_longest_record_fits_and_a_longer_one_is_refused() {
    let (path, mut buffer) = ([b'a'; 0x10000], vec![0; 2 * MAX_RECORD_BYTES]);
    // The time step takes one byte of the body, and the string's length three.
    let longest = Record::Exec { path: &path[..0xffff - 4] };
    assert_eq!(encoded(&longest, 0).len(), MAX_RECORD_BYTES);
    assert_eq!(decoded(&encoded(&longest, 0)), Some(vec![(0, Event::Record(longest))]));
    assert_eq!(payload::encode(&Record::Exec { path: &path[..0xffff - 3] }, 0, &mut buffer), None);
}

#[test]
fn the_deepest_stacks_fit_a_record() {
    let ids = [u32::MAX; MAX_SAMPLE_DEPTH];
    let (regions, sites) = (Ids::Plain(&ids[..MAX_OPENING_DEPTH]), Ids::Plain(&ids));
    encoded(&Record::Opening { depth: u32::MAX, regions }, u64::MAX);
    let sample = Record::Sample { flags: 7, weight_ns: !0, excess_ns: i64::MIN, kept: 0, sites };
    encoded(&sample, u64::MAX);
}
