//! Reads a sas7bdat data set, in the encoding that its header names.

use std::ops::ControlFlow;

use basketry_core::Result;
use chrono::NaiveTime;
use encoding_rs::IBM866;
use sas7bdat::{
    CellValue, Dataset, IoBackendPreference, LogicalType, MojibakePolicy, OpenOptions, StringDecodeOptions,
    TemporalDecodeOptions, Utf8ValidationMode,
};

use super::code_page::CodePage;
use crate::cell::{Cell, MICROS_PER_DAY};
use crate::cell_batch::{CellBatch, CellSpan, create_line_error};
use crate::header::Header;
use crate::load::FileLoader;
use crate::load::chunk::LoadedFile;
use crate::source::{Stream, describe_corruption};

/// The bytes at offset 12 of every sas7bdat file.
pub const MAGIC: &[u8] = b"\xC2\xEA\x81\x60\xB3\x14\x11\xCF";

const BATCH_CELLS: usize = 32 << 10;
/// The offset of the encoding's ID in the header.
const ENCODING_OFFSET: usize = 70;
const IBM866_ID: u8 = 49;
/// 1960-01-01, in microseconds since 1970.
const SAS_EPOCH: i64 = -3653 * MICROS_PER_DAY;

pub fn read_sas(stream: Stream, loader: &FileLoader) -> Result<LoadedFile> {
    let code_page = stream.prefix().get(ENCODING_OFFSET).copied().and_then(CodePage::from_sas_id);
    let (dataset, names) = open_dataset(stream, code_page, loader)?;
    let mut plan = loader.create_plan(&Header::from_names(names))?;
    let used_columns = plan.project_columns();
    let types = Vec::from_iter(used_columns.iter().map(|&column| dataset.columns()[column].logical_type));
    let projection =
        used_columns.into_iter().fold(dataset.projection(), |projection, column| projection.column_idx(column));
    let projection = projection.build().map_err(describe_corruption)?;
    // The crate's temporal types have no fractions.
    let as_numbers = TemporalDecodeOptions::builder().decode_dates(false).decode_datetimes(false).decode_times(false);
    let as_written =
        StringDecodeOptions::builder().utf8_validation(Utf8ValidationMode::Strict).mojibake_fix(MojibakePolicy::Off);

    let (mut chunks, mut batch, mut row_count) = (Vec::new(), CellBatch::default(), 0);
    let scan = dataset.scan().with_projection(&projection).with_string_options(as_written.build());
    let scanned = scan.with_temporal_options(as_numbers.build()).visit_rows(|row| {
        let first_cell = batch.cells.len();
        for (value, &logical_type) in row.iter().zip(&types) {
            let span = store_value(&mut batch, value, logical_type, code_page)
                .ok_or_else(|| sas7bdat::Error::Decode(sas7bdat::DecodeError { message: "invalid text".into() }))?;
            batch.cells.push(span);
        }
        batch.end_row(first_cell, batch.line_count);
        batch.line_count += 1;
        row_count += 1;
        if batch.cells.len() >= BATCH_CELLS {
            chunks.push(plan.load_batch(&std::mem::take(&mut batch)));
        }
        Ok(if chunks.last().is_some_and(Result::is_err) || plan.is_done() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    });
    if let Err(sas7bdat::Error::Decode(_)) = scanned {
        let message = "the text is not valid in the encoding that the file's header names, or that encoding is not \
                       supported; save the data set again with ENCODING='utf-8', or as CSV";
        chunks.push(Err(create_line_error(batch.line_count, message)));
        return Ok(plan.finish(chunks, "row"));
    }
    scanned.map_err(describe_corruption)?;
    chunks.push(plan.load_batch(&batch));

    let expected_count = dataset.metadata().row_count.saturating_sub(dataset.metadata().deleted_row_count);
    if row_count < expected_count && !plan.is_done() {
        chunks.push(Err(describe_corruption(format!("it has {row_count} of its {expected_count} rows"))));
    }
    Ok(plan.finish(chunks, "row"))
}

/// Returns the data set and its column names. With a `code_page`, its text cells are left as bytes.
fn open_dataset(stream: Stream, code_page: Option<CodePage>, loader: &FileLoader) -> Result<(Dataset, Vec<String>)> {
    // A memory-mapped file that is truncated ends the process with SIGBUS.
    let buffered = OpenOptions::builder().io_backend(IoBackendPreference::Buffered).build();
    let on_disk = stream.is_plain_file.then(|| Dataset::open_with(&loader.source.path, buffered));
    let has_ascii_names = |dataset: &Dataset| dataset.columns().iter().all(|column| column.name.is_ascii());
    let mut dataset = match on_disk.transpose().map_err(describe_corruption)? {
        Some(dataset) if code_page.is_none() || has_ascii_names(&dataset) => {
            loader.dictionaries.expansion.add_stored_bytes(loader.source.byte_count().unwrap_or(0));
            dataset
        }
        _ => {
            let mut bytes = stream.into_bytes()?;
            // The crate gives no access to a name's bytes, but decoding them as IBM866 is reversible.
            if code_page.is_some() {
                bytes[ENCODING_OFFSET] = IBM866_ID;
            }
            Dataset::from_bytes(bytes).map_err(describe_corruption)?
        }
    };
    let names = Vec::from_iter(dataset.columns().iter().map(|column| column.name.clone()));
    let Some(code_page) = code_page else { return Ok((dataset, names)) };
    let text_columns = names.iter().zip(dataset.columns()).filter(|(_, it)| it.logical_type == LogicalType::String);
    let overrides = Vec::from_iter(text_columns.map(|(name, _)| (name, LogicalType::Bytes)));
    dataset.apply_schema_overrides(overrides).map_err(describe_corruption)?;
    let decode_name = |name: &String| code_page.decode(&IBM866.encode(name).0).map_or(name.clone(), String::from);
    Ok((dataset, names.iter().map(decode_name).collect()))
}

/// Returns None for text that is not valid in `code_page`.
fn store_value(
    batch: &mut CellBatch,
    value: &CellValue,
    logical_type: LogicalType,
    code_page: Option<CodePage>,
) -> Option<CellSpan> {
    Some(match *value {
        CellValue::Int32(value) => store_number(batch, value.into(), logical_type),
        CellValue::Int64(value) => store_number(batch, value as f64, logical_type),
        CellValue::Float64(value) => store_number(batch, value, logical_type),
        CellValue::Str(text) => batch.store(Cell::Text(text)),
        CellValue::Bytes(padded) if let Some(code_page) = code_page => {
            let length = padded.iter().rposition(|byte| !b" \0".contains(byte)).map_or(0, |last| last + 1);
            batch.store(Cell::Text(&code_page.decode(&padded[..length])?))
        }
        CellValue::Bytes(bytes) => batch.store_binary(bytes),
        CellValue::Null => CellSpan::default(),
        CellValue::Date(_) | CellValue::DateTime(_) | CellValue::Time(_) => unreachable!("temporal decoding is off"),
    })
}

fn store_number(batch: &mut CellBatch, value: f64, logical_type: LogicalType) -> CellSpan {
    // Scaling only the fraction keeps whole seconds exact in any year.
    let to_micros = |seconds: f64| {
        (seconds as i64).saturating_mul(1_000_000).saturating_add((seconds.fract() * 1e6).round() as i64)
    };
    match logical_type {
        // SAS shows a date with a fraction as the day that it falls in.
        LogicalType::Date => batch.store(Cell::Time(to_micros(value.floor() * 86_400.0).saturating_add(SAS_EPOCH))),
        LogicalType::DateTime => batch.store(Cell::Time(to_micros(value).saturating_add(SAS_EPOCH))),
        LogicalType::Time => {
            let (sign, micros) = (if value < 0.0 { "-" } else { "" }, to_micros(value.abs()));
            let within_hour = NaiveTime::MIN + chrono::Duration::microseconds(micros % 3_600_000_000);
            let text = format!("{sign}{:02}{}", micros / 3_600_000_000, &within_hour.to_string()[2..]);
            batch.store(Cell::Text(&text))
        }
        _ => batch.store(Cell::Float(value)),
    }
}
