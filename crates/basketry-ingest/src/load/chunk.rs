//! The result of loading a file.

use std::ops::RangeInclusive;

use basketry_core::{JaggedArray, Result};

use super::baskets::LeadingRows;

/// A column that is loaded from a file.
#[derive(Clone)]
pub struct LoadedColumn {
    /// The same in every file: the name in a parameter, or else the folded name.
    pub key: String,
    /// The name in this file's header.
    pub name: String,
    /// True if the table layout makes items of it.
    pub makes_items: bool,
}

/// One dictionary-encoded batch.
#[derive(Default)]
pub struct Chunk {
    pub row_count: usize,
    /// In the order of [`LoadedFile::columns`].
    pub columns: Vec<Vec<u32>>,
    /// Each row's items, in the baskets and one-hot layouts.
    pub items: JaggedArray,
    /// (row, line) for each row that does not start on the line after the previous row.
    pub line_jumps: Vec<(u32, u32)>,
    pub line_count: u32,
    pub header_count: usize,
    pub total_candidates: TotalCandidates,
}

impl Chunk {
    /// Estimates the bytes that its rows take. Skipped lines count too, as they take time.
    pub fn estimate_memory(&self) -> usize {
        let id_count = (self.row_count * self.columns.len() + self.items.values().len()).max(self.line_count as usize);
        let TotalCandidates { labels, counts } = &self.total_candidates;
        4 * id_count + 8 * (self.items.len() + self.line_jumps.len()) + 16 * counts.len() + 32 * labels.len()
    }
}

/// One dictionary-encoded file.
#[derive(Default)]
pub struct LoadedFile {
    pub columns: Vec<LoadedColumn>,
    pub column_names: Vec<String>,
    pub chunks: Vec<Result<Chunk>>,
    /// The format's name for a record: `line` or `row`.
    pub unit: &'static str,
    pub title_count: usize,
    pub total_column_count: usize,
    pub total_row_count: usize,
    /// True if the last row is labelled as a total but differs from the column sums.
    pub has_unequal_total: bool,
    pub leading_rows: LeadingRows,
    pub has_text_lists: bool,
    pub uses_semicolons: bool,
    /// By column key, the line ranges of the cells that are merged down several rows, ascending.
    pub merged_ranges: Vec<(String, Vec<RangeInclusive<u32>>)>,
}

/// What a chunk retains until the column sums of its file are known.
#[derive(Default)]
pub struct TotalCandidates {
    /// The rows whose first cell is a label such as `Total`, in order, with that cell.
    pub labels: Vec<(usize, Box<str>)>,
    /// The items whose count is not 1, in order, as (index among the chunk's items, count).
    pub counts: Vec<(usize, f64)>,
}

impl TotalCandidates {
    pub fn contains(&self, row: usize) -> bool {
        self.labels.binary_search_by_key(&row, |(row, _)| *row).is_ok()
    }
}
