//! Proposes the key and the item column of a table with a row for each item.

use rayon::prelude::*;

use super::grid::Grid;
use super::keys::{Key, list_keys};
use super::names::Role;
use super::profile::{ColumnProfile, Kind};
use super::proposal::{Proposal, format_examples};
use crate::options::EncodeOptions;

const MAX_ITEM_COLUMN_COUNT: usize = 12;
/// The score of a column that the caller has named.
const GIVEN_SCORE: i32 = 5;

#[derive(Clone, Copy)]
struct ItemColumn<'a> {
    column: &'a ColumnProfile<'a>,
    score: i32,
}

/// `list_columns` are the indices of the columns whose cells list several items.
pub fn propose_long(grid: &Grid, given: &EncodeOptions, list_columns: &[usize]) -> Vec<Proposal> {
    let keys = match given.customer.iter().map(|name| grid.find_column(name)).collect::<Option<Vec<_>>>() {
        _ if grid.is_ragged => return Vec::new(),
        Some(columns) if columns.is_empty() => list_keys(grid),
        columns => Vec::from_iter(columns.map(|columns| Key::new(columns, GIVEN_SCORE))),
    };
    let mut items = match given.target.as_ref().and_then(|name| grid.find_column(name)) {
        Some(column) => vec![ItemColumn { column, score: GIVEN_SCORE }],
        None => list_item_columns(grid, given),
    };
    items.retain(|item| !list_columns.contains(&item.column.index));
    let readings = Vec::from_par_iter(
        keys.par_iter().map(|key| (key, score_items(grid, key, &items))).filter(|(_, items)| !items.is_empty()),
    );
    let get_best_score = |items: &[ItemColumn]| items.iter().map(|item| item.score).max().unwrap_or(0);
    let is_dominated = |key: &Key, items: &[ItemColumn]| {
        readings
            .iter()
            .any(|(other, others)| other.dominates(key) && get_best_score(others) + 1 >= get_best_score(items))
    };
    let readings = readings.iter().filter(|(key, items)| !is_dominated(key, items));
    readings.flat_map(|(key, items)| items.iter().map(|item| create_proposal(grid, given, key, item))).collect()
}

/// Scores the columns by their own form and name.
fn list_item_columns<'a>(grid: &'a Grid, given: &EncodeOptions) -> Vec<ItemColumn<'a>> {
    let other_names =
        [&given.by, &given.visit, &given.user, &given.quantity].into_iter().flatten().chain(&given.hierarchy);
    let other_columns = Vec::from_iter(other_names.filter_map(|name| Some(grid.find_column(name)?.index)));
    let score_column = |column: &'a ColumnProfile<'a>| {
        let partition = &column.partition;
        let form = match column.kind {
            Kind::Words => 1,
            Kind::Code | Kind::Integer if column.is_code() => i32::from(column.kind == Kind::Code),
            Kind::Integer => -1,
            Kind::Decimal | Kind::Boolean if column.role == Role::Item => -1,
            _ => return None,
        };
        let name = match column.role {
            Role::Item => 3,
            Role::Name => 2,
            Role::Unknown => 0,
            Role::Category => -1,
            _ => -4,
        };
        let is_large = partition.ids.len() >= 10;
        let is_row_id = is_large && partition.repeat_count() * 50 <= partition.present_count;
        // Among hundreds of rows some product recurs, and a table in which none does lists the products themselves.
        let row_id_penalty = match partition.present_count {
            500.. if partition.is_unique() => 10,
            ..500 if column.role == Role::Item => 1,
            _ => 4,
        };
        let rarity = i32::from(is_row_id) * row_id_penalty + 2 * i32::from(is_large && partition.group_count <= 2);
        let score = form + name - rarity - (partition.missing_fraction() * 6.0).round() as i32;
        let is_free = grid.is_nameable(column) && !grid.is_index(column) && !other_columns.contains(&column.index);
        (is_free && partition.group_count > 1).then_some(ItemColumn { column, score })
    };
    let mut items = Vec::from_iter(grid.columns.iter().filter_map(score_column));
    items.sort_by_key(|item| -item.score);
    items.truncate(MAX_ITEM_COLUMN_COUNT);
    items
}

/// Adds how each column behaves within the key's groups, and removes the columns that only describe another.
fn score_items<'a>(grid: &Grid, key: &Key, items: &[ItemColumn<'a>]) -> Vec<ItemColumn<'a>> {
    let line_numbers = Vec::from_iter(
        grid.columns
            .iter()
            .filter(|column| column.partition.group_count <= 200 && column.is_line_number(&key.partition))
            .map(|it| it.index),
    );
    let score_item = |&ItemColumn { column, score }: &ItemColumn<'a>| {
        let (duplicate_count, expected_count) = key.partition.count_duplicates(&column.partition);
        let repeat_count = key.partition.repeat_count() as f64 * (1.0 - column.partition.missing_fraction());
        let is_given = score >= GIVEN_SCORE;
        let is_named = is_given || (key.columns[0].role, column.role) == (Role::Order, Role::Item);
        let distinctness = match duplicate_count as f64 / repeat_count.max(1.0) {
            _ if expected_count >= 3.0 && 3.0 * duplicate_count as f64 <= expected_count => 2,
            ..=0.1 => 0,
            ..=0.25 => -1,
            ..=0.5 => -2,
            _ if is_named => -3,
            ..=0.8 => -5,
            _ => return None,
        };
        // The cells of one basket's list would be in both columns.
        let is_text = column.kind.is_text() && key.columns[0].kind.is_text();
        let shares_cells = is_text && grid.measure_sharing(&[key.columns[0], column])[0] > 0.2;
        let is_key_part = key.columns.iter().any(|part| part.index == column.index);
        let cardinality = if key.partition.group_count >= column.partition.group_count { 1 } else { -1 };
        let score = score + distinctness + cardinality + 2 * i32::from(!line_numbers.is_empty());
        (!is_key_part && (is_given || !shares_cells && !line_numbers.contains(&column.index)))
            .then_some(ItemColumn { column, score })
    };
    let mut items = Vec::from_iter(items.iter().filter_map(score_item));
    // A code inherits the evidence of the label that follows it.
    while let Some((kept, removed)) = find_redundant_item(&items) {
        let is_label = items[removed].column.kind == Kind::Words && items[kept].column.is_code();
        items[kept].score = items[kept].score.max(items[removed].score + i32::from(is_label));
        items.remove(removed);
    }
    items
}

/// Returns the indices of a column and of another that is only its label, its category or an incomplete code for it.
fn find_redundant_item(items: &[ItemColumn]) -> Option<(usize, usize)> {
    let is_preferred = |first: ItemColumn, second: ItemColumn| {
        let (finer, coarser) = (&first.column.partition, &second.column.partition);
        let is_alike =
            finer.group_count * 2 <= coarser.group_count * 3 && coarser.group_count * 2 <= finer.group_count * 3;
        let has_evidence = finer.repeat_count() * 10 >= finer.present_count && first.score + 3 >= second.score;
        let is_number = first.column.kind == Kind::Integer && !first.column.is_code();
        // A product's name stands in for a code that some rows lack, though the code may tell variants apart.
        if is_alike
            && finer.present_count != coarser.present_count
            && (finer.determines(coarser) || coarser.determines(finer))
        {
            return has_evidence && finer.present_count > coarser.present_count && !is_number;
        }
        let get_rank = |item: ItemColumn| {
            (item.column.is_code(), item.column.kind != Kind::Integer, item.score, usize::MAX - item.column.index)
        };
        has_evidence
            && finer.present_count >= coarser.present_count
            && finer.determines(coarser)
            && if coarser.determines(finer) { get_rank(first) > get_rank(second) } else { !is_number }
    };
    let mut pairs = (0..items.len()).flat_map(|first| (0..items.len()).map(move |second| (first, second)));
    pairs.find(|&(first, second)| first != second && is_preferred(items[first], items[second]))
}

fn create_proposal(grid: &Grid, given: &EncodeOptions, key: &Key, item: &ItemColumn) -> Proposal {
    let names = Vec::from_iter(key.columns.iter().map(|column| column.name.clone()));
    let target = given.target.clone().unwrap_or_else(|| item.column.name.clone());
    let examples = format_examples(item.column.iterate_cells().map(|cell| cell.to_text()));
    let meaning =
        format!("A basket is the rows of one {}, with items from {target} such as {examples}", names.join(" and "));
    let options = EncodeOptions {
        customer: if given.customer.is_empty() { names } else { given.customer.clone() },
        target: Some(target),
        header: given.header.or(grid.names.is_empty().then_some(false)),
        ..given.clone()
    };
    Proposal { key: Some(key.partition.clone()), ..Proposal::new(key.score + item.score, options, meaning) }
}
