//! Numbers, times and names as people read and type them.

#![forbid(unsafe_code)]

mod time;
pub mod units;

use std::io::{self, Write};

pub use time::Time;

/// Names come from the measured program, and must not steer the terminal.
pub fn printable(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        let turns_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || turns_text {
            plain.extend(character.escape_default());
        } else {
            plain.push(character);
        }
    }
    plain
}

/// Unlike `eprintln!`, this does not panic if stderr is gone.
pub fn warn(message: impl std::fmt::Display) {
    let line = format!("skewline: {}\n", printable(&message.to_string()));
    let _ = io::stderr().write_all(line.as_bytes());
}

#[test]
fn control_characters_are_spelt_out() {
    assert_eq!(printable("é\x1b[2J\n"), "é\\u{1b}[2J\\n");
}
