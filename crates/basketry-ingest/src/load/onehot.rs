//! The one-hot layout: one column for each item, whose cell tells whether the row's transaction contains it.

use basketry_core::{JaggedArray, Result, bail};

use super::chunk::TotalCandidates;
use crate::cell;
use crate::cell::Cell;
use crate::cell_batch::{CellBatch, Row, create_line_error};
use crate::dictionary::{Dictionary, MissingMarkers};
use crate::header::{Header, SAMPLE_LINES};
use crate::numbers::{parse_any_number, parse_boolean};

/// The labels of a pivot table's last row and column.
const TOTAL_LABELS: [&str; 4] = ["total", "totals", "grand total", "all"];

pub struct OnehotItems {
    pub columns: Vec<usize>,
    ids: Vec<u32>,
    names: Vec<String>,
    missing: MissingMarkers,
}

impl OnehotItems {
    pub fn new(header: &Header, columns: Vec<usize>, dictionary: &Dictionary, missing: MissingMarkers) -> Result<Self> {
        let names: Vec<String> = columns.iter().map(|&column| header.names[column].clone()).collect();
        if names.len() > 2 && names.iter().all(|name| parse_boolean(name).is_some()) && names[1..].contains(&names[0]) {
            bail!("its first row has no column names; add a header that names each item");
        }
        let ids = dictionary.intern_cells(names.iter().map(|name| Cell::Text(name)))?;
        Ok(Self { columns, ids, names, missing })
    }

    pub fn load_items(&self, batch: &CellBatch) -> Result<(JaggedArray, TotalCandidates)> {
        self.reject_ids_and_amounts(batch)?;
        let (mut lists, mut candidates) = (JaggedArray::default(), TotalCandidates::default());
        let mut present_items = vec![0; self.ids.len()];
        for &row in &batch.rows {
            candidates.labels.extend(get_total_label(batch, row).map(|label| (lists.len(), label.into())));
            let mut count = 0;
            for (index, &column) in self.columns.iter().enumerate() {
                let cell = batch.get_trimmed(batch.get_span(row, column));
                let Some(is_present) = parse_common_flag(cell)
                    .or_else(|| self.record_count(cell, lists.values().len() + count, &mut candidates))
                else {
                    return Err(create_line_error(row.line, self.describe_invalid_cell(cell, index)));
                };
                present_items[count] = self.ids[index];
                count += usize::from(is_present);
            }
            lists.push(present_items[..count].iter().copied());
        }
        Ok((lists, candidates))
    }

    /// Returns whether `cell` is above 0, and records a count other than 1 for the item at `item_index`.
    #[inline(never)]
    fn record_count(&self, cell: &[u8], item_index: usize, candidates: &mut TotalCandidates) -> Option<bool> {
        let count = if let [digit @ b'0'..=b'9'] = cell { f64::from(digit - b'0') } else { self.parse_count(cell)? };
        if count != 0.0 && count != 1.0 {
            candidates.counts.push((item_index, count));
        }
        Some(count > 0.0)
    }

    fn parse_count(&self, cell: &[u8]) -> Option<f64> {
        match Cell::decode(cell) {
            Cell::Text(text) if self.missing.contains_ignore_case(text) => Some(0.0),
            _ if self.missing.contains(cell) => Some(0.0),
            Cell::Text(text) if let Some(value) = parse_boolean(text) => Some(value.into()),
            other => parse_any_number(other).filter(|&count| count >= 0.0),
        }
    }

    fn describe_invalid_cell(&self, cell: &[u8], index: usize) -> String {
        format!(
            "{} in column {} is not 0 or 1, a count, true or false, or yes or no. Name an id column with --customer; \
             for a row for each item use --layout long, for lists of items --layout baskets, \
             and for columns of categories --layout table",
            Cell::decode(cell).to_quoted(),
            self.names[index]
        )
    }

    /// Such a column would be read as counts, and become an item of every transaction.
    fn reject_ids_and_amounts(&self, batch: &CellBatch) -> Result<()> {
        let sample = batch.rows.iter().copied().take(SAMPLE_LINES);
        let rows = Vec::from_iter(sample.filter(|&row| get_total_label(batch, row).is_none()));
        for (index, (&column, name)) in self.columns.iter().zip(&self.names).enumerate() {
            let Some(numbers) = collect_mostly_positive(rows.iter().map(|&row| batch.get_cell(row, column))) else {
                continue;
            };
            if rows.len() >= 3 + usize::from(index == 0) && !are_plausible_counts(numbers, name, index == 0) {
                bail!(
                    "column {name} contains IDs or amounts rather than an item's counts; add --customer '{name}' for an id, \
                     --by '{name}' for a segment or --value '{name}' for an amount, or remove the column. \
                     If it is an item, save it as 0 and 1"
                );
            }
        }
        Ok(())
    }
}

#[inline]
fn parse_common_flag(cell: &[u8]) -> Option<bool> {
    match cell {
        [digit @ (b'0' | b'1')] => Some(*digit == b'1'),
        [cell::INT | cell::BOOL, count @ (0 | 1), 0, 0, 0, 0, 0, 0, 0] => Some(*count == 1),
        b"" | b"FALSE" | b"False" | b"false" | b"0.0" | b"no" | b"No" => Some(false),
        _ => None,
    }
}

/// Returns the row's first cell if it is a label such as `Total`.
fn get_total_label(batch: &CellBatch, row: Row) -> Option<&str> {
    match batch.get_cell(row, 0) {
        Cell::Text(text) if is_total_label(text) => Some(text),
        _ => None,
    }
}

/// Returns the positive numbers, unless over a tenth of the cells are not positive. A first ID or a price may be 0.
fn collect_mostly_positive<'a>(cells: impl ExactSizeIterator<Item = Cell<'a>>) -> Option<Vec<f64>> {
    let (mut numbers, mut allowed_exception_count) = (Vec::new(), 1 + cells.len() / 10);
    for cell in cells {
        match parse_any_number(cell).filter(|&number| number > 0.0) {
            Some(number) => numbers.push(number),
            None => allowed_exception_count = allowed_exception_count.checked_sub(1)?,
        }
    }
    Some(numbers)
}

/// Counts are integers that repeat, and some are small. `numbers` are the positive cells of a column that is rarely 0.
fn are_plausible_counts(mut numbers: Vec<f64>, name: &str, is_first: bool) -> bool {
    let row_count = numbers.len();
    let is_increasing = row_count >= if is_first { 3 } else { 5 } && numbers.is_sorted_by(|left, right| left < right);
    numbers.sort_unstable_by(f64::total_cmp);
    numbers.dedup();
    let is_unique = row_count >= 8 && numbers.len() == row_count;
    let has_fractions = numbers.len() > 2 && numbers.iter().any(|number| number.fract() != 0.0);
    let is_large = row_count >= 3 && numbers[0] >= 100.0;
    !(is_increasing || is_unique || has_fractions || is_large || numbers.len() > 1 && is_total_label(name))
}

fn is_total_label(text: &str) -> bool {
    TOTAL_LABELS.iter().any(|name| name.eq_ignore_ascii_case(text.trim_end_matches(':')))
}

/// Returns true if the last of `columns` has a total label, and equals the sum of the others in the sample.
pub fn has_total_column(header: &Header, columns: &[usize]) -> bool {
    let (Some((&last, others)), sample) = (columns.split_last(), &header.sample) else { return false };
    let count = |row, column| parse_any_number(sample.get_cell(row, column)).unwrap_or(0.0);
    let equals_sum =
        |&row| (others.iter().map(|&column| count(row, column)).sum::<f64>() - count(row, last)).abs() < 1e-6;
    is_total_label(&header.names[last]) && !sample.rows.is_empty() && sample.rows.iter().all(equals_sum)
}
