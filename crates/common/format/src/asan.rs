//! AddressSanitizer refuses to start behind a preloaded library, unless it is given an option.

pub const VARIABLE: &str = "ASAN_OPTIONS";
/// It goes first, since later options win.
pub const OPTION: &str = "verify_asan_link_order=0";
