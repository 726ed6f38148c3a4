//! Suffixes that compilers add to copies and parts of a function.

const CLONE_KINDS: [&str; 11] = [
    "__uniq",
    "argprom",
    "clone",
    "cold",
    "constprop",
    "isra",
    "llvm",
    "localalias",
    "lto_priv",
    "part",
    "specialized",
];

/// The symbol of the function that `symbol` is a clone of, or `symbol` itself.
pub(crate) fn original(mut symbol: &str) -> &str {
    loop {
        let unnumbered = match symbol.rsplit_once('.') {
            Some((rest, last)) if last.starts_with(|c: char| c.is_ascii_digit()) => rest,
            _ => symbol,
        };
        match unnumbered.rsplit_once('.') {
            Some((rest, kind)) if !rest.is_empty() && CLONE_KINDS.contains(&kind) => symbol = rest,
            // A bare number only keeps apart nested functions, or statics merged by LTO.
            None if !unnumbered.is_empty() => return unnumbered,
            _ => return symbol,
        }
    }
}
