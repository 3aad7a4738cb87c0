//! Proposes the layouts with a row for each transaction: a list in a cell, items across the row, one-hot and table.

use basketry_storage::split_list;
use hashbrown::{HashMap, HashSet};

use super::grid::Grid;
use super::names::Role;
use super::profile::{ColumnProfile, Kind};
use super::proposal::{MIN_SCORE, Proposal, format_examples};
use crate::dictionary::MISSING;
use crate::header::format_column_name;
use crate::numbers::parse_flag;
use crate::options::{EncodeOptions, Layout, PRODUCT};
use crate::unpivot::list_text::detect_separator;

/// The score of a shape that other layouts hardly ever have.
const EVIDENT_SCORE: i32 = 8;
/// The number of a column's distinct cells that are split to see whether they are lists.
const MAX_SPLIT_COUNT: usize = 200;

/// Returns options that take the key from among `other_columns`, and make no items of the rest.
fn create_options(
    grid: &Grid,
    given: &EncodeOptions,
    layout: Layout,
    other_columns: &[&ColumnProfile],
) -> Option<EncodeOptions> {
    let mut columns = Vec::from_iter(other_columns.iter().copied().filter(|column| !grid.is_index(column)));
    // In these layouts `product` is the name of the items.
    let is_nameable = |column: &&ColumnProfile| grid.is_nameable(column) && !column.name.eq_ignore_ascii_case(PRODUCT);
    let is_key = |column: &&ColumnProfile| match (column.kind, column.role) {
        (Kind::Integer | Kind::Code | Kind::Words, Role::Order) => column.partition.missing_fraction() == 0.0,
        (Kind::Integer | Kind::Code | Kind::Words, Role::Customer | Role::Name | Role::Unknown) => {
            column.partition.is_unique()
        }
        _ => false,
    };
    let mut options = EncodeOptions { layout: Some(layout), ..given.clone() };
    if given.customer.is_empty() {
        // Only the first column, or one with a telling name, is sure to stay unique after the sample.
        let keys = columns
            .iter()
            .copied()
            .filter(is_key)
            .filter(is_nameable)
            .filter(|it| it.role == Role::Order || it.index == columns[0].index);
        options.customer.extend(keys.min_by_key(|column| column.role != Role::Order).map(|column| column.name.clone()));
    }
    let used_names = options
        .customer
        .iter()
        .chain(&given.ignore)
        .chain([&given.by, &given.visit, &given.user, &given.value].into_iter().flatten());
    let used_columns = Vec::from_iter(used_names.filter_map(|name| Some(grid.find_column(name)?.index)));
    columns.retain(|column| options.target.is_none() && !used_columns.contains(&column.index));
    options.ignore.extend(columns.iter().map(|column| column.name.clone()));
    options.header = given.header.or(grid.names.is_empty().then_some(false));
    let has_key = options.customer.iter().all(|name| grid.find_column(name).is_some());
    (has_key && columns.iter().all(is_nameable)).then_some(options)
}

/// Also returns the columns that surely hold lists.
pub fn propose_lists(grid: &Grid, given: &EncodeOptions) -> (Vec<Proposal>, Vec<usize>) {
    let (mut proposals, mut list_columns) = (Vec::new(), Vec::new());
    let target = given.target.as_ref().map(|name| grid.find_column(name).map(|column| column.index));
    let is_possible = |column: &&ColumnProfile| {
        target.is_none_or(|index| index == Some(column.index)) && !grid.is_ragged && grid.is_nameable(column)
    };
    for column in grid.columns.iter().filter(is_possible) {
        let texts = Vec::from_iter(column.iterate_cells().take(MAX_SPLIT_COUNT).map(|cell| cell.to_text()));
        let (detected, may_have_spaces) = (detect_separator(&texts), grid.columns.len() <= 3);
        let has_detected = texts.iter().any(|text| text.contains(detected) || text.starts_with(['[', '{']));
        let separator = given.list_separator.as_ref().map_or(
            if has_detected || !may_have_spaces { detected } else { ' ' },
            |text| match text.as_str() {
                "space" => ' ',
                _ => text.chars().next().unwrap_or(detected),
            },
        );
        let lists = Vec::from_iter(
            texts.iter().map(|text| Vec::from_iter(split_list(text, separator).iter().map(|it| it.trim().to_owned()))),
        );
        let shape = match column.kind {
            Kind::List => EVIDENT_SCORE,
            Kind::Code | Kind::Words
                if texts.iter().all(|text| text.starts_with(['[', '{']) && text.ends_with([']', '}'])) =>
            {
                EVIDENT_SCORE
            }
            Kind::Code | Kind::Words if let Some(score) = score_lists(&lists) => {
                score - if separator == ' ' { 2 } else { 0 }
            }
            _ => continue,
        };
        let name = match column.role {
            _ if target.is_some() => 3,
            Role::Item | Role::Order => 3,
            Role::Unknown | Role::Name | Role::Category => 0,
            _ => -5,
        };
        let others = Vec::from_iter(grid.columns.iter().filter(|other| other.index != column.index));
        // A name has spaces too, and is then beside a key that repeats.
        if separator == ' ' && !others.iter().all(|other| other.partition.is_unique() || other.kind == Kind::Date) {
            continue;
        }
        list_columns.extend((shape > MIN_SCORE).then_some(column.index));
        let mut given = EncodeOptions { target: given.target.clone().or(Some(column.name.clone())), ..given.clone() };
        given.list_separator = given.list_separator.or((separator == ' ').then(|| "space".into()));
        let examples = lists.iter().max_by_key(|list| list.len().min(3)).filter(|_| column.kind != Kind::List);
        let examples = examples.map(|list| format!(", such as {}", format_examples(list))).unwrap_or_default();
        let meaning = format!("A basket is a row, with the items that {} lists{examples}", column.name);
        proposals.extend(
            create_options(grid, &given, Layout::Baskets, &others)
                .map(|options| Proposal::new(shape + name, options, meaning)),
        );
    }
    (proposals, list_columns)
}

/// An item can come first in one list and later in another, unlike a part of a name such as `Bowl, large`.
fn score_lists(lists: &[Vec<String>]) -> Option<i32> {
    let mut counts = HashMap::<&str, [usize; 2]>::new();
    for (index, element) in lists.iter().flat_map(|list| list.iter().enumerate()) {
        counts.entry(element).or_default()[index.min(1)] += 1;
    }
    let count_elements =
        |select: fn([usize; 2]) -> bool| counts.values().filter(|&&counts| select(counts)).flatten().sum::<usize>();
    let (total_count, long_count) = (count_elements(|_| true), lists.iter().filter(|list| list.len() > 1).count());
    let is_mobile = count_elements(|[first, later]| first > 0 && later > 0) * 6 >= total_count;
    let has_recurrence = count_elements(|[first, later]| first + later > 1) * 3 >= total_count;
    (long_count * 4 >= lists.len().max(1) && (is_mobile || has_recurrence)).then_some(if is_mobile { 6 } else { 2 })
}

pub fn propose_onehot(grid: &Grid, given: &EncodeOptions) -> Option<Proposal> {
    let row_count = grid.rows.len();
    // Returns the number of rows without the item, if the column could count one.
    let count_absent = |column: &ColumnProfile| {
        let is_id = column.index == 0
            && column.kind == Kind::Integer
            && column.partition.is_unique()
            && column.is_ascending()
            && row_count > 2;
        let flags = column
            .iterate_cells()
            .map(parse_flag)
            .collect::<Option<Vec<bool>>>()
            .filter(|_| !is_id && !grid.is_index(column))?;
        Some(column.partition.ids.iter().filter(|&&id| id == MISSING || !flags[id as usize - 1]).count())
    };
    let columns = Vec::from_iter(grid.columns.iter().filter(|column| column.kind != Kind::Empty));
    let absent_counts = Vec::from_iter(columns.iter().map(|column| count_absent(column)));
    let is_sure = |index: usize| {
        let (column, is_small) =
            (columns[index], |limit: f64| !columns[index].get_numbers().iter().any(|&it| it > limit));
        absent_counts[index].is_some_and(|count| match column.kind {
            _ if is_small(1.0) && column.kind != Kind::Decimal => true,
            Kind::Decimal => count * 5 >= row_count,
            _ => {
                count * 5 >= row_count || count > 0 && is_small(100.0) && column.partition.group_count * 3 <= row_count
            }
        })
    };
    let sure_range =
        (0..columns.len()).find(|&index| is_sure(index))?..(0..columns.len()).rfind(|&index| is_sure(index))?;
    let is_item = |&index: &usize| is_sure(index) || absent_counts[index].is_some() && sure_range.contains(&index);
    let (items, others): (Vec<usize>, Vec<usize>) = (0..columns.len()).partition(is_item);
    let absent_count: usize = items.iter().filter_map(|&index| absent_counts[index]).sum();
    let others = Vec::from_iter(others.into_iter().map(|index| columns[index]).filter(|column| !grid.is_index(column)));
    if items.len() < 2
        || others.len() > (items.len() - 1).min(4).max(items.len() / 10)
        || absent_count * 20 < items.len() * row_count
        || grid.is_ragged
    {
        return None;
    }
    let options = create_options(grid, given, Layout::Onehot, &others).filter(|_| given.target.is_none())?;
    let examples = format_examples(items.iter().map(|&index| &columns[index].name));
    let score = if others.len() <= 1 { EVIDENT_SCORE + 4 } else { EVIDENT_SCORE };
    Some(Proposal::new(score, options, format!("A basket is a row, with a column for each item, such as {examples}")))
}

/// Proposes rows that list their items across cells, after any leading columns such as an ID.
pub fn propose_baskets(grid: &Grid, given: &EncodeOptions) -> Vec<Proposal> {
    let columns = Vec::from_iter(grid.columns.iter().filter(|column| column.kind != Kind::Empty));
    let series = find_numbered_series(grid);
    let end = columns
        .iter()
        .rposition(|column| series.is_empty() || series.contains(&column.index) || column.index >= grid.names.len())
        .map_or(0, |last| last + 1);
    let Some(&last) = columns[..end]
        .iter()
        .rfind(|column| column.partition.missing_fraction() < 0.8)
        .filter(|_| given.target.is_none())
    else {
        return Vec::new();
    };
    let sharing = grid.measure_sharing(&columns[..end]);
    let is_id = |index: usize| {
        let column = columns[index];
        column.partition.is_unique()
            && if column.kind == Kind::Integer {
                column.is_ascending() || grid.rows.len() >= 30
            } else {
                sharing[index] == 0.0
            }
    };
    let is_leading = |&index: &usize| {
        let column = columns[index];
        let is_given = given
            .customer
            .iter()
            .chain(&given.ignore)
            .any(|name| grid.find_column(name).is_some_and(|it| it.index == column.index));
        let has_other_form = sharing[index] < 0.05
            && (column.kind.is_text() != last.kind.is_text()
                || column.kind == Kind::Date
                || column.pattern.is_some() && column.pattern != last.pattern);
        is_given || grid.is_index(column) || has_other_form || !series.is_empty() && !series.contains(&column.index)
    };
    let start = (0..end).take_while(is_leading).count();
    let has_possible_id = start == 0 && series.is_empty() && is_id(0) && grid.rows.len() > 1;
    let is_id_named = grid.is_header_certain
        && !grid.names.is_empty()
        && matches!(columns[0].role, Role::Order | Role::Customer | Role::Unknown);
    let starts = match has_possible_id {
        true if grid.rows.len() >= 8 || is_id_named || sharing[0] == 0.0 && columns[0].kind == Kind::Integer => vec![1],
        true if sharing[0] == 0.0 || grid.rows.len() > 2 => vec![0, 1],
        _ => vec![start],
    };
    let propose = |start: usize| {
        let score = score_baskets(grid, &columns[start..end], !series.is_empty())?;
        let others = [&columns[..start], &columns[end..]].concat();
        let mut options = create_options(grid, given, Layout::Baskets, &others)?;
        let names_are_items = !grid.is_header_certain
            && series.is_empty()
            && grid.columns.iter().take(grid.names.len()).any(|it| it.role == Role::Unknown);
        let names_columns = !options.customer.is_empty() || !options.ignore.is_empty();
        if names_are_items && given.customer.is_empty() && given.ignore.is_empty() {
            let rename =
                |name: &mut String| *name = format_column_name(grid.find_column(name).map_or(0, |column| column.index));
            options.customer.iter_mut().chain(&mut options.ignore).for_each(rename);
        }
        let has_header = !grid.names.is_empty() && !names_are_items;
        options.header =
            given.header.or((has_header != names_columns && !grid.sample.has_schema).then_some(has_header));
        let longest_row = grid.rows.iter().take(20).rev().max_by_key(|row| row.len().min(columns[start].index + 3))?;
        let items = longest_row.iter().skip(columns[start].index).filter(|&&id| id != MISSING);
        let examples = format_examples(items.map(|&id| grid.sample.get_cell(id).to_text()));
        Some(Proposal::new(score, options, format!("A basket is a row, whose cells are items, such as {examples}")))
    };
    starts.into_iter().filter_map(propose).collect()
}

/// Returns the columns whose names differ only in a number, such as `Item 1` and `Item 2`, if most columns are such.
fn find_numbered_series(grid: &Grid) -> Vec<usize> {
    let mut series = HashMap::<&str, Vec<usize>>::new();
    for (index, name) in
        grid.names.iter().enumerate().filter(|(_, name)| name.ends_with(|it: char| it.is_ascii_digit()))
    {
        series.entry(name.trim_end_matches(|it: char| it.is_ascii_digit())).or_default().push(index);
    }
    let is_series = |(stem, indices): &(&str, Vec<usize>)| {
        indices.len() > 1 && indices.len() * 2 >= grid.names.len() && *stem != "Unnamed: "
    };
    let mut indices = series.into_iter().filter(is_series).map(|(_, indices)| indices).max().unwrap_or_default();
    // A series over the ID as well says nothing about where the items start.
    indices.retain(|&index| {
        index > 0
            || !grid.columns[0].partition.is_unique()
            || grid.columns[0].kind.is_text() == grid.columns[1].kind.is_text() && grid.rows.len() < 8
    });
    indices
}

/// The cells of baskets are of one kind, recur in other columns, leave no gaps and do not repeat within a row.
fn score_baskets(grid: &Grid, columns: &[&ColumnProfile], is_series: bool) -> Option<i32> {
    let (first, range) = (columns.first()?, columns.first()?.index..columns.last()?.index + 1);
    let rows = || grid.rows.iter().take(1000).map(|row| &row[range.start.min(row.len())..range.end.min(row.len())]);
    let measure_rows =
        |select: &dyn Fn(&[u32]) -> bool| rows().filter(|row| select(row)).count() as f64 / rows().count() as f64;
    let count_items = |row: &[u32]| row.iter().filter(|&&id| id != MISSING).count();
    let has_gap = |row: &[u32]| row[..count_items(row)].contains(&MISSING);
    let has_duplicate =
        |row: &[u32]| HashSet::<&u32>::from_iter(row.iter().filter(|&&id| id != MISSING)).len() < count_items(row);
    let sharing = grid.measure_sharing(columns);
    let common =
        Vec::from_iter(columns.iter().zip(&sharing).filter(|(column, _)| column.partition.missing_fraction() < 0.8));
    let is_uniform = common.iter().all(|(it, _)| {
        it.kind.is_text() && first.kind.is_text()
            || it.kind == Kind::Integer && first.kind == Kind::Integer
            || matches!((it.kind, first.kind), (Kind::Integer | Kind::Code, Kind::Integer | Kind::Code))
                && grid.names.is_empty()
    });
    let has_fixed_columns =
        columns.len() > 2 && columns.iter().all(|it| it.kind == Kind::Words && it.partition.group_count == 1);
    if columns.len() < 2
        || !is_uniform
        || measure_rows(&has_duplicate) > 0.6
        || measure_rows(&has_gap) > 0.1 && !has_fixed_columns
    {
        return None;
    }
    let first_count = count_items(rows().next()?);
    let has_varying_sizes = measure_rows(&|row| count_items(row) != first_count) >= 0.1;
    let is_shared = common.iter().filter(|(_, fraction)| **fraction >= 0.15).count() * 4 >= (common.len() * 3).max(5);
    let has_own_names = grid.is_header_certain && !is_series && grid.names.len() >= range.end;
    let is_sorted =
        || (0..grid.rows.len()).all(|row| columns.is_sorted_by(|a, b| a.get_number(row) < b.get_number(row)));
    Some(match first.kind.is_text() {
        _ if has_fixed_columns && has_varying_sizes => EVIDENT_SCORE,
        // Only text that is shared sets such columns apart from a long table's optional ones.
        true if has_own_names => is_shared.then_some(if has_varying_sizes { 5 } else { 2 })?,
        false if has_own_names => return None,
        true if is_shared => EVIDENT_SCORE,
        _ if has_varying_sizes
            && (grid.is_ragged || is_series || is_shared || range.start == 0 && first.kind.is_text()) =>
        {
            EVIDENT_SCORE
        }
        false if columns.len() >= 6 && is_sorted() => EVIDENT_SCORE,
        false if columns.len() >= 3 && (is_shared || is_sorted()) => 4,
        _ => return None,
    })
}

/// Any table can be read so, which is therefore chosen only for a format that is meant for it.
pub fn propose_table(grid: &Grid, given: &EncodeOptions, is_expected: bool) -> Option<Proposal> {
    let is_id = |column: &&ColumnProfile| {
        column.kind != Kind::Decimal && column.partition.is_unique() && (grid.rows.len() >= 20 || column.index == 0)
    };
    let (ids, attributes): (Vec<_>, Vec<_>) = grid.columns.iter().partition(is_id);
    let has_lists = attributes.iter().any(|column| column.kind == Kind::List);
    let options = create_options(grid, given, Layout::Table, &ids)
        .filter(|_| attributes.len() > 2 && !has_lists && !grid.is_ragged && given.target.is_none())?;
    let items = attributes
        .iter()
        .filter(|it| !it.kind.is_number())
        .filter_map(|it| Some(format!("{}={}", it.name, it.iterate_cells().next()?.to_text())));
    let examples = Some(format_examples(items)).filter(|text| !text.is_empty()).unwrap_or("column=value".into());
    Some(Proposal::new(
        if is_expected { MIN_SCORE + 3 } else { 0 },
        options,
        format!("A basket is a row, whose cells become items such as {examples}"),
    ))
}
