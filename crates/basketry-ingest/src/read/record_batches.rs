//! Reads the requested columns of an Arrow stream or of a table in memory.

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::Field;
use basketry_core::{Result, ResultExt, ensure};

use super::arrow_cells::{choose_batch_size, convert_batch, create_header, get_list_element};
use crate::load::FileLoader;
use crate::load::chunk::LoadedFile;
use crate::sample::get_max_row_count;
use crate::source::arrow_stream::ArrowSource;

pub fn read_arrow(source: &ArrowSource, loader: &FileLoader) -> Result<LoadedFile> {
    // The caller's data is uncompressed, so no expansion limit applies.
    loader.dictionaries.expansion.add_stored_bytes(u64::MAX);
    let schema = match source {
        ArrowSource::Stream(stream) => stream.schema.clone(),
        ArrowSource::Table(table) => table.get_schema(),
    };
    let (fields, mut plan) = (schema.fields(), loader.create_plan(&create_header(&schema))?);
    let used_columns = plan.project_columns();
    let is_uuid = Vec::from_iter(used_columns.iter().map(|&column| is_uuid_field(&fields[column])));
    let project_batch = |batch: Result<RecordBatch>| {
        let batch = batch?;
        let has_same_names =
            batch.schema_ref().fields().iter().map(|it| it.name()).eq(fields.iter().map(|it| it.name()));
        ensure!(has_same_names, "the columns of a record batch differ from those of the stream's schema");
        batch.project(&used_columns).convert_error()
    };
    let batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send> = match source {
        _ if plan.is_done() => Box::new(std::iter::empty()),
        ArrowSource::Stream(stream) => Box::new(stream.iterate_batches().map(project_batch)),
        ArrowSource::Table(table) => {
            let max_row_count = loader.sampler.map(|_| get_max_row_count(fields.len()) + 1);
            Box::new(table.read_columns(&used_columns, max_row_count)?.into_iter().map(Ok))
        }
    };
    let split_batch = |batch: Result<RecordBatch>| {
        let batch = batch?;
        let sizes = batch.columns().iter().map(|array| array.to_data().get_slice_memory_size().unwrap_or(0) as u64);
        let row_count = batch.num_rows();
        let step = choose_batch_size(sizes.sum(), row_count, used_columns.len());
        Ok((0..row_count).step_by(step).map(|start| Ok(batch.slice(start, step.min(row_count - start)))).collect())
    };
    let slices = batches.flat_map(|batch| split_batch(batch).unwrap_or_else(|error| vec![Err(error)]));
    let chunks = plan.load_all(slices, |_, batch| plan.load_batch(&convert_batch(&batch, &is_uuid)?));
    Ok(plan.finish(chunks, "row"))
}

fn is_uuid_field(field: &Field) -> bool {
    let field = get_list_element(field.data_type()).unwrap_or(field);
    field.extension_type_name() == Some("arrow.uuid")
}
