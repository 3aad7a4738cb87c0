//! The schema of the recommendations table, and its batches.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use basketry_core::{Result, ResultExt};

use crate::columns::{build_batch, float_array, id_array, item_code_array, item_name_array, name_array};
use crate::metadata::ResultMetadata;
use crate::rule_columns::{RuleColumns, RuleRows};

const RULE_COLUMNS: &[&str] = &["SEGMENT", "RANK", "ITEM", "CODE", "CONF", "LIFT", "RULE"];
const MODEL_COLUMNS: &[&str] = &["SEGMENT", "RANK", "ITEM", "CODE", "SCORE", "BECAUSE"];
/// The RULE or BECAUSE of an item that the popularity baseline recommends.
const POPULAR_ITEM_TEXT: &str = "(best seller)";
const HISTORY_TEXT: &str = "(bought before)";

/// Builds batches of recommendations.
pub struct RecommendationColumns {
    keys: Vec<(String, ArrayRef)>,
    segments: Option<ArrayRef>,
    names: ArrayRef,
    codes: ArrayRef,
    /// `None` for a model.
    rules: Option<RuleColumns>,
}

/// Recommendations, by column.
#[derive(Default)]
pub struct RecommendationRows {
    /// Each row's index in the key columns.
    pub transactions: Vec<u32>,
    pub segments: Vec<u32>,
    pub ranks: Vec<u32>,
    pub items: Vec<u32>,
    /// Confidence and lift are NaN for an item from the popularity baseline.
    pub confidences: Vec<f64>,
    pub lifts: Vec<f64>,
    /// The antecedents and consequents of the other rows' rules.
    pub rules: RuleRows,
    /// For a model, instead of the last three: the score, which is NaN for an item from the popularity baseline.
    pub scores: Vec<f64>,
    /// The cart item that adds most to each score, unless the user's history adds more.
    pub causes: Vec<Option<u32>>,
}

impl RecommendationColumns {
    /// `keys` and `segments` are those of the transactions, and may be empty.
    pub fn new(metadata: &ResultMetadata, keys: &[(String, ArrayRef)], segments: &[String], is_model: bool) -> Self {
        let standard_names = if is_model { MODEL_COLUMNS } else { RULE_COLUMNS };
        let is_standard = |name: &str| standard_names.iter().any(|standard| standard.eq_ignore_ascii_case(name));
        let rename_key = |name: &str| if is_standard(name) { format!("{name}_KEY") } else { name.to_owned() };
        Self {
            keys: keys.iter().map(|(name, key)| (rename_key(name), key.clone())).collect(),
            segments: (!segments.is_empty()).then(|| Arc::new(StringArray::from_iter_values(segments)) as ArrayRef),
            names: item_name_array(&metadata.catalog),
            codes: item_code_array(&metadata.catalog),
            rules: (!is_model).then(|| RuleColumns::new(metadata)),
        }
    }

    pub fn build_batch(&self, rows: RecommendationRows) -> Result<RecordBatch> {
        let (indices, mut columns) = (id_array(&rows.transactions), Vec::new());
        for (name, key) in &self.keys {
            columns.push((name.as_str(), arrow::compute::take(key, &indices, None).convert_error()?));
        }
        columns.extend(self.segments.as_ref().map(|names| ("SEGMENT", name_array(id_array(&rows.segments), names))));
        columns.push(("RANK", Arc::new(id_array(&rows.ranks))));
        columns.push(("ITEM", name_array(id_array(&rows.items), &self.names)));
        columns.push(("CODE", name_array(id_array(&rows.items), &self.codes)));
        let Some(rules) = &self.rules else {
            let get_text = |(cause, score): (&Option<u32>, &f64)| match cause {
                Some(item) => self.names.as_string::<i32>().value(*item as usize),
                None if score.is_nan() => POPULAR_ITEM_TEXT,
                None => HISTORY_TEXT,
            };
            let causes = StringArray::from_iter_values(rows.causes.iter().zip(&rows.scores).map(get_text));
            columns.extend([("SCORE", Arc::new(float_array(rows.scores)) as ArrayRef), ("BECAUSE", Arc::new(causes))]);
            return build_batch(columns);
        };
        let mut texts = rules.format_rules(&rows.rules);
        if texts.len() < rows.items.len() {
            let mut rules = texts.as_string::<i32>().iter().flatten();
            let get_text = |lift: &f64| if lift.is_nan() { Some(POPULAR_ITEM_TEXT) } else { rules.next() };
            texts = Arc::new(StringArray::from_iter(rows.lifts.iter().map(get_text)));
        }
        let [confidences, lifts] = [rows.confidences, rows.lifts].map(|it| Arc::new(float_array(it)) as ArrayRef);
        columns.extend([("CONF", confidences), ("LIFT", lifts), ("RULE", texts)]);
        build_batch(columns)
    }
}
