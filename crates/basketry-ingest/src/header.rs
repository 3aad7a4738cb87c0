//! The column names of a source, and their lookup by name.

use basketry_core::fold_case;

use crate::cell::Cell;
use crate::cell_batch::{CellBatch, Row};

/// The number of leading lines from which the separator and the header are detected.
pub const SAMPLE_LINES: usize = 200;

/// A file's column names, and a sample of its rows.
#[derive(Default)]
pub struct Header {
    /// Empty if the file has no header.
    pub names: Vec<String>,
    /// The indices of the columns of list type.
    pub list_columns: Vec<usize>,
    /// The indices of the columns of nested records, which cannot be read.
    pub nested_columns: Vec<usize>,
    /// The first rows after the header. Empty for formats with a schema.
    pub sample: CellBatch,
    /// The header's own row in the sample.
    pub row: Option<Row>,
    /// The number of non-blank rows before the header.
    pub title_count: usize,
    /// The line after the titles and the header, from 0.
    pub first_data_line: u32,
}

impl Header {
    pub fn from_names(names: impl IntoIterator<Item = String>) -> Self {
        Self { names: names.into_iter().map(|name| name.trim().to_owned()).collect(), ..Self::default() }
    }
}

/// Returns the name by which parameters refer to a column that has none.
pub fn format_column_name(index: usize) -> String {
    format!("column{}", index + 1)
}

/// Returns the index of the name that equals `requested`, or else of the first that differs only in letter case.
pub fn find_name(names: &[impl AsRef<str>], requested: &str) -> Option<usize> {
    let requested = requested.trim();
    names.iter().position(|name| name.as_ref() == requested).or_else(|| {
        let requested = fold_case(requested);
        let is_unnamed = |&index: &usize| names.get(index).is_some_and(|name| name.as_ref().is_empty());
        let find_unnamed =
            || requested.strip_prefix("column")?.parse::<usize>().ok()?.checked_sub(1).filter(is_unnamed);
        names.iter().position(|name| fold_case(name.as_ref()) == requested).or_else(find_unnamed)
    })
}

/// Formats names for a message, truncating a long list.
pub fn format_names(names: &[impl AsRef<str>]) -> String {
    const MAX_NAME_COUNT: usize = 40;
    let quote = |name: &str| Cell::Text(name).to_quoted();
    let quoted_names: Vec<String> = names.iter().take(MAX_NAME_COUNT).map(|name| quote(name.as_ref())).collect();
    match names.len().saturating_sub(MAX_NAME_COUNT) {
        0 => quoted_names.join(", "),
        omitted_count => format!("{} and {omitted_count} more", quoted_names.join(", ")),
    }
}
