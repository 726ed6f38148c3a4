//! Numbers, times and names as people read and type them.

#![forbid(unsafe_code)]

mod progress;
mod time;
pub mod units;

use std::io::{self, Write};

pub use progress::{with_progress, with_share};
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

/// The text with `<…>` for each list of template arguments that is so deep, from 1, and at least so long.
pub fn without_arguments(text: &str, depth: usize, least_bytes: usize) -> String {
    let (mut kept, mut open) = (String::new(), Vec::new());
    for character in text.chars() {
        // Neither an operator nor Rust's `<T as Trait>` opens a list.
        let follows_name = kept.ends_with(|it: char| it.is_alphanumeric() || it == '_');
        match character {
            '<' if (follows_name || !open.is_empty()) && !kept.ends_with("operator") => {
                open.push(kept.len() + 1)
            }
            '>' if !kept.ends_with('-')
                && let Some(start) = open.pop()
                && open.len() + 1 == depth
                && kept.len() - start >= least_bytes =>
            {
                kept.replace_range(start.., "…")
            }
            _ => {}
        }
        kept.push(character);
    }
    kept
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
