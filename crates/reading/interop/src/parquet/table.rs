//! One Parquet file, written a row at a time.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Compression, Encoding};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rustc_hash::FxHashMap;

const GROUP_ROWS: usize = 1 << 17;

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Null,
    Whole(i64),
    Real(f64),
    Flag(bool),
    Text(&'a str),
}

macro_rules! whole_cells {
    ($($type:ty)*) => {$(
        impl From<$type> for Cell<'_> {
            fn from(value: $type) -> Self {
                Cell::Whole(value.try_into().unwrap_or(i64::MAX))
            }
        }
    )*};
}
whole_cells!(u64 usize);

impl From<u32> for Cell<'_> {
    fn from(value: u32) -> Self {
        Cell::Whole(value.into())
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Cell::Text(text)
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Cell::Null, Into::into)
    }
}

enum Values {
    Whole(Vec<i64>),
    Real(Vec<f64>),
    Flag(Vec<bool>),
    Text(Vec<ByteArray>),
}

struct Column {
    values: Values,
    /// 1 for each row that has a value, else 0.
    levels: Vec<i16>,
}

pub(super) struct Table {
    file: SerializedFileWriter<File>,
    columns: Vec<Column>,
    /// Rows share the bytes of equal texts.
    texts: FxHashMap<String, ByteArray>,
    /// The first failure to write. Nothing is written after it.
    result: Result<()>,
}

fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => io::Error::other(inner),
        other => io::Error::other(other),
    }
}

impl Table {
    /// `schema` lists the columns' names. One may end in `:text`, `:real` or `:flag`; the others are whole.
    pub fn create(folder: &Path, name: &str, schema: &str) -> io::Result<Table> {
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        let (mut fields, mut columns) = (String::new(), Vec::new());
        for column in schema.split_whitespace() {
            let (name, kind) = column.split_once(':').unwrap_or((column, ""));
            let (field, values) = match kind {
                "text" => (format!("BINARY {name} (STRING)"), Values::Text(Vec::new())),
                "real" => (format!("DOUBLE {name}"), Values::Real(Vec::new())),
                "flag" => (format!("BOOLEAN {name}"), Values::Flag(Vec::new())),
                _ => (format!("INT64 {name}"), Values::Whole(Vec::new())),
            };
            if name.ends_with("_ns") && kind.is_empty() {
                properties = properties
                    .set_column_dictionary_enabled(name.into(), false)
                    .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
            }
            fields += &format!("OPTIONAL {field}; ");
            columns.push(Column { values, levels: Vec::new() });
        }
        let schema =
            parse_message_type(&format!("message {name} {{ {fields} }}")).map_err(cause)?;
        let file = File::create_new(folder.join(format!("{name}.parquet")))?;
        let file = SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build()));
        Ok(Table {
            file: file.map_err(cause)?,
            columns,
            texts: FxHashMap::default(),
            result: Ok(()),
        })
    }

    /// The parts together have a cell for each column.
    pub fn push(&mut self, parts: &[&[Cell]]) {
        let cells = parts.iter().copied().flatten();
        debug_assert_eq!(cells.clone().count(), self.columns.len());
        for (column, &cell) in self.columns.iter_mut().zip(cells) {
            column.levels.push(i16::from(!matches!(cell, Cell::Null)));
            match (&mut column.values, cell) {
                (_, Cell::Null) => {}
                (Values::Whole(values), Cell::Whole(value)) => values.push(value),
                (Values::Real(values), Cell::Real(value)) => values.push(value),
                (Values::Flag(values), Cell::Flag(value)) => values.push(value),
                (Values::Text(values), Cell::Text(text)) => {
                    let known = self.texts.get(text).cloned();
                    let new = || self.texts.entry(text.to_owned()).or_insert(text.into()).clone();
                    values.push(known.unwrap_or_else(new));
                }
                _ => unreachable!("a cell has the type of its column"),
            }
        }
        if self.columns[0].levels.len() == GROUP_ROWS {
            self.end_group();
        }
    }

    fn end_group(&mut self) {
        if self.result.is_ok() && !self.columns[0].levels.is_empty() {
            self.result = self.write_group();
        }
        for Column { values, levels } in &mut self.columns {
            levels.clear();
            match values {
                Values::Whole(values) => values.clear(),
                Values::Real(values) => values.clear(),
                Values::Flag(values) => values.clear(),
                Values::Text(values) => values.clear(),
            }
        }
    }

    fn write_group(&mut self) -> Result<()> {
        let (mut group, mut columns) = (self.file.next_row_group()?, self.columns.iter());
        while let (Some(mut writer), Some(column)) = (group.next_column()?, columns.next()) {
            let levels = Some(&column.levels[..]);
            match &column.values {
                Values::Whole(all) => writer.typed::<Int64Type>().write_batch(all, levels, None),
                Values::Real(all) => writer.typed::<DoubleType>().write_batch(all, levels, None),
                Values::Flag(all) => writer.typed::<BoolType>().write_batch(all, levels, None),
                Values::Text(all) => writer.typed::<ByteArrayType>().write_batch(all, levels, None),
            }?;
            writer.close()?;
        }
        group.close().map(drop)
    }

    pub fn check(&mut self) -> io::Result<()> {
        std::mem::replace(&mut self.result, Ok(())).map_err(cause)
    }

    pub fn close(mut self) -> io::Result<()> {
        self.end_group();
        self.check()?;
        self.file.close().map(drop).map_err(cause)
    }
}
