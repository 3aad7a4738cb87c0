//! Mines itemsets, pairs and sequential patterns, and fits the recommender, on item IDs.
//!
//! Transactions are a [`basketry_core::JaggedArray`] of distinct item IDs, with fewer than 2³² entries in total.

mod bitset;
mod bundles;
mod comparison;
mod complements;
mod depth_first_search;
mod discovery;
mod enumeration;
mod expectation_bounds;
mod extension;
mod finding;
mod gram_matrix;
mod hypothesis;
mod item_counter;
mod item_counts;
mod itemset;
mod model_tuning;
mod null_model;
mod pairs;
mod projection;
mod purchase_history;
mod query;
mod search;
mod segment;
mod sequence_counter;
mod sequence_database;
mod sequential_patterns;
mod shard;
mod shard_filter;
mod sorted_join;
mod stratification;
mod stratified_database;
mod support;
mod support_histogram;
mod threshold_search;
mod tidset_index;
mod weight_matrix;

pub use comparison::{Change, compare_groups};
pub use complements::ComplementCounter;
pub use discovery::{TestSettings, discover};
pub use enumeration::{ItemsetChunk, ItemsetEnumerator};
pub use finding::Finding;
pub use hypothesis::Evidence;
pub use item_counts::count_items;
pub use itemset::count_subsets;
pub use model_tuning::{ModelSettings, ModelTrainer, hide_item, score_rank};
pub use null_model::{Margin, NullModel, StratifiedItemset};
pub use pairs::{PairCounter, PairScratch};
pub use purchase_history::{HistoryBlend, PurchaseHistory, Shopper};
pub use query::{ItemsetKind, ItemsetQuery, LimitExceeded};
pub use search::{ItemsetSearch, count_items_shared_by_largest};
pub use segment::{Segment, SegmentCounter};
pub use sequence_database::{SequenceDatabase, SequenceQuery};
pub use sequential_patterns::SequentialPatterns;
pub use shard::Shard;
pub use shard_filter::ShardFilter;
pub use stratification::{get_first_time, stratify};
pub use stratified_database::StratifiedDatabase;
pub use support::{DefaultSupport, Support};
pub use support_histogram::{SupportHistogram, build_support_histogram};
pub use threshold_search::{
    MAX_PROFILED_ITEMSET_COUNT, SupportLevel, find_oversized_transaction, find_support_within_limit,
    iterate_round_numbers, profile_supports,
};
pub use tidset_index::{Tidset, TidsetIndex};
pub use weight_matrix::{ScoreAccumulator, WeightMatrix};

#[cfg(test)]
mod discovery_tests;
#[cfg(test)]
mod model_tests;
#[cfg(test)]
mod tests;
