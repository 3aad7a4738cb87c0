//! Reads the formats that have declarations, then a record on each line.

use basketry_core::Result;

use super::text::{TextReader, find_last_line_end, find_line_ends};
use crate::cell_batch::{CellBatch, create_line_error, offset_line};
use crate::header::Header;
use crate::load::FileLoader;
use crate::load::chunk::LoadedFile;

/// The number of cells that ends a batch. A sparse line can make many.
const BATCH_CELLS: usize = 64 << 10;

pub trait LineFormat: Send {
    /// Takes a leading line. Returns false for the first line that is data instead.
    fn parse_declaration(&mut self, line: &str) -> Result<bool, String>;

    fn create_header(&self) -> Header;

    /// Adds the line's rows to the batch, as its last line.
    fn parse_record(&mut self, line: &str, batch: &mut CellBatch) -> Result<(), String>;
}

pub fn read_line_records(text: TextReader, mut format: impl LineFormat, loader: &FileLoader) -> Result<LoadedFile> {
    let validator = text.validator;
    let split_block = |block: Result<Vec<u8>>| {
        let block = block?;
        validator.check(&block)?;
        let mut start = 0;
        let ends =
            find_line_ends(&block).chain((!block.ends_with(b"\n") && !block.ends_with(b"\r")).then_some(block.len()));
        let lines = ends.map(|end| &block[std::mem::replace(&mut start, end)..end]);
        Ok(lines.map(|line| Ok(String::from_utf8_lossy(line.trim_ascii()).into_owned())).collect())
    };
    let blocks = text.into_blocks(|bytes| find_last_line_end(bytes, bytes.len()));
    let mut lines = blocks.flat_map(|block| split_block(block).unwrap_or_else(|error| vec![Err(error)])).peekable();
    let mut line_count = 0;
    while let Some(Ok(line)) = lines.peek()
        && (line.is_empty() || format.parse_declaration(line).map_err(|it| create_line_error(line_count, it))?)
    {
        lines.next();
        line_count += 1;
    }
    let plan = loader.create_plan(&format.create_header())?;
    let mut read_batch = || -> Result<Option<CellBatch>> {
        let mut batch = CellBatch { line_count: std::mem::take(&mut line_count), ..CellBatch::default() };
        while batch.cells.len() < BATCH_CELLS
            && let Some(line) = lines.next()
        {
            let line = line.map_err(|error| offset_line(error, "line", batch.line_count.into()))?;
            if !line.is_empty() {
                format
                    .parse_record(&line, &mut batch)
                    .map_err(|message| create_line_error(batch.line_count, message))?;
            }
            batch.line_count += 1;
        }
        Ok((batch.line_count > 0).then_some(batch))
    };
    let chunks = plan.load_all(std::iter::from_fn(|| read_batch().transpose()), |_, batch| plan.load_batch(&batch));
    Ok(plan.finish(chunks, "line"))
}
