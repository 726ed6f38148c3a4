//! The headers of chunks and of the live file.

use proptest::collection::vec;
use proptest::prelude::*;
use skewline_format::SyncPoint;
use skewline_format::chunk::{self, Codec, HEADER_BYTES, Header, MAX_PAYLOAD_BYTES, Stream};
use skewline_format::live::{HeaderCopy, WindowCopy};

use crate::support::seeded;

prop_compose! {
    fn header()(
        [stream, codec]: [u8; 2],
        [thread, sequence, checksum]: [u32; 3],
        (stored_bytes, plain_bytes) in (0..=MAX_PAYLOAD_BYTES, 0..=MAX_PAYLOAD_BYTES),
        [first_ticks, last_ticks, ticks, monotonic_ns]: [u64; 4],
    ) -> Header {
        Header {
            stream: Stream(stream), codec: Codec(codec), thread, sequence, stored_bytes, plain_bytes,
            first_ticks, last_ticks, sync: SyncPoint { ticks, monotonic_ns }, checksum,
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_header_reads_back_whatever_follows(header in header(), rest in vec(any::<u8>(), 0..9)) {
        prop_assert_eq!(Header::decode(&[&header.encode(), &rest[..]].concat()), Some(header));
    }

    #[test]
    fn any_flipped_header_bit_is_noticed(header in header()) {
        for bit in 0..8 * HEADER_BYTES {
            let mut bytes = header.encode();
            bytes[bit / 8] ^= 1 << (bit % 8);
            prop_assert_eq!(Header::decode(&bytes), None, "bit {}", bit);
        }
    }

    #[test]
    fn any_flipped_payload_bit_is_noticed(mut payload in vec(any::<u8>(), 1..300)) {
        let header = Header::default().for_plain(&payload);
        for bit in 0..8 * payload.len() {
            payload[bit / 8] ^= 1 << (bit % 8);
            prop_assert_ne!(chunk::checksum(&payload), header.checksum, "bit {}", bit);
            payload[bit / 8] ^= 1 << (bit % 8);
        }
    }

    #[test]
    fn a_cut_header_is_refused(header in header(), length in 0..HEADER_BYTES) {
        prop_assert_eq!(Header::decode(&header.encode()[..length]), None);
    }

    #[test]
    fn an_oversized_payload_is_refused(header in header(), bytes in MAX_PAYLOAD_BYTES + 1..) {
        prop_assert_eq!(Header::decode(&Header { stored_bytes: bytes, ..header }.encode()), None);
        prop_assert_eq!(Header::decode(&Header { plain_bytes: bytes, ..header }.encode()), None);
    }

    #[test]
    fn another_version_is_refused(header in header(), version: u16) {
        let mut bytes = header.encode();
        bytes[4..6].copy_from_slice(&version.to_le_bytes());
        let own = chunk::checksum(&bytes[..60]);
        bytes[60..].copy_from_slice(&own.to_le_bytes());
        prop_assert_eq!(Header::decode(&bytes).is_some(), version == skewline_format::VERSION);
    }

    #[test]
    fn live_headers_decode_from_any_bytes_that_hold_them(bytes in vec(any::<u8>(), 0..100)) {
        prop_assert_eq!(HeaderCopy::decode(&bytes).is_some(), bytes.len() >= 76);
        prop_assert_eq!(WindowCopy::decode(&bytes).is_some(), bytes.len() >= 32);
    }
}
