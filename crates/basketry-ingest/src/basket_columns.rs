//! Detects and fills basket columns: those set only on a transaction's first row, but that apply to all its rows.

use std::sync::Arc;

use basketry_core::{Error, Result, check_cancelled, fold_case};
use rayon::prelude::*;

use crate::column::{Chunked, Column, Tuples, iterate_chunks};
use crate::dictionary::MISSING;
use crate::header::find_name;
use crate::raw_table::RawTable;
use crate::request::{Parameter, ReadRequest, RequestedColumn};
use crate::settings::Settings;
use crate::source::InputSource;
use crate::table::Table;

/// The parameters that read a basket column's value in every row.
const FILLED_PARAMETERS: [Parameter; 5] =
    [Parameter::Where, Parameter::By, Parameter::Visit, Parameter::Value, Parameter::BasketColumns];
/// The number of unused columns that one extra pass over the input reads. It bounds the memory.
const COLUMNS_PER_PASS: usize = 64;

/// Returns true if the search for a marker column may need a second pass over the input.
pub fn may_reread_input(settings: &Settings) -> bool {
    settings.options.basket_columns.is_none() && !list_candidates(settings).is_empty()
}

/// Gives each row whose key columns are all empty the key of the row above.
pub fn fill_keys_down(table: &mut Table, settings: &Settings) {
    let mut keys = Vec::from_iter(
        table
            .columns
            .iter_mut()
            .filter(|(name, _)| settings.key_columns.contains(name))
            .map(|(_, column)| Arc::make_mut(&mut column.ids)),
    );
    let mut previous_ids = vec![MISSING; keys.len()];
    for chunk in 0..keys.first().map_or(0, |ids| ids.len()) {
        check_cancelled();
        for row in 0..keys[0][chunk].len() {
            let is_empty = keys.iter().all(|ids| ids[chunk][row] == MISSING);
            for (ids, previous_id) in keys.iter_mut().zip(&mut previous_ids) {
                if is_empty { ids[chunk][row] = *previous_id } else { *previous_id = ids[chunk][row] }
            }
        }
    }
}

/// Copies each basket column's value to the later rows of its transaction, and returns the names of those columns.
pub fn fill_basket_columns(
    raw_table: &mut RawTable,
    request: &ReadRequest,
    settings: &Settings,
) -> Result<Vec<String>> {
    let table = &raw_table.table;
    let Some(key_columns) = get_key_columns(table, settings)? else { return Ok(Vec::new()) };
    let is_candidate = |column: &Column| match &settings.options.basket_columns {
        Some(names) => names.iter().any(|name| fold_case(name.trim()) == fold_case(&column.name)),
        None => !is_set_on_adjacent_row(column, &key_columns),
    };
    let mut names = list_candidates(settings);
    names.retain(|name| table.get(name).is_some_and(is_candidate));
    if names.is_empty() {
        return Ok(Vec::new());
    }

    let transactions = TransactionRows::new(&key_columns)?;
    if settings.options.basket_columns.is_none() {
        names.retain(|name| table.get(name).is_some_and(|column| transactions.is_empty_on_later_rows(column)));
        let mut columns = names.iter().filter_map(|name| table.get(name));
        let Some(column) = columns.find(|column| transactions.has_rows_to_fill(column)) else { return Ok(Vec::new()) };
        if !transactions.has_marker_column(table)
            && !has_unused_marker_column(raw_table, request, settings, &column.name)?
        {
            return Ok(Vec::new());
        }
    }

    let table = &mut raw_table.table;
    let (groups, source_rows) =
        transactions.group_rows(&Vec::from_iter(names.iter().filter_map(|name| table.get(name))));
    let (groups, mut filled_names) = (Arc::new(groups), Vec::new());
    for (key, column) in table.columns.iter_mut().filter(|(key, _)| names.contains(key)) {
        let fill_cell = |(&id, &group): (&u32, &u32)| {
            source_rows[group as usize].map_or(id, |(chunk, row)| column.ids[chunk as usize][row as usize])
        };
        let chunks = iterate_chunks(&column.ids)
            .zip(&*groups)
            .map(|(ids, groups)| ids.iter().zip(groups).map(fill_cell).collect());
        column.ids = Arc::new(chunks.collect());
        table.shared_cells.insert(key.clone(), groups.clone());
        filled_names.extend((!filled_names.contains(&column.name)).then(|| column.name.clone()));
    }
    Ok(filled_names)
}

/// Returns the columns that only [`FILLED_PARAMETERS`] name.
fn list_candidates(settings: &Settings) -> Vec<String> {
    let (mut candidates, others): (Vec<RequestedColumn>, Vec<RequestedColumn>) =
        settings.list_requested_columns().into_iter().partition(|column| FILLED_PARAMETERS.contains(&column.parameter));
    candidates.retain(|candidate| others.iter().all(|other| other.name != candidate.name));
    candidates.into_iter().map(|candidate| candidate.name).collect()
}

/// Returns `None` if a key comes from the lookup table.
fn get_key_columns(table: &Table, settings: &Settings) -> Result<Option<Vec<Column>>> {
    settings.key_columns.iter().map(|name| table.get(name).map(Column::to_text_column).transpose()).collect()
}

/// A fast test that rules out ordinary columns: the column is set in a row that repeats the previous key, or in all
/// rows.
fn is_set_on_adjacent_row(column: &Column, key_columns: &[Column]) -> bool {
    let is_set_in_chunk = |(chunk, ids): (usize, &Vec<u32>)| {
        let repeats_key =
            |row: usize, key: &Column| key.ids[chunk][row] != MISSING && key.ids[chunk][row] == key.ids[chunk][row - 1];
        (1..ids.len()).any(|row| ids[row] != MISSING && key_columns.iter().all(|key| repeats_key(row, key)))
    };
    column.ids.iter().enumerate().take(4).any(is_set_in_chunk)
        || !iterate_chunks(&column.ids).any(|ids| ids.contains(&MISSING))
}

/// Reads the columns that no parameter names, which is rarely needed.
fn has_unused_marker_column(
    raw_table: &RawTable,
    request: &ReadRequest,
    settings: &Settings,
    candidate: &str,
) -> Result<bool> {
    let used_names = Vec::from_iter(raw_table.table.columns.iter().map(|(_, column)| &column.name));
    let unused_names =
        Vec::from_iter(raw_table.column_names.iter().filter(|name| find_name(&used_names, name).is_none()));
    if let Some(source) = request.sources.iter().find(|source| !unused_names.is_empty() && !source.is_replayable()) {
        return Err(Error::invalid_input(format!(
            "column {candidate} is set only on first rows of baskets. Add --basket-columns '{candidate}' if it \
             applies to the whole basket, or --basket-columns '' if it does not"
        ))
        .in_source(source.name()));
    }
    let search_columns = |names: &[&String]| -> Result<bool> {
        let mut request = request.clone();
        request.columns.extend(names.iter().map(|name| RequestedColumn::optional(name, Parameter::BasketColumns)));
        let table = RawTable::read(&request)?.0.table;
        let key_columns = get_key_columns(&table, settings)?.unwrap_or_default();
        Ok(!key_columns.is_empty() && TransactionRows::new(&key_columns)?.has_marker_column(&table))
    };
    // A column that cannot be read, such as one of nested records, is not a marker.
    let search_each = |names: &[&String]| names.chunks(1).any(|name| search_columns(name).unwrap_or(false));
    let has_marker =
        unused_names.chunks(COLUMNS_PER_PASS).any(|names| search_columns(names).unwrap_or_else(|_| search_each(names)));
    request.sources.iter().try_for_each(InputSource::check_unchanged)?;
    Ok(has_marker)
}

#[derive(Clone, Copy, PartialEq)]
enum RowRole {
    NoKey,
    First,
    Later,
}

struct TransactionRows {
    keys: Tuples,
    roles: Chunked<RowRole>,
}

impl TransactionRows {
    fn new(key_columns: &[Column]) -> Result<Self> {
        let keys = Tuples::new(&Vec::from_iter(key_columns))?;
        let mut is_seen = vec![false; keys.id_count];
        let mut get_role = |&key: &u32| match std::mem::replace(&mut is_seen[key as usize], true) {
            _ if (0..key_columns.len()).any(|column| keys.get_cell_id(key, column) == MISSING) => RowRole::NoKey,
            true => RowRole::Later,
            false => RowRole::First,
        };
        let roles = keys
            .ids
            .iter()
            .inspect(|_| check_cancelled())
            .map(|chunk| chunk.iter().map(&mut get_role).collect())
            .collect();
        Ok(Self { keys, roles })
    }

    /// Returns each row's role, its key, and whether the column is set in it.
    fn iterate_rows<'a>(&'a self, column: &'a Column) -> impl Iterator<Item = (RowRole, usize, bool)> {
        let cells = self.keys.ids.iter().flatten().zip(column.ids.iter().flatten());
        let roles = self.roles.iter().inspect(|_| check_cancelled()).flatten();
        roles.zip(cells).map(|(&role, (&key, &id))| (role, key as usize, id != MISSING))
    }

    fn is_empty_on_later_rows(&self, column: &Column) -> bool {
        !self.iterate_rows(column).any(|(role, _, is_set)| role == RowRole::Later && is_set)
    }

    fn has_rows_to_fill(&self, column: &Column) -> bool {
        let mut has_value = vec![false; self.keys.id_count];
        self.iterate_rows(column).any(|(role, key, is_set)| {
            has_value[key] |= is_set;
            role == RowRole::Later && has_value[key]
        })
    }

    /// A marker column is set on the first row of every transaction and on no other.
    fn has_marker_column(&self, table: &Table) -> bool {
        let is_consistent = |(role, _, is_set)| role == RowRole::NoKey || is_set == (role == RowRole::First);
        table.columns.iter().any(|(_, column)| self.iterate_rows(column).all(is_consistent))
    }

    /// Returns each row's group, and each group's source row: one in which any of the columns is set. A row belongs to
    /// its transaction's latest source row, or else to its first.
    fn group_rows(&self, columns: &[&Column]) -> (Chunked, Vec<Option<(u32, u32)>>) {
        let (mut source_rows, mut current_groups) = (vec![None], vec![MISSING; self.keys.id_count]);
        let mut groups = Chunked::clone(&self.keys.ids);
        for (chunk, keys) in groups.iter_mut().enumerate() {
            check_cancelled();
            for (row, key) in keys.iter_mut().enumerate() {
                let (role, group) = (self.roles[chunk][row], &mut current_groups[*key as usize]);
                let is_source = role != RowRole::NoKey && columns.iter().any(|it| it.ids[chunk][row] != MISSING);
                if role == RowRole::First || is_source && source_rows[*group as usize].is_some() {
                    *group = source_rows.len() as u32;
                    source_rows.push(None);
                }
                if is_source {
                    source_rows[*group as usize] = Some((chunk as u32, row as u32));
                }
                *key = *group;
            }
        }
        (groups, source_rows)
    }
}
