//! Facts about the machine and the process.

pub mod devices;
pub mod hardware;
pub mod memory;
pub mod modules;

/// A file of the kernel's; empty if there is none.
pub fn read_text(path: impl AsRef<std::path::Path>) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).trim().into()
}

/// What follows the colon in the first line that is about `key`.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    pairs.find(|(name, _)| name.trim_end().ends_with(key)).map(|(_, value)| value.trim())
}

/// The number at the start of `text`, before a unit or a fraction; 0 if there is none.
fn leading_number(text: &str) -> i64 {
    match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text
            .split(|letter: char| !letter.is_ascii_digit())
            .next()
            .and_then(|digits| digits.parse().ok()),
    }
    .unwrap_or(0)
}

/// The numbers in a file that holds a list such as `0-7,32`.
fn read_list(path: &str) -> Vec<i32> {
    skewline_sys::text::listed(&read_text(path)).map(|it| it as i32).collect()
}
