//! Writing a filter.

use encoding_rs::UTF_8;

use crate::keyword::{Block, Keyword};

/// The rules of the filter file `earlier`, then rules that exclude exactly these `signatures`.
/// One that is very long or has a control character cannot be written, and is left out.
pub fn excluding<'a>(earlier: &[u8], signatures: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = UTF_8.decode(earlier).0.into_owned();
    let rules: String = (signatures.into_iter())
        .filter(|signature| !signature.is_empty() && !signature.contains(char::is_control))
        .map(literal)
        .filter(|pattern| pattern.len() < crate::words::MAX_WORD_BYTES)
        .map(|pattern| format!("  {} {pattern}\n", Keyword::Exclude))
        .collect();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if !rules.is_empty() || text.is_empty() {
        let (begin, end) = (Keyword::Begin(Block::Regions), Keyword::End(Block::Regions));
        text += &format!("# Short functions that are called often\n{begin}\n{rules}{end}\n");
    }
    text
}

/// The pattern that matches only `name`.
fn literal(name: &str) -> String {
    let mut pattern = String::new();
    for c in name.chars() {
        let is_keyword = pattern.is_empty() && Keyword::resembling(name).is_some();
        if is_keyword || c.is_whitespace() || "\\#*?[".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Filter, Subject};

    #[test]
    fn what_is_written_excludes_only_what_was_named() {
        let hot =
            ["INCLUDE", "V::operator*(V const&) const", "V::operator[](int)", "a#b", "f(char*)"];
        let earlier =
            b"SCOREP_REGION_NAMES_BEGIN EXCLUDE old SCOREP_REGION_NAMES_END # no line end";
        let filter = Filter::parse(excluding(earlier, hot).as_bytes()).unwrap();
        let excludes = |signature: &str| {
            let name = signature.split('(').next().unwrap();
            filter.excludes(&Subject { name, signature, mangled: "", file: None })
        };
        assert!(hot.into_iter().chain(["old"]).all(excludes));
        assert!(
            !["V::operator+(V const&) const", "f(char**)", "f(int)", "a"].into_iter().any(excludes)
        );
    }
}
