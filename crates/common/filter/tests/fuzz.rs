//! No file makes the parser or a match panic or hang.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use skewline_filter::{Filter, MAX_FILE_BYTES, Subject};

const KEYWORDS: [&str; 8] = [
    "SCOREP_REGION_NAMES_BEGIN",
    "SCOREP_REGION_NAMES_END",
    "SCOREP_FILE_NAMES_BEGIN",
    "SCOREP_FILE_NAMES_END",
    "EXCLUDE",
    "INCLUDE",
    "MANGLED",
    "DEMANGLED",
];

const STARTS: &[&[u8]] = &[b"", b"\xff\xfe", b"\xfe\xff", b"SCOREP_REGION_NAMES_BEGIN EXCLUDE "];

/// What means something to a glob, a signature or a symbol, and letters of several bytes.
const PIECES: &str = r"* ? [ ] [! [^ - [:alpha:] [: :] \ \* ( ) < > , :: & const operator _ZN C1 D2 E ./ ../ / a ß İ 日 🦀";

/// `SKEWLINE_TEST_SEEDS`, as in `0..1000000`, gives the seed and the number of cases.
fn config() -> ProptestConfig {
    let seeds = std::env::var("SKEWLINE_TEST_SEEDS").unwrap_or("0..2000".into());
    let (from, to) = seeds.split_once("..").expect("SKEWLINE_TEST_SEEDS is a range, as in 0..1000");
    let [from, to] = [from, to].map(|end| end.parse::<u32>().unwrap());
    ProptestConfig {
        cases: to - from,
        rng_seed: RngSeed::Fixed(from.into()),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn word() -> impl Strategy<Value = String> {
    let pieces: Vec<_> = PIECES.split(' ').chain([r"\ ", r"const\ "]).collect();
    vec(select(pieces), 1..10).prop_map(|pieces| pieces.concat())
}

fn check(bytes: &[u8], names: &[String]) {
    match Filter::parse(bytes) {
        Ok(filter) => {
            for [name, signature, mangled] in names.as_chunks().0 {
                filter.excludes(&Subject { name, signature, mangled, file: Some(name) });
            }
        }
        Err(error) => {
            let ends = bytes.iter().filter(|byte| b"\r\n".contains(byte)).count();
            assert!((1..=ends + 1).contains(&error.line), "{error}");
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_patterns(block in select(&[0, 2][..]), patterns in vec(word(), 1..6), names in vec(word(), 6)) {
        let [begin, end] = [KEYWORDS[block], KEYWORDS[block + 1]];
        check(format!("{begin} EXCLUDE {}x {end}", patterns.join("x ")).as_bytes(), &names);
        check(format!("{begin} EXCLUDE {}\n{end}", patterns.join("\n")).as_bytes(), &names);
    }

    #[test]
    fn any_words_with_any_bytes_among_them(
        words in vec(prop_oneof![select(&KEYWORDS[..]).prop_map(String::from), word()], 0..12),
        start in select(STARTS),
        changes in vec((any::<prop::sample::Index>(), any::<u8>()), 0..4),
        names in vec(word(), 3),
    ) {
        let mut bytes = [start, words.join(" ").as_bytes(), b"\nSCOREP_REGION_NAMES_END"].concat();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        check(&bytes, &names);
    }
}

#[test]
fn the_longest_pattern_and_file_are_read_and_longer_ones_refused() {
    let with = |pattern: String| format!("{} EXCLUDE\n{pattern}\n{}", KEYWORDS[0], KEYWORDS[1]);
    let filter = Filter::parse(with("*a".repeat(8192)).as_bytes()).unwrap();
    for (length, is_excluded) in [(8192, true), (8191, false)] {
        let name = &"a".repeat(length);
        let subject = Subject { name, signature: name, mangled: name, file: None };
        assert_eq!(filter.excludes(&subject), is_excluded);
    }
    let message = Filter::parse(with("a".repeat(16385)).as_bytes()).unwrap_err().to_string();
    assert!(message.starts_with("line 2: `aaa") && message.contains("longer than 16384 bytes"));
    assert!(Filter::parse(&vec![b'#'; MAX_FILE_BYTES]).is_ok());
    assert!(Filter::parse(&vec![b'#'; MAX_FILE_BYTES + 1]).is_err());
}
