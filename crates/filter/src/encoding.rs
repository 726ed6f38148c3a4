//! Turns what any editor saved into plain text with `\n` line ends.

use crate::MAX_FILE_BYTES;
use crate::error::{ParseError, Problem};

pub(crate) fn decode(bytes: &[u8]) -> Result<String, ParseError> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        // Lossy, because a Latin-1 letter in a comment is no reason to refuse a file.
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    // Concatenated files have byte order marks in the middle too.
    let text = text.replace('\u{feff}', "").replace("\r\n", "\n").replace('\r', "\n");
    match text.split('\n').position(|line| line.contains('\0')) {
        Some(index) => Err(Problem::NotText.at(index + 1)),
        None if bytes.len() > MAX_FILE_BYTES => Err(Problem::LongFile.at(text.lines().count())),
        None => Ok(text),
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units)
}
