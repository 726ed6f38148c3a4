//! Splits text into lines, and a line into words.

use crate::error::Problem;

/// The time to read a pattern may grow with the square of its length.
pub(crate) const MAX_WORD_BYTES: usize = 16 << 10;

/// A line ends in CR, LF or both.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// The words before the line's comment. Backslashes stay in, since globs need them too.
pub(crate) fn split(line: &str) -> Result<Vec<String>, Problem> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match c {
            '#' => break,
            '\\' => {
                word.push(c);
                match chars.next() {
                    Some(escaped) => word.push(escaped),
                    None => return Err(Problem::EscapedLineEnd(word)),
                }
            }
            // Files that were joined have byte order marks in the middle.
            _ if c.is_whitespace() || c == '\u{feff}' => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    match words.iter().find(|word| word.len() > MAX_WORD_BYTES) {
        Some(word) => Err(Problem::LongWord(word.chars().take(40).collect())),
        None => Ok(words),
    }
}
