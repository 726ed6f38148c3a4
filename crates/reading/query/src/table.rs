//! Typed tables. A row is a struct, whose fields are the columns of JSON, CSV and Parquet alike.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::Value;
use skewline_model::Number;
use skewline_store::{FunctionId, Functions};

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Whole,
    Real,
    Flag,
    Text,
    /// A list or an object.
    Nested,
}

pub trait Cell: Serialize {
    const TYPE: Type = Type::Nested;
}

macro_rules! cells {
    ($($type:ty => $kind:ident,)*) => {$(
        impl Cell for $type {
            const TYPE: Type = Type::$kind;
        }
    )*};
}

cells! {
    u32 => Whole, i32 => Whole, u64 => Whole, i64 => Whole, usize => Whole, f64 => Real, Exact => Real,
    bool => Flag, &str => Text, String => Text, Names<'_> => Nested, [u32; 3] => Nested,
}

impl<T: Cell> Cell for Option<T> {
    const TYPE: Type = T::TYPE;
}

impl<T: Serialize> Cell for Vec<T> {}
impl<T: Serialize> Cell for Metrics<'_, T> {}

/// A call path, which is written as its functions' names.
#[derive(Clone)]
pub struct Names<'a>(pub Cow<'a, [FunctionId]>, pub &'a Functions);

impl std::ops::Deref for Names<'_> {
    type Target = [FunctionId];

    fn deref(&self) -> &[FunctionId] {
        &self.0
    }
}

impl Serialize for Names<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.iter().map(|&function| &self.1[function].name))
    }
}

/// Values by name, which are written as an object.
pub struct Metrics<'a, T>(pub Vec<(&'a str, Option<T>)>);

impl<T: Serialize> Serialize for Metrics<'_, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// A counter's value, which is written as a whole number where it is one that JSON can hold.
#[derive(Clone, Copy)]
pub struct Exact(pub Number);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Number::Whole(value) if let Some(whole) = serde_json::Number::from_i128(value) => {
                whole.serialize(to)
            }
            number => to.serialize_f64(number.real()),
        }
    }
}

pub trait Row {
    fn columns() -> Vec<(&'static str, Type)>;
    fn cells(&self) -> Vec<Value>;
}

/// Declares a row. Any fields after a `;` are no columns: they help to lay out or order the rows.
#[macro_export]
macro_rules! row {
    ($(#[$doc:meta])* pub struct $name:ident $(<$life:lifetime>)? {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        $(; $($(#[$aid_doc:meta])* $aid:ident: $aid_type:ty,)*)?
    }) => {
        $(#[$doc])*
        pub struct $name $(<$life>)? {
            $($(#[$field_doc])* pub $field: $type,)*
            $($($(#[$aid_doc])* pub $aid: $aid_type,)*)?
        }

        impl $(<$life>)? $crate::table::Row for $name $(<$life>)? {
            fn columns() -> Vec<(&'static str, $crate::table::Type)> {
                vec![$((stringify!($field), <$type as $crate::table::Cell>::TYPE)),*]
            }

            fn cells(&self) -> Vec<serde_json::Value> {
                vec![$(serde_json::json!(self.$field)),*]
            }
        }
    };
}

/// A row as an object, for use within a cell or beside the rows.
pub fn object<R: Row>(row: &R) -> Value {
    R::columns().into_iter().map(|(name, _)| name).zip(row.cells()).collect()
}

/// Any view's rows. They are made as they are written: the paths of a deep tree would not fit in memory.
pub struct Table<'a> {
    pub columns: Vec<(&'static str, Type)>,
    pub rows: Box<dyn Iterator<Item = Vec<Value>> + 'a>,
    /// Fields of the JSON report beside `rows` and `gaps`.
    pub extra: Vec<(&'static str, Value)>,
}

impl<'a> Table<'a> {
    pub fn new<R: Row>(rows: impl IntoIterator<Item = R, IntoIter: 'a>) -> Table<'a> {
        let rows = Box::new(rows.into_iter().map(|row| row.cells()));
        Table { columns: R::columns(), rows, extra: Vec::new() }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Table<'a> {
        self.extra.push((name, value.into()));
        self
    }
}
