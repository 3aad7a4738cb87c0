//! The parameters of encoding, and their defaults.

use std::fmt;
use std::path::PathBuf;

use basketry_core::{NameOrder, Percent};

/// The default key column of the long layout.
pub const CUSTOMER: &str = "customer";
/// The default item column, and the column that holds the items in the wide layouts.
pub const PRODUCT: &str = "product";

/// How a table represents transactions.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// One row for each item of each transaction.
    #[default]
    Long,
    /// One row for each transaction, which lists its items.
    Baskets,
    /// One row for each transaction, and one column for each item.
    Onehot,
    /// One row for each transaction, whose cells become the items `column=value`.
    Table,
}

/// Writes the name that `--layout` and the footer use.
impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Long => "long",
            Self::Baskets => "baskets",
            Self::Onehot => "onehot",
            Self::Table => "table",
        })
    }
}

/// The decimal separator of numbers in text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// The parameters of `encode_transactions`. Fields are named after the flags of `dmdb`.
///
/// Where `customer` or `target` is needed and the input has no column of the default name, they are inferred.
/// Column names match in any letter case. An *expression* is a column name, or SQL such as `left(sku, 5)`.
///
/// ```
/// # use basketry_ingest::EncodeOptions;
/// let options = EncodeOptions { filter: Some("quantity > 0".into()), ..EncodeOptions::new("invoice", "sku") };
/// assert_eq!(options.customer, ["invoice"]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct EncodeOptions {
    /// The columns of the transaction key. If empty, it is `customer` in the long layout, and otherwise the row number.
    pub customer: Vec<String>,
    /// The expression for the item code, by default `product`. In the baskets layout it may name a list column.
    pub target: Option<String>,
    /// The directory to write the database to (`--out`). If `None`, nothing is written.
    pub output: Option<PathBuf>,
    /// The default is baskets for `.dat` files if neither `customer` nor `target` is set. Otherwise it is long, or inferred.
    pub layout: Option<Layout>,
    /// Whether text or a sheet has a header (`--header`, `--no-header`). Without one, the columns are `column1` and so on.
    pub header: Option<bool>,
    /// Whether each line of text is one quoted cell that holds the row.
    pub quoted_lines: bool,
    /// Whether a row with no key belongs to the transaction of the row above.
    pub fills_keys_down: bool,
    /// The separator within the cells of a list column, as `separator`. It is detected by default.
    pub list_separator: Option<String>,
    /// In the wide layouts, the columns that hold no items.
    pub ignore: Vec<String>,
    /// The separator of delimited text: one ASCII character, `tab` or `space`. It is detected by default.
    pub separator: Option<String>,
    /// The encoding of text without a byte-order mark, such as `windows-1252`. The default is UTF-8.
    pub encoding: Option<String>,
    /// The workbook's sheet, by name or by number from 1, or the name of a file in a zip archive.
    pub sheet: Option<String>,
    /// The cell values that are missing, besides the empty cell. The default is [`Self::DEFAULT_MISSING`].
    pub missing: Vec<String>,
    /// The decimal separator. It is detected for each column by default.
    pub decimal: Option<DecimalMark>,
    /// The strftime format of dates, such as `%d/%m/%Y`. It is detected for each column by default.
    pub date_format: Option<String>,
    /// In the table layout, the number of quantile bins of a numeric column, from 2 to 1000. The default is 3.
    pub bins: Option<usize>,
    /// The columns that are set on one row of a transaction and apply to all its rows. `None` detects them.
    pub basket_columns: Option<Vec<String>>,
    /// The SQL condition that rows must satisfy (`--where`).
    pub filter: Option<String>,
    /// The column of quantities. Rows with zero or less are returns, and are left out.
    pub quantity: Option<String>,
    /// Transactions with fewer distinct items are dropped. It must be at least 1.
    pub min_basket: Option<u32>,
    /// Transactions with more distinct items are dropped. It must be at least 1.
    pub max_basket: Option<u32>,
    /// The expected percentage of the transactions that go to a separate holdout database.
    pub holdout: Option<Percent>,
    /// Instead of `holdout`, hold out the rows whose `visit` is after this date, time or number.
    pub holdout_after: Option<String>,
    /// The seed of the hash that selects the holdout set. The default is 0.
    pub seed: Option<u64>,
    /// The expression for the item label. Each item takes its most frequent one.
    pub label: Option<String>,
    /// A table of item attributes, whose columns the other parameters may name.
    pub lookup: Option<PathBuf>,
    /// The join key of `lookup`, as `COLUMN` or `INPUT_COLUMN=LOOKUP_COLUMN`. The default is the target.
    pub on: Option<String>,
    /// The sheet of `lookup`.
    pub lookup_sheet: Option<String>,
    /// The encoding of `lookup`. The default is `encoding`.
    pub lookup_encoding: Option<String>,
    /// Whether item codes that differ only in letter case or Unicode composition are distinct items.
    pub exact: bool,
    /// The order of item names in the catalog, and therefore within itemsets and rules.
    pub order: NameOrder,
    /// The category columns, finest first. Each transaction also contains its items' categories.
    pub hierarchy: Vec<String>,
    /// The expression for the segment. Each segment is mined separately.
    pub by: Option<String>,
    /// The expression for a row's value, which is summed for each item of each transaction.
    pub value: Option<String>,
    /// The column of visit times (numbers, dates or times), for sequential patterns and for periods.
    pub visit: Option<String>,
    /// The column that says whose transaction each is, such as a household. `holdout` then keeps a user on one side.
    pub user: Option<String>,
}

impl Default for EncodeOptions {
    fn default() -> Self {
        Self {
            customer: Vec::new(),
            target: None,
            output: None,
            layout: None,
            header: None,
            quoted_lines: false,
            fills_keys_down: false,
            list_separator: None,
            ignore: Vec::new(),
            quantity: None,
            separator: None,
            encoding: None,
            sheet: None,
            missing: Self::DEFAULT_MISSING.split(',').map(String::from).collect(),
            decimal: None,
            date_format: None,
            bins: None,
            basket_columns: None,
            filter: None,
            min_basket: None,
            max_basket: None,
            holdout: None,
            holdout_after: None,
            seed: None,
            label: None,
            lookup: None,
            on: None,
            lookup_sheet: None,
            lookup_encoding: None,
            exact: false,
            order: NameOrder::default(),
            hierarchy: Vec::new(),
            by: None,
            value: None,
            visit: None,
            user: None,
        }
    }
}

impl EncodeOptions {
    /// The default of [`Self::missing`], separated by commas.
    pub const DEFAULT_MISSING: &str = "NA,N/A,#N/A,NULL,NaN";

    /// Returns the default options with this key column and this item column or expression.
    pub fn new(customer: impl Into<String>, target: impl Into<String>) -> Self {
        Self { customer: vec![customer.into()], target: Some(target.into()), ..Self::default() }
    }

    /// Returns the path of the holdout database if one is written: `sales.holdout.dmdb` for `sales.dmdb`.
    pub fn holdout_output(&self) -> Option<PathBuf> {
        self.derive_holdout_path().filter(|_| self.holdout.is_some() || self.holdout_after.is_some())
    }

    pub(crate) fn derive_holdout_path(&self) -> Option<PathBuf> {
        self.output.as_ref().map(|output| match output.extension().is_some_and(|extension| extension == "dmdb") {
            true => output.with_extension("holdout.dmdb"),
            false => output.with_added_extension("holdout.dmdb"),
        })
    }

    pub(crate) fn target_text(&self) -> &str {
        self.target.as_deref().unwrap_or(PRODUCT)
    }

    pub(crate) fn bin_count(&self) -> usize {
        self.bins.unwrap_or(3)
    }
}
