//! The recommender's model: a table of cart item, item and weight.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use basketry_core::{Result, ResultExt, ensure};
use rayon::prelude::*;

use crate::columns::{build_batch, float_array, id_array, item_code_array, item_name_array, name_array, read_floats};
use crate::footer::{FileKind, Footer};
use crate::metadata::ResultMetadata;
use crate::result_table::ResultTable;
use crate::table_reader::TableReader;
use crate::table_source::TableSource;

/// The cart item, the item and the weight.
pub type Weight = (u32, u32, f32);

pub(crate) fn has_model_columns(reader: &TableReader) -> bool {
    ["CART_ITEM", "ITEM", "WEIGHT"].iter().all(|name| reader.has_column(name))
}

/// Builds the batches of a model.
pub struct ModelColumns {
    segments: Option<ArrayRef>,
    names: ArrayRef,
    codes: ArrayRef,
}

impl ModelColumns {
    pub fn new(metadata: &ResultMetadata) -> Self {
        let (names, codes) = (item_name_array(&metadata.catalog), item_code_array(&metadata.catalog));
        Self { segments: metadata.segment_name_array(), names, codes }
    }

    /// Takes each weight with its segment.
    pub fn build_batch(&self, rows: &[(u32, Weight)]) -> Result<RecordBatch> {
        let list_ids = |get_id: fn(&(u32, Weight)) -> u32| id_array(&Vec::from_iter(rows.iter().map(get_id)));
        let (cart_items, items) = (list_ids(|row| row.1.0), list_ids(|row| row.1.1));
        let segments = self.segments.as_ref().map(|names| ("SEGMENT", name_array(list_ids(|row| row.0), names)));
        build_batch(segments.into_iter().chain([
            ("CART_ITEM", name_array(cart_items.clone(), &self.names)),
            ("ITEM", name_array(items.clone(), &self.names)),
            ("WEIGHT", Arc::new(float_array(rows.iter().map(|row| row.1.2.into()).collect())) as ArrayRef),
            ("CART_CODE", name_array(cart_items, &self.codes)),
            ("CODE", name_array(items, &self.codes)),
        ]))
    }
}

pub struct ModelFile {
    pub metadata: ResultMetadata,
    pub footer: Option<Footer>,
    /// By segment.
    pub weights: Vec<Vec<Weight>>,
}

impl ModelFile {
    pub fn is_model(source: &TableSource) -> bool {
        TableReader::open(source, FileKind::Model).is_ok_and(|reader| has_model_columns(&reader))
    }

    pub fn read(source: &TableSource) -> Result<Self> {
        let table = ResultTable::open(source, FileKind::Model).in_source(source)?;
        let read_group = |group: usize| {
            let read_ids = |name| table.reader.read_column(group, name, |array| table.items.read_known_ids(array));
            let weights = table.reader.read_column(group, "WEIGHT", read_weights)?;
            Ok((table.read_segments(group)?, read_ids("CART_ITEM")?, read_ids("ITEM")?, weights))
        };
        let groups: Result<Vec<_>> = (0..table.reader.row_group_count()).into_par_iter().map(read_group).collect();
        let mut by_segment = vec![Vec::new(); table.metadata.segments.len()];
        for (segments, cart_items, items, weights) in groups.in_source(source)? {
            for (row, &segment) in segments.iter().enumerate() {
                by_segment[segment as usize].push((cart_items[row], items[row], weights[row]));
            }
        }
        Ok(Self { metadata: table.metadata, footer: table.reader.footer, weights: by_segment })
    }
}

fn read_weights(array: &dyn Array) -> Result<Vec<f32>> {
    let weights = Vec::from_iter(read_floats(array)?.into_iter().map(|weight| weight as f32));
    ensure!(
        weights.iter().all(|weight| weight.is_finite()),
        "a cell is empty or infinite; fill it in or remove the row"
    );
    Ok(weights)
}
