//! Reads a batch cell by cell, for any column type.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, LargeStringArray, RecordBatch, StringArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Float64Type, Int32Type, Int64Type};

/// Iterates over row indices, and checks for cancellation at every 1,024th.
pub fn iter_cancellable(rows: Range<usize>) -> impl Iterator<Item = usize> {
    rows.inspect(|row| {
        if row.is_multiple_of(1024) {
            basketry_core::check_cancelled()
        }
    })
}

pub enum Cell<'a> {
    Null,
    Integer(i64),
    Float(f64),
    Text(&'a str),
    List(&'a ColumnView<'a>, Range<usize>),
}

pub struct ColumnView<'a> {
    nulls: Option<&'a NullBuffer>,
    values: ColumnValues<'a>,
}

enum ColumnValues<'a> {
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Float(&'a [f64]),
    Text(&'a StringArray),
    LargeText(&'a LargeStringArray),
    Dictionary(&'a [i32], &'a StringArray),
    Lists(&'a [i32], Box<ColumnView<'a>>),
}

impl<'a> ColumnView<'a> {
    pub fn from_batch(batch: &'a RecordBatch) -> Vec<Self> {
        batch.columns().iter().map(Self::new).collect()
    }

    pub fn new(array: &'a ArrayRef) -> Self {
        let values = match array.data_type() {
            DataType::Int32 => ColumnValues::Int32(array.as_primitive::<Int32Type>().values()),
            DataType::Int64 => ColumnValues::Int64(array.as_primitive::<Int64Type>().values()),
            DataType::Float64 => ColumnValues::Float(array.as_primitive::<Float64Type>().values()),
            DataType::Utf8 => ColumnValues::Text(array.as_string()),
            DataType::LargeUtf8 => ColumnValues::LargeText(array.as_string()),
            DataType::Dictionary(..) => {
                let names = array.as_dictionary::<Int32Type>();
                ColumnValues::Dictionary(names.keys().values(), names.values().as_string())
            }
            DataType::List(_) => {
                let lists = array.as_list::<i32>();
                ColumnValues::Lists(lists.value_offsets(), Box::new(Self::new(lists.values())))
            }
            other => unreachable!("no result has a column of {other}"),
        };
        Self { nulls: array.nulls(), values }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell<'_> {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return Cell::Null;
        }
        match &self.values {
            ColumnValues::Int32(numbers) => Cell::Integer(numbers[row].into()),
            ColumnValues::Int64(numbers) => Cell::Integer(numbers[row]),
            ColumnValues::Float(numbers) => Cell::Float(numbers[row]),
            ColumnValues::Text(texts) => Cell::Text(texts.value(row)),
            ColumnValues::LargeText(texts) => Cell::Text(texts.value(row)),
            ColumnValues::Dictionary(ids, names) => Cell::Text(names.value(ids[row] as usize)),
            ColumnValues::Lists(offsets, elements) => {
                Cell::List(elements, offsets[row] as usize..offsets[row + 1] as usize)
            }
        }
    }
}

impl<'a> Cell<'a> {
    /// Returns "" unless the cell is text.
    pub fn as_str(&self) -> &'a str {
        if let Self::Text(text) = self { text } else { "" }
    }

    /// Returns nothing unless the cell is a list.
    pub fn into_strings(self) -> Vec<&'a str> {
        let Self::List(elements, range) = self else { return Vec::new() };
        range.map(|index| elements.get(index).as_str()).collect()
    }

    /// JSON has no infinity, so it becomes null.
    pub fn push_json(self, out: &mut Vec<u8>) {
        match self {
            Self::Integer(number) => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
            Self::Float(number) if number.is_finite() => {
                out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes())
            }
            Self::Null | Self::Float(_) => out.extend_from_slice(b"null"),
            Self::Text(text) => serde_json::to_writer(out, text).expect("writing to memory cannot fail"),
            Self::List(elements, range) => {
                out.push(b'[');
                for index in range.clone() {
                    if index > range.start {
                        out.push(b',');
                    }
                    elements.get(index).push_json(out);
                }
                out.push(b']');
            }
        }
    }

    pub fn into_json(self) -> String {
        let mut json = Vec::new();
        self.push_json(&mut json);
        String::from_utf8(json).expect("JSON is UTF-8")
    }
}
