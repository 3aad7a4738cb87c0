//! Reads JSON Lines: one object on each line, whose keys are the columns.

use std::borrow::Cow;
use std::fmt;

use basketry_core::{Result, bail, check_cancelled, fold_case};
use hashbrown::HashMap;
use rayon::prelude::*;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::flat_json::FlatJsonScanner;
use super::text::{TextReader, find_last_line_end, find_line_ends};
use crate::cell::Cell;
use crate::cell_batch::{CODE_FENCE, CellBatch, CellSpan, create_line_error, offset_line};
use crate::header::Header;
use crate::limits;
use crate::load::FileLoader;
use crate::load::chunk::LoadedFile;

/// Distinguishes JSON from delimited text whose first cell starts with a bracket.
pub fn is_json(name: &str, head: &[u8]) -> bool {
    let mut bytes = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((bytes.next(), bytes.next()), (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{')))
        || [".jsonl", ".ndjson"].iter().any(|extension| name.to_lowercase().ends_with(extension))
}

pub fn read_json_lines(text: TextReader, loader: &FileLoader) -> Result<LoadedFile> {
    let validator = text.validator;
    let mut blocks = text
        .into_blocks(|bytes| find_last_line_end(bytes, bytes.len()))
        .map(|block| block.and_then(|block| validator.check(&block).map(|()| block)));

    // A key may first appear on any line, so blocks are buffered until every requested column has appeared.
    let (mut keys, mut buffered_blocks, mut line_count) = (KeyCollector::default(), Vec::new(), 0);
    while buffered_blocks.is_empty() || loader.sampler.is_none() && !loader.request.is_satisfied_by(&keys.header) {
        if buffered_blocks.iter().flatten().map(Vec::len).sum::<usize>() > limits::MAX_BUFFERED_JSON_BYTES {
            loader.create_plan(&keys.header)?;
            let (limit, hint) = (limits::MAX_BUFFERED_JSON_BYTES >> 30, "split the file, or save it as CSV or Parquet");
            bail!("finding every column needs more buffered JSON than the limit of {limit} GB; {hint}");
        }
        let next_blocks: Vec<_> = blocks.by_ref().take(buffered_blocks.len().clamp(1, 64)).collect();
        if next_blocks.is_empty() {
            break;
        }
        let scan = |block: Result<Vec<u8>>| {
            let (block, mut keys) = (block?, KeyCollector::default());
            check_cancelled();
            let count = for_each_line(&block, |text, _| parse_complete(text, |json| json.deserialize_map(&mut keys)))?;
            Ok((count, keys, block))
        };
        for scanned in next_blocks.into_par_iter().map(scan).collect::<Vec<Result<_>>>() {
            let (count, block_keys, block) = scanned.map_err(|error| offset_line(error, "line", line_count))?;
            keys.merge(block_keys);
            line_count += u64::from(count);
            buffered_blocks.push(Ok(block));
        }
    }
    let mut plan = loader.create_plan(&keys.header)?;
    let used_columns = plan.project_columns();
    let to_cell_index =
        |(key, column): (&String, &KeyColumn)| (key.clone(), used_columns.binary_search(&column.index).ok());
    let columns: CellIndices = keys.columns.iter().map(to_cell_index).collect();

    let chunks = plan.load_all(buffered_blocks.into_iter().chain(blocks), |_, block| {
        let (mut batch, mut scanner) =
            (CellBatch::default(), FlatJsonScanner::new(|key| get_cell_index(&columns, key)));
        batch.line_count = for_each_line(&block, |text, line| {
            let first_cell = batch.cells.len();
            batch.cells.resize(first_cell + used_columns.len(), CellSpan::default());
            batch.end_row(first_cell, line);
            let Some(values) = scanner.scan_line(text) else {
                return parse_complete(text, |json| {
                    json.deserialize_map(RowVisitor { batch: &mut batch, first_cell, columns: &columns })
                });
            };
            for (cell, value) in values {
                batch.cells[first_cell + cell] =
                    parse_complete(&text[value.clone()], |json| CellVisitor(&mut batch).deserialize(json))?;
            }
            Ok(())
        })?;
        plan.load_batch(&batch)
    });
    Ok(plan.finish(chunks, "line"))
}

/// The cell index of each known key, or `None` if it is unused.
type CellIndices = HashMap<String, Option<usize>>;

type Json<'a> = serde_json::Deserializer<serde_json::de::StrRead<'a>>;

fn get_cell_index(columns: &CellIndices, key: &str) -> Option<usize> {
    *columns.get(key).or_else(|| columns.get(&*fold_case(key.trim())))?
}

/// Calls `read` on `text`, and fails if input remains.
#[inline]
fn parse_complete<T>(text: &str, read: impl FnOnce(&mut Json) -> serde_json::Result<T>) -> serde_json::Result<T> {
    let mut json = serde_json::Deserializer::from_str(text);
    read(&mut json).and_then(|value| json.end().map(|()| value))
}

/// Calls `read` on each line that is not blank, and returns the number of lines.
fn for_each_line(block: &[u8], mut read: impl FnMut(&str, u32) -> serde_json::Result<()>) -> Result<u32> {
    let text = simdutf8::basic::from_utf8(block).expect("the chunk was checked");
    let has_non_finite = ["NaN", "Infinity"].iter().any(|word| memchr::memmem::find(block, word.as_bytes()).is_some());
    let (mut start, mut line_count) = (0, 0);
    let last_line_end = (!text.ends_with(['\n', '\r'])).then_some(text.len());
    for end in find_line_ends(block).chain(last_line_end) {
        let line = text[start..end].trim_start_matches('\u{FEFF}').trim_ascii();
        if !line.is_empty() && !line.starts_with(CODE_FENCE) {
            let line = if has_non_finite { replace_non_finite(line).into() } else { Cow::from(line) };
            read(&line, line_count).map_err(|error| {
                let cause = error.to_string().replace(" at line 1 column", " at character");
                let is_malformed = !error.is_data() || cause.contains("expected an object");
                let hint = "; JSON Lines has one whole object on each line, and no array around them";
                create_line_error(line_count, cause + if is_malformed { hint } else { "" })
            })?;
        }
        (start, line_count) = (end, line_count + 1);
    }
    Ok(line_count)
}

/// Python writes these numbers, which are not JSON. An infinity becomes text, as it is in a CSV file.
fn replace_non_finite(line: &str) -> String {
    const REPLACEMENTS: [(&str, &str); 3] =
        [("NaN", "null"), ("Infinity", "\"Infinity\""), ("-Infinity", "\"-Infinity\"")];
    let (mut output, mut copied_length, mut is_in_string, mut is_escaped) =
        (String::with_capacity(line.len()), 0, false, false);
    for (offset, byte) in line.bytes().enumerate() {
        if !is_in_string
            && matches!(byte, b'N' | b'I' | b'-')
            && offset >= copied_length
            && let Some((word, replacement)) = REPLACEMENTS.iter().find(|(word, _)| line[offset..].starts_with(word))
        {
            output.extend([&line[copied_length..offset], replacement]);
            copied_length = offset + word.len();
        }
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
    }
    output + &line[copied_length..]
}

/// Collects the keys of objects.
#[derive(Default)]
struct KeyCollector {
    header: Header,
    columns: HashMap<String, KeyColumn>,
}

#[derive(Clone, Copy)]
struct KeyColumn {
    index: usize,
    /// True once a non-null value has shown whether the column holds lists.
    has_known_type: bool,
}

impl KeyCollector {
    /// Keys that differ only in letter case are one column, which is also indexed by their folded form.
    fn find_or_insert(&mut self, key: &str) -> &mut KeyColumn {
        if !self.columns.contains_key(key) {
            let names = &mut self.header.names;
            let column = *self.columns.entry(fold_case(key.trim()).into_owned()).or_insert_with(|| {
                names.push(key.trim().to_owned());
                KeyColumn { index: names.len() - 1, has_known_type: false }
            });
            self.columns.insert(key.to_owned(), column);
        }
        self.columns.get_mut(key).expect("it was just added")
    }

    fn merge(&mut self, later: Self) {
        for (index, name) in later.header.names.iter().enumerate() {
            let column_index = self.find_or_insert(name).index;
            let Header { list_columns, nested_columns, .. } = &mut self.header;
            for (own, other) in
                [(list_columns, &later.header.list_columns), (nested_columns, &later.header.nested_columns)]
            {
                own.extend((other.contains(&index) && !own.contains(&column_index)).then_some(column_index));
            }
        }
    }
}

impl<'de> Visitor<'de> for &mut KeyCollector {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = object.next_key()? {
            let column = self.find_or_insert(&key);
            if column.has_known_type {
                object.next_value::<IgnoredAny>()?;
            } else {
                let (value, column_index) = (object.next_value::<serde_json::Value>()?, column.index);
                column.has_known_type = !value.is_null();
                let is_nested = value.is_object() || value[0].is_object() || value[0].is_array();
                self.header.list_columns.extend(value.is_array().then_some(column_index));
                self.header.nested_columns.extend(is_nested.then_some(column_index));
            }
        }
        Ok(())
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Fills the row whose cells start at `first_cell`.
struct RowVisitor<'a> {
    batch: &'a mut CellBatch,
    first_cell: usize,
    columns: &'a CellIndices,
}

impl<'de> Visitor<'de> for RowVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = object.next_key()? {
            let Some(column) = get_cell_index(self.columns, &key) else {
                object.next_value::<IgnoredAny>()?;
                continue;
            };
            let span = object.next_value_seed(CellVisitor(self.batch))?;
            let earlier = std::mem::replace(&mut self.batch.cells[self.first_cell + column], span);
            if !earlier.range().is_empty() && self.batch.get_trimmed(earlier) != self.batch.get_trimmed(span) {
                let message = format!("the key '{key}' occurs twice, if letter case is ignored; remove the one");
                return Err(de::Error::custom(message));
            }
        }
        Ok(())
    }
}

/// Stores one JSON value in a batch.
struct CellVisitor<'a>(&'a mut CellBatch);

impl<'de> DeserializeSeed<'de> for CellVisitor<'_> {
    type Value = CellSpan;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<CellSpan, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for CellVisitor<'_> {
    type Value = CellSpan;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text, a number, true, false, null or a list of those")
    }

    fn visit_unit<E>(self) -> Result<CellSpan, E> {
        Ok(CellSpan::default())
    }

    fn visit_bool<E>(self, value: bool) -> Result<CellSpan, E> {
        Ok(self.0.store(Cell::Bool(value)))
    }

    fn visit_i64<E>(self, value: i64) -> Result<CellSpan, E> {
        Ok(self.0.store(Cell::Int(value)))
    }

    fn visit_u64<E>(self, value: u64) -> Result<CellSpan, E> {
        Ok(self.0.store_integer(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<CellSpan, E> {
        // The parser has rounded a longer integer, and distinct keys would merge.
        if value >= u64::MAX as f64 || value <= i64::MIN as f64 {
            return Err(E::custom("a number is too long to be read exactly; put quotes around the one"));
        }
        Ok(self.0.store(Cell::Float(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<CellSpan, E> {
        Ok(self.0.store(Cell::Text(value)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<CellSpan, A::Error> {
        let mut element = CellBatch::default();
        self.0.store_list(|batch| {
            while list.next_element_seed(CellVisitor(&mut element))?.is_some() {
                if element.bytes.first() == Some(&crate::cell::LIST) {
                    return Err(de::Error::custom("a list contains another list"));
                }
                batch.store_element(&element.bytes);
                element.bytes.clear();
            }
            Ok(())
        })
    }
}
