//! Tests of the public API, on Arrow streams of every supported type.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Int32Type, TimeUnit, i256};
use arrow::error::ArrowError;
use basketry_core::{CancellationToken, Context, Error, Percent, Result};

use crate::{EncodeOptions, EncodeWarning, EncodedInput, Input, Layout, encode_input};

fn to_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> ArrayRef {
    Arc::new(StringArray::from_iter(texts.into_iter().map(|text| (!text.is_empty()).then_some(text))))
}

/// Encodes the columns as a stream of slices of `batch_size` rows, after an empty batch.
fn encode_columns(columns: &[(&str, ArrayRef)], batch_size: usize, options: &EncodeOptions) -> Result<EncodedInput> {
    let batch = RecordBatch::try_from_iter(columns.iter().cloned()).unwrap();
    let (schema, row_count) = (batch.schema(), batch.num_rows());
    let slices = (0..row_count).step_by(batch_size).map(|start| batch.slice(start, batch_size.min(row_count - start)));
    let batches = Vec::from_iter([batch.slice(0, 0)].into_iter().chain(slices).map(Ok));
    encode_input(&Input::arrow(RecordBatchIterator::new(batches, schema)), options)
}

/// Returns the transactions as `a b|c`.
fn format_transactions(EncodedInput { database, .. }: &EncodedInput) -> String {
    let format = |items: &[u32]| Vec::from_iter(items.iter().map(|&id| database.catalog.name(id))).join(" ");
    Vec::from_iter(database.transactions.items.iter().map(format)).join("|")
}

/// Encodes each row of `array` as a transaction, at several batch sizes and dictionary-encoded too.
#[track_caller]
fn assert_items(array: ArrayRef, layout: Layout, expected: &str) {
    let keys = Int32Array::from_iter_values(0..array.len() as i32);
    let dictionary = Arc::new(DictionaryArray::new(keys.clone(), array.clone()));
    let options = EncodeOptions { layout: Some(layout), ..EncodeOptions::new("id", "item") };
    for (array, batch_size) in [(array.clone(), 1), (array.clone(), 2), (array, 100), (dictionary, 2)] {
        let encoded = encode_columns(&[("id", Arc::new(keys.clone())), ("item", array.clone())], batch_size, &options);
        assert_eq!(format_transactions(&encoded.unwrap()), expected, "{} by {batch_size}", array.data_type());
    }
}

#[test]
fn reads_string_and_binary_types() {
    use DataType::*;
    let texts = to_texts(["tea", "", "longer than twelve bytes", "thé", "tea"]);
    let dictionaries = [(Int8, Utf8), (UInt64, LargeUtf8), (UInt32, Utf8View)];
    let dictionaries = dictionaries.map(|(key, value)| Dictionary(key.into(), value.into()));
    for data_type in [Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView].into_iter().chain(dictionaries) {
        assert_items(cast(&texts, &data_type).unwrap(), Layout::Long, "tea|longer than twelve bytes|thé|tea");
    }
    let bytes = FixedSizeBinaryArray::try_from_iter([b"ab", b"\0\xFF"].into_iter()).unwrap();
    assert_items(Arc::new(bytes), Layout::Long, "ab|00ff");
}

#[test]
fn reads_run_end_encoding() {
    let runs: RunArray<Int32Type> = [Some("a"), Some("a"), Some("a"), None, Some("b"), Some("b")].into_iter().collect();
    assert_items(Arc::new(runs.slice(1, 5)), Layout::Long, "a|a|b|b");
}

#[test]
fn reads_numeric_types() {
    use DataType::*;
    let numbers = to_texts(["7", "", "0", "100"]);
    for data_type in [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float32, Float64] {
        assert_items(cast(&numbers, &data_type).unwrap(), Layout::Long, "7|0|100");
    }
    for data_type in [Float32, Float64, Decimal32(9, 2), Decimal64(18, 4), Decimal128(38, 18), Decimal256(60, 20)] {
        assert_items(cast(&to_texts(["-2.5", "", "3"]), &data_type).unwrap(), Layout::Long, "-2.5|3");
    }
    let hundreds = Decimal128Array::from(vec![12, 0]).with_precision_and_scale(5, -2).unwrap();
    assert_items(Arc::new(hundreds), Layout::Long, "1200|0");
    let wide = Decimal256Array::from(vec![i256::from_i128(i128::MAX)]).with_precision_and_scale(60, 0).unwrap();
    assert_items(Arc::new(wide), Layout::Long, &i128::MAX.to_string());
    assert_items(Arc::new(BooleanArray::from(vec![Some(true), None, Some(false)])), Layout::Long, "true|false");
}

#[test]
fn reads_temporal_types() {
    use {DataType::*, TimeUnit::*};
    for data_type in [Date32, Date64] {
        assert_items(cast(&to_texts(["2011-06-13", ""]), &data_type).unwrap(), Layout::Long, "2011-06-13");
    }
    for unit in [Second, Millisecond, Microsecond, Nanosecond] {
        for zone in [None, Some("+02:00".into())] {
            let times = cast(&to_texts(["", "2011-06-13T20:26:01Z"]), &Timestamp(unit, zone)).unwrap();
            assert_items(times, Layout::Long, "2011-06-13 20:26:01");
        }
    }
    for data_type in [Time32(Second), Time32(Millisecond), Time64(Microsecond), Time64(Nanosecond)] {
        assert_items(cast(&to_texts(["09:30:00", ""]), &data_type).unwrap(), Layout::Long, "09:30:00");
    }
}

#[test]
fn reads_list_types_and_ignores_elements_of_null_lists() {
    let values = cast(&to_texts(["a", "b", "x", "x", "c", "", "d", "a"]), &DataType::Utf8View).unwrap();
    let field = Arc::new(Field::new_list_field(DataType::Utf8View, true));
    let nulls = || Some(NullBuffer::from(vec![true, false, true, true]));
    let lists: [ArrayRef; 5] = [
        Arc::new(ListArray::new(field.clone(), OffsetBuffer::from_lengths([2; 4]), values.clone(), nulls())),
        Arc::new(LargeListArray::new(field.clone(), OffsetBuffer::from_lengths([2; 4]), values.clone(), nulls())),
        Arc::new(FixedSizeListArray::new(field.clone(), 2, values.clone(), nulls())),
        Arc::new(ListViewArray::new(
            field.clone(),
            vec![0, 1, 4, 6].into(),
            vec![2, 3, 1, 2].into(),
            values.clone(),
            nulls(),
        )),
        Arc::new(LargeListViewArray::new(field, vec![0, 0, 4, 6].into(), vec![2, 8, 2, 2].into(), values, nulls())),
    ];
    for list in lists {
        assert_items(list.clone(), Layout::Baskets, "a b|c|a d");
        assert_items(list.slice(2, 2), Layout::Baskets, "c|a d");
    }
}

#[test]
fn formats_uuid_extension_type() {
    let metadata = std::collections::HashMap::from([("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())]);
    let uuid = Field::new("product", DataType::FixedSizeBinary(16), true).with_metadata(metadata);
    let schema = Arc::new(arrow::datatypes::Schema::new(vec![Field::new("customer", DataType::Utf8, true), uuid]));
    let uuids = FixedSizeBinaryArray::try_from_iter([1_u128.to_be_bytes()].into_iter()).unwrap();
    let batch = RecordBatch::try_new(schema.clone(), vec![to_texts(["1"]), Arc::new(uuids)]);
    let encoded = encode_input(&Input::arrow(RecordBatchIterator::new([batch], schema)), &EncodeOptions::default());
    assert_eq!(format_transactions(&encoded.unwrap()), "00000000-0000-0000-0000-000000000001");
}

#[test]
fn reads_onehot_and_table_layouts() {
    let flags = Arc::new(BooleanArray::from(vec![true, false, true]));
    let columns = [("tea", flags as ArrayRef), ("jam", Arc::new(Int8Array::from(vec![0, 2, 2])))];
    for (layout, expected) in
        [(Layout::Onehot, "tea|jam|jam tea"), (Layout::Table, "jam=0 tea=true|jam=2 tea=false|jam=2 tea=true")]
    {
        let options = EncodeOptions { layout: Some(layout), ..EncodeOptions::default() };
        assert_eq!(format_transactions(&encode_columns(&columns, 2, &options).unwrap()), expected);
    }
}

#[test]
fn detects_basket_column_in_second_pass() {
    let mut columns = vec![
        ("customer", to_texts(["1", "1", "2", "2", "3"])),
        ("product", to_texts(["a", "b", "a", "c", "d"])),
        ("coupon", to_texts(["yes", "", "", "", "yes"])),
    ];
    let options = EncodeOptions { filter: Some("coupon = 'yes'".into()), ..EncodeOptions::default() };
    assert_eq!(format_transactions(&encode_columns(&columns, 2, &options).unwrap()), "a|d");
    columns.push(("unused_marker", to_texts(["paid", "", "paid", "", "paid"])));
    let encoded = encode_columns(&columns, 2, &options).unwrap();
    assert_eq!(format_transactions(&encoded), "a b|d");
    assert_eq!(encoded.warnings, [EncodeWarning::BasketColumns { columns: vec!["coupon".into()] }]);
}

#[test]
fn error_locates_row_in_large_batch() {
    let numbers: ArrayRef = Arc::new(Int32Array::from_iter_values(0..100_000));
    let items = to_texts((1..=100_000).map(|row| if row == 70_001 { "#REF!" } else { "a" }));
    let error = encode_columns(&[("customer", numbers), ("product", items)], 60_000, &EncodeOptions::default());
    assert!(error.err().unwrap().to_string().starts_with("Arrow stream, row 70001: '#REF!' in column product"));
}

#[test]
fn stream_error_and_schema_mismatch_are_errors() {
    let batch = RecordBatch::try_from_iter([("customer", to_texts(["1"])), ("product", to_texts(["a"]))]).unwrap();
    for (second_batch, expected) in [
        (Err(ArrowError::ComputeError("query failed".into())), "query failed"),
        (batch.project(&[1, 0]), "differ from those of the stream's schema"),
    ] {
        let input = Input::arrow(RecordBatchIterator::new([Ok(batch.clone()), second_batch], batch.schema()));
        let message = encode_input(&input, &EncodeOptions::default()).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn cancellation_ends_endless_stream() {
    let batch = RecordBatch::try_from_iter([("customer", to_texts(["1"])), ("product", to_texts(["a"]))]).unwrap();
    let (token, schema) = (CancellationToken::default(), batch.schema());
    let context = Context::builder().cancellation_token(token.clone()).build().unwrap();
    let batches = (0..).map(move |index| {
        assert!(index < 1000, "the stream was still read after cancellation");
        if index == 10 {
            token.cancel();
        }
        Ok(batch.clone())
    });
    let input = Input::arrow(RecordBatchIterator::new(batches, schema));
    assert!(matches!(context.run(|| encode_input(&input, &EncodeOptions::default())), Err(Error::Cancelled)));
}

#[test]
fn invalid_options_name_their_parameter() {
    let (default, text) = (EncodeOptions::default, |text: &str| Some(text.to_owned()));
    for (expected, options) in [
        ("bins", EncodeOptions { bins: Some(0), layout: Some(Layout::Table), ..default() }),
        ("bins", EncodeOptions { bins: Some(3), ..default() }),
        ("min-basket", EncodeOptions { min_basket: Some(0), ..default() }),
        ("max-basket", EncodeOptions { max_basket: Some(0), ..default() }),
        ("min-basket", EncodeOptions { min_basket: Some(3), max_basket: Some(2), ..default() }),
        ("holdout", EncodeOptions { holdout: Some(Percent::from_integer(100)), ..default() }),
        ("seed", EncodeOptions { seed: Some(1), ..default() }),
        ("on", EncodeOptions { on: text("sku"), ..default() }),
        ("separator", EncodeOptions { separator: text("ab"), ..default() }),
        ("encoding", EncodeOptions { encoding: text("utf-9"), ..default() }),
        ("date-format", EncodeOptions { date_format: text("dd/mm"), ..default() }),
        ("where", EncodeOptions { filter: text("a >"), ..default() }),
        ("target", EncodeOptions::new("sku", "SKU")),
    ] {
        let error = encode_input(&Input::path("absent.csv"), &options).err().unwrap();
        assert!(matches!(error, Error::InvalidParameter { parameter, .. } if parameter == expected), "{error}");
    }
    let error = encode_input(&Input::paths([""; 0]), &default()).err();
    assert!(matches!(error, Some(Error::InvalidParameter { parameter: "files", .. })));
    let error = encode_input(&Input::path("absent.csv"), &default()).err();
    assert!(matches!(error, Some(Error::Io { kind: std::io::ErrorKind::NotFound, .. })));
}
