//! Where a result table is read from: a file, or record batches in memory.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use basketry_core::{Result, ResultExt, check_cancelled};
use rayon::prelude::*;

use crate::columns::{cast, name_type, replace_type};
use crate::footer::Footer;
use crate::parquet::ParquetFile;
use crate::{csv_table, shards};

#[derive(Clone)]
pub enum TableSource {
    /// A Parquet or CSV file, or a directory of the parts that shards wrote.
    Path(PathBuf),
    Memory(Arc<MemoryTable>),
}

/// The row groups and the footer that a Parquet file would have. Any batch may dictionary-encode any string column.
pub struct MemoryTable {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
    pub footer: Option<Footer>,
}

impl MemoryTable {
    pub fn new(schema: SchemaRef, mut batches: Vec<RecordBatch>, mut footer: Option<Footer>) -> Self {
        batches.retain(|batch| batch.num_rows() > 0);
        footer.iter_mut().for_each(|footer| footer.row_count = batches.iter().map(|it| it.num_rows() as u64).sum());
        Self { schema, batches, footer }
    }
}

impl MemoryTable {
    /// Takes another library's batches, whose strings and lists may have any Arrow encoding.
    pub fn from_foreign_batches(schema: &Schema, batches: Vec<RecordBatch>) -> Result<Self> {
        fn normalize_type(data_type: &DataType) -> DataType {
            use DataType::*;
            match data_type {
                List(it) | LargeList(it) | ListView(it) | LargeListView(it) | FixedSizeList(it, _) => {
                    DataType::new_list(normalize_type(it.data_type()), true)
                }
                Dictionary(_, values) => normalize_type(values),
                Utf8View | LargeUtf8 | Null => Utf8,
                other => other.clone(),
            }
        }
        let fields =
            schema.fields().iter().map(|field| Field::new(field.name(), normalize_type(field.data_type()), true));
        let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        Ok(Self::new(schema.clone(), cast_batches(&schema, &batches)?, None))
    }
}

impl TableSource {
    /// Returns `None` for a table that has lost its footer, or cannot be read.
    pub fn read_footer(&self) -> Option<Footer> {
        match self {
            Self::Memory(table) => table.footer.clone(),
            Self::Path(path) => {
                let file = ParquetFile::open(path).ok()?;
                file.read_footer().ok()?.filter(|footer| footer.row_count == file.row_count())
            }
        }
    }

    /// Returns at most `row_count` of the first rows, like [`Self::to_record_batches`].
    pub fn read_head(&self, row_count: usize) -> Result<RecordBatch> {
        let take_head = |batch: &RecordBatch| batch.slice(0, row_count.min(batch.num_rows()));
        let (schema, batches) = match self {
            Self::Memory(table) => decode_dictionaries(&MemoryTable::new(
                table.schema.clone(),
                table.batches.iter().take(1).map(take_head).collect(),
                None,
            ))?,
            Self::Path(path)
                if let Ok(file) = ParquetFile::open(path)
                    && file.row_group_count() > 0 =>
            {
                (
                    file.schema().clone(),
                    vec![file.read(0, &Vec::from_iter(0..file.schema().fields().len())).in_source(self)?],
                )
            }
            Self::Path(_) => self.to_record_batches()?,
        };
        Ok(batches.first().map_or_else(|| RecordBatch::new_empty(schema), take_head))
    }

    /// Like [`Self::to_record_batches`], with every string of this type. Names in memory are copied at most once.
    pub fn to_batches_with_strings(&self, string_type: &DataType) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        match self {
            Self::Memory(table) => convert_strings(table, string_type),
            Self::Path(_) => self
                .to_record_batches()
                .and_then(|(schema, batches)| convert_strings(&MemoryTable::new(schema, batches, None), string_type)),
        }
    }

    pub fn count_rows(&self) -> Result<u64> {
        let count = |batches: &[RecordBatch]| batches.iter().map(|batch| batch.num_rows() as u64).sum();
        match self {
            Self::Memory(table) => Ok(count(&table.batches)),
            _ => self
                .read_footer()
                .map_or_else(|| Ok(count(&self.to_record_batches()?.1)), |footer| Ok(footer.row_count)),
        }
    }

    /// Returns one batch for each row group, with the fields that an Arrow reader gives for the table's Parquet file.
    /// The schema has no metadata. CSV has no types, so the key columns of recommendations in CSV stay strings.
    pub fn to_record_batches(&self) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        let result = match self {
            Self::Memory(table) => decode_dictionaries(table),
            Self::Path(path) if path.is_dir() => shards::list_parts(path).and_then(|paths| read_parquet_files(&paths)),
            Self::Path(path) if csv_table::has_csv_extension(path) => csv_table::read_typed_table(path)
                .and_then(|batch| decode_dictionaries(&MemoryTable::new(batch.schema(), vec![batch], None))),
            Self::Path(path) => read_parquet_files(&[path]),
        };
        result.in_source(self)
    }
}

fn decode_dictionaries(table: &MemoryTable) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    convert_strings(table, &DataType::Utf8)
}

fn convert_strings(table: &MemoryTable, string_type: &DataType) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    let fields = table.schema.fields().iter().map(|field| replace_type(field, &name_type(), &DataType::Utf8));
    let fields = fields.map(|field| replace_type(&field, &DataType::LargeUtf8, &DataType::Utf8));
    let schema =
        Arc::new(Schema::new(Vec::from_iter(fields.map(|field| replace_type(&field, &DataType::Utf8, string_type)))));
    Ok((schema.clone(), cast_batches(&schema, &table.batches)?))
}

fn cast_batches(schema: &SchemaRef, batches: &[RecordBatch]) -> Result<Vec<RecordBatch>> {
    let decode_batch = |batch: &RecordBatch| {
        check_cancelled();
        let columns = batch.columns().iter().zip(schema.fields()).map(|(array, field)| cast(array, field.data_type()));
        RecordBatch::try_new(schema.clone(), columns.collect::<Result<_>>()?).convert_error()
    };
    batches.par_iter().map(decode_batch).collect()
}

/// The files must have the same schema.
fn read_parquet_files(paths: &[impl AsRef<Path>]) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    let (mut schema, mut batches) = (Arc::new(Schema::empty()), Vec::new());
    for path in paths {
        let file = ParquetFile::open(path.as_ref())?;
        schema = file.schema().clone();
        let columns = Vec::from_iter(0..schema.fields().len());
        let row_groups = (0..file.row_group_count()).into_par_iter().map(|row_group| file.read(row_group, &columns));
        batches.extend(row_groups.collect::<Result<Vec<_>>>()?);
    }
    Ok((schema, batches))
}

impl fmt::Display for TableSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(formatter),
            Self::Memory(_) => formatter.write_str("the table in memory"),
        }
    }
}
