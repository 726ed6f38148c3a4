//! Strings of bounded length, on the stack.

use core::ffi::CStr;
use core::fmt;

/// Holds up to `N - 1` bytes and a terminator. What does not fit is cut off.
#[derive(Clone, Copy)]
pub struct Text<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

/// Room for any path that the kernel accepts.
pub type Path = Text<{ libc::PATH_MAX as usize + 1 }>;

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> Text<N> {
    pub const fn new() -> Self {
        Self { bytes: [0; N], length: 0 }
    }

    pub fn of(bytes: &[u8]) -> Self {
        let mut text = Self::new();
        text.push(bytes);
        text
    }

    pub fn formatted(arguments: fmt::Arguments) -> Self {
        let mut text = Self::new();
        text.append(arguments);
        text
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.extend(bytes.iter().copied());
    }

    pub fn append(&mut self, arguments: fmt::Arguments) {
        let _ = fmt::Write::write_fmt(self, arguments);
    }

    /// Whether something may have been cut off.
    pub fn is_full(&self) -> bool {
        self.length == N - 1
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }
}

impl<const N: usize> Extend<u8> for Text<N> {
    fn extend<I: IntoIterator<Item = u8>>(&mut self, bytes: I) {
        for byte in bytes.into_iter().take(N - 1 - self.length) {
            self.bytes[self.length] = byte;
            self.length += 1;
        }
        self.bytes[self.length] = 0;
    }
}

impl<const N: usize> fmt::Write for Text<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

/// Shows bytes as text, with U+FFFD for those that are not UTF-8.
pub struct Lossy<'a>(pub &'a [u8]);

impl fmt::Display for Lossy<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| {
            out.write_str(chunk.valid())?;
            out.write_str(if chunk.invalid().is_empty() { "" } else { "\u{fffd}" })
        })
    }
}

pub fn parse(digits: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(core::str::from_utf8(digits).ok()?, radix).ok()
}

/// The numbers in a list such as `0-7,32`.
pub fn listed(ranges: &str) -> impl Iterator<Item = u32> {
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.parse::<u32>().ok()?..=last.parse().ok()?)
    };
    ranges.trim().split(',').filter_map(range).flatten()
}
