//! Converts the cells of a sheet to batches.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use basketry_core::{Result, check_cancelled};
use calamine::{Data, DataRef, Reader, Sheets};

use crate::cell::Cell;
use crate::cell_batch::{CellBatch, CellSpan, create_line_error};
use crate::limits;
use crate::source::describe_corruption;

pub type Workbook<'a> = Sheets<CancellableCursor<'a>>;

type Batches<'a> = Box<dyn Iterator<Item = Result<CellBatch>> + Send + 'a>;

/// Checks for cancellation at each read, since calamine parses a whole part in one call.
pub struct CancellableCursor<'a>(pub Cursor<&'a [u8]>);

impl Read for CancellableCursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check_cancelled();
        self.0.read(buffer)
    }
}

impl Seek for CancellableCursor<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}

/// The byte or cell count that ends a batch early: a few shared strings can expand to gigabytes.
const MAX_BATCH_SIZE: usize = 4 << 20;

/// Returns the sheet's non-empty rows in batches of at most `max_row_count`.
pub fn read_batches<'a>(workbook: &'a mut Workbook, sheet: &str, max_row_count: usize) -> Result<Batches<'a>> {
    Ok(match workbook {
        Sheets::Xlsx(workbook) => {
            let mut reader = workbook.worksheet_cells_reader(sheet).map_err(describe_corruption)?;
            collect_batches(move || reader.next_cell(), max_row_count)
        }
        Sheets::Xlsb(workbook) => {
            let mut reader = workbook.worksheet_cells_reader(sheet).map_err(describe_corruption)?;
            collect_batches(move || reader.next_cell(), max_row_count)
        }
        _ => {
            let range = workbook.worksheet_range(sheet).map_err(describe_corruption)?;
            let ((first_row, first_column), width) = (range.start().unwrap_or_default(), range.width());
            let mut cells = (0..range.height() * width).filter_map(move |index| {
                let (row, column) = (index / width, index % width);
                let value = convert_value(&range[(row, column)])?;
                Some(calamine::Cell::new((first_row + row as u32, first_column + column as u32), value))
            });
            collect_batches(move || Ok::<_, io::Error>(cells.next()), max_row_count)
        }
    })
}

fn convert_value(value: &Data) -> Option<DataRef<'static>> {
    Some(match value.clone() {
        Data::Empty => return None,
        Data::Int(value) => DataRef::Int(value),
        Data::Float(value) => DataRef::Float(value),
        Data::Bool(value) => DataRef::Bool(value),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::String(text),
        Data::DateTime(value) => DataRef::DateTime(value),
        Data::Error(error) => DataRef::Error(error),
    })
}

fn collect_batches<'a, E: std::fmt::Display>(
    mut read_cell: impl FnMut() -> Result<Option<calamine::Cell<DataRef<'a>>>, E> + Send + 'a,
    max_row_count: usize,
) -> Batches<'a> {
    let mut current_builder = Some(BatchBuilder { max_row_count, ..BatchBuilder::default() });
    let mut read_batch = move || {
        while let Some(builder) = &mut current_builder {
            // The cell is borrowed, since moving it would cost 5% of the time.
            let next = read_cell();
            let Some(cell) = next.as_ref().map_err(describe_corruption)? else { break };
            if let Some(full_batch) = builder.add_cell(cell.get_position(), cell.get_value())? {
                return Ok(Some(full_batch));
            }
        }
        current_builder.take().map_or(Ok(None), BatchBuilder::finish)
    };
    Box::new(std::iter::from_fn(move || read_batch().transpose()))
}

#[derive(Default)]
struct BatchBuilder {
    max_row_count: usize,
    /// Its last line is an unfinished row, which starts at the cell index `first_cell`.
    batch: CellBatch,
    first_cell: usize,
    /// The number of sheet rows in earlier batches.
    row_offset: u32,
}

impl BatchBuilder {
    /// Returns the previous batch if this cell starts a new one.
    fn add_cell(&mut self, (row, column): (u32, u32), value: &DataRef) -> Result<Option<CellBatch>> {
        self.check_row_length()?;
        let Self { max_row_count, batch, first_cell, row_offset } = self;
        if column as usize >= limits::MAX_COLUMNS {
            return Err(describe_corruption("a cell is past the last column"));
        }
        let mut full_batch = None;
        if let Some(line) = batch.line_count.checked_sub(1).filter(|line| *row_offset + line != row) {
            if row < *row_offset + line {
                return Err(describe_corruption("its rows are out of order"));
            }
            batch.end_row(*first_cell, line);
            if batch.rows.len() >= *max_row_count || batch.bytes.len().max(batch.cells.len()) >= MAX_BATCH_SIZE {
                *row_offset += batch.line_count;
                full_batch = Some(std::mem::take(batch));
            }
            *first_cell = batch.cells.len();
        }
        let cell_index = *first_cell + column as usize;
        batch.line_count = row - *row_offset + 1;
        batch.cells.resize(batch.cells.len().max(cell_index + 1), CellSpan::default());
        batch.cells[cell_index] = store_value(batch, value);
        Ok(full_batch)
    }

    fn finish(mut self) -> Result<Option<CellBatch>> {
        self.check_row_length()?;
        let Some(line) = self.batch.line_count.checked_sub(1) else { return Ok(None) };
        self.batch.end_row(self.first_cell, line);
        Ok(Some(self.batch))
    }

    #[inline]
    fn check_row_length(&self) -> Result<()> {
        if self.batch.bytes.len() > MAX_BATCH_SIZE + limits::MAX_LINE_BYTES {
            let message = format!("the row is longer than the limit of {} MB", limits::MAX_LINE_BYTES >> 20);
            return Err(create_line_error(self.batch.line_count - 1, message));
        }
        Ok(())
    }
}

fn store_value(batch: &mut CellBatch, value: &DataRef) -> CellSpan {
    match value {
        DataRef::Empty => CellSpan::default(),
        DataRef::Int(value) => batch.store(Cell::Int(*value)),
        DataRef::Float(value) => batch.store(Cell::Float(*value)),
        DataRef::Bool(value) => batch.store(Cell::Bool(*value)),
        DataRef::SharedString(text) => batch.store(Cell::Text(text)),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            batch.store(Cell::Text(text))
        }
        DataRef::Error(error) => batch.store(Cell::Text(&error.to_string())),
        DataRef::DateTime(value) => batch.store(match value.as_datetime() {
            Some(time) if value.is_datetime() => Cell::Time(time.and_utc().timestamp_micros()),
            _ => Cell::Float(value.as_f64()),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn row_length_limit_applies_to_last_cell() {
        let mut builder = BatchBuilder::default();
        builder.add_cell((0, 0), &DataRef::String("x".repeat(MAX_BATCH_SIZE + limits::MAX_LINE_BYTES + 1))).unwrap();
        assert!(builder.add_cell((0, 1), &DataRef::Empty).is_err());
        assert!(builder.finish().is_err());
    }
}
