//! Reads the requested columns of a Parquet file.

use basketry_core::Result;
use basketry_storage::ParquetFile;
use rayon::prelude::*;

use super::arrow_cells::{choose_batch_size, convert_batch, create_header};
use crate::limits;
use crate::load::FileLoader;
use crate::load::chunk::LoadedFile;
use crate::source::Stream;

pub fn read_parquet(stream: Stream, loader: &FileLoader) -> Result<LoadedFile> {
    let unread_bytes = loader.source.byte_count().filter(|_| stream.is_plain_file).unwrap_or(0);
    let expansion = &loader.dictionaries.expansion;
    expansion.add_stored_bytes(unread_bytes);
    let file = match stream.is_plain_file {
        true => ParquetFile::open(&loader.source.path),
        // Parquet is read from its end, which a pipe does not allow.
        false => ParquetFile::new(stream.into_temporary_file()?),
    };
    let file = file?.with_int96_as_micros()?;
    let mut plan = loader.create_plan(&create_header(file.schema()))?;
    let used_columns = plan.project_columns();

    let sizes = Vec::from_iter((0..file.row_group_count()).map(|group| file.measure_columns(group, &used_columns)));
    let page_bytes = sizes.iter().fold(0, |sum: u64, size| sum.saturating_add(size.uncompressed_bytes));
    expansion.add_page_bytes(page_bytes, limits::MAX_BINARY_COMPRESSION_RATIO)?;
    let uuid_columns = file.list_uuid_columns();
    let is_uuid = Vec::from_iter(used_columns.iter().map(|column| uuid_columns.contains(column)));
    let load_group = |group: usize| {
        let row_count = choose_batch_size(sizes[group].decoded_bytes, file.count_rows(group), used_columns.len());
        let batches = file.read_batches(group, &used_columns, row_count);
        let chunks = plan.load_all(batches, |_, batch| plan.load_batch(&convert_batch(&batch, &is_uuid)?));
        loader.progress.advance(unread_bytes as usize / file.row_group_count());
        chunks
    };
    let groups = 0..file.row_group_count();
    let chunks = match loader.sampler {
        Some(_) => groups.take_while(|_| !plan.is_done()).flat_map(load_group).collect(),
        None => groups.into_par_iter().flat_map_iter(load_group).collect(),
    };
    Ok(plan.finish(chunks, "row"))
}
