//! Selects the rows of a table, and evaluates their keys, items, values and visit times.

use std::sync::Arc;

use basketry_core::{Result, check_cancelled};
use rayon::prelude::*;

use crate::cell::Cell;
use crate::column::{Chunked, Column, NumericColumn, iterate_chunks};
use crate::column_parser::{ColumnParser, is_bare_time, is_number};
use crate::corrupted_values::{check_error_value, check_item_code, check_key};
use crate::dictionary::{Dictionary, MISSING, MissingMarkers};
use crate::expression;
use crate::expression::{ColumnExpression, Condition};
use crate::keys::TransactionKeys;
use crate::options::PRODUCT;
use crate::request::Parameter;
use crate::settings::Settings;
use crate::statistics::RowStatistics;
use crate::table::Table;
use crate::unpivot::ROW_NUMBER;
use crate::warning::EncodeWarning;

#[derive(Clone)]
pub struct SelectedRows {
    pub keys: Arc<TransactionKeys>,
    /// Each row's key ID, which is `MISSING` if the row is deselected.
    pub row_keys: Chunked,
    pub item: Column,
    pub label: Option<Column>,
    pub categories: Vec<Column>,
    pub value: Option<NumericColumn>,
    pub visit: Option<NumericColumn>,
    /// True if visit times are seconds since 1970.
    pub has_dates: bool,
}

impl SelectedRows {
    pub fn new(
        mut table: Table,
        settings: &Settings,
        statistics: &mut RowStatistics,
        warnings: &mut Vec<EncodeWarning>,
    ) -> Result<Self> {
        let row_number_key = [ROW_NUMBER.to_owned()];
        let key_names = if settings.key_columns.is_empty() { &row_number_key } else { &settings.key_columns[..] };
        let key_columns: Vec<Column> =
            key_names.iter().map(|name| table.require_column(name)?.to_text_column()).collect::<Result<_>>()?;

        let mut selection: Chunked<bool> =
            iterate_chunks(&key_columns[0].ids).map(|chunk| vec![true; chunk.len()]).collect();
        if let Some(filter) = &settings.filter {
            apply_filter(filter, &ColumnParser::new(&table, settings.options), &mut selection, statistics)
                .map_err(|error| Parameter::Where.annotate_error(error))?;
        }
        if let Some(name) = &settings.options.quantity {
            let (column, parser) = (table.require_column(name)?, ColumnParser::new(&table, settings.options));
            let quantities = parser.with_selection(&selection).require_numbers(column);
            let quantities = quantities.map_err(|error| Parameter::Quantity.annotate_error(error))?;
            let is_return = |id: u32| quantities[id as usize].is_some_and(|quantity| quantity <= 0.0);
            statistics.return_count = deselect_rows(&mut selection, &column.ids, is_return);
        }
        let evaluate =
            |expression: &Option<ColumnExpression>, parameter: Parameter, table: &Table, selection: &Chunked<bool>| {
                let parser = ColumnParser::new(table, settings.options).with_selection(selection);
                expression
                    .as_ref()
                    .map(|expression| expression.evaluate_column(&parser))
                    .transpose()
                    .map_err(|error| parameter.annotate_error(error))
            };
        let item = evaluate(&settings.target, Parameter::Target, &table, &selection)?
            .map_or_else(|| table.require_column(PRODUCT).cloned(), Ok)?;
        let segment = evaluate(&settings.by, Parameter::By, &table, &selection)?
            .as_ref()
            .map(Column::to_text_column)
            .transpose()?;
        for column in key_columns.iter().chain([&item]).chain(&segment) {
            let row_count = deselect_rows(&mut selection, &column.ids, |id| id == MISSING);
            statistics.missing_counts.extend((row_count > 0).then(|| (column.name.clone(), row_count)));
        }

        let label = evaluate(&settings.label, Parameter::Label, &table, &selection)?;
        if let Some(value) = &settings.value {
            add_repeat_flags(&mut table, value, &selection)?;
        }
        let parser = ColumnParser::new(&table, settings.options).with_selection(&selection);
        for key in &key_columns {
            parser.validate_cells(key, |id| check_key(key.values.get_bytes(id)))?;
        }
        parser.validate_cells(&item, |id| check_item_code(item.values.get_bytes(id)))?;
        if let Some(segment) = &segment {
            parser.validate_cells(segment, |id| check_error_value(segment.values.get_bytes(id)))?;
        }
        let value = settings.value.as_ref().map(|value| value.evaluate_amounts(&parser));
        let value = value.transpose().map_err(|error| Parameter::Value.annotate_error(error))?;
        let visit = settings.options.visit.as_ref().map(|name| parse_visit_times(table.require_column(name)?, &parser));
        let (visit, has_dates) = visit.transpose().map_err(|error| Parameter::Visit.annotate_error(error))?.unzip();
        let count_missing = |numbers| count_missing_numbers(numbers, &selection);
        warnings.extend(count_missing(&value).map(|row_count| EncodeWarning::MissingValues { row_count }));
        warnings.extend(count_missing(&visit).map(|row_count| EncodeWarning::MissingVisits { row_count }));

        let get_column = |name: &String| table.require_column(name).cloned();
        let categories = settings.options.hierarchy.iter().map(get_column).collect::<Result<_>>()?;
        let (mut keys, ids) = TransactionKeys::new(&key_columns, segment.as_ref())?;
        if let Some(user) = settings.options.user.as_ref().map(|name| get_column(name)?.to_text_column()).transpose()? {
            parser.validate_cells(&user, |id| check_key(user.values.get_bytes(id)))?;
            keys.assign_users(&user, &ids, &parser)?;
        }
        // Once the columns are dropped, the IDs can be modified without a copy.
        drop((table, key_columns));
        let mut row_keys = Arc::unwrap_or_clone(ids);
        row_keys.par_iter_mut().zip(selection).for_each(|(keys, selection)| {
            check_cancelled();
            keys.iter_mut()
                .zip(selection)
                .for_each(|(key, is_selected)| *key = if is_selected { *key } else { MISSING });
        });
        let has_dates = has_dates == Some(true);
        Ok(Self { keys: Arc::new(keys), row_keys, item, label, categories, value, visit, has_dates })
    }

    /// Deselects the rows of the transactions whose key ID is set in `is_dropped`.
    pub fn drop_transactions(mut self, is_dropped: &[bool]) -> Self {
        self.row_keys.par_iter_mut().for_each(|keys| {
            check_cancelled();
            keys.iter_mut().for_each(|key| *key = if is_dropped[*key as usize] { MISSING } else { *key });
        });
        self
    }
}

fn apply_filter(
    filter: &Condition,
    parser: &ColumnParser,
    selection: &mut Chunked<bool>,
    statistics: &mut RowStatistics,
) -> Result<()> {
    let truths = filter.evaluate(parser)?;
    statistics.filtered_count = deselect_rows(selection, &truths, |truth| truth == expression::FALSE);
    let mut unexplained: Chunked<bool> = iterate_chunks(&truths)
        .map(|chunk| chunk.iter().map(|&truth| truth == expression::UNKNOWN).collect())
        .collect();
    let mut unknown_count = deselect_rows(selection, &truths, |truth| truth == expression::UNKNOWN);
    for name in filter.list_columns() {
        if unknown_count > 0 {
            let column = parser.table.require_column(name)?;
            let is_missing = parser.get_missing_mask(column);
            let row_count = deselect_rows(&mut unexplained, &column.ids, |id| is_missing[id as usize]);
            statistics.unknown_counts.extend((row_count > 0).then(|| (Some(column.name.clone()), row_count)));
            unknown_count -= row_count;
        }
    }
    statistics.unknown_counts.extend((unknown_count > 0).then_some((None, unknown_count)));
    Ok(())
}

/// For each shared column of `value`, adds a Boolean column that is false only in each cell's first selected row.
fn add_repeat_flags(table: &mut Table, value: &ColumnExpression, selection: &Chunked<bool>) -> Result<()> {
    for name in value.list_columns_in(table) {
        let Some(groups) = table.shared_cells.get(name) else { continue };
        let dictionary = Dictionary::new(MissingMarkers::default());
        let flag_ids = dictionary.intern_cells([Cell::Bool(false), Cell::Bool(true)])?;
        let mut is_seen = vec![false; groups.iter().flatten().max().map_or(0, |&group| group as usize + 1)];
        let mut get_flag = |(&group, &is_selected): (&u32, &bool)| {
            let is_repeat = group != MISSING && is_selected && std::mem::replace(&mut is_seen[group as usize], true);
            flag_ids[usize::from(is_repeat)]
        };
        let chunks = groups.iter().zip(selection).inspect(|_| check_cancelled());
        let flags = chunks.map(|(groups, selection)| groups.iter().zip(selection).map(&mut get_flag).collect());
        let column = Column::new(name, flags.collect(), dictionary.finish());
        table.columns.push((expression::get_repeat_flag_name(name), column));
    }
    Ok(())
}

/// Deselects the selected rows whose cell satisfies `predicate`, and returns their count.
fn deselect_rows<T: Copy + Sync>(
    selection: &mut Chunked<bool>,
    cells: &Chunked<T>,
    predicate: impl Fn(T) -> bool + Sync,
) -> usize {
    let deselect_chunk = |(selection, cells): (&mut Vec<bool>, &Vec<T>)| {
        let mut count = 0u32;
        for (is_selected, &cell) in selection.iter_mut().zip(cells) {
            let is_deselected = *is_selected & predicate(cell);
            count += u32::from(is_deselected);
            *is_selected &= !is_deselected;
        }
        count as usize
    };
    selection.par_iter_mut().zip(iterate_chunks(cells)).map(deselect_chunk).sum()
}

/// Returns the visit times as numbers, and whether they are timestamps.
fn parse_visit_times<'a>(column: &'a Column, parser: &ColumnParser<'a>) -> Result<(NumericColumn, bool)> {
    let to_seconds = |micros: Vec<Option<i64>>| micros.into_iter().map(|micros| Some(micros? as f64 / 1e6)).collect();
    let (values, has_dates) =
        if parser.are_most_cells(column, is_number) && !parser.are_all_cells(column, |cell| parser.is_date(cell)) {
            (parser.require_numbers(column)?.into(), false)
        } else if parser.are_most_cells(column, is_bare_time) {
            (to_seconds(parser.require_valid(column, parser.parse_times_of_day(column))?), true)
        } else {
            (to_seconds(parser.require_valid(column, parser.parse_dates(column))?), true)
        };
    Ok((NumericColumn { ids: column.ids.clone(), values }, has_dates))
}

/// Counts the selected rows without a number. Returns `None` instead of 0.
fn count_missing_numbers(numbers: &Option<NumericColumn>, selection: &Chunked<bool>) -> Option<usize> {
    let NumericColumn { ids, values } = numbers.as_ref()?;
    let row_count = deselect_rows(&mut selection.clone(), ids, |id| values[id as usize].is_none());
    (row_count > 0).then_some(row_count)
}
