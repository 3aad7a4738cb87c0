//! Reads one sheet of an xlsx, xlsb, xls or ods workbook.

use std::io::{Cursor, Read};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use basketry_core::{Error, Result, ResultExt, bail, check_cancelled, ensure};
use calamine::{Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};

use super::header_detection::detect_header;
use super::merged_cells::{MergedCells, read_merged_ranges};
use super::row_validation::RowValidator;
use super::sheet::{CancellableCursor, Workbook, read_batches};
use crate::cell::Cell;
use crate::cell_batch::CellBatch;
use crate::dictionary::MISSING;
use crate::header::{Header, SAMPLE_LINES, find_name};
use crate::limits;
use crate::load::FileLoader;
use crate::load::chunk::{Chunk, LoadedFile};
use crate::source::describe_corruption;

const BATCH_ROWS: usize = 2048;
/// Ordinary sheets compress less than this, and are not scanned for oversized cells.
const TYPICAL_COMPRESSION_RATIO: u64 = 20;

pub fn read_workbook(bytes: &[u8], loader: &FileLoader) -> Result<LoadedFile> {
    check_uncompressed_size(bytes)?;
    let mut workbook = open_workbook(bytes)?;
    let mut file = LoadedFile::default();
    for (sheet, header) in select_sheets(&mut workbook, loader)? {
        file = read_sheet(&mut workbook, bytes, &sheet, &header, loader)?;
    }
    Ok(file)
}

fn open_workbook(bytes: &[u8]) -> Result<Workbook<'_>> {
    let cursor = CancellableCursor(Cursor::new(bytes));
    let has_entry = |name| zip::ZipArchive::new(Cursor::new(bytes)).is_ok_and(|it| it.index_for_name(name).is_some());
    let (workbook, cause) = match bytes {
        [b'P', ..] if has_entry("xl/workbook.bin") => {
            (Xlsb::new(cursor).map(Sheets::Xlsb).convert_error(), "it is not a complete xlsb workbook")
        }
        [b'P', ..] if has_entry("content.xml") => {
            (Ods::new(cursor).map(Sheets::Ods).convert_error(), "it is not a complete ods workbook")
        }
        [b'P', ..] => (
            Xlsx::new(cursor).map(Sheets::Xlsx).convert_error(),
            "this zip file is not a complete xlsx workbook, and a zip of data files is read only by its own path",
        ),
        _ => (Xls::new(cursor).map(Sheets::Xls).convert_error(), "it is a password-protected or damaged Excel file"),
    };
    workbook.map_err(|error| Error::invalid_input(format!("{cause} ({error}); save it again as plain xlsx or as CSV")))
}

fn read_sheet(
    workbook: &mut Workbook,
    bytes: &[u8],
    sheet: &str,
    header: &Header,
    loader: &FileLoader,
) -> Result<LoadedFile> {
    let plan = loader.create_plan(header)?;
    let row_validator = RowValidator::new(header, loader.request, false);
    let load = |index, mut batch: CellBatch| {
        let header_count = row_validator.retain_data_rows(&mut batch, index == 0)?;
        Ok(Chunk { header_count, ..plan.load_batch(&batch)? })
    };
    // Merged ranges are stored after the last row, so a second reader looks for them only once a cell is empty.
    let (has_searched, merged) = (AtomicBool::new(false), OnceLock::new());
    let mut chunks = Vec::new();
    if let Some(sampler) = loader.sampler {
        sampler.update_table(|sample| sample.sheet = Some(sheet.into()));
        let sample = &header.sample;
        if sample.rows.iter().filter(|&&row| sample.get_cell(row, 0) == Cell::Missing).count() * 10 > sample.rows.len()
        {
            let _ = merged.set(read_merged_ranges(workbook, bytes, sheet)?);
        }
    } else {
        chunks = plan.load_all(read_batches(workbook, sheet, BATCH_ROWS)?, |index, batch| {
            let chunk = load(index, batch)?;
            if chunk.columns.iter().any(|ids| ids.contains(&MISSING)) && !has_searched.swap(true, Relaxed) {
                let _ = merged.set(read_merged_ranges(&mut open_workbook(bytes)?, bytes, sheet)?);
            }
            Ok(chunk)
        });
    }
    let mut merged = MergedCells::new(merged.into_inner().unwrap_or_default(), header);
    let merged_ranges = merged.list_ranges(header, loader.request);
    if !merged.is_empty() || loader.sampler.is_some() {
        let batch_row_count = if loader.sampler.is_some() { SAMPLE_LINES } else { BATCH_ROWS };
        chunks =
            plan.load_all(read_batches(workbook, sheet, batch_row_count)?.map(|batch| Ok(merged.fill(batch?))), load);
    }
    Ok(LoadedFile { merged_ranges, ..plan.finish(chunks, "row") })
}

/// calamine loads every part except the sheets into memory, and of a sheet one cell at a time.
fn check_uncompressed_size(bytes: &[u8]) -> Result<()> {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return Ok(()) };
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(describe_corruption)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let (size, ratio) = (entry.size(), entry.size() / entry.compressed_size().max(1));
        drop(entry);
        let reject = |cause: String| Err(Error::invalid_input(format!("{name} {cause}; save the sheet as CSV")));
        let limit = if name.contains("worksheets/") || name == "content.xml" {
            limits::MAX_SHEET_BYTES
        } else {
            limits::MAX_WORKBOOK_PART_BYTES
        };
        if size > limit && (name.ends_with(".xml") || name.ends_with(".bin")) {
            return reject(format!("decompresses past the limit of {} MB", limit >> 20));
        }
        if size <= limits::MAX_UNCHECKED_PART_BYTES {
            continue;
        }
        if ratio > limits::MAX_BINARY_COMPRESSION_RATIO {
            let (megabytes, limit) = (size >> 20, limits::MAX_BINARY_COMPRESSION_RATIO);
            return reject(format!(
                "decompresses to {megabytes} MB, {ratio} times its size, and the limit is {limit} times"
            ));
        }
        if ratio > TYPICAL_COMPRESSION_RATIO
            && has_oversized_text(archive.by_index(index).map_err(describe_corruption)?)?
        {
            return reject(format!("has a cell that is longer than the limit of {} MB", limits::MAX_LINE_BYTES >> 20));
        }
    }
    Ok(())
}

/// Returns true if a whole block of `MAX_LINE_BYTES` in `xml` has no tag.
fn has_oversized_text(mut xml: impl Read) -> Result<bool> {
    let mut block = Vec::new();
    loop {
        check_cancelled();
        block.clear();
        if xml.by_ref().take(limits::MAX_LINE_BYTES as u64).read_to_end(&mut block).map_err(describe_corruption)?
            < limits::MAX_LINE_BYTES
        {
            return Ok(false);
        }
        if !block.contains(&b'<') {
            return Ok(true);
        }
    }
}

/// Returns the requested sheet, or else the only visible one that has the required columns. A sample is of every
/// visible one.
fn select_sheets(workbook: &mut Workbook, loader: &FileLoader) -> Result<Vec<(String, Header)>> {
    let request = loader.request;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let (names, visible): (Vec<String>, Vec<bool>) =
        sheets.map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible)).unzip();
    let mut open = |name: &String| {
        let sample = read_batches(workbook, name, SAMPLE_LINES)?.next().transpose()?.unwrap_or_default();
        Ok((name.clone(), detect_header(sample, loader)))
    };
    if let Some(requested) = &request.sheet {
        let parse_index = || requested.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < names.len());
        let describe_unknown =
            || Error::invalid_input(format!("there is no sheet '{requested}'; the sheets are {}", names.join(", ")));
        return Ok(vec![open(
            &names[find_name(&names, requested).or_else(parse_index).ok_or_else(describe_unknown)?],
        )?]);
    }
    let visible_names = names.iter().zip(visible).filter(|(_, visible)| *visible);
    let mut sheets: Vec<(String, Header)> = visible_names.map(|(name, _)| open(name)).collect::<Result<_>>()?;
    sheets.retain(|(_, header)| header.row.is_some() || !header.sample.rows.is_empty());
    let has_required_columns =
        |header: &Header| request.count_matches(&header.names) == request.list_required().count();
    if sheets.iter().any(|(_, header)| has_required_columns(header)) {
        sheets.retain(|(_, header)| has_required_columns(header));
    }
    if sheets.len() > 1 && loader.sampler.is_none() {
        let names: Vec<String> = sheets.into_iter().map(|(name, _)| name).collect();
        let flag = if request.is_lookup { "--lookup-sheet" } else { "--sheet" };
        let hint = if request.is_lookup { "" } else { ". To mine all, encode each and give those dmdbs to `assoc`" };
        bail!("more than one sheet matches: {}; choose one with {flag}{hint}", names.join(", "));
    }
    ensure!(!sheets.is_empty(), "every sheet is empty");
    Ok(sheets)
}
