//! Rows as JSON and CSV.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use skewline_query::table::Table;
use skewline_store::Gaps;

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Csv,
}

/// CSV has no place for the gaps, so there they go to stderr.
pub fn write_rows(
    table: Table,
    format: Format,
    gaps: &Gaps,
    out: &mut dyn Write,
) -> io::Result<()> {
    if format == Format::Csv {
        gaps.iter().for_each(skewline_text::warn);
        return write_csv(table, out);
    }
    let columns = || table.columns.iter().map(|&(name, _)| name.to_owned());
    out.write_all(b"{\"rows\": [")?;
    write_lines(table.rows.map(|row| columns().zip(row).collect::<Map<_, _>>().into()), out)?;
    out.write_all(b"], \"gaps\": [")?;
    write_lines(
        gaps.iter()
            .map(|gap| json!({"kind": gap.kind, "count": gap.count, "message": gap.message})),
        out,
    )?;
    let extra = table.extra.iter().map(|(name, value)| format!(", \"{name}\": {value}"));
    writeln!(out, "]{}}}", extra.collect::<String>())
}

fn write_csv(table: Table, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let header = table.columns.iter().map(|&(name, _)| name.into()).collect();
    for row in std::iter::once(header).chain(table.rows) {
        writer.write_record(row.into_iter().map(field)).map_err(|error| {
            match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            }
        })?;
    }
    writer.flush()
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
