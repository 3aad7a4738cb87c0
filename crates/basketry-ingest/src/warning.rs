//! The decisions and the suspicious inputs that encoding reports.

use std::fmt;
use std::path::PathBuf;

use basketry_core::wording::format_quantity;

use crate::options::Layout;

/// A part of a file that is not data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SkippedKind {
    /// Rows above the header or the first transaction.
    Titles,
    /// Repetitions of the header.
    Headers,
    /// Rows of a one-hot table that equal the column sums.
    TotalRows,
    /// A column of a one-hot table that equals the row sums.
    TotalColumns,
}

/// A decision about the input that the caller should check. It displays with parameters spelled as flags.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum EncodeWarning {
    /// Rows or columns that are not data were skipped.
    Skipped {
        /// The source's name.
        file: String,
        /// What was skipped.
        kind: SkippedKind,
        /// The number of rows or columns.
        count: usize,
    },
    /// The first transaction of a file looks like a header.
    PossibleHeader {
        /// The source's name.
        file: String,
    },
    /// The last row of a one-hot table is labelled as a total but differs from the column sums, so it is a transaction.
    UnequalTotal {
        /// The source's name.
        file: String,
    },
    /// Columns of a one-hot table are not items, because the filter names them.
    FilterColumns {
        /// The columns' names.
        columns: Vec<String>,
    },
    /// Columns were filled from each transaction's first row.
    BasketColumns {
        /// The columns' names.
        columns: Vec<String>,
    },
    /// A column of the table layout has a different value in every row.
    PossibleIdColumn {
        /// The column's name.
        column: String,
    },
    /// A column of the table layout was not binned, because a few of its cells are not numbers.
    MostlyNumericColumn {
        /// The column's name.
        column: String,
        /// One such value.
        example: String,
    },
    /// A column is in both the input and the lookup table, and was taken from the input.
    ShadowedColumn {
        /// The column's name.
        column: String,
    },
    /// Rows have a key that the lookup table lacks.
    UnmatchedRows {
        /// The number of rows.
        row_count: usize,
        /// The column's name.
        column: String,
        /// One such value.
        example: String,
    },
    /// Item codes that differ only in letter case or Unicode composition were merged.
    MergedSpellings {
        /// The number of spellings that were replaced.
        spelling_count: usize,
        /// One spelling and its replacement.
        example: (String, String),
    },
    /// Items have more than one category in the input, and took the most frequent.
    ConflictingCategories {
        /// The number of items.
        item_count: usize,
        /// One such value.
        example: String,
    },
    /// Used rows have no value, and count as 0.
    MissingValues {
        /// The number of rows.
        row_count: usize,
    },
    /// Used rows have no visit time, and are in no sequence.
    MissingVisits {
        /// The number of rows.
        row_count: usize,
    },
    /// Columns of a one-hot table are items of every transaction, and may be IDs or amounts.
    UniversalItems {
        /// The codes of up to ten such items.
        codes: Vec<String>,
    },
    /// No transaction contains two items.
    NoPairs {
        /// The layout in which the input was read.
        layout: Layout,
    },
    /// A holdout database from an earlier run is beside the output.
    StaleHoldout {
        /// Its path.
        path: PathBuf,
    },
}

impl fmt::Display for EncodeWarning {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let format_rows = |row_count: &usize| format_quantity(*row_count, "row");
        formatter.write_str(&match self {
            Self::Skipped { file, kind, count } => {
                let noun = match kind {
                    SkippedKind::Titles => "title row",
                    SkippedKind::Headers => "repeated header",
                    SkippedKind::TotalRows => "total row",
                    SkippedKind::TotalColumns => "total column",
                };
                format!("Skipped {} in {file}", format_quantity(*count, noun))
            }
            Self::PossibleHeader { file } => format!(
                "Check {file}: its first row was read as a basket, but its cells occur nowhere else. \
                 If it is a header, add --header, or leave out --layout to have it inferred"
            ),
            Self::UnequalTotal { file } => format!(
                "Check {file}: its last row is labelled as a total but differs from the column sums, \
                 so it was read as a basket"
            ),
            Self::FilterColumns { columns } => format!("Not items, since --where names them: {}", columns.join(", ")),
            Self::BasketColumns { columns } => format!(
                "Applied to whole baskets, from their first rows: {}; --basket-columns overrides",
                columns.join(", ")
            ),
            Self::PossibleIdColumn { column } => {
                format!("Check column {column}: it differs in every row. If it is an id, name it with --customer")
            }
            Self::MostlyNumericColumn { column, example } => {
                format!("Check column {column}: cells such as {example} prevent binning. List them in --missing")
            }
            Self::ShadowedColumn { column } => {
                format!("Took {column} from the input; lookup.{column} names the lookup table's")
            }
            Self::UnmatchedRows { row_count, column, example } => {
                format!("No match in the lookup table for {}, such as {column} {example}", format_rows(row_count))
            }
            Self::MergedSpellings { spelling_count, example: (from, into) } => format!(
                "Merged {}, such as {from:?} into {into:?}; --exact keeps them apart",
                format_quantity(*spelling_count, "spelling")
            ),
            Self::ConflictingCategories { item_count, example } => format!(
                "Took the most frequent category for {} whose rows disagree, such as {example:?}",
                format_quantity(*item_count, "item")
            ),
            Self::MissingValues { row_count } => format!("No --value in {}, counted as 0", format_rows(row_count)),
            Self::MissingVisits { row_count } => {
                format!("No --visit in {}, kept in baskets but not in sequences", format_rows(row_count))
            }
            Self::UniversalItems { codes } => format!(
                "Check {}: read as an item, and in every basket. \
                 Name a column of ids, weeks or amounts with --customer, --by or --value",
                codes.join(", ")
            ),
            Self::NoPairs { layout: Layout::Long } => {
                "Check the input: no basket holds two items. Does --customer name \
                what a basket's rows share? If a cell lists several items, use --layout baskets"
                    .into()
            }
            Self::NoPairs { .. } => "Check the input: no basket holds two items. Is --separator right? \
                If a basket has a row for each item, use --layout long"
                .into(),
            Self::StaleHoldout { path } => {
                format!("Check {}: it is from an earlier run, so its baskets are no longer held out", path.display())
            }
        })
    }
}
