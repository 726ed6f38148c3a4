//! What the `skewline` command asks of this library, so that a source is described in one place.
//! The two are built together; this is no public interface.

use core::ffi::{CStr, c_char};

use skewline_recorder::{Availability, claimant};
use skewline_sys::text::Text;

use crate::sources::SOURCES;

const ANSWER_BYTES: usize = 4096;

/// Writes source number `index` as a C string of tab-separated fields: name, usage, summary, and
/// `default` or `request`. False if there is none.
#[unsafe(no_mangle)]
extern "C" fn skewline_describe_source(index: usize, answer: &mut [u8; ANSWER_BYTES]) -> bool {
    let Some(about) = SOURCES.get(index).map(|source| source.describe()) else { return false };
    let when = if about.is_default { "default" } else { "request" };
    reply(answer, format_args!("{}\t{}\t{}\t{when}", about.name, about.usage, about.summary));
    true
}

/// 0 if the source works in full here, 1 if it is limited and 2 if it is missing; writes why.
#[unsafe(no_mangle)]
extern "C" fn skewline_probe_source(index: usize, answer: &mut [u8; ANSWER_BYTES]) -> u32 {
    skewline_sys::seccomp::learn(None);
    let (state, reason) = match SOURCES[index].availability() {
        Availability::Full => (0, ""),
        Availability::Limited(reason) => (1, reason),
        Availability::Missing(reason) => (2, reason),
    };
    reply(answer, format_args!("{reason}"));
    state
}

/// Whether a source accepts `request`; if not, writes why.
#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_check_request(
    request: *const c_char,
    answer: &mut [u8; ANSWER_BYTES],
) -> bool {
    // SAFETY: the command passes a C string.
    let request = unsafe { CStr::from_ptr(request) }.to_str().unwrap_or_default();
    let claim = claimant(SOURCES, request).ok_or("there is no such source");
    let verdict = claim.and_then(|(index, settings)| SOURCES[index].claim(settings));
    verdict.inspect_err(|reason| reply(answer, format_args!("{reason}"))).is_ok()
}

fn reply(answer: &mut [u8; ANSWER_BYTES], text: core::fmt::Arguments) {
    let text = Text::<ANSWER_BYTES>::formatted(text);
    let bytes = text.as_c_str().to_bytes_with_nul();
    answer[..bytes.len()].copy_from_slice(bytes);
}
