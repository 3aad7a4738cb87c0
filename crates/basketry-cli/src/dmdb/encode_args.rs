//! The flags that say how to read the input.

use std::path::PathBuf;

use basketry::{DecimalMark, EncodeOptions, Layout, NameOrder, Percent};
use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
enum LayoutArg {
    /// A row for each item of each basket
    Long,
    /// A row for each basket, with its items across the row or in the list column --target
    Baskets,
    /// A column for each item, with 0/1, counts, true/false or yes/no
    Onehot,
    /// Any table: each cell becomes column=value, and numbers are cut into --bins
    Table,
}

#[derive(Clone, Copy, ValueEnum)]
enum OrderArg {
    Asc,
    Desc,
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalArg {
    Point,
    Comma,
}

#[derive(Clone, clap::Args)]
pub struct EncodeArgs {
    /// Files or directories that make one table; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The columns that tell baskets apart [default: customer, or inferred; in other layouts than long, the row]
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    customer: Vec<String>,
    /// The column of items, or SQL such as "left(sku, 5)" [default: product, or inferred]
    #[arg(long, value_name = "EXPR")]
    target: Option<String>,

    /// The shape of the table [default: long, or inferred; baskets for .dat]
    #[arg(long, help_heading = "Reading")]
    layout: Option<LayoutArg>,
    /// In the baskets layout, the first row is a header
    #[arg(long, help_heading = "Reading")]
    header: bool,
    /// There is no header: the columns are column1, column2 and so on
    #[arg(long, conflicts_with = "header", help_heading = "Reading")]
    no_header: bool,
    /// Each line is wholly in quotes, as in "tea,jam"
    #[arg(long, help_heading = "Reading")]
    quoted_lines: bool,
    /// A row with an empty --customer belongs to the basket above, as in a printed report
    #[arg(long, help_heading = "Reading")]
    fill_down: bool,
    /// The character between the items of the list column --target, or tab or space [default: found from the cells]
    #[arg(long, value_name = "CHAR", help_heading = "Reading")]
    list_separator: Option<String>,
    /// In other layouts than long, the columns that hold no items
    #[arg(long, value_name = "COL", value_delimiter = ',', help_heading = "Reading")]
    ignore: Vec<String>,
    /// The character between cells, or tab or space [default: found from the first lines]
    #[arg(long, value_name = "CHAR", help_heading = "Reading")]
    separator: Option<String>,
    /// The encoding of text with no byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    encoding: Option<String>,
    /// The workbook's sheet, by name or number, or one file of a zip
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    sheet: Option<String>,
    /// What stands for no value, besides an empty cell; replaces the default list
    #[arg(long, value_name = "TEXT", value_delimiter = ',', allow_negative_numbers = true, help_heading = "Reading")]
    #[arg(default_value = EncodeOptions::DEFAULT_MISSING)]
    missing: Vec<String>,
    /// The decimal mark, where the numbers do not show it
    #[arg(long, help_heading = "Reading")]
    decimal: Option<DecimalArg>,
    /// How dates are spelt, where they do not show it, such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT", help_heading = "Reading")]
    date_format: Option<String>,
    /// In the table layout, how many quantiles a column of numbers is cut into [default: 3]
    #[arg(long, value_name = "N", help_heading = "Reading")]
    bins: Option<usize>,
    /// Columns that are set on one row of a basket and apply to all its rows; '' for none [default: detected]
    #[arg(long, value_name = "COL", value_delimiter = ',', help_heading = "Reading")]
    basket_columns: Option<Vec<String>>,

    /// Keep the rows that meet an SQL condition, such as "Quantity > 0 AND Date >= '2011-06-01'"
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    #[arg(help_heading = "Choosing rows")]
    filter: Option<String>,
    /// Leave out returns: the rows with zero or less in this column
    #[arg(long, value_name = "COL", help_heading = "Choosing rows")]
    quantity: Option<String>,
    /// Leave out baskets with fewer distinct products
    #[arg(long, value_name = "N", help_heading = "Choosing rows")]
    min_basket: Option<u32>,
    /// Leave out baskets with more distinct products
    #[arg(long, value_name = "N", help_heading = "Choosing rows")]
    max_basket: Option<u32>,
    /// Put this share of the baskets in NAME.holdout.dmdb instead, for `rulegen check`
    #[arg(long, value_name = "P%", help_heading = "Choosing rows")]
    holdout: Option<Percent>,
    /// Instead, hold out the rows whose --visit is after this date or number
    #[arg(long, value_name = "DATE", help_heading = "Choosing rows")]
    holdout_after: Option<String>,
    /// Another number holds out other baskets [default: 0]
    #[arg(long, value_name = "N", help_heading = "Choosing rows")]
    seed: Option<u64>,

    /// Show each item by its most frequent value in this column or SQL expression
    #[arg(long, value_name = "EXPR", help_heading = "Items")]
    label: Option<String>,
    /// A product table whose columns the other options may name
    #[arg(long, value_name = "FILE", help_heading = "Items")]
    lookup: Option<PathBuf>,
    /// The key of --lookup: the input's column and, if it differs, the table's [default: the target]
    #[arg(long, value_name = "COL[=COL]", help_heading = "Items")]
    on: Option<String>,
    /// The sheet of --lookup
    #[arg(long, value_name = "NAME", help_heading = "Items")]
    lookup_sheet: Option<String>,
    /// The encoding of --lookup [default: as --encoding]
    #[arg(long, value_name = "NAME", help_heading = "Items")]
    lookup_encoding: Option<String>,
    /// Keep apart items that differ only in letter case or Unicode composition
    #[arg(long, help_heading = "Items")]
    exact: bool,
    /// The order of names within itemsets and rules
    #[arg(long, default_value = "asc", help_heading = "Items")]
    order: OrderArg,

    /// Category columns, finest first; each basket also holds its items' categories
    #[arg(long, value_name = "COL", value_delimiter = ',', help_heading = "Categories, segments, money and time")]
    hierarchy: Vec<String>,
    /// Mine each value of this column on its own, or of SQL such as "strftime(day, '%Y-%m')"
    #[arg(long, value_name = "EXPR", help_heading = "Categories, segments, money and time")]
    by: Option<String>,
    /// Keep each item's total in each basket: a column, or SQL such as "Quantity * UnitPrice"
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    #[arg(help_heading = "Categories, segments, money and time")]
    value: Option<String>,
    /// Keep the number, date or time of each visit, for `assoc sequences` and the periods of `assoc discover`
    #[arg(long, value_name = "COL", help_heading = "Categories, segments, money and time")]
    visit: Option<String>,
    /// Whose basket each is, such as a household: `assoc discover` allows for repeat purchases, and --holdout splits by it
    #[arg(long, value_name = "COL", help_heading = "Categories, segments, money and time")]
    user: Option<String>,
}

impl From<EncodeArgs> for EncodeOptions {
    fn from(args: EncodeArgs) -> Self {
        Self {
            output: None,
            layout: args.layout.map(|layout| match layout {
                LayoutArg::Long => Layout::Long,
                LayoutArg::Baskets => Layout::Baskets,
                LayoutArg::Onehot => Layout::Onehot,
                LayoutArg::Table => Layout::Table,
            }),
            decimal: args.decimal.map(|decimal| match decimal {
                DecimalArg::Point => DecimalMark::Point,
                DecimalArg::Comma => DecimalMark::Comma,
            }),
            order: match args.order {
                OrderArg::Asc => NameOrder::Asc,
                OrderArg::Desc => NameOrder::Desc,
            },
            customer: args.customer,
            target: args.target,
            header: (args.header || args.no_header).then_some(args.header),
            quoted_lines: args.quoted_lines,
            fills_keys_down: args.fill_down,
            list_separator: args.list_separator,
            ignore: args.ignore,
            quantity: args.quantity,
            separator: args.separator,
            encoding: args.encoding,
            sheet: args.sheet,
            missing: args.missing,
            date_format: args.date_format,
            bins: args.bins,
            basket_columns: args.basket_columns,
            filter: args.filter,
            min_basket: args.min_basket,
            max_basket: args.max_basket,
            holdout: args.holdout,
            seed: args.seed,
            label: args.label,
            lookup: args.lookup,
            on: args.on,
            lookup_sheet: args.lookup_sheet,
            lookup_encoding: args.lookup_encoding,
            exact: args.exact,
            hierarchy: args.hierarchy,
            by: args.by,
            value: args.value,
            visit: args.visit,
            user: args.user,
            holdout_after: args.holdout_after,
        }
    }
}
