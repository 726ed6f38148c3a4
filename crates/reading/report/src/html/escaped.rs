//! Users' text in a page.

use std::fmt;

use skewline_text::printable;

/// Text that stays text, in an element or between double quotes.
pub(crate) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        printable(self.0).chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(out, "&#{};", u32::from(character)),
            _ => fmt::Write::write_char(out, character),
        })
    }
}
