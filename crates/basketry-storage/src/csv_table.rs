//! Reads a result table from CSV that SAS or Basketry exported.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray, StringBuilder};
use arrow::datatypes::DataType;
use basketry_core::{Error, JaggedArray, Result, ResultExt, check_cancelled, ensure};
use serde::de::DeserializeOwned;

use crate::columns::{build_batch, cast, is_spreadsheet_formula, list_array};

const LIST_COLUMNS: [&str; 4] = ["LHS", "RHS", "LHS_CODES", "RHS_CODES"];

pub fn has_csv_extension(path: &Path) -> bool {
    path.extension().is_some_and(|actual| ["csv", "tsv", "txt"].iter().any(|it| actual.eq_ignore_ascii_case(it)))
}

/// Reads every column as strings, except that the list columns of rules are parsed as JSON arrays.
pub fn read_table(path: &Path) -> Result<RecordBatch> {
    let text = std::fs::read_to_string(path).with_prefix(|| "save it as UTF-8 CSV, or as Parquet")?;
    // The header is the first line with a COUNT column. SAS writes a title before it.
    let lines = text.split_inclusive(['\n', '\r']);
    let title_length: usize = lines.take_while(|line| detect_delimiter(line).is_none()).map(str::len).sum();
    let (title, table) = text.split_at(if title_length < text.len() { title_length } else { 0 });
    let delimiter = table.split(['\n', '\r']).next().and_then(detect_delimiter).unwrap_or(',');

    let mut builder = csv::ReaderBuilder::new();
    let mut reader =
        builder.delimiter(delimiter as u8).flexible(true).trim(csv::Trim::All).from_reader(table.as_bytes());
    let header = reader.headers().convert_error()?.clone();
    ensure!(!header.is_empty(), "it is empty; export the table again");
    let mut columns: Vec<_> = header.iter().map(|_| StringBuilder::new()).collect();
    for (index, record) in reader.records().enumerate() {
        if index % 1024 == 0 {
            check_cancelled();
        }
        let record = record.convert_error()?;
        if record.iter().all(str::is_empty) || record == header {
            continue;
        }
        if !record.iter().skip(header.len()).all(str::is_empty) {
            let line = title.lines().count() as u64 + record.position().map_or(0, csv::Position::line);
            let message = format!("it has more cells than the header; quote cells that contain {delimiter:?}");
            return Err(Error::invalid_input(message).at_record("line", line));
        }
        for (column, cell) in columns.iter_mut().zip(record.iter().chain(std::iter::repeat(""))) {
            let cell = cell.strip_prefix('\'').filter(|rest| is_spreadsheet_formula(rest)).unwrap_or(cell);
            column.append_option(Some(cell).filter(|cell| !cell.is_empty()));
        }
    }
    build_batch(header.iter().zip(&mut columns).map(|(name, column)| {
        let cells = column.finish();
        let lists = LIST_COLUMNS.contains(&name).then(|| parse_json_arrays(&cells)).flatten();
        (name, lists.as_ref().map_or_else(|| Arc::new(cells) as ArrayRef, to_string_lists))
    }))
}

/// Like [`read_table`], with the type that each column has in Basketry's Parquet files.
pub fn read_typed_table(path: &Path) -> Result<RecordBatch> {
    let batch = read_table(path)?;
    let has_column = |name| batch.column_by_name(name).is_some();
    let convert_column = |name: &str, array: &ArrayRef| match name.trim_end_matches(char::is_numeric) {
        "SEGMENT" | "RULE" | "_LHAND" | "_RHAND" | "ITEM" | "ISET" | "CODE" | "CART_ITEM" | "CART_CODE" => {
            Ok(array.clone())
        }
        "STEPS" | "STEP_CODES" if let Some(rows) = parse_json_arrays::<Vec<String>>(array.as_string()) => {
            Ok(list_array(rows.offsets(), to_string_lists(&rows.values().iter().cloned().collect())))
        }
        "SET_SIZE" if has_column("RULE") || !has_column("ITEM1") => cast(array, &DataType::Int64),
        "SET_SIZE" | "NITEMS" | "RANK" => cast(array, &DataType::Int32),
        "CONF" | "LIFT" | "SCORE" => cast(array, &DataType::Float64),
        _ if has_column("RANK") => Ok(array.clone()),
        "COUNT" | "LHS_COUNT" | "RHS_COUNT" | "BASKETS" | "CHECK_COUNT" | "MISSED" | "USERS" | "COUNT_A"
        | "COUNT_B" => cast(array, &DataType::Int64),
        _ => cast(array, &DataType::Float64).or_else(|_| Ok(array.clone())),
    };
    let columns = batch.schema_ref().fields().iter().map(|field| field.name().as_str()).zip(batch.columns());
    let columns =
        columns.map(|(name, array)| Ok((name, convert_column(name, array).with_prefix(|| format!("column {name}"))?)));
    build_batch(columns.collect::<Result<Vec<_>>>()?)
}

/// Returns the delimiter, if the line has a COUNT column, mlxtend's antecedents or a model's CART_ITEM.
fn detect_delimiter(line: &str) -> Option<char> {
    let is_count = |cell: &str| {
        cell.trim_matches(|it: char| !it.is_alphanumeric()).eq_ignore_ascii_case("COUNT")
            || ["antecedents", "CART_ITEM"].iter().any(|name| cell.contains(name))
    };
    [',', ';', '\t', '|'].into_iter().find(|&delimiter| line.contains(delimiter) && line.split(delimiter).any(is_count))
}

fn parse_json_arrays<T: DeserializeOwned>(cells: &StringArray) -> Option<JaggedArray<T>> {
    check_cancelled();
    cells.iter().map(|cell| serde_json::from_str::<Vec<T>>(cell?).ok()).collect()
}

fn to_string_lists(lists: &JaggedArray<String>) -> ArrayRef {
    list_array(lists.offsets(), Arc::new(StringArray::from_iter_values(lists.values())))
}
