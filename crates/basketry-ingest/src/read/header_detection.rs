//! Finds the header among the first rows of delimited text or of a sheet.

use crate::cell_batch::{CellBatch, Row};
use crate::header::{Header, find_name, format_column_name};
use crate::load::{FileLoader, baskets};
use crate::options::Layout;
use crate::request::ReadRequest;

/// The most rows that the header of a pivot has.
pub const PIVOT_ROW_COUNT: usize = 4;

pub fn detect_header(mut sample: CellBatch, loader: &FileLoader) -> Header {
    sample.rows = sample.rows.iter().copied().filter(|&row| !sample.is_blank(row)).collect();
    let (rows, request) = (sample.rows.clone(), loader.request);
    if loader.sampler.is_some() || rows.is_empty() {
        return Header { sample, ..Header::default() };
    } else if request.has_header == Some(false) {
        return number_columns(sample, request);
    }
    let leading_rows = Vec::from_iter(rows.iter().take(PIVOT_ROW_COUNT).map(|&row| sample.get_texts(row)));
    if let Some((index, names)) = merge_pivot_header(&leading_rows).filter(|_| request.layout == Layout::Onehot) {
        return create_header(sample, Some(index), names, 0);
    }
    let count_matches = |row: &Row| request.count_matches(&sample.get_texts(*row));
    let has_list_column =
        |list: &String| rows.first().is_some_and(|&row| find_name(&sample.get_texts(row), list).is_some());
    let expects_header = request.layout != Layout::Baskets
        || request.has_header == Some(true)
        || request.list_required().next().is_some();
    // pandas leaves the first cell empty above its index, and numbers the other columns.
    let has_index_column = rows.first().is_some_and(|&row| match &sample.get_texts(row)[..] {
        [index, numbers @ ..] => index.is_empty() && baskets::are_column_numbers(numbers),
        [] => false,
    });
    let has_header = expects_header || request.list_column.as_ref().is_some_and(has_list_column) || has_index_column;
    let required_count = request.list_required().count();
    let find_complete = || rows.iter().position(|row| required_count > 0 && count_matches(row) == required_count);
    let header_index = has_header.then(|| find_complete().or_else(|| skip_titles(&sample, &rows, request))).flatten();
    let names = header_index.map(|index| sample.get_texts(rows[index])).unwrap_or_default();
    let names = names.into_iter().map(|name| name.into_owned()).collect();
    create_header(sample, header_index, names, header_index.unwrap_or(0))
}

fn create_header(mut sample: CellBatch, header_index: Option<usize>, names: Vec<String>, title_count: usize) -> Header {
    let last_skipped = sample.rows.drain(..header_index.map_or(title_count, |index| index + 1)).next_back();
    let first_data_line = last_skipped.map_or(0, |row| row.line + 1);
    Header { names, sample, row: header_index.and(last_skipped), title_count, first_data_line, ..Header::default() }
}

/// Names the columns of a file without a header. A leading row of one cell is a title, unless it could be a basket.
fn number_columns(sample: CellBatch, request: &ReadRequest) -> Header {
    let widths = Vec::from_iter(sample.rows.iter().map(|&row| sample.get_width(row)));
    let has_other_columns = request.layout != Layout::Baskets || request.list_required().next().is_some();
    let title_count = widths.iter().position(|&width| width > 1).filter(|_| has_other_columns).unwrap_or(0);
    let names = (0..widths.into_iter().max().unwrap_or(0)).map(format_column_name).collect();
    create_header(sample, None, names, title_count)
}

/// Returns the last row and the names of the header that pandas saves above a pivot with several levels of columns: the
/// values' name, the items, and the index's names on a row of their own.
pub fn merge_pivot_header(rows: &[Vec<impl AsRef<str>>]) -> Option<(usize, Vec<String>)> {
    let rows = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(AsRef::as_ref))));
    let is_name = |cell: &&str| !cell.is_empty() && cell.parse::<f64>().is_err();
    let index =
        (2..rows.len()).find(|&index| rows[index].len() < rows[index - 1].len() && rows[index].iter().all(is_name))?;
    let (index_names, items) = (&rows[index], &rows[index - 1][rows[index].len()..]);
    let (leading, value_names) = rows[0].split_at_checked(index_names.len())?;
    let has_one_value = value_names.iter().all(|name| name.is_empty() || *name == value_names[0]);
    let is_pivot = leading.concat().is_empty() && has_one_value && items.len() > 1 && !items.contains(&"");
    is_pivot.then(|| (index, index_names.iter().chain(items).map(|name| name.to_string()).collect()))
}

/// Returns the index of the first row that is not much narrower than the table, as a title or an export date is.
fn skip_titles(sample: &CellBatch, rows: &[Row], request: &ReadRequest) -> Option<usize> {
    if request.layout == Layout::Baskets {
        return (!rows.is_empty()).then(|| baskets::count_title_rows(sample, rows));
    }
    let median_width = compute_median(rows.iter().map(|&row| sample.get_width(row)))?;
    rows.iter().position(|&row| !is_narrow(&sample.get_texts(row), median_width)).or(Some(0))
}

pub fn is_narrow(cells: &[impl AsRef<str>], median_width: usize) -> bool {
    let present_count = cells.iter().filter(|cell| !cell.as_ref().is_empty()).count();
    present_count <= 2 && cells.len() < median_width || present_count * 2 < median_width
}

pub fn compute_median(values: impl Iterator<Item = usize>) -> Option<usize> {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied()
}
