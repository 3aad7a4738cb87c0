//! Reads text whose cells are separated by commas, semicolons, tabs, pipes or spaces.

use basketry_core::Result;

use super::header_detection::{compute_median, detect_header};
use super::row_validation::RowValidator;
use super::text::{TextReader, find_line_ends};
use super::tokenizer;
use crate::cell_batch::{CellBatch, CellSpan, create_line_error};
use crate::header::SAMPLE_LINES;
use crate::load::FileLoader;
use crate::load::chunk::{Chunk, LoadedFile};
use crate::options::Layout;
use crate::request::ReadRequest;

/// In ascending order of preference, since names contain commas far more often than tabs.
const SEPARATORS: [u8; 4] = *b",|;\t";

/// With this control character as the separator, each line is one cell.
const UNUSED_SEPARATOR: u8 = 0x1F;

pub fn read_delimited(mut text: TextReader, loader: &FileLoader) -> Result<LoadedFile> {
    let request = loader.request;
    let unquote = |bytes: Vec<u8>| if request.has_quoted_lines { unquote_lines(bytes) } else { Ok(bytes) };
    let head = text.peek_lines(SAMPLE_LINES)?;
    let head = unquote(head.to_vec()).unwrap_or_else(|_| head.to_vec());
    let declared = parse_declared_separator(&head);
    let sample = |separator| {
        let (mut batch, _) = tokenizer::tokenize(head.clone(), separator);
        batch.rows.retain(|row| declared.is_none() || row.line > 0);
        batch
    };
    let separator = request.separator.or(declared).unwrap_or_else(|| detect_separator(sample, loader));
    let header = detect_header(sample(separator), loader);
    if header.row.is_none() && header.sample.rows.is_empty() {
        // An unclosed quote on the first line is a more useful error than an empty file.
        tokenizer::tokenize(head.clone(), separator).1.map_or(Ok(()), Err)?;
    }
    let plan = loader.create_plan(&header)?;
    let row_validator = RowValidator::new(&header, request, true);

    let validator = text.validator;
    let outer_separator = if request.has_quoted_lines { UNUSED_SEPARATOR } else { separator };
    let blocks = text.into_blocks(|bytes| tokenizer::find_row_boundary(bytes, outer_separator));
    loader.sampler.inspect(|sampler| sampler.update_table(|sample| sample.separator = Some(separator)));
    let chunks = plan.load_all(blocks, |index, block| {
        validator.check(&block)?;
        let (mut batch, error) = tokenizer::tokenize(unquote(block)?, separator);
        if index == 0 && declared.is_some() {
            batch.rows.retain(|row| row.line > 0);
        }
        reject_joined_rows(&batch, separator)?;
        let header_count = row_validator.retain_data_rows(&mut batch, index == 0)?;
        error.map_or_else(|| Ok(Chunk { header_count, ..plan.load_batch(&batch)? }), Err)
    });
    Ok(LoadedFile { uses_semicolons: separator == b';', ..plan.finish(chunks, "line") })
}

/// Removes the quotes around each line, as a spreadsheet writes them around a row that it holds in one cell.
fn unquote_lines(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let (batch, error) = tokenizer::tokenize(bytes, UNUSED_SEPARATOR);
    let mut lines = Vec::with_capacity(batch.bytes.len());
    for &row in &batch.rows {
        batch.get_spans(row).iter().for_each(|span| lines.extend_from_slice(&batch.bytes[span.range()]));
        lines.push(b'\n');
    }
    error.map_or(Ok(lines), Err)
}

/// Detects a stray opening quote that the next inch mark closes, which joins the rows between them into one cell.
fn reject_joined_rows(batch: &CellBatch, separator: u8) -> Result<()> {
    let ends = batch.rows.iter().skip(1).map(|next| next.line).chain([batch.line_count]);
    let multiline_rows = batch.rows.iter().zip(ends).filter(|(row, end)| row.width > 1 && *end > row.line + 1);
    for (&row, _) in multiline_rows.take(batch.line_count as usize - batch.rows.len()) {
        let width = row.width as usize;
        let joins_rows = |(column, span): (usize, &CellSpan)| {
            let cell = &batch.bytes[span.range()];
            let lines = cell.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
            let separators = Vec::from_iter(lines.map(|line| line.iter().filter(|&&byte| byte == separator).count()));
            let [first, middle @ .., last] = &separators[..] else { return false };
            let are_rows = (*first, *last) == (width - 1 - column, column) && middle.iter().all(|&it| it == width - 1);
            are_rows && cell.last().is_some_and(u8::is_ascii_digit)
        };
        if batch.get_spans(row).iter().enumerate().any(joins_rows) {
            let hint = "remove it, or write the cell in quotes with its own quotes doubled";
            return Err(create_line_error(
                row.line,
                format!("a quote opens a cell that spans the following rows; {hint}"),
            ));
        }
    }
    Ok(())
}

/// Parses Excel's `sep=;` line.
fn parse_declared_separator(head: &[u8]) -> Option<u8> {
    let line = &head[..find_line_ends(head).next()?];
    let (start, rest) = line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)?;
    let (&separator, rest) = rest.split_first()?;
    let is_alone = rest.iter().all(|&byte| byte == separator || b"\"\r\n".contains(&byte));
    (start.eq_ignore_ascii_case(b"sep=") && is_alone && !b"\"\r\n".contains(&separator)).then_some(separator)
}

fn detect_separator(sample: impl Fn(u8) -> CellBatch, loader: &FileLoader) -> u8 {
    let request = loader.request;
    let scores = SEPARATORS.map(|separator| (score_separator(&sample(separator), request), separator));
    let (best, separator) = scores.into_iter().max_by_key(|(score, _)| *score).expect("there are candidates");
    let space_separated = sample(b' ');
    let spans = space_separated.rows.iter().flat_map(|&row| space_separated.get_spans(row));
    let is_numeric = spans.flat_map(|&span| space_separated.get_trimmed(span)).all(u8::is_ascii_digit);
    let (name_count, row_count) = score_separator(&space_separated, request);
    let matches_more_names = name_count > best.0;
    match best {
        (_, 0) if matches_more_names || is_numeric && request.layout == Layout::Baskets => b' ',
        (_, other_row_count) if loader.source.is_dat() && row_count > 2 * other_row_count => b' ',
        (_, 0) => b',',
        _ => separator,
    }
}

/// Returns the most required columns that one row names, and the number of rows with the median width.
fn score_separator(sample: &CellBatch, request: &ReadRequest) -> (usize, usize) {
    let names = sample.rows.iter().map(|&row| request.count_matches(&sample.get_texts(row))).max();
    let widths = || sample.rows.iter().map(|row| row.width as usize).filter(|&width| width > 1);
    let median_width = compute_median(widths());
    let regular_widths = widths().filter(|&width| request.layout == Layout::Baskets || Some(width) == median_width);
    (names.unwrap_or(0), regular_widths.count())
}
