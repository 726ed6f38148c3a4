//! The manifest and the names of files.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use skewline_format::files::Stem;
use skewline_format::manifest::{self, Manifest};

use crate::support::seeded;

/// Some are the start of another.
static KEYS: [&str; 4] = ["filter", manifest::FILTER_HELPER, manifest::COMMAND, "commands"];

/// Favours the bytes that mean something in a manifest or a name.
fn bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![any::<u8>(), select(&b"%%\n\r 0A9f-./\0"[..])], 0..40)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_key_gives_its_own_values_in_order(lines in vec((select(&KEYS[..]), bytes()), 0..12)) {
        let text: Vec<u8> =
            lines.iter().flat_map(|(key, value)| manifest::line(key, value)).collect();
        for key in KEYS {
            let unescape = |value| manifest::unescape(value).collect::<Vec<_>>();
            let read: Vec<_> = Manifest(&text).values(key).map(unescape).collect();
            let written = lines.iter().filter(|line| line.0 == key).map(|line| line.1.clone());
            prop_assert_eq!(read, written.collect::<Vec<_>>());
        }
    }

    #[test]
    fn any_bytes_read_as_a_manifest_or_a_name(bytes in bytes()) {
        prop_assert_eq!(Manifest(&bytes).version(), None);
        prop_assert!(manifest::unescape(&bytes).count() <= bytes.len());
        Manifest(&[b"skewline-run ", &bytes[..]].concat()).version();
        Stem::parse(&String::from_utf8_lossy(&bytes));
    }

    #[test]
    fn a_stem_reads_back(host in "[-a-zA-Z0-9]{0,64}", pid: u32, birth: u64, image: u32) {
        let stem = Stem { host: host.as_bytes(), pid, birth, image };
        let name = stem.to_string();
        prop_assert_eq!(Stem::parse(&name), Some(stem));
    }

    #[test]
    fn any_host_gives_one_plain_name(host in bytes(), pid: u32, birth: u64, image: u32) {
        let name = Stem { host: &host, pid, birth, image }.to_string();
        prop_assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)));
        let stem = Stem::parse(&name).unwrap();
        prop_assert_eq!((stem.pid, stem.birth, stem.image), (pid, birth, image));
        prop_assert_eq!(&stem.to_string(), &name);
    }
}
