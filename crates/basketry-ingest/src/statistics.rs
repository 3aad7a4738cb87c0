//! The outcome of every input row.

use basketry_core::wording::format_quantity;

use crate::options::Layout;

/// The number of rows with each outcome. In the wide layouts, a row is one item of one input record.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct RowStatistics {
    /// The layout in which the input was read.
    pub layout: Layout,
    /// The number of files, or 1 for an Arrow stream.
    pub source_count: usize,
    /// The data records of the input.
    pub record_count: usize,
    /// The rows that added an item to a transaction, including those of the holdout set.
    pub used_count: usize,
    /// The rows whose item was already in their transaction.
    pub repeated_count: usize,
    /// The rows for which the filter is false.
    pub filtered_count: usize,
    /// The other rows whose quantity is zero or less.
    pub return_count: usize,
    /// The rows for which the filter is unknown, by the column that is missing in them if there is one.
    pub unknown_counts: Vec<(Option<String>, usize)>,
    /// The rows that lack a key, an item or a segment, by column.
    pub missing_counts: Vec<(String, usize)>,
    /// The transactions below `min_basket`.
    pub too_small: DroppedTransactions,
    /// The transactions above `max_basket`.
    pub too_large: DroppedTransactions,
}

/// The transactions that a size limit dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct DroppedTransactions {
    /// Their number.
    pub transaction_count: usize,
    /// The number of their rows.
    pub row_count: usize,
}

impl RowStatistics {
    /// Returns the row count and a description of each outcome that occurred. The counts add up to all rows.
    pub fn count_row_outcomes(&self) -> Vec<(usize, String)> {
        let mut outcomes = vec![
            (self.used_count, "used".to_owned()),
            (self.repeated_count, "repeat an item of their basket".into()),
            (self.filtered_count, "filtered by --where".into()),
            (self.return_count, "left out as returns, with a quantity of zero or less".into()),
        ];
        outcomes.extend(self.unknown_counts.iter().map(|(column, row_count)| match column {
            Some(column) => (*row_count, format!("left out: --where is unknown, as {column} is missing")),
            None => (*row_count, "left out: --where is unknown".into()),
        }));
        outcomes.extend(self.missing_counts.iter().map(|(column, count)| (*count, format!("with no {column}"))));
        for (dropped, limit) in [(self.too_small, "below --min-basket"), (self.too_large, "above --max-basket")] {
            outcomes.push((
                dropped.row_count,
                format!("in {} {limit}", format_quantity(dropped.transaction_count, "basket")),
            ));
        }
        outcomes.retain(|(row_count, _)| *row_count > 0);
        outcomes
    }
}
