//! Copies a sheet's vertically merged cell, such as an invoice number, to each of its rows.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufReader, Cursor};
use std::ops::RangeInclusive;
use std::sync::Arc;

use basketry_core::Result;
use calamine::{Dimensions, Sheets};
use quick_xml::events::{BytesStart, Event};

use super::sheet::Workbook;
use crate::cell_batch::{CellBatch, CellSpan};
use crate::header::{Header, find_name};
use crate::request::ReadRequest;
use crate::source::describe_corruption;

/// Returns a sheet's merged ranges. `bytes` are the workbook's.
pub fn read_merged_ranges(workbook: &mut Workbook, bytes: &[u8], sheet: &str) -> Result<Vec<Dimensions>> {
    match workbook {
        Sheets::Xlsx(workbook) => workbook.merge_cells_by_sheet_name(sheet).map_err(describe_corruption),
        Sheets::Xlsb(workbook) => workbook.merge_cells_by_sheet_name(sheet).map_err(describe_corruption),
        Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(sheet).map_err(describe_corruption),
        Sheets::Ods(_) => read_ods_spans(bytes, sheet).map_err(describe_corruption),
    }
}

/// calamine does not report the cells of an OpenDocument sheet that span several rows.
fn read_ods_spans(bytes: &[u8], sheet: &str) -> Result<Vec<Dimensions>, Box<dyn std::error::Error>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(archive.by_name("content.xml")?));
    let get_attribute = |tag: &BytesStart, name: &str| {
        Some(tag.try_get_attribute(name).ok()??.normalized_value(Default::default()).ok()?.into_owned())
    };
    let get_count =
        |tag: &BytesStart, name| get_attribute(tag, name).and_then(|it| it.parse().ok()).unwrap_or(1u32).max(1);
    let (mut ranges, mut buffer, mut is_in_sheet) = (Vec::new(), Vec::new(), false);
    let (mut row, mut next_row, mut column) = (0u32, 0u32, 0u32);
    loop {
        buffer.clear();
        let tag = match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) | Event::Empty(tag) => tag,
            Event::Eof => return Ok(ranges),
            _ => continue,
        };
        match tag.name().as_ref() {
            "table:table" => is_in_sheet = get_attribute(&tag, "table:name").is_some_and(|name| name == sheet),
            "table:table-row" if is_in_sheet => {
                (row, column) = (next_row, 0);
                next_row = row.saturating_add(get_count(&tag, "table:number-rows-repeated"));
            }
            "table:table-cell" | "table:covered-table-cell" if is_in_sheet => {
                let last_row = row.saturating_add(get_count(&tag, "table:number-rows-spanned") - 1);
                let last_column = column.saturating_add(get_count(&tag, "table:number-columns-spanned") - 1);
                ranges.extend((last_row > row).then(|| Dimensions::new((row, column), (last_row, last_column))));
                column = column.saturating_add(get_count(&tag, "table:number-columns-repeated"));
            }
            _ => {}
        }
    }
}

pub struct MergedCells {
    /// The ranges that start in later rows, in descending order.
    pending: Vec<Dimensions>,
    /// By column index: the range's last row, and the encoded cell.
    active: BTreeMap<usize, (u32, Arc<[u8]>)>,
    /// The header's column count, or without one the sample's.
    width: usize,
    /// The number of sheet rows in earlier batches.
    row_offset: u32,
}

impl MergedCells {
    /// Ignores ranges that start in or above the header.
    pub fn new(mut pending: Vec<Dimensions>, header: &Header) -> Self {
        pending.retain(|cells| header.first_data_line <= cells.start.0 && cells.start.0 < cells.end.0);
        pending.sort_unstable_by_key(|cells| std::cmp::Reverse(cells.start));
        let sample_width = header.sample.rows.iter().map(|row| row.width as usize).max().unwrap_or(0);
        let width = if header.names.is_empty() { sample_width } else { header.names.len() };
        Self { pending, active: BTreeMap::new(), width, row_offset: 0 }
    }

    /// Returns the line ranges of the merged cells in each requested column that has any. Call it before `fill`.
    pub fn list_ranges(&self, header: &Header, request: &ReadRequest) -> Vec<(String, Vec<RangeInclusive<u32>>)> {
        let list_column = |key: &String| {
            let column = find_name(&header.names, key)? as u32;
            let cells = self.pending.iter().rev().filter(|cells| (cells.start.1..=cells.end.1).contains(&column));
            let ranges = Vec::from_iter(cells.map(|cells| cells.start.0..=cells.end.0));
            (!ranges.is_empty()).then(|| (key.clone(), ranges))
        };
        BTreeSet::from_iter(request.columns.iter().map(|column| &column.name))
            .into_iter()
            .filter_map(list_column)
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Returns the sheet's next batch, with each merged cell in all its rows.
    pub fn fill(&mut self, mut batch: CellBatch) -> CellBatch {
        for row in std::mem::take(&mut batch.rows) {
            let line = self.row_offset + row.line;
            while let Some(Dimensions { start, end }) = self.pending.pop_if(|cells| cells.start.0 <= line) {
                let cell = Arc::from(&batch.bytes[batch.get_span(row, start.1 as usize).range()]);
                let columns = start.1 as usize..(end.1 as usize + 1).min(self.width);
                self.active.extend(columns.map(|column| (column, (end.0, Arc::clone(&cell)))));
            }
            self.active.retain(|_, (last, cell)| line <= *last && !cell.is_empty());
            let (first_cell, is_blank) = (batch.cells.len(), batch.is_blank(row));
            batch.cells.extend_from_within(row.first_cell as usize..(row.first_cell + row.width) as usize);
            for (&column, (_, cell)) in self.active.iter().filter(|_| !is_blank) {
                batch.cells.resize(batch.cells.len().max(first_cell + column + 1), CellSpan::default());
                batch.cells[first_cell + column] = CellSpan::new(batch.bytes.len()..batch.bytes.len() + cell.len());
                batch.bytes.extend_from_slice(cell);
            }
            batch.end_row(first_cell, row.line);
        }
        self.row_offset += batch.line_count;
        batch
    }
}
