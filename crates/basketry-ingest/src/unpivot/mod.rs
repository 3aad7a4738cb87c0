//! Unpivots a table in a wide layout to a long table, with one row for each item.

mod attributes;
mod leading_rows;
pub mod list_text;

use std::sync::Arc;

use basketry_core::{JaggedArray, Result, check_cancelled};
use rayon::prelude::*;

use crate::cell::Cell;
use crate::column::{Chunked, Column, iterate_chunks};
use crate::dictionary::{Dictionary, DictionaryValues, MISSING, MissingMarkers};
use crate::options::{Layout, PRODUCT};
use crate::raw_table::RawTable;
use crate::settings::Settings;

/// The name of the generated key column.
const BASKET: &str = "BASKET";
/// The table's key for that column. No parameter can name it.
pub const ROW_NUMBER: &str = "\0row";

/// Gives the table one row for each item, and returns the item column and the bin edges.
pub fn unpivot_items(
    raw_table: &mut RawTable,
    items: DictionaryValues,
    settings: &Settings,
) -> Result<(Column, serde_json::Value)> {
    let (items, bins) = match settings.layout {
        Layout::Table => attributes::build_attribute_items(raw_table, settings.options)?,
        _ if raw_table.has_text_lists.contains(&true) => {
            (list_text::split_lists(raw_table, items, settings)?, Default::default())
        }
        _ => (items, Default::default()),
    };
    let skipped_counts = leading_rows::count_skipped_rows(raw_table, items.id_count());
    if settings.key_columns.is_empty() {
        raw_table.table.columns.push((ROW_NUMBER.into(), build_row_numbers(&raw_table.row_counts, &skipped_counts)?));
    }

    // A row without items becomes one row with a missing item, so that the statistics count it.
    let normalize_lists = |(lists, &skipped_count): (JaggedArray, &usize)| -> JaggedArray {
        check_cancelled();
        if skipped_count == 0 && lists.iter().all(|list| !list.is_empty()) {
            return lists;
        }
        let rows = lists.iter().enumerate().map(|(row, list)| match list {
            _ if row < skipped_count => &[][..],
            [] => &[MISSING],
            _ => list,
        });
        rows.map(|list| list.iter().copied()).collect()
    };
    let lists: Vec<JaggedArray> =
        std::mem::take(&mut raw_table.items).into_par_iter().zip(&skipped_counts).map(normalize_lists).collect();
    raw_table.row_counts.iter_mut().zip(skipped_counts).for_each(|(count, skipped_count)| *count -= skipped_count);

    let requested_columns = settings.list_requested_columns();
    let is_requested = |key: &str| key == ROW_NUMBER || requested_columns.iter().any(|column| column.name == key);
    raw_table.table.columns.retain(|(key, _)| is_requested(key));
    for (_, column) in &mut raw_table.table.columns {
        column.ids = Arc::new(repeat_per_item(&column.ids, &lists));
    }
    for groups in raw_table.table.shared_cells.values_mut() {
        *groups = Arc::new(repeat_per_item(groups, &lists));
    }
    let mut ids = Vec::new();
    for (chunk, (offsets, items)) in lists.into_iter().map(JaggedArray::into_parts).enumerate() {
        raw_table.table.source_map.set_item_offsets(chunk, offsets);
        ids.push(items);
    }
    Ok((Column::new(PRODUCT, ids, items), bins))
}

/// Repeats each row's ID once for each of its items.
fn repeat_per_item(ids: &Chunked, items: &[JaggedArray]) -> Chunked {
    let repeat_ids = |(ids, items): (&Vec<u32>, &JaggedArray)| {
        let mut repeated = vec![MISSING; items.values().len()];
        ids.iter().enumerate().for_each(|(row, &id)| repeated[items.range(row)].fill(id));
        repeated
    };
    iterate_chunks(ids).zip(items).map(repeat_ids).collect()
}

/// Numbers the rows from 1, not counting the skipped rows at the start of each chunk.
fn build_row_numbers(row_counts: &[usize], skipped_counts: &[usize]) -> Result<Column> {
    let mut end = 1;
    let ranges = Vec::from_iter(row_counts.iter().zip(skipped_counts).map(|(&row_count, &skipped_count)| {
        end += (row_count - skipped_count) as i64;
        end - row_count as i64..end
    }));
    let dictionary = Dictionary::new(MissingMarkers::default());
    let ids = ranges.into_par_iter().map(|range| dictionary.intern_cells(range.map(Cell::Int)));
    Ok(Column::new(BASKET, ids.collect::<Result<_>>()?, dictionary.finish()))
}
