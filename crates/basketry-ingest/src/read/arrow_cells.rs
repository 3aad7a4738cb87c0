//! Converts Arrow arrays of any flat type, and lists of those, to cells.

use std::ops::Range;

use DataType as Type;
use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
use arrow::array::{Array, ArrayRef, AsArray, OffsetSizeTrait, RecordBatch, UInt64Array};
use arrow::compute::{cast, take};
use arrow::datatypes::*;
use basketry_core::{Result, ResultExt, bail, ensure};

use crate::cell::{Cell, MICROS_PER_DAY};
use crate::cell_batch::{CellBatch, CellSpan};
use crate::header::Header;

const BATCH_CELLS: usize = 32 << 10;
const MAX_BATCH_BYTES: u64 = 16 << 20;
/// Below this magnitude, a decimal's digits are also the shortest representation of its double.
const MAX_EXACT_DIGITS: u128 = 10u128.pow(15);

pub fn create_header(schema: &Schema) -> Header {
    let fields = schema.fields();
    let list_columns = (0..fields.len()).filter(|&column| get_list_element(fields[column].data_type()).is_some());
    let is_nested = |&column: &usize| {
        get_list_element(fields[column].data_type()).unwrap_or(&fields[column]).data_type().is_nested()
    };
    Header {
        list_columns: list_columns.collect(),
        nested_columns: (0..fields.len()).filter(is_nested).collect(),
        ..Header::from_names(fields.iter().map(|it| it.name().clone()))
    }
}

/// Returns the element field of any list type, which may be dictionary-encoded or run-end-encoded.
pub fn get_list_element(data_type: &DataType) -> Option<&Field> {
    match data_type {
        List(it) | LargeList(it) | ListView(it) | LargeListView(it) | FixedSizeList(it, _) => Some(it),
        DataType::Dictionary(_, values) => get_list_element(values),
        DataType::RunEndEncoded(_, values) => get_list_element(values.data_type()),
        _ => None,
    }
}

/// Returns the number of rows to convert at a time, given the decoded size of `row_count` rows.
pub fn choose_batch_size(byte_count: u64, row_count: usize, column_count: usize) -> usize {
    let max_row_count = (MAX_BATCH_BYTES / (byte_count / row_count.max(1) as u64).max(1)).max(1) as usize;
    (BATCH_CELLS / column_count.max(1)).max(256).min(max_row_count)
}

/// `is_uuid` tells for each column whether its 16-byte binaries are UUIDs.
pub fn convert_batch(record_batch: &RecordBatch, is_uuid: &[bool]) -> Result<CellBatch> {
    let width = record_batch.num_columns();
    let mut batch = CellBatch::with_missing_cells(record_batch.num_rows(), width);
    for (column, (array, field)) in record_batch.columns().iter().zip(record_batch.schema_ref().fields()).enumerate() {
        let spans =
            store_array(array, is_uuid[column], &mut batch).with_prefix(|| format!("column {}", field.name()))?;
        batch.cells.iter_mut().skip(column).step_by(width).zip(spans).for_each(|(cell, span)| *cell = span);
    }
    Ok(batch)
}

/// Stores each element of the array, and returns their spans.
fn store_array(array: &ArrayRef, is_uuid: bool, batch: &mut CellBatch) -> Result<Vec<CellSpan>> {
    let cast_to = |data_type: &Type| cast(array, data_type).convert_error();
    let spans = match array.data_type() {
        Type::Null => vec![CellSpan::default(); array.len()],
        Type::Utf8 => store_text::<i32>(array, batch),
        Type::LargeUtf8 => store_text::<i64>(array, batch),
        Type::Utf8View => store_each(array.as_string_view(), |text| batch.store(Cell::Text(text))),
        Type::Boolean => {
            let spans = [false, true].map(|value| batch.store(Cell::Bool(value)));
            store_each(array.as_boolean(), |value| spans[usize::from(value)])
        }
        Type::Int64 => {
            // One-hot tables consist almost entirely of these two values.
            let flags = [0, 1].map(|flag| batch.store(Cell::Int(flag)));
            store_primitives::<Int64Type>(array, batch, |batch, value| {
                flags.get(value as usize).copied().unwrap_or_else(|| batch.store(Cell::Int(value)))
            })
        }
        Type::UInt64 => store_primitives::<UInt64Type>(array, batch, CellBatch::store_integer),
        other if other.is_integer() => store_array(&cast_to(&Type::Int64)?, false, batch)?,
        Type::Float64 => store_primitives::<Float64Type>(array, batch, |batch, it| batch.store(Cell::Float(it))),
        Type::Float32 => store_primitives::<Float32Type>(array, batch, |batch, it| batch.store(Cell::Float32(it))),
        Type::Float16 => store_array(&cast_to(&Type::Float32)?, false, batch)?,
        &Type::Decimal128(_, scale @ 0..) => {
            store_primitives::<Decimal128Type>(array, batch, |batch, it| store_decimal(batch, it, scale))
        }
        Type::Decimal32(..) | Type::Decimal64(..) | Type::Decimal128(..) | Type::Decimal256(..) => {
            store_each(cast_to(&Type::Utf8)?.as_string::<i32>(), |text| store_decimal_text(batch, text))
        }
        Type::Date32 | Type::Date64 | Type::Timestamp(..) => {
            let to_micros: fn(i64) -> i64 = match array.data_type() {
                Type::Date32 => |days| days.saturating_mul(MICROS_PER_DAY),
                Type::Timestamp(TimeUnit::Second, _) => |seconds| seconds.saturating_mul(1_000_000),
                Type::Timestamp(TimeUnit::Microsecond, _) => |micros| micros,
                Type::Timestamp(TimeUnit::Nanosecond, _) => |nanos| nanos.div_euclid(1000),
                _ => |millis| millis.saturating_mul(1000),
            };
            store_primitives::<Int64Type>(&cast_to(&Type::Int64)?, batch, |batch, it| {
                batch.store(Cell::Time(to_micros(it)))
            })
        }
        Type::Binary => store_each(array.as_binary::<i32>(), |bytes| batch.store_binary(bytes)),
        Type::LargeBinary => store_each(array.as_binary::<i64>(), |bytes| batch.store_binary(bytes)),
        Type::BinaryView => store_each(array.as_binary_view(), |bytes| batch.store_binary(bytes)),
        Type::FixedSizeBinary(_) => store_each(array.as_fixed_size_binary(), |bytes| match bytes.try_into() {
            Ok(bytes) if is_uuid => store_uuid(batch, bytes),
            _ => batch.store_binary(bytes),
        }),
        Type::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            store_array(&take(dictionary.values(), dictionary.keys(), None).convert_error()?, is_uuid, batch)?
        }
        Type::RunEndEncoded(_, values) => store_array(&cast_to(values.data_type())?, is_uuid, batch)?,
        other if get_list_element(other).is_some_and(|it| !it.data_type().is_nested()) => {
            store_lists(array, is_uuid, batch)?
        }
        other if other.is_nested() => bail!("its cells are nested records or lists of lists; flatten it first"),
        _ => store_text::<i32>(&cast_to(&Type::Utf8)?, batch),
    };
    // Spans have 32-bit offsets.
    ensure!(batch.bytes.len() < i32::MAX as usize, "its cells are far longer than the limit of 1 MB");
    Ok(spans)
}

fn store_each<T>(values: impl IntoIterator<Item = Option<T>>, mut store: impl FnMut(T) -> CellSpan) -> Vec<CellSpan> {
    values.into_iter().map(|value| value.map_or(CellSpan::default(), &mut store)).collect()
}

fn store_primitives<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    batch: &mut CellBatch,
    store: impl Fn(&mut CellBatch, T::Native) -> CellSpan,
) -> Vec<CellSpan> {
    batch.bytes.reserve(9 * array.len());
    let array = array.as_primitive::<T>();
    let mut spans = Vec::from_iter(array.values().iter().map(|&value| store(batch, value)));
    if let Some(nulls) = array.nulls() {
        (!nulls.inner()).set_indices().for_each(|row| spans[row] = CellSpan::default());
    }
    spans
}

fn store_text<O: OffsetSizeTrait>(array: &ArrayRef, batch: &mut CellBatch) -> Vec<CellSpan> {
    let (texts, base) = (array.as_string::<O>(), batch.bytes.len());
    let offsets = texts.value_offsets();
    let first = offsets[0].as_usize();
    batch.bytes.extend_from_slice(&texts.value_data()[first..offsets[texts.len()].as_usize()]);
    let get_span = |(row, ends): (usize, &[O])| match texts.is_valid(row) {
        true => CellSpan::new(base + ends[0].as_usize() - first..base + ends[1].as_usize() - first),
        false => CellSpan::default(),
    };
    offsets.windows(2).enumerate().map(get_span).collect()
}

fn store_decimal(batch: &mut CellBatch, digits: i128, scale: i8) -> CellSpan {
    let unit = 10i128.saturating_pow(scale as u32);
    if digits % unit == 0 {
        batch.store_integer(digits / unit)
    } else if digits.unsigned_abs() < MAX_EXACT_DIGITS && scale <= 22 {
        // Both operands are exact doubles, so the quotient is correctly rounded.
        batch.store(Cell::Float(digits as f64 / unit as f64))
    } else {
        store_decimal_text(batch, &Decimal128Type::format_decimal(digits, 38, scale))
    }
}

/// Stores digits such as `-1.2500` as the narrowest kind of cell that keeps all the significant ones.
fn store_decimal_text(batch: &mut CellBatch, text: &str) -> CellSpan {
    let text = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text };
    let digit_count = text.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    batch.store(match text.parse() {
        _ if !text.contains('.') => text.parse().map_or(Cell::Text(text), Cell::Int),
        Ok(number) if digit_count <= f64::DIGITS as usize => Cell::Float(number),
        _ => Cell::Decimal(text),
    })
}

fn store_uuid(batch: &mut CellBatch, bytes: &[u8; 16]) -> CellSpan {
    let hex = format!("{:032x}", u128::from_be_bytes(*bytes));
    batch.store(Cell::Text(&[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")))
}

fn store_lists(array: &ArrayRef, is_uuid: bool, batch: &mut CellBatch) -> Result<Vec<CellSpan>> {
    let (values, mut ranges) = match array.data_type() {
        DataType::List(_) | DataType::ListView(_) => get_list_ranges::<i32>(array),
        DataType::LargeList(_) | DataType::LargeListView(_) => get_list_ranges::<i64>(array),
        _ => {
            let lists = array.as_fixed_size_list();
            let length = lists.value_length() as usize;
            (lists.values(), (0..lists.len()).map(|row| row * length..(row + 1) * length).collect())
        }
    };
    // A null list may have elements.
    ranges.iter_mut().enumerate().filter(|(row, _)| array.is_null(*row)).for_each(|(_, range)| range.end = range.start);
    let values = match (ranges.first(), ranges.last()) {
        (Some(first), Some(last)) if ranges.windows(2).all(|pair| pair[0].end == pair[1].start) => {
            values.slice(first.start, last.end - first.start)
        }
        _ => {
            let indices = UInt64Array::from_iter_values(ranges.iter().cloned().flatten().map(|index| index as u64));
            take(values, &indices, None).convert_error()?
        }
    };
    let mut elements = CellBatch::default();
    let mut spans = store_array(&values, is_uuid, &mut elements)?.into_iter();
    let store_list = |range: Range<usize>| {
        batch.store_list(|batch| {
            spans.by_ref().take(range.len()).for_each(|span| batch.store_element(&elements.bytes[span.range()]));
            Ok(())
        })
    };
    ranges.into_iter().map(store_list).collect()
}

/// Returns the child array of a list or list-view array, and each row's range in it.
fn get_list_ranges<O: OffsetSizeTrait>(array: &ArrayRef) -> (&ArrayRef, Vec<Range<usize>>) {
    if let Some(lists) = array.as_list_opt::<O>() {
        return (
            lists.values(),
            lists.offsets().windows(2).map(|ends| ends[0].as_usize()..ends[1].as_usize()).collect(),
        );
    }
    let views = array.as_list_view::<O>();
    let ranges =
        views.offsets().iter().zip(views.sizes()).map(|(&start, &size)| start.as_usize()..(start + size).as_usize());
    (views.values(), ranges.collect())
}
