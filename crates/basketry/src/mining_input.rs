//! The transactions to mine, segment by segment.

use std::sync::{Arc, Mutex, PoisonError};

use basketry_core::{
    Catalog, Hierarchy, JaggedArray, ProgressEvent, Result, Transactions, ensure, ensure_parameter, report_progress,
};
use basketry_mining::{DefaultSupport, Segment, SegmentCounter, Shard, ShardFilter, Support};
use basketry_storage::{DataSet, Projection, ResultMetadata, Step, TransactionDatabase};
use rayon::prelude::*;

use crate::database::{Database, DatabaseSource};
use crate::filters::find_segment;

pub struct MiningInput {
    pub metadata: ResultMetadata,
    /// In the order of the metadata's segments.
    pub segments: Vec<Segment>,
    /// The open dmdbs, without their catalog, and the index among their segments of the first one here.
    pub dataset: Option<(DataSet, usize)>,
}

#[derive(Clone, Copy)]
pub enum LoadScope {
    /// The items, and these other columns.
    Columns(Projection),
    /// Only the item counts, since the transactions that a shard needs depend on those.
    CountsForShard(Shard),
}

impl LoadScope {
    pub const ITEMS: Self = Self::Columns(Projection { values: false, visits: false, users: false });

    fn projection(self) -> Projection {
        if let Self::Columns(projection) = self { projection } else { Projection::default() }
    }
}

/// The minimum support that a mining operation used.
#[derive(Clone, Debug, serde::Serialize)]
pub struct SupportStatistics {
    /// The support count in each segment. Unsegmented data is one segment.
    pub min_supports: Vec<u32>,
    /// The number of transactions in each segment.
    pub transaction_counts: Vec<u32>,
    /// The number of items that reach the support in some segment.
    pub frequent_item_count: usize,
    /// The number of all items.
    pub item_count: usize,
}

impl MiningInput {
    /// Loads every segment, or the one of this name.
    pub fn load(database: &Database, segment_name: Option<&str>, scope: LoadScope) -> Result<Self> {
        report_progress(ProgressEvent::Phase("Reading"));
        let paths = match &database.source {
            DatabaseSource::Memory(database) => return Self::from_memory(database, segment_name),
            DatabaseSource::Paths(paths) => paths,
        };
        ensure!(!paths.is_empty(), "no dmdb was given");
        let mut dataset = DataSet::open(paths)?;
        let shard = if let LoadScope::CountsForShard(shard) = scope { shard } else { Shard::UNSHARDED };
        dataset.ensure_disjoint(shard.index, shard.count)?;
        let layout = SegmentLayout::new(&dataset.catalog, &dataset.segments, segment_name)?;
        let indices = layout.indices.clone();
        let segments = if let LoadScope::CountsForShard(_) = scope {
            let counters = Vec::from_iter(indices.clone().map(|_| Mutex::new(SegmentCounter::default())));
            dataset.scan(Projection::default(), |segment, chunk| {
                if indices.contains(&segment) {
                    let mut counter = counters[segment - indices.start].lock().unwrap_or_else(PoisonError::into_inner);
                    counter.add_transactions(&chunk.items, layout.min_dense_entry_count);
                }
            })?;
            let counters = counters.into_iter().map(|it| it.into_inner().unwrap_or_else(PoisonError::into_inner));
            counters.map(|counter| counter.into_segment(&layout.hierarchy)).collect()
        } else {
            let retain = |segment, chunk| if indices.contains(&segment) { chunk } else { Transactions::default() };
            let mut chunks = dataset.scan(scope.projection(), retain)?;
            chunks.par_drain(indices.clone()).map(|chunks| layout.make_segment(Transactions::concat(chunks))).collect()
        };
        let catalog = std::mem::take(&mut dataset.catalog);
        let input = Self::new(catalog, dataset.segments.get(indices.clone()), &dataset.step, segments);
        Ok(Self { dataset: Some((dataset, indices.start)), ..input })
    }

    pub fn from_memory(database: &TransactionDatabase, segment_name: Option<&str>) -> Result<Self> {
        let names = database.segments.as_ref().map_or(&[][..], |segments| &segments.names);
        let layout = SegmentLayout::new(&database.catalog, names, segment_name)?;
        let segments = match &database.segments {
            None => vec![layout.make_segment(database.transactions.clone())],
            Some(segments) => {
                let members =
                    JaggedArray::from_entries(names.len(), segments.indices.iter().map(|&it| it as usize).zip(0..));
                let select = |index: usize| layout.make_segment(database.transactions.select(&members[index]));
                layout.indices.clone().into_par_iter().map(select).collect()
            }
        };
        Ok(Self::new(database.catalog.clone(), names.get(layout.indices), &database.step, segments))
    }

    pub fn new(catalog: Catalog, names: Option<&[String]>, step: &Step, segments: Vec<Segment>) -> Self {
        let describe = |(index, segment): (usize, &Segment)| {
            basketry_storage::SegmentMetadata::new(
                names.map(|names| names[index].clone()),
                &catalog,
                segment.iterate_item_counts(),
            )
        };
        let described = segments.par_iter().enumerate().map(describe).collect();
        let metadata =
            ResultMetadata { catalog, segments: described, steps: vec![step.clone()], ..ResultMetadata::default() };
        Self { metadata, segments, dataset: None }
    }

    /// After [`LoadScope::CountsForShard`], loads what each segment needs.
    pub fn load_shard_transactions(&mut self, needs: &[ShardFilter]) -> Result<()> {
        let Some((dataset, first_index)) = &self.dataset else { return Ok(()) };
        let filter = |segment: usize, mut chunk: Transactions| {
            let index = segment.checked_sub(*first_index)?;
            self.segments.get(index)?.convert_to_local_ids(chunk.items.values_mut());
            Some(needs[index].apply(&chunk.items))
        };
        let chunks = dataset.scan(Projection::default(), filter)?.into_iter().skip(*first_index);
        for (segment, chunks) in self.segments.iter_mut().zip(chunks) {
            segment.transactions = JaggedArray::concat(chunks.into_iter().flatten().collect());
        }
        Ok(())
    }

    /// Returns the count of a segment's most frequent product, or of any item if products are not mined.
    pub fn max_product_count(&self, index: usize) -> u32 {
        let (segment, item) = (&self.segments[index], self.metadata.segments[index].popular_items.first());
        let count = item.map(|&item| segment.get_item_count(item)).filter(|&count| count > 0);
        count.or_else(|| segment.counts.iter().copied().max()).unwrap_or(0)
    }

    /// Returns the support count in each segment.
    pub fn resolve_supports(&self, support: &Support, default: DefaultSupport) -> Vec<u32> {
        let is_segmented = self.metadata.is_segmented();
        let resolve = |(index, segment): (usize, &Segment)| {
            support.resolve_count(default, segment.size(), self.max_product_count(index), is_segmented)
        };
        self.segments.iter().enumerate().map(resolve).collect()
    }

    /// Returns whether each item reaches the support in some segment.
    pub fn mark_frequent_items(&self, supports: &[u32]) -> Vec<bool> {
        let mut is_frequent = vec![false; self.metadata.catalog.items.len()];
        for (segment, &support) in self.segments.iter().zip(supports) {
            segment.iterate_item_counts().for_each(|(item, count)| is_frequent[item as usize] |= count >= support);
        }
        is_frequent
    }

    pub fn summarize_supports(&self, supports: &[u32]) -> SupportStatistics {
        SupportStatistics {
            min_supports: supports.to_vec(),
            transaction_counts: self.segments.iter().map(Segment::size).collect(),
            frequent_item_count: self.mark_frequent_items(supports).into_iter().filter(|&it| it).count(),
            item_count: self.metadata.catalog.items.len(),
        }
    }
}

pub struct SegmentLayout {
    /// The segments to load.
    pub indices: std::ops::Range<usize>,
    hierarchy: Arc<Hierarchy>,
    /// A segment with fewer entries than the catalog has items gets local IDs, unless it is the only one.
    min_dense_entry_count: usize,
}

impl SegmentLayout {
    pub fn new(catalog: &Catalog, names: &[String], segment_name: Option<&str>) -> Result<Self> {
        let index = segment_name.map(|name| find_segment(names, name)).transpose()?;
        Ok(Self {
            indices: index.map_or(0..names.len().max(1), |index| index as usize..index as usize + 1),
            hierarchy: Arc::new(Hierarchy::new(catalog.items.iter().map(|item| item.parent))),
            min_dense_entry_count: if names.len() > 1 { catalog.items.len() } else { 0 },
        })
    }

    pub fn make_segment(&self, transactions: Transactions) -> Segment {
        Segment::new(transactions, &self.hierarchy, self.min_dense_entry_count)
    }
}

pub fn validate_mining_limits(support: &Support, max_pattern_count: usize) -> Result<()> {
    ensure_parameter!(!support.list_thresholds().contains(&&Support::Count(0)), "support", 0, "expected 1 or more");
    ensure_parameter!(max_pattern_count > 0, "max-sets", 0, "expected 1 or more");
    Ok(())
}

pub fn validate_max_items(max_items: usize, min: usize) -> Result<()> {
    let max = basketry_core::MAX_ITEMSET_SIZE;
    ensure_parameter!((min..=max).contains(&max_items), "items", max_items, "expected {min} to {max}");
    Ok(())
}

/// Records the thresholds, and the support count that they gave in each segment.
pub fn record_support(step: Step, support: &Support, supports: &[u32]) -> Step {
    let (relative, others): (Vec<_>, Vec<_>) =
        support.list_thresholds().into_iter().partition(|it| matches!(it, Support::PercentOfMostFrequent(_)));
    step.with_setting("support", Vec::from_iter(others.iter().map(ToString::to_string)))
        .with_setting("pctsup", relative.first().map(ToString::to_string))
        .with_setting("absolute-support", supports)
}
