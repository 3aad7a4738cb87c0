//! Reads the sources of an input into one table of the requested columns.

use std::ops::RangeInclusive;
use std::sync::Arc;

use basketry_core::{Error, JaggedArray, ProgressCounter, Result};
use rayon::prelude::*;

use crate::column::{Chunked, Column};
use crate::dictionary::{DictionaryValues, MISSING};
use crate::load::baskets::LeadingRows;
use crate::load::chunk::{LoadedColumn, LoadedFile};
use crate::load::{Dictionaries, FileLoader};
use crate::read::read_source;
use crate::request::ReadRequest;
use crate::source::InputSource;
use crate::table::Table;
use crate::warning::{EncodeWarning, SkippedKind};

/// A table as it was read, before a wide layout is unpivoted.
#[derive(Default)]
pub struct RawTable {
    pub table: Table,
    /// The number of rows in each chunk.
    pub row_counts: Vec<usize>,
    /// The columns of which the table layout makes items.
    pub item_columns: Vec<Column>,
    /// Each row's items in the baskets and one-hot layouts.
    pub items: Vec<JaggedArray>,
    /// For each chunk, true if its items are lists that must still be split.
    pub has_text_lists: Vec<bool>,
    /// The index of each file's first chunk, and its possible non-data rows.
    pub leading_rows: Vec<(usize, LeadingRows)>,
    /// All column names of the first file.
    pub column_names: Vec<String>,
    pub warnings: Vec<EncodeWarning>,
    /// By column key, the group ID of each row's merged cell. IDs count from 1 over all files.
    merged_groups: hashbrown::HashMap<String, Chunked>,
    merged_group_count: u32,
}

impl RawTable {
    /// Also returns the dictionary of [`Self::items`].
    pub fn read(request: &ReadRequest) -> Result<(Self, DictionaryValues)> {
        let (sources, dictionaries) = (&request.sources, Dictionaries::new(request.missing.clone()));
        let progress = &ProgressCounter::new(
            sources.iter().map(InputSource::byte_count).sum::<Option<u64>>().unwrap_or(0) as usize,
        );
        let read_file =
            |source| read_source(&FileLoader { request, source, dictionaries: &dictionaries, progress, sampler: None });
        let files: Vec<Result<LoadedFile>> = sources.par_iter().map(read_file).collect();
        sources.iter().try_for_each(InputSource::check_unchanged)?;

        let (mut raw_table, mut columns) = (Self::default(), Vec::new());
        for (source, file) in sources.iter().zip(files) {
            let file = file.map_err(|error| error.in_source(source.name()))?;
            raw_table.add_file(source, file, &mut columns)?;
        }
        let mut dictionaries_by_key = dictionaries.columns.into_inner().expect("no thread panicked");
        for (LoadedColumn { key, name, makes_items }, mut ids) in columns {
            let dictionary = dictionaries_by_key.remove(&key).and_then(Arc::into_inner).expect("reading has ended");
            pad_chunks(&mut ids, &raw_table.row_counts);
            let column = Column::new(&name, ids, dictionary.finish());
            let hint = "to read a list of items in each row, add --layout baskets";
            if column.values.kinds().has_lists() {
                return Err(
                    Error::invalid_input(format!("column {name} contains lists; {hint}")).in_source(sources[0].name())
                );
            }
            raw_table.item_columns.extend(makes_items.then(|| column.clone()));
            raw_table.table.columns.push((key, column));
        }
        for (key, mut groups) in std::mem::take(&mut raw_table.merged_groups) {
            pad_chunks(&mut groups, &raw_table.row_counts);
            raw_table.table.shared_cells.insert(key, Arc::new(groups));
        }
        Ok((raw_table, dictionaries.items.finish()))
    }

    fn add_file(
        &mut self,
        source: &InputSource,
        file: LoadedFile,
        columns: &mut Vec<(LoadedColumn, Chunked)>,
    ) -> Result<()> {
        let mut indices_by_key: hashbrown::HashMap<String, usize> =
            columns.iter().map(|(column, _)| column.key.clone()).zip(0..).collect();
        let find_or_add = |column: LoadedColumn| {
            *indices_by_key.entry(column.key.clone()).or_insert_with(|| {
                columns.push((column, Vec::new()));
                columns.len() - 1
            })
        };
        let column_indices: Vec<usize> = file.columns.into_iter().map(find_or_add).collect();
        if self.column_names.is_empty() {
            self.column_names = file.column_names;
        }
        let has_other_separator = !self.leading_rows.is_empty() && self.table.uses_semicolons != file.uses_semicolons;
        self.table.has_mixed_separators |= has_other_separator;
        self.table.uses_semicolons |= file.uses_semicolons;
        self.table.source_map.start_file(source.name(), file.unit);
        self.leading_rows.push((self.row_counts.len(), file.leading_rows));

        let mut header_count = 0;
        for chunk in file.chunks {
            let chunk = chunk.map_err(|error| self.table.source_map.locate_load_error(error))?;
            for (&index, ids) in column_indices.iter().zip(chunk.columns) {
                pad_chunks(&mut columns[index].1, &self.row_counts);
                columns[index].1.push(ids);
            }
            self.table.source_map.add_chunk(chunk.line_jumps, chunk.line_count);
            for (key, ranges) in &file.merged_ranges {
                let groups = self.merged_groups.entry_ref(key).or_default();
                pad_chunks(groups, &self.row_counts);
                let lines = self.table.source_map.iterate_lines(self.row_counts.len()).take(chunk.row_count);
                groups.push(lines.map(|line| find_merged_group(ranges, line, self.merged_group_count)).collect());
            }
            self.row_counts.push(chunk.row_count);
            self.items.push(chunk.items);
            self.has_text_lists.push(file.has_text_lists);
            header_count += chunk.header_count;
        }
        self.merged_group_count += file.merged_ranges.iter().map(|(_, ranges)| ranges.len() as u32).max().unwrap_or(0);
        self.warnings.extend(file.has_unequal_total.then(|| EncodeWarning::UnequalTotal { file: source.name() }));
        let skipped = [
            (file.title_count, SkippedKind::Titles),
            (header_count, SkippedKind::Headers),
            (file.total_row_count, SkippedKind::TotalRows),
            (file.total_column_count, SkippedKind::TotalColumns),
        ];
        let skipped = skipped.into_iter().filter(|(count, _)| *count > 0);
        self.warnings.extend(skipped.map(|(count, kind)| EncodeWarning::Skipped { file: source.name(), kind, count }));
        Ok(())
    }
}

/// Appends missing cells for the chunks of the files that lack the column.
fn pad_chunks(ids: &mut Chunked, row_counts: &[usize]) {
    ids.extend(row_counts[ids.len()..].iter().map(|&row_count| vec![MISSING; row_count]));
}

/// Returns the group ID of the merged cell that covers a line, or 0. Earlier files used the IDs up to `earlier_count`.
fn find_merged_group(ranges: &[RangeInclusive<u32>], line: u64, earlier_count: u32) -> u32 {
    let index = ranges.partition_point(|range| u64::from(*range.end()) < line);
    let is_covered = ranges.get(index).is_some_and(|range| u64::from(*range.start()) <= line);
    if is_covered { earlier_count + index as u32 + 1 } else { MISSING }
}
