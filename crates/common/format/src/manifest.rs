//! The run's configuration: lines of `key value`, written once before the program starts.
//!
//! In a value, `%` and control bytes are written as `%XX`. Keys may repeat, and unknown keys are
//! passed over.

/// The first line's key; its value is the format version.
pub const HEADING: &str = "skewline-run";
/// Of all other lines, in hexadecimal; the second line.
pub const CHECKSUM: &str = "checksum";
/// One word of the measured command.
pub const COMMAND: &str = "command";
/// One source request, such as `cpu@500Hz`.
pub const SOURCE: &str = "source";
/// One counter; see [`crate::counter`].
pub const COUNTER: &str = "counter";
/// What was known to be missing before the start: a gap's kind, a space and its message.
pub const GAP: &str = "gap";
/// The `skewline` binary that applies the filter to a module.
pub const FILTER_HELPER: &str = "filter-helper";
/// The `skewline` binary to which launchers, and ranks on other hosts, are handed.
pub const HELPER: &str = "helper";
/// One pattern of the filter, for Java methods: `+` or `-`, `r` for regions or `f` for files, and
/// the pattern.
pub const FILTER_RULE: &str = "filter-rule";
/// One library of `--acc-tool`.
pub const ACC_TOOL: &str = "acc-tool";
pub const MAX_ACC_TOOLS: usize = 8;
/// Present with `-v`.
pub const VERBOSE: &str = "verbose";
/// Present with `--keep-all`.
pub const KEEP_ALL: &str = "keep-all";
/// After this many calls that take less than [`HOT_NS`] each, a function is only counted. Both are
/// absent with `--keep-all`.
pub const HOT_CALLS: &str = "hot-calls";
pub const HOT_NS: &str = "hot-ns";
/// The bytes that all processes together may write.
pub const MAX_SIZE: &str = "max-size";
/// The default of that, from the free space at the start.
pub const ROOM: &str = "room";
/// The bytes that one process may write.
pub const MAX_PROCESS_SIZE: &str = "max-process-size";
/// How long a timer's interrupt stops a thread on the machine that started the run.
pub const INTERRUPT_NS: &str = "interrupt-ns";
/// Present if the cycle counter must not be used.
pub const MONOTONIC_CLOCK: &str = "monotonic-clock";
/// Identifies the launch whose ranks share the directory.
pub const JOB: &str = "job";

#[derive(Clone, Copy)]
pub struct Manifest<'a>(pub &'a [u8]);

impl<'a> Manifest<'a> {
    /// The values of `key` in order, still escaped.
    pub fn values(self, key: &'a str) -> impl Iterator<Item = &'a [u8]> {
        self.0.split(|&byte| byte == b'\n').filter_map(|line| {
            match line.strip_prefix(key.as_bytes())? {
                [] => Some(&[][..]),
                [b' ', value @ ..] => Some(value),
                _ => None,
            }
        })
    }

    pub fn value(self, key: &'a str) -> Option<&'a [u8]> {
        self.values(key).next()
    }

    /// `None` if this is not a manifest.
    pub fn version(self) -> Option<u16> {
        core::str::from_utf8(self.value(HEADING)?).ok()?.parse().ok()
    }
}

/// The bytes of one line.
pub fn line<'a>(key: &'a str, value: &'a [u8]) -> impl Iterator<Item = u8> + 'a {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value & 15)];
    let escaped = value.iter().flat_map(move |&byte| {
        let plain = byte != b'%' && !byte.is_ascii_control();
        let first = if plain { byte } else { b'%' };
        [first, digit(byte >> 4), digit(byte)].into_iter().take(if plain { 1 } else { 3 })
    });
    key.bytes().chain([b' ']).chain(escaped).chain([b'\n'])
}

pub fn unescape(mut value: &[u8]) -> impl Iterator<Item = u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    core::iter::from_fn(move || {
        if let [b'%', high, low, rest @ ..] = value
            && let (Some(high), Some(low)) = (digit(*high), digit(*low))
        {
            value = rest;
            return Some((high << 4 | low) as u8);
        }
        value.split_off_first().copied()
    })
}

/// The name of the source that a request is for, and its settings: `cpu` and `@500Hz`.
pub fn split_request(request: &str) -> (&str, &str) {
    request.split_at(request.find(['@', ':']).unwrap_or(request.len()))
}
