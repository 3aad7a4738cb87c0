//! Splits the cells of a column whose lists are serialized as text.

use std::borrow::Cow;

use basketry_core::{JaggedArray, Result, check_cancelled};
use basketry_storage::split_list;
use rayon::prelude::*;

use crate::cell::Cell;
use crate::dictionary::{Dictionary, DictionaryValues, MISSING, iterate_ids};
use crate::raw_table::RawTable;
use crate::settings::Settings;

/// Replaces each ID of `cells` in `raw_table.items` with the IDs of its elements, and returns their dictionary.
pub fn split_lists(raw_table: &mut RawTable, cells: DictionaryValues, settings: &Settings) -> Result<DictionaryValues> {
    let texts: Vec<_> = cells.cells().map(Cell::to_text).collect();
    let separator = settings.list_separator.unwrap_or_else(|| detect_separator(&texts));
    let dictionary = Dictionary::new(settings.request.missing.clone());
    let items_by_cell = |is_text: bool| -> Result<JaggedArray> {
        let intern = |texts: &[Cow<str>]| {
            let lists = texts.iter().map(|text| if is_text { split_list(text, separator) } else { vec![text.clone()] });
            let (offsets, items) = lists.collect::<JaggedArray<_>>().into_parts();
            Ok(JaggedArray::from_parts(offsets, dictionary.intern_cells(items.iter().map(|item| Cell::Text(item)))?))
        };
        let texts = if raw_table.has_text_lists.contains(&is_text) { &texts[..] } else { &[] };
        Ok(JaggedArray::concat(texts.par_chunks(4096).map(intern).collect::<Result<_>>()?))
    };
    let items_by_cell = [items_by_cell(false)?, items_by_cell(true)?];
    raw_table.items.par_iter_mut().zip(&raw_table.has_text_lists).for_each(|(lists, &is_text)| {
        check_cancelled();
        let items = |cell: &u32| {
            items_by_cell[usize::from(is_text)][*cell as usize].iter().copied().filter(|&id| id != MISSING)
        };
        *lists = lists.iter().map(|cells| cells.iter().flat_map(items)).collect();
    });
    Ok(dictionary.finish())
}

/// Returns the separator that occurs in the most cells. Commas have half the weight, since names contain them too.
pub fn detect_separator(texts: &[impl AsRef<str> + Sync]) -> char {
    let count_containing = |separator: char| {
        iterate_ids(texts.len()).filter(|&id| texts[id as usize].as_ref().contains(separator)).count()
    };
    let get_weight = |&separator: &char| count_containing(separator) * if separator == ',' { 1 } else { 2 };
    [',', ';', '|'].into_iter().max_by_key(get_weight).expect("there are candidates")
}
