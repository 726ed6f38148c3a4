//! What every page starts and ends with.

use std::io::{self, Write};

use skewline_store::Gaps;
use skewline_text::units::count;

use super::escaped::Escaped;

pub(super) fn start(title: &str, subject: &str, out: &mut dyn Write) -> io::Result<()> {
    write!(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>Skewline: {0}</title>\n<style>\n{1}</style>\n\
         <h1>{title}</h1>\n<p class=\"command\">{0}</p>\n",
        Escaped(subject),
        include_str!("page.css"),
    )
}

pub(super) fn end(gaps: &Gaps, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<h2>Gaps: what the run lacks</h2>\n<ul>")?;
    if gaps.iter().next().is_none() {
        writeln!(out, "<li>Nothing.")?;
    }
    for gap in gaps.iter() {
        let (message, kind, times) = (Escaped(&gap.message), Escaped(&gap.kind), count(gap.count));
        writeln!(out, "<li>{message} <span class=\"note\">{kind} ×{times}</span>")?;
    }
    writeln!(out, "</ul>\n<footer>Skewline {}</footer>\n</html>", env!("CARGO_PKG_VERSION"))
}
