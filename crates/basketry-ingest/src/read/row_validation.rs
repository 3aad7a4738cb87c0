//! Validates the rows of delimited text or of a sheet against the header.

use basketry_core::Result;

use crate::cell;
use crate::cell_batch::{CODE_FENCE, CellBatch, Row, create_line_error};
use crate::header::{Header, find_name};
use crate::options::Layout;
use crate::request::ReadRequest;

/// Removes blank rows and repeated headers, and rejects rows whose cells may be misaligned.
pub struct RowValidator<'a> {
    header: &'a Header,
    /// The expected cell count, if rows must match the header.
    width: Option<u32>,
    /// True if a row with an empty last column would be dropped anyway.
    is_last_column_required: bool,
    /// The first bytes with which a blank row or a repeated header can start.
    is_special_first_byte: [bool; 256],
}

impl<'a> RowValidator<'a> {
    /// Only in delimited text can an extra or missing separator shift cells to the wrong column.
    pub fn new(header: &'a Header, request: &ReadRequest, is_delimited: bool) -> Self {
        let Header { names, sample, .. } = header;
        let has_list = request.list_column.as_ref().is_some_and(|list| find_name(names, list).is_some());
        let is_strict = is_delimited && (request.layout != Layout::Baskets || has_list);
        // Some programs end every row but the header with a separator.
        let trailing_width =
            sample.rows.iter().map(|row| row.width).min().filter(|&width| width as usize >= names.len());
        let header_width = header.row.map_or(names.len() as u32, |row| row.width);
        let width = (is_strict && !names.is_empty()).then(|| trailing_width.unwrap_or(header_width));
        let last = names.len().checked_sub(1);
        let is_last_column_required =
            request.list_required().any(|requested| find_name(names, &requested.name) == last);
        let mut is_special_first_byte = std::array::from_fn(|byte| cell::may_need_trimming(byte as u8));
        let starts = names.iter().map(String::as_str).chain([CODE_FENCE]);
        for initial in starts.filter_map(|start| start.bytes().next()) {
            is_special_first_byte[usize::from(initial.to_ascii_lowercase())] = true;
            is_special_first_byte[usize::from(initial.to_ascii_uppercase())] = true;
        }
        Self { header, width, is_last_column_required, is_special_first_byte }
    }

    /// Removes the non-data rows, and returns the number of repeated headers among them.
    pub fn retain_data_rows(&self, batch: &mut CellBatch, starts_file: bool) -> Result<usize> {
        let mut rows = std::mem::take(&mut batch.rows);
        if starts_file {
            rows.retain(|row| row.line >= self.header.first_data_line);
        }
        let (mut retained_count, mut header_count) = (0, 0);
        for index in 0..rows.len() {
            let row = rows[index];
            let first = &batch.bytes[batch.get_span(row, 0).range()];
            if first.first().is_none_or(|&byte| self.is_special_first_byte[usize::from(byte)]) {
                if batch.is_blank(row) {
                    continue;
                }
                if self.is_repeated_header(batch, row)? {
                    header_count += 1;
                    continue;
                }
            }
            if self.width.is_some_and(|width| row.width != width || width as usize > self.header.names.len()) {
                self.check_width(batch, row)?;
            }
            rows[retained_count] = row;
            retained_count += 1;
        }
        rows.truncate(retained_count);
        batch.rows = rows;
        Ok(header_count)
    }

    fn is_repeated_header(&self, batch: &CellBatch, row: Row) -> Result<bool> {
        let names = &self.header.names;
        let has_name = |column: usize, name: &String| {
            batch.get_trimmed(batch.get_span(row, column)).eq_ignore_ascii_case(name.as_bytes())
        };
        if names.is_empty() || names.iter().enumerate().all(|(column, name)| has_name(column, name)) {
            return Ok(batch.get_width(row) == names.len());
        }
        // The search for reordered names is quadratic, so it is limited to narrow tables.
        if names.len() <= 64 && names.iter().all(|name| (0..names.len()).any(|column| has_name(column, name))) {
            let hint = "pass the concatenated files as separate arguments";
            let message = format!("the header is repeated with its columns in another order; {hint}");
            return Err(create_line_error(row.line, message));
        }
        Ok(false)
    }

    fn check_width(&self, batch: &CellBatch, row: Row) -> Result<()> {
        let (column_count, width) = (self.header.names.len(), row.width as usize);
        if width >= column_count && batch.get_width(row) <= column_count {
            // `1,nuts, salted,` may be a split name and an empty price rather than a trailing separator.
            let is_regular_width =
                Some(row.width) == self.width || self.header.row.is_some_and(|header| header.width == row.width);
            let ends_in_number = || batch.get_cell(row, column_count - 1).to_text().parse::<f64>().is_ok();
            if width == column_count || is_regular_width || self.is_last_column_required || ends_in_number() {
                return Ok(());
            }
        }
        let hint = match width < column_count {
            true => "add the missing separators, or remove the line if it is not data",
            false => "put quotes around a cell that contains the separator",
        };
        let noun = if width == 1 { "cell" } else { "cells" };
        let layout_hint = "If each line is one basket, use --layout baskets";
        Err(create_line_error(
            row.line,
            format!("{width} {noun} where the header has {column_count}; {hint}. {layout_hint}"),
        ))
    }
}
