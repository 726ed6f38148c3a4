//! Damaged files may lose names, but must not panic or hang.

use std::fs;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use skewline_symbols::Module;

use crate::support::Workshop;

#[test]
fn overwritten_bytes_never_panic() {
    for compiler in ["g++", "g++ -gz", "clang++"] {
        // Without page padding, nearly every byte of the file matters.
        let build =
            format!("{compiler} -O2 -g grid.cpp copies.cpp -Wl,-z,noseparate-code,-z,norelro");
        let shop = Workshop::with(&build);
        let whole = fs::read(shop.path("a.out")).unwrap();
        let main = shop.symbol("a.out", "main ");
        let byte = prop_oneof![Just(0u8), Just(0xff), any::<u8>()];
        let edits = prop::collection::vec((any::<Index>(), byte, 1..9usize), 1..12);
        let mut runner = TestRunner::new(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        });
        let outcome = runner.run(&edits, |edits| {
            let mut bytes = whole.clone();
            for (at, value, length) in edits {
                bytes.iter_mut().skip(at.index(whole.len())).take(length).for_each(|b| *b = value);
            }
            fs::write(shop.path("damaged"), bytes).unwrap();
            if let Ok(module) = Module::open(&shop.id("damaged")) {
                let functions = module.functions(true);
                prop_assert!(functions.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start));
                for address in main.clone().chain([0, u64::MAX]) {
                    prop_assert!(!module.frames_at(address).is_empty());
                }
            }
            Ok(())
        });
        outcome.unwrap();
    }
}
