//! Reads columns by name from Parquet, CSV or memory, and locates the row of an error.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt64Array};
use arrow::compute::{concat_batches, take};
use arrow::datatypes::SchemaRef;
use basketry_core::{Error, Result, ResultExt, RuleCounts, bail, check_cancelled, ensure};

use crate::columns::{read_counts, read_floats};
use crate::csv_table;
use crate::footer::{FileKind, Footer};
use crate::mlxtend_table::{convert_mlxtend_table, is_mlxtend_table};
use crate::parquet::{ParquetFile, RowSelector};
use crate::table_source::{MemoryTable, TableSource};

enum Backend {
    Parquet(ParquetFile),
    Memory(Arc<MemoryTable>),
}

pub struct TableReader {
    backend: Backend,
    schema: SchemaRef,
    /// Trimmed and in upper case.
    column_names: Vec<String>,
    /// `None` for a table that another program, such as pandas or SAS, saved.
    pub footer: Option<Footer>,
}

impl TableReader {
    pub fn open(source: &TableSource, kind: FileKind) -> Result<Self> {
        let backend = match source {
            TableSource::Path(path) => open_file(path, kind)?,
            TableSource::Memory(table) => Backend::Memory(table.clone()),
        };
        let schema = match &backend {
            Backend::Parquet(file) => file.schema(),
            Backend::Memory(table) => &table.schema,
        };
        if is_mlxtend_table(schema) {
            let (schema, batches) = match &backend {
                Backend::Parquet(_) => source.to_record_batches()?,
                Backend::Memory(table) => (table.schema.clone(), table.batches.clone()),
            };
            let batch = convert_mlxtend_table(&concat_batches(&schema, &batches).convert_error()?)?;
            return Self::open(&TableSource::Memory(MemoryTable::new(batch.schema(), vec![batch], None).into()), kind);
        }
        let (schema, footer) = match &backend {
            Backend::Parquet(file) => (file.schema().clone(), file.read_footer()?),
            Backend::Memory(table) => (table.schema.clone(), table.footer.clone()),
        };
        footer.iter().try_for_each(|footer| footer.kind.ensure_matches(kind))?;
        let column_names = schema.fields().iter().map(|field| field.name().trim().to_uppercase()).collect();
        // A library that filtered the rows may have kept the footer, which is then stale.
        let footer =
            footer.filter(|it| !matches!(&backend, Backend::Parquet(file) if file.row_count() != it.row_count));
        Ok(Self { backend, schema, column_names, footer })
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.find_column(name).is_some()
    }

    pub fn is_list_column(&self, name: &str) -> bool {
        self.find_column(name).is_some_and(|index| self.schema.field(index).data_type().is_nested())
    }

    pub fn has_itemset_lists(&self) -> bool {
        self.is_list_column("LHS") && self.is_list_column("RHS")
    }

    /// Returns `ITEM1`, `ITEM2` and so on, up to the first that is missing.
    pub fn list_item_columns(&self) -> Vec<String> {
        (1..).map(|number| format!("ITEM{number}")).take_while(|name| self.has_column(name)).collect()
    }

    pub fn row_group_count(&self) -> usize {
        match &self.backend {
            Backend::Parquet(file) => file.row_group_count(),
            Backend::Memory(table) => table.batches.len(),
        }
    }

    pub fn count_rows(&self, rows: impl RowSelector) -> usize {
        match &self.backend {
            _ if let Some(indices) = rows.row_indices() => indices.len(),
            Backend::Parquet(file) => file.count_rows(rows.row_group()),
            Backend::Memory(table) => table.batches[rows.row_group()].num_rows(),
        }
    }

    /// Returns a column's range in a row group. Without a footer, a measure may have been edited, so there is none.
    pub fn get_bounds(&self, row_group: usize, name: &str) -> Option<RangeInclusive<f64>> {
        match &self.backend {
            Backend::Parquet(file) if self.footer.is_some() => file.get_bounds(row_group, name),
            _ => None,
        }
    }

    /// Sets the error's location to the row at `index` among the selected rows.
    pub fn locate_error(&self, error: Error, rows: impl RowSelector, index: usize) -> Error {
        let index = rows.row_indices().and_then(|indices| indices.get(index).copied()).unwrap_or(index);
        let offset: usize = (0..rows.row_group()).map(|row_group| self.count_rows(row_group)).sum();
        error.at_record("row", (offset + index + 1) as u64)
    }

    /// Reads and converts a column. An error of `convert` is located at the first row that causes it.
    pub fn read_column<T>(
        &self,
        rows: impl RowSelector,
        name: &str,
        convert: impl Fn(&dyn Array) -> Result<T>,
    ) -> Result<T> {
        check_cancelled();
        let Some(index) = self.find_column(name) else {
            bail!("it has no column {name}; its columns are {}", self.column_names.join(", "))
        };
        let array: ArrayRef = match &self.backend {
            Backend::Parquet(file) => file.read(rows, &[index])?.column(0).clone(),
            Backend::Memory(table) if let Some(indices) = rows.row_indices() => {
                let indices = UInt64Array::from_iter_values(indices.iter().map(|&row| row as u64));
                take(table.batches[rows.row_group()].column(index), &indices, None).convert_error()?
            }
            Backend::Memory(table) => table.batches[rows.row_group()].column(index).clone(),
        };
        convert(&array).map_err(|error| {
            let row = Vec::from_iter(1..=array.len()).partition_point(|&end| convert(&array.slice(0, end)).is_ok());
            self.locate_error(error.with_prefix(format!("column {name}")), rows, row)
        })
    }

    pub fn read_counts(&self, rows: impl RowSelector, name: &str) -> Result<Vec<u32>> {
        self.read_column(rows, name, read_counts)
    }

    /// Reads COUNT, LHS_COUNT, RHS_COUNT and BASKETS. Sequential patterns and SAS's rules have ratios instead of the
    /// last three, from which the counts are recovered unless the ratios were rounded.
    pub fn read_rule_counts(&self, rows: impl RowSelector, lift_column: &str) -> Result<Vec<RuleCounts>> {
        let supports = self.read_counts(rows, "COUNT")?;
        let read_or_derive = |name: &str, ratio_column: &str, derive: &dyn Fn(usize, f64) -> f64| -> Result<Vec<u32>> {
            if self.has_column(name) || !self.has_column(ratio_column) {
                return self.read_counts(rows, name);
            }
            let derive_count = |(row, ratio)| match derive(row, ratio) {
                count if (count - count.round()).abs() < 1e-3 => Ok(count.round() as u32),
                _ => {
                    let message = format!("{ratio_column}={ratio} is too rounded to give {name}; save all its digits");
                    Err(self.locate_error(Error::invalid_input(message), rows, row))
                }
            };
            self.read_column(rows, ratio_column, read_floats)?.into_iter().enumerate().map(derive_count).collect()
        };
        let derive_denominator = |row: usize, percent| 100.0 * f64::from(supports[row]) / percent;
        let totals = read_or_derive("BASKETS", "SUPPORT", &derive_denominator)?;
        let antecedents = read_or_derive("LHS_COUNT", "CONF", &derive_denominator)?;
        let consequents = read_or_derive("RHS_COUNT", lift_column, &|row, lift| {
            f64::from(supports[row]) * f64::from(totals[row]) / f64::from(antecedents[row]) / lift
        })?;
        let get_counts = |row| RuleCounts {
            support_count: supports[row],
            antecedent: antecedents[row],
            consequent: consequents[row],
            total: totals[row],
        };
        Ok((0..supports.len()).map(get_counts).collect())
    }

    fn find_column(&self, name: &str) -> Option<usize> {
        self.column_names.iter().position(|other| other == name)
    }
}

pub fn ensure_exists(path: &Path, message: &str) -> Result<()> {
    if path.exists() { Ok(()) } else { Err(std::io::Error::new(std::io::ErrorKind::NotFound, message).into()) }
}

fn open_file(path: &Path, kind: FileKind) -> Result<Backend> {
    let command = if kind == FileKind::Itemsets { "assoc" } else { "rulegen" };
    ensure_exists(path, &format!("there is no such file; `{command}` makes it"))?;
    ensure!(!path.is_dir(), "it is a directory, not a file that `{command}` wrote; a dmdb goes to `assoc` first");
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        _ if csv_table::has_csv_extension(path) => {
            let batch = csv_table::read_table(path)?;
            Ok(Backend::Memory(Arc::new(MemoryTable::new(batch.schema(), vec![batch], None))))
        }
        format @ ("xlsx" | "jsonl" | "pmml" | "sas7bdat" | "html") => {
            bail!("{format} cannot be read back; give Parquet or CSV")
        }
        _ => Ok(Backend::Parquet(ParquetFile::open(path)?.with_dictionaries(|_| true)?)),
    }
}
