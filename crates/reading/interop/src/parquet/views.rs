//! The views of `skewline report`, a table each.

use std::io;
use std::path::Path;

use clap::ValueEnum;
use serde_json::Value;
use skewline_query::Passes;
use skewline_query::table::Type;
use skewline_query::views::View;
use skewline_store::Gaps;

use super::table::{Cell, Table};
use crate::source::Source;

/// Makes `folder`, and returns what all tables of the export lack.
pub(super) fn write(source: Source, folder: &Path) -> io::Result<Gaps> {
    std::fs::create_dir(folder)?;
    let profile = source.profile(Passes::ALL);
    // Each row of the tree spells out its path, which for a deep recursion fits in no row group.
    for view in View::value_variants().iter().filter(|&&view| view != View::Tree) {
        let (name, rows) = (view.to_possible_value().unwrap_or_default(), view.table(&profile));
        let column = |&(name, kind): &(&str, Type)| match kind {
            Type::Whole => format!("{name} "),
            Type::Real => format!("{name}:real "),
            Type::Flag => format!("{name}:flag "),
            Type::Text | Type::Nested => format!("{name}:text "),
        };
        let schema = String::from_iter(rows.columns.iter().map(column));
        let mut table = Table::create(folder, &name.get_name().replace('-', "_"), &schema)?;
        for mut row in rows.rows {
            for nested in row.iter_mut().filter(|value| value.is_array() || value.is_object()) {
                *nested = nested.to_string().into();
            }
            table.push(&[&Vec::from_iter(
                row.iter().zip(&rows.columns).map(|(value, column)| cell(value, column.1)),
            )]);
        }
        table.close()?;
    }
    Ok(source.gaps_with(&profile))
}

fn cell(value: &Value, kind: Type) -> Cell<'_> {
    match value {
        Value::Bool(flag) => Cell::Flag(*flag),
        Value::String(text) => Cell::Text(text),
        Value::Number(number) if kind == Type::Whole => {
            Cell::Whole(number.as_i64().unwrap_or(i64::MAX))
        }
        other => other.as_f64().map_or(Cell::Null, Cell::Real),
    }
}
