//! The columns and settings that are requested from each source, and their resolution against a header.

use std::fmt;
use std::sync::Arc;

use basketry_core::{Error, Result, bail, fold_case};
use encoding_rs::Encoding;

use crate::cell::Cell;
use crate::dictionary::MissingMarkers;
use crate::header::{Header, SAMPLE_LINES, find_name, format_names};
use crate::options::Layout;
use crate::source::InputSource;

/// A parameter that names columns. It displays as its flag.
#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    Customer,
    Target,
    On,
    Label,
    Hierarchy,
    By,
    Visit,
    User,
    Value,
    Where,
    Quantity,
    BasketColumns,
    Ignore,
}

impl Parameter {
    /// Names the parameter in an error. After a location it comes last, so that the cell follows the line number.
    pub fn annotate_error(self, mut error: Error) -> Error {
        if let Some((location, message)) = error.parts_mut() {
            *message =
                if location.source.is_some() { format!("{message} ({self})") } else { format!("{self}: {message}") };
        }
        error
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Customer => "--customer",
            Self::Target => "--target",
            Self::On => "--on",
            Self::Label => "--label",
            Self::Hierarchy => "--hierarchy",
            Self::By => "--by",
            Self::Visit => "--visit",
            Self::User => "--user",
            Self::Value => "--value",
            Self::Where => "--where",
            Self::Quantity => "--quantity",
            Self::BasketColumns => "--basket-columns",
            Self::Ignore => "--ignore",
        })
    }
}

#[derive(Clone)]
pub struct RequestedColumn {
    pub name: String,
    /// The first parameter that names it.
    pub parameter: Parameter,
    /// False if the column may come from the lookup table instead.
    pub is_required: bool,
    pub role: ColumnRole,
    /// Why the name is not a valid expression either, if the parameter accepts expressions.
    pub syntax_error: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum ColumnRole {
    Plain,
    /// The whole text of an expression. If a column has that name, the text means that column.
    ExpressionText,
    /// An operand of this expression. It is not read if a column is named as the expression.
    Operand(String),
}

impl RequestedColumn {
    pub fn new(name: &str, parameter: Parameter) -> Self {
        Self { name: name.to_owned(), parameter, is_required: true, role: ColumnRole::Plain, syntax_error: None }
    }

    pub fn optional(name: &str, parameter: Parameter) -> Self {
        Self { is_required: false, ..Self::new(name, parameter) }
    }

    /// Returns true for an operand of an expression whose whole text is a column name.
    pub fn is_shadowed(&self, has_column: impl Fn(&str) -> bool) -> bool {
        matches!(&self.role, ColumnRole::Operand(text) if has_column(text))
    }

    fn is_satisfied_by(&self, names: &[impl AsRef<str>]) -> bool {
        let has_column = |name: &str| find_name(names, name).is_some();
        has_column(&self.name) || self.is_shadowed(has_column)
    }
}

#[derive(Clone, Default)]
pub struct ReadRequest {
    pub sources: Arc<[InputSource]>,
    pub columns: Vec<RequestedColumn>,
    pub layout: Layout,
    /// In the baskets layout, the column that lists the items, if the file has it.
    pub list_column: Option<String>,
    /// True if `list_column` is an expression that reads neither `product` nor the lookup table.
    pub list_ignores_items: bool,
    /// `None` leaves it to the layout and the requested columns.
    pub has_header: Option<bool>,
    pub has_quoted_lines: bool,
    pub separator: Option<u8>,
    pub encoding: Option<&'static Encoding>,
    pub sheet: Option<String>,
    pub is_lookup: bool,
    pub missing: MissingMarkers,
    /// The lookup table's columns, for the error about a missing column. Empty without a lookup table.
    pub lookup_columns_text: String,
}

impl ReadRequest {
    pub fn list_required(&self) -> impl Iterator<Item = &RequestedColumn> {
        self.columns.iter().filter(|requested| requested.is_required)
    }

    /// Counts the required columns that are among `names`.
    pub fn count_matches(&self, names: &[impl AsRef<str>]) -> usize {
        self.list_required().filter(|requested| requested.is_satisfied_by(names)).count()
    }

    /// Returns true if no column that is absent from `header` could be used.
    pub fn is_satisfied_by(&self, header: &Header) -> bool {
        let has_column = |name: &String| find_name(&header.names, name).is_some();
        let mut needed_columns =
            self.columns.iter().filter(|requested| requested.is_required || self.lookup_columns_text.is_empty());
        needed_columns
            .all(|requested| requested.role == ColumnRole::ExpressionText || requested.is_satisfied_by(&header.names))
            && (self.layout == Layout::Long || self.list_column.as_ref().is_some_and(has_column))
    }

    /// Returns the index of `requested` in `names`, which are the header's names and then the partitions'.
    pub fn locate_column(&self, requested: &RequestedColumn, names: &[&str], header: &Header) -> Result<Option<usize>> {
        let RequestedColumn { name, parameter, is_required, .. } = requested;
        if requested.is_shadowed(|text| find_name(names, text).is_some()) {
            return Ok(None);
        }
        let Some(index) = find_name(names, name) else {
            return if *is_required { Err(self.describe_missing_column(requested, names)) } else { Ok(None) };
        };
        let is_exact = names[index] == name.trim();
        let is_same_name = |other: &&String| {
            if is_exact { *other == names[index] } else { fold_case(other) == fold_case(names[index]) }
        };
        if !names[index].is_empty() && header.names.iter().filter(is_same_name).count() > 1 {
            bail!("more than one column is named '{name}' ({parameter}); rename all but one");
        }
        Ok(Some(index))
    }

    fn describe_missing_column(&self, requested: &RequestedColumn, names: &[&str]) -> Error {
        let RequestedColumn { name, parameter, .. } = requested;
        if names.is_empty() {
            return Error::invalid_input(format!("it is empty, or its first {SAMPLE_LINES} lines are"));
        }
        let hint = match *parameter {
            _ if let Some(error) = &requested.syntax_error => format!("It is not an expression either: {error}"),
            _ if *parameter == Parameter::Where || requested.role != ColumnRole::Plain => {
                "In SQL, text takes 'single quotes', and a name with spaces \"double quotes\"".into()
            }
            Parameter::Customer | Parameter::Target if self.layout == Layout::Long => {
                format!("Name one of them with {parameter} or, with a row for each basket, give --layout")
            }
            _ => format!("Name one of them with {parameter}"),
        };
        let (names, lookup_columns_text) = (format_names(names), &self.lookup_columns_text);
        let name = match &requested.role {
            ColumnRole::Operand(text) => format!("{} or '{name}'", Cell::Text(text).to_quoted()),
            _ => format!("'{name}'"),
        };
        Error::invalid_input(format!(
            "there is no column {name} for {parameter}; the columns are {names}{lookup_columns_text}. {hint}"
        ))
    }
}
