//! The table that an operation returns, and the next one takes.

use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use basketry_core::{Context, Error, Result};
use basketry_storage::{MemoryTable, TableSource};
use rayon::prelude::*;

use crate::destination::Destination;
use crate::destination_checks::{ensure_not_source, validate_destination};
use crate::output::Output;

/// Itemsets, rules, sequential patterns or recommendations, in memory or in a file. Cloning it is cheap.
#[derive(Clone)]
pub struct ResultTable(pub(crate) Option<TableSource>);

impl ResultTable {
    /// Refers to a Parquet or CSV file, or to a directory of shards' parts. It is read when an operation takes it.
    pub fn from_path(path: impl Into<PathBuf>) -> Self {
        Self(Some(TableSource::Path(path.into())))
    }

    /// Takes a table that another library has filtered or made, such as a data frame of rules. It has no footer.
    pub fn from_record_batches(context: &Context, schema: &Schema, batches: Vec<RecordBatch>) -> Result<Self> {
        let table = context.run(|| MemoryTable::from_foreign_batches(schema, batches))?;
        Ok(Self(Some(TableSource::Memory(table.into()))))
    }

    /// Returns the number of rows.
    pub fn count_rows(&self, context: &Context) -> Result<u64> {
        context.run(|| self.source()?.count_rows())
    }

    /// Returns the first rows, like [`Self::to_record_batches`].
    pub fn read_head(&self, context: &Context, row_count: usize) -> Result<RecordBatch> {
        context.run(|| self.source()?.read_head(row_count))
    }

    /// Returns the batches of a table in memory as they are stored, with names in dictionaries.
    #[doc(hidden)]
    pub fn get_stored_batches(&self) -> &[RecordBatch] {
        if let Some(TableSource::Memory(table)) = &self.0 { &table.batches } else { &[] }
    }

    /// Writes a table that an operation made to a file, in the format that its extension names.
    pub fn write(&self, context: &Context, path: impl Into<PathBuf>) -> Result<()> {
        let (source, destination) = (self.source()?, Destination::File(path.into()));
        let footer = source
            .read_footer()
            .ok_or_else(|| Error::invalid_input("it is not as Basketry wrote it").in_source(source))?;
        validate_destination(&destination, footer.kind, self.path())?;
        context.run(|| {
            let (schema, batches) = match source {
                TableSource::Memory(table) => (table.schema.clone(), table.batches.clone()),
                TableSource::Path(_) => source.to_record_batches()?,
            };
            ensure_not_source(&destination, &schema, &footer.steps)?;
            let output = Output::create(&destination, schema)?;
            batches.into_iter().enumerate().par_bridge().try_for_each(|(index, batch)| output.write(index, batch))?;
            output.finish(footer).map(drop)
        })
    }

    /// Returns the path, if the table is in a file.
    pub fn path(&self) -> Option<&Path> {
        if let Some(TableSource::Path(path)) = &self.0 { Some(path) } else { None }
    }

    /// Returns the rows with the columns of the table's Parquet file. A table without rows gives one empty batch.
    pub fn to_record_batches(&self, context: &Context) -> Result<Vec<RecordBatch>> {
        self.to_batches_with_strings(context, &DataType::Utf8)
    }

    /// Like [`Self::to_record_batches`], with `Utf8`, `LargeUtf8` or `Utf8View` strings, whichever their user needs.
    pub fn to_batches_with_strings(&self, context: &Context, string_type: &DataType) -> Result<Vec<RecordBatch>> {
        let (schema, batches) = context.run(|| self.source()?.to_batches_with_strings(string_type))?;
        Ok(if batches.is_empty() { vec![RecordBatch::new_empty(schema)] } else { batches })
    }

    pub(crate) fn source(&self) -> Result<&TableSource> {
        self.0.as_ref().ok_or_else(|| Error::invalid_input("the table was sent to a writer, so it cannot be read back"))
    }
}

impl std::fmt::Debug for ResultTable {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("ResultTable").field(&self.0.as_ref().map(ToString::to_string)).finish()
    }
}
