//! Divides a sample into titles, a header and profiled columns.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::profile::{ColumnProfile, Kind, find_pattern};
use crate::cell::Cell;
use crate::dictionary::MISSING;
use crate::header::{find_name, format_column_name};
use crate::load::is_index_column;
use crate::numbers::parse_any_number;
use crate::read::header_detection::{PIVOT_ROW_COUNT, compute_median, is_narrow, merge_pivot_header};
use crate::sample::Sample;

const MAX_TITLE_COUNT: usize = 20;
/// The numbers of rows and of columns with which a possible header is compared.
const COMPARED_SIZE: (usize, usize) = (500, 100);

pub struct Grid<'a> {
    pub sample: &'a Sample,
    /// The data rows, without their trailing empty cells.
    pub rows: Vec<&'a [u32]>,
    pub columns: Vec<ColumnProfile<'a>>,
    /// The header's cells. Empty if there is none.
    pub names: Vec<String>,
    /// False if the first row is unlike data only in that its cells do not recur.
    pub is_header_certain: bool,
    /// True for delimited text in which many lines have another number of separators than most.
    pub is_ragged: bool,
}

impl<'a> Grid<'a> {
    /// `has_header` is the caller's choice, if any.
    pub fn new(sample: &'a Sample, has_header: Option<bool>) -> Self {
        let all_rows = Vec::from_iter((0..sample.rows.len()).map(|index| sample.get_row(index)));
        let (start, names, is_header_certain) = find_header(sample, &all_rows, has_header);
        let is_data =
            |row: &&[u32]| !row.is_empty() && (names.is_empty() || !is_header_certain || *row != all_rows[start - 1]);
        let rows = Vec::from_iter(all_rows[start..].iter().copied().filter(is_data));
        let raw_widths = || sample.rows.iter().skip(start).map(<[u32]>::len);
        let median_width = compute_median(raw_widths());
        let irregular_count = raw_widths().filter(|&width| Some(width) != median_width).count();
        let width = rows.iter().map(|row| row.len()).fold(names.len(), usize::max);
        let profile_column = |index: usize| {
            let mut column = ColumnProfile::new(sample, &rows, index);
            column.set_name(
                names.get(index).filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| format_column_name(index)),
            );
            column
        };
        let columns = (0..width).into_par_iter().map(profile_column).collect();
        let is_ragged = sample.separator.is_some() && irregular_count * 5 >= rows.len().max(1);
        Self { sample, rows, columns, names, is_header_certain, is_ragged }
    }

    pub fn find_column(&self, name: &str) -> Option<&ColumnProfile<'a>> {
        find_name(&Vec::from_iter(self.columns.iter().map(|column| &column.name)), name)
            .map(|index| &self.columns[index])
    }

    /// Returns true if a list in a flag can refer to the column, and to no other, by its name.
    pub fn is_nameable(&self, column: &ColumnProfile) -> bool {
        let is_in_header = self.names.is_empty() || column.index < self.names.len();
        is_in_header && !column.name.contains(',') && self.names.iter().filter(|name| **name == column.name).count() < 2
    }

    /// Returns true for the row numbers that pandas or R saves, which the wide layouts skip.
    pub fn is_index(&self, column: &ColumnProfile) -> bool {
        self.names.get(column.index).is_some_and(|name| is_index_column(column.index, name))
    }

    /// Returns, for each of the columns, the fraction of its cells that also occur in another of them.
    pub fn measure_sharing(&self, columns: &[&ColumnProfile]) -> Vec<f64> {
        let mut column_counts = vec![0u32; self.sample.id_count()];
        columns.iter().flat_map(|column| &column.cell_ids).for_each(|&id| column_counts[id as usize] += 1);
        let measure = |column: &&ColumnProfile| {
            let groups = column.partition.ids.iter().filter_map(|id| id.checked_sub(1));
            let shared_count =
                groups.filter(|&group| column_counts[column.cell_ids[group as usize] as usize] > 1).count();
            shared_count as f64 / column.partition.present_count.max(1) as f64
        };
        columns.iter().map(measure).collect()
    }
}

/// Returns the index of the first data row, the header's cells, and whether the header is certain.
fn find_header(sample: &Sample, rows: &[&[u32]], has_header: Option<bool>) -> (usize, Vec<String>, bool) {
    let take_header = |index: usize, is_certain| {
        (index + 1, sample.get_texts(index).into_iter().map(String::from).collect(), is_certain)
    };
    if sample.has_schema {
        return take_header(0, true);
    }
    let leading_rows = Vec::from_iter((0..rows.len().min(PIVOT_ROW_COUNT)).map(|index| sample.get_texts(index)));
    if let Some((index, names)) = merge_pivot_header(&leading_rows) {
        return (index + 1, names, true);
    }
    let Some(median_width) = compute_median(rows.iter().map(|row| row.len())) else { return (0, Vec::new(), true) };
    let is_header = |index: usize, start: usize| judge_header(sample, rows[index], &rows[start.min(rows.len())..]);
    let is_title = |&index: &usize| is_narrow(&sample.get_texts(index), median_width);
    let narrow_count = (0..MAX_TITLE_COUNT.min(rows.len() - 1)).take_while(is_title).count();
    let start = (0..narrow_count).take_while(|&index| is_header(index, narrow_count + 1) != Some(false)).count();
    match has_header.or_else(|| is_header(start, start + 1)) {
        Some(true) => take_header(start, true),
        None => take_header(start, false),
        // A header such as `id,items` is narrower than the baskets below it.
        _ if has_header.is_none()
            && start > 0
            && rows[start - 1].len() > 1
            && is_header(start - 1, start) == Some(true) =>
        {
            take_header(start - 1, true)
        }
        Some(false) => (start, Vec::new(), true),
    }
}

/// Returns whether `row` differs in form from the rows below it, or `None` if nothing tells.
fn judge_header(sample: &Sample, row: &[u32], rows_below: &[&[u32]]) -> Option<bool> {
    // Files that were joined repeat their header.
    let rows_below = Vec::from_iter(rows_below.iter().copied().take(COMPARED_SIZE.0).filter(|&other| other != row));
    let mut votes = HashMap::<bool, usize>::new();
    for (index, &id) in row.iter().enumerate().take(COMPARED_SIZE.1) {
        let (column, cell) = (ColumnProfile::new(sample, &rows_below, index), sample.get_cell(id));
        let is_flag = |cell: Cell| parse_any_number(cell).is_some_and(|number| number == 0.0 || number == 1.0);
        let vote = match (column.kind, Kind::classify(cell)) {
            (Kind::Empty, _) => continue,
            _ if id == MISSING && index == 0 && column.partition.missing_fraction() == 0.0 => return Some(true),
            _ if id == MISSING => continue,
            // Each item has a column of its own, whose cells are its name or empty.
            (Kind::Words, _)
                if column.cell_ids == [id]
                    && column.partition.missing_fraction() > 0.0
                    && rows_below.iter().any(|it| it[..it.len().min(index)].contains(&MISSING)) =>
            {
                true
            }
            _ if column.cell_ids.contains(&id) => false,
            (Kind::Integer | Kind::Decimal | Kind::Date | Kind::TimeOfDay, Kind::Words | Kind::Boolean) => {
                return Some(true);
            }
            (Kind::Integer | Kind::Decimal | Kind::Date, Kind::Code) => true,
            (Kind::Integer, Kind::Integer) => !is_flag(cell) && column.iterate_cells().all(is_flag),
            (Kind::Boolean, kind) if kind != Kind::Boolean && column.cell_ids.len() <= 2 => true,
            (Kind::Integer | Kind::Decimal | Kind::Date | Kind::TimeOfDay, _) => false,
            _ if column.pattern.is_some() => column.pattern != find_pattern(cell),
            (Kind::Code, _) => find_pattern(cell).is_none(),
            _ => continue,
        };
        *votes.entry(vote).or_default() += 1;
    }
    (!votes.is_empty()).then(|| votes.get(&true) >= votes.get(&false))
}
