//! Rows as JSON and CSV.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use skewline_store::Gaps;

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Csv,
}

/// Rows are made as they are written: the paths of a deep tree would not fit in memory.
pub struct Table<'a> {
    columns: Vec<&'static str>,
    rows: Box<dyn Iterator<Item = Vec<Value>> + 'a>,
    /// Fields of the JSON report beside `rows` and `gaps`.
    pub extra: Vec<(&'static str, Value)>,
}

impl<'a> Table<'a> {
    /// Each row is an array with a value for each column.
    pub fn new(columns: &[&'static str], rows: impl Iterator<Item = Value> + 'a) -> Table<'a> {
        let count = columns.len();
        let cells = move |row| match row {
            Value::Array(cells) if cells.len() == count => cells,
            _ => unreachable!("a row has a value for each column"),
        };
        Table { columns: columns.to_vec(), rows: Box::new(rows.map(cells)), extra: Vec::new() }
    }

    /// CSV has no place for the gaps, so there they go to stderr.
    pub fn write(self, format: Format, gaps: &Gaps, out: &mut dyn Write) -> io::Result<()> {
        if format == Format::Csv {
            gaps.iter().for_each(|gap| crate::warn(format_args!("{}: {}", gap.kind, gap.message)));
            return self.write_csv(out);
        }
        let columns = || self.columns.iter().map(|&column| column.to_owned());
        out.write_all(b"{\"rows\": [")?;
        write_lines(self.rows.map(|row| columns().zip(row).collect::<Map<_, _>>().into()), out)?;
        out.write_all(b"], \"gaps\": [")?;
        write_lines(
            gaps.iter()
                .map(|gap| json!({"kind": gap.kind, "count": gap.count, "message": gap.message})),
            out,
        )?;
        let extra = self.extra.iter().map(|(name, value)| format!(", \"{name}\": {value}"));
        writeln!(out, "]{}}}", extra.collect::<String>())
    }

    fn write_csv(self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let header = self.columns.iter().map(|&column| column.into()).collect();
        for row in std::iter::once(header).chain(self.rows) {
            writer.write_record(row.into_iter().map(field)).map_err(|error| {
                match error.into_kind() {
                    csv::ErrorKind::Io(error) => error,
                    other => io::Error::other(format!("{other:?}")),
                }
            })?;
        }
        writer.flush()
    }
}

fn write_lines(values: impl Iterator<Item = Value>, out: &mut dyn Write) -> io::Result<()> {
    let mut separator = "";
    for value in values {
        write!(out, "{separator}\n  {value}")?;
        separator = ",";
    }
    out.write_all(if separator.is_empty() { b"" } else { b"\n" })
}

/// Lists stay JSON, since no separator is safe from names.
fn field(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run this as a formula.
        Value::String(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
            format!("'{text}")
        }
        Value::String(text) => text,
        other => other.to_string(),
    }
}
