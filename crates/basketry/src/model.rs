//! A fitted model in memory.

use std::sync::{Arc, OnceLock};

use basketry_core::{Context, Result, ResultExt, ensure_parameter, fold_case};
use basketry_mining::{ModelSettings, ScoreAccumulator, WeightMatrix};
use basketry_storage::{ModelFile, ResultMetadata, TransactionSample};
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::filters::find_segment;
use crate::list_builder::find_cause;
use crate::result_table::ResultTable;

/// The weights of [`fit_recommender`](crate::fit_recommender), ready to score carts. Cloning it is cheap.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<ModelContent>);

pub(crate) struct ModelContent {
    pub table: ResultTable,
    pub metadata: Arc<ResultMetadata>,
    /// By segment.
    pub weights: Vec<WeightMatrix>,
    /// A table that has lost its footer has the defaults, which ignore history.
    pub settings: ModelSettings,
    pub training_sample: TransactionSample,
    ids_by_text: OnceLock<HashMap<String, u32>>,
}

/// An item for a cart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recommendation<'a> {
    /// Its name.
    pub item: &'a str,
    /// Its code.
    pub code: &'a str,
    /// The sum of its weights from the cart's items.
    pub score: f64,
    /// The name of the cart item with the highest of those weights.
    pub because: &'a str,
}

impl Model {
    /// Reads a model's table.
    pub fn load(context: &Context, table: &ResultTable) -> Result<Self> {
        context.run(|| Self::read(table))
    }

    pub(crate) fn read(table: &ResultTable) -> Result<Self> {
        let source = table.source()?;
        let ModelFile { metadata, footer, weights } = ModelFile::read(source)?;
        let parse_footer = |footer: basketry_storage::Footer| {
            Ok((footer.parse_attachment("model")?, footer.parse_attachment("sample")?))
        };
        let parsed: Result<_> = footer.map_or_else(|| Ok(Default::default()), parse_footer);
        let (settings, training_sample) = parsed.in_source(source)?;
        let weights = weights.into_par_iter().map(|it| WeightMatrix::from_entries(it.iter().copied())).collect();
        let (table, metadata) = (table.clone(), metadata.into());
        Ok(Self(
            ModelContent { table, metadata, weights, settings, training_sample, ids_by_text: OnceLock::new() }.into(),
        ))
    }

    /// Returns the table that it was read from.
    pub fn table(&self) -> &ResultTable {
        &self.0.table
    }

    /// Returns the `top` best items for a cart of codes or names, on the calling thread. Unknown ones are left out.
    ///
    /// A model with several segments needs `segment`. [`recommend_items`](crate::recommend_items) also has filters,
    /// users and best sellers.
    pub fn recommend(
        &self,
        cart: &[impl AsRef<str>],
        top: usize,
        segment: Option<&str>,
    ) -> Result<Vec<Recommendation<'_>>> {
        let ModelContent { metadata, weights, .. } = &*self.0;
        ensure_parameter!(segment.is_some() || weights.len() == 1, "segment", "", "the model has segments; name one");
        let names = metadata.segments.iter().flat_map(|it| &it.name);
        let weights = &weights[segment.map_or(Ok(0), |name| find_segment(names, name))? as usize];
        let mut cart = Vec::from_iter(cart.iter().filter_map(|text| self.find_item(text.as_ref())));
        cart.sort_unstable();
        cart.dedup();
        let (items, mut scores) = (&metadata.catalog.items, ScoreAccumulator::new(metadata.catalog.items.len()));
        weights.add_scores(&cart, &mut scores, |_, _| true);
        let describe = |(id, score): (u32, f64)| {
            let (item, cause) =
                (&items[id as usize], find_cause(weights, cart.iter().copied(), id).expect("a score has a weight"));
            Recommendation { item: &item.name, code: &item.code, score, because: &items[cause.0 as usize].name }
        };
        Ok(scores.take_best(top, |item| cart.binary_search(&item).is_err()).into_iter().map(describe).collect())
    }

    /// An exact spelling takes precedence over a folded one, and then a code over a name.
    fn find_item(&self, text: &str) -> Option<u32> {
        let fold = |text: &str| Vec::from_iter(fold_case(text).split_whitespace()).join(" ");
        let ids = self.0.ids_by_text.get_or_init(|| {
            let items = self.0.metadata.catalog.items.iter().zip(0..);
            let texts = items.clone().map(|(it, id)| (&it.name, id)).chain(items.map(|(it, id)| (&it.code, id)));
            texts.clone().map(|(text, id)| (fold(text), id)).chain(texts.map(|(text, id)| (text.clone(), id))).collect()
        });
        ids.get(text.trim()).or_else(|| ids.get(&fold(text))).copied()
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Model").field(self.table()).finish()
    }
}
