//! Laying text out for a terminal.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::fd::AsFd;

use skewline_query::table::Names;
use skewline_store::{FunctionId, Functions, Gaps, Paradigm, Role};
use skewline_text::units::{count, share};
use skewline_text::{printable, without_arguments};
use unicode_truncate::{Alignment, UnicodeTruncateStr};
use unicode_width::UnicodeWidthStr;

/// A file or a pipe gets the width of a roomy terminal.
pub fn width_of(stream: impl AsFd) -> usize {
    let columns = rustix::termios::tcgetwinsize(stream).map_or(0, |size| usize::from(size.ws_col));
    if columns == 0 { 110 } else { columns.clamp(60, 160) }
}

/// The columns that it takes on a terminal.
pub(crate) fn length(text: &str) -> usize {
    text.width()
}

/// With spaces up to `width` columns, which `format!` would count in characters.
pub(crate) fn padded(text: &str, width: usize, alignment: Alignment) -> Cow<'_, str> {
    text.unicode_pad(width, alignment, false)
}

/// A long name first loses any anonymous namespace and its template arguments, from the innermost. Then it loses its middle, since
/// the two ends say the most.
pub(crate) fn shortened(text: &str, room: usize) -> String {
    let mut text = match length(text) > room {
        true => text.replace("(anonymous namespace)::", ""),
        false => text.to_owned(),
    };
    for depth in (1..=3).rev() {
        if length(&text) > room {
            text = without_arguments(&text, depth, 2);
        }
    }
    if length(&text) <= room {
        return text;
    }
    let (front, _) = text.unicode_truncate(room / 2);
    let (back, _) = text.unicode_truncate_start(room.saturating_sub(1) / 2);
    format!("{front}…{back}")
}

/// Such as `heat.c:12`.
pub(crate) fn position(file: Option<&str>, line: Option<u32>) -> Option<String> {
    Some(format!("{}:{}", file?.rsplit('/').next()?, line?))
}

pub(crate) fn vector_width(bits: Option<u32>) -> String {
    match bits {
        Some(0) => "scalar".to_owned(),
        _ => bits.map(|bits| format!("{bits} bits")).unwrap_or_default(),
    }
}

/// Nothing for 0, or for what was not measured.
pub(crate) fn unless_zero(value: impl Into<Option<u64>>, text: fn(u64) -> String) -> String {
    value.into().filter(|&value| value != 0).map(text).unwrap_or_default()
}

/// `part` of `whole` in `cells` characters, to an eighth of one.
pub(crate) fn bar(part: u64, whole: u64, cells: usize) -> String {
    let eighths = (share(part, whole).min(1.0) * 8.0 * cells as f64).round() as usize;
    let rest = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    format!("{:<cells$}", "█".repeat(eighths / 8) + rest)
}

/// Such as `main > Grid::solve > sweep ×12`. A namespace is named once, and a path that is longer
/// than `room` loses its middle.
pub(crate) fn path(path: &[FunctionId], functions: &Functions, room: usize) -> String {
    let mut namespace = "";
    let mut steps = Vec::new();
    let start =
        path.iter().position(|&function| !functions[function].is(Paradigm::Library, Role::Startup));
    for run in path[start.unwrap_or(0)..].chunk_by(|first, second| first == second) {
        let mut name = functions[run[0]].name.as_str();
        match name
            .split_once("::")
            .filter(|(outer, rest)| rest.contains("::") && !outer.contains(['<', '(', ' ']))
        {
            Some((outer, rest)) if outer == namespace => name = rest,
            Some((outer, _)) => namespace = outer,
            None => {}
        }
        steps.push((name, run.len() as u64));
    }
    let text = |&(name, times): &(&str, u64)| {
        let name = shortened(name, (room / 3).max(40));
        if times > 1 { format!("{name} ×{}", count(times)) } else { name }
    };
    let mut used = steps.first().map_or(0, |step| length(&text(step)));
    let fitting = steps.iter().skip(1).rev().take_while(|step| {
        used += length(&text(step)) + 3;
        used + 4 <= room
    });
    let cut = 1..steps.len().saturating_sub(fitting.count().max(1));
    if !cut.is_empty() {
        steps.splice(cut, [("…", 1)]);
    }
    Vec::from_iter(steps.iter().map(text)).join(" > ")
}

pub struct Page<'a> {
    /// The first path that has been shown as each text.
    paths: BTreeMap<String, Vec<FunctionId>>,
    out: &'a mut dyn Write,
    pub(crate) width: usize,
    /// Whether cheap rows are printed too.
    pub(crate) shows_all: bool,
    /// How a reader gets the rows that are left out.
    pub(crate) remedy: &'static str,
}

impl<'a> Page<'a> {
    pub fn new(out: &'a mut dyn Write, width: usize, shows_all: bool) -> Page<'a> {
        Page { paths: BTreeMap::new(), out, width, shows_all, remedy: "--all prints them" }
    }

    pub(crate) fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        writeln!(self.out, "{}", printable(text.as_ref()).trim_end_matches(' '))
    }

    /// `text` after `lead`, broken at spaces, with further lines as far in as the first.
    pub(crate) fn paragraph(&mut self, lead: &str, text: &str) -> io::Result<()> {
        let (mut line, indent) = (lead.to_owned(), length(lead));
        for word in text.split(' ') {
            if length(&line) > indent && length(&line) + length(word) > self.width {
                self.line(std::mem::replace(&mut line, " ".repeat(indent)))?;
            }
            line.extend([word, " "]);
        }
        self.line(line)
    }

    /// A call path after `lead`.
    pub(crate) fn path(&mut self, lead: &str, names: &Names) -> io::Result<()> {
        let text = self.distinct_path(names, self.path_room());
        self.paragraph(lead, &text)
    }

    /// One that would look like another on this page starts where the two part.
    pub(crate) fn distinct_path(&mut self, names: &Names, room: usize) -> String {
        let text = path(names, names.1, room);
        let known = self.paths.entry(text.clone()).or_insert_with(|| names.to_vec());
        match known.iter().zip(names.iter()).position(|(known, own)| known != own) {
            Some(start @ 1..) => {
                format!("… > {}", path(&names[start..], names.1, room.saturating_sub(4)))
            }
            _ => text,
        }
    }

    /// So many characters. If all is to be shown, the limit only keeps a deep recursion with long names
    /// from filling the memory.
    pub(crate) fn room(&self, usual: usize) -> usize {
        if self.shows_all { 1_000_000 } else { usual }
    }

    /// The first of the rows in a grid, and how many more `things` there are.
    pub(crate) fn list<R>(
        &mut self,
        (rows, usual, things): (&[R], usize, &str),
        headings: &[&str],
        texts: impl Fn(&R) -> Vec<String>,
    ) -> io::Result<()> {
        let shown = self.limit(rows.len(), usual);
        self.grid(headings, &Vec::from_iter(rows[..shown].iter().map(texts)))?;
        self.note_hidden(rows.len() - shown, things)
    }

    /// How long a call path may be.
    pub(crate) fn path_room(&self) -> usize {
        self.room(2 * self.width - 70)
    }

    /// How many of `rows` rows to print.
    pub(crate) fn limit(&self, rows: usize, usual: usize) -> usize {
        if self.shows_all { rows } else { rows.min(usual) }
    }

    pub(crate) fn note_hidden(&mut self, hidden: usize, what: &str) -> io::Result<()> {
        if hidden == 0 {
            return Ok(());
        }
        self.line(format!("… and {} more {what}; {}.", count(hidden as u64), self.remedy))
    }

    /// Columns whose heading starts with `>` are set to the right. Empty ones are left out.
    pub(crate) fn grid(&mut self, headings: &[&str], rows: &[Vec<String>]) -> io::Result<()> {
        let titles: Vec<String> =
            headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
        let widest = |column: usize| {
            rows.iter().map(|row| length(&printable(&row[column]))).max().unwrap_or(0)
        };
        let columns: Vec<_> = (0..headings.len())
            .map(|column| (column, widest(column)))
            .filter(|&(_, width)| width > 0)
            .map(|(column, width)| {
                (column, width.max(length(&titles[column])).min(u16::MAX.into()))
            })
            .collect();
        for row in std::iter::once(&titles).chain(rows) {
            let cell = |&(column, width): &(usize, usize)| {
                let is_right = headings[column].starts_with('>');
                let alignment = if is_right { Alignment::Right } else { Alignment::Left };
                padded(&printable(&row[column]), width, alignment).into_owned()
            };
            self.line(columns.iter().map(cell).collect::<Vec<_>>().join("  "))?;
        }
        Ok(())
    }

    /// Ends every report.
    pub fn gaps(&mut self, gaps: &Gaps) -> io::Result<()> {
        let mut gaps: Vec<_> = gaps.iter().collect();
        gaps.sort_by_key(|gap| !matches!(gap.kind.as_str(), "killed" | "running"));
        self.line("")?;
        if gaps.is_empty() {
            return self.line("Gaps: none; the run lacks nothing.");
        }
        self.line("Gaps: what the run lacks")?;
        let shown = self.limit(gaps.len(), 5);
        for gap in &gaps[..shown] {
            self.paragraph("  - ", &gap.text())?;
        }
        self.note_hidden(gaps.len() - shown, "gaps")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_keep_both_ends() {
        assert_eq!(shortened("abcdefghij", 7), "abc…hij");
        assert_eq!(shortened("abcdefg", 7), "abcdefg");
    }

    #[test]
    fn wide_and_combining_characters_keep_the_columns_straight() {
        let rows = ["計算", "e\u{301}tape"].map(|name| vec![name.to_owned(), "1".to_owned()]);
        let mut out = Vec::new();
        Page::new(&mut out, 80, false).grid(&["name", ">n"], &rows).unwrap();
        assert_eq!(str::from_utf8(&out), Ok("name   n\n計算   1\ne\u{301}tape  1\n"));
        assert_eq!(shortened("一二三四五六", 9), "一二…五六");
    }

    #[test]
    fn long_templates_lose_their_arguments_first() {
        let name = "Grid<std::vector<double, Pool<double> >, 3>::sweep<Stencil<7, true> >";
        assert_eq!(shortened(name, 50), "Grid<std::vector<…>, 3>::sweep<Stencil<…> >");
        assert_eq!(shortened(name, 30), "Grid<…>::sweep<…>");
        assert_eq!(
            shortened("std::transform<double*, main()::<lambda(double)> >", 20),
            "std::transform<…>"
        );
        assert_eq!(shortened("Cell<long long int>::operator<", 22), "Cell<…>::operator<");
    }
}
