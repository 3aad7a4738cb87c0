//! Finds supports that give a usable number of itemsets.

use std::cmp::Reverse;

use crate::{ItemsetKind, ItemsetQuery, Segment, build_support_histogram};

/// A support profile counts itemsets up to here, which takes about as long as mining at a good support.
pub const MAX_PROFILED_ITEMSET_COUNT: u64 = 1_000_000;
/// Closed itemsets are counted one by one, so only up to here.
const MAX_COUNTED_CLOSED_ITEMSETS: u64 = 1_000_000;

/// What one minimum support gives.
#[derive(Clone, Debug, serde::Serialize)]
pub struct SupportLevel {
    /// The support count.
    pub min_support: u32,
    /// The number of items that reach it in some segment.
    pub frequent_item_count: usize,
    /// The number of itemsets in all segments, or `None` if it is a million or more.
    pub itemset_count: Option<u64>,
}

/// Returns 1, 2, 5, 10, 20, 50 and so on.
pub fn iterate_round_numbers() -> impl Iterator<Item = u32> {
    (0..9).flat_map(|exponent| [1, 2, 5].map(|digit| digit * 10_u32.pow(exponent)))
}

/// Returns descending levels at the round supports and `extra_support`, down to the first with too many itemsets.
pub fn profile_supports(
    segments: &[Segment],
    query: ItemsetQuery,
    item_count: usize,
    extra_support: Option<u32>,
) -> Vec<SupportLevel> {
    let mut max_counts = vec![0; item_count];
    for (item, count) in segments.iter().flat_map(Segment::iterate_item_counts) {
        max_counts[item as usize] = count.max(max_counts[item as usize]);
    }
    let mut supports = Vec::from_iter(iterate_round_numbers().chain(extra_support));
    supports.sort_unstable_by_key(|&support| Reverse(support));
    supports.dedup();
    let to_level = |min_support| {
        let frequent_item_count = max_counts.iter().filter(|&&count| count >= min_support).count();
        (frequent_item_count > 0).then_some(SupportLevel { min_support, frequent_item_count, itemset_count: Some(0) })
    };
    let mut levels = Vec::from_iter(supports.into_iter().filter_map(to_level));
    for segment in segments {
        let Some(lowest) = levels.iter().rfind(|level| level.itemset_count.is_some()) else { break };
        let query = segment.adapt_query(query, lowest.min_support);
        let histogram =
            build_support_histogram(&segment.transactions, &segment.counts, query, 1, MAX_PROFILED_ITEMSET_COUNT);
        for SupportLevel { min_support, itemset_count, .. } in &mut levels {
            let total = itemset_count.and_then(|total| Some(total + histogram.count_itemsets(*min_support)?));
            *itemset_count = total.filter(|&total| total < MAX_PROFILED_ITEMSET_COUNT);
        }
    }
    levels.truncate(levels.iter().take_while(|level| level.itemset_count.is_some()).count() + 1);
    levels
}

/// Returns a support, from the query's up, at which all segments together give at most `limit` itemsets.
pub fn find_support_within_limit(segments: &[Segment], query: ItemsetQuery, limit: u64) -> u32 {
    // There are no more maximal itemsets than closed ones. All itemsets are quick to count and err on the safe side,
    // but without a size limit they outnumber the closed ones by too much.
    let counts_closed =
        query.kind != ItemsetKind::All && (limit <= MAX_COUNTED_CLOSED_ITEMSETS || query.rejects_larger);
    let (only, limit) = if counts_closed {
        (ItemsetKind::Closed, limit.min(MAX_COUNTED_CLOSED_ITEMSETS))
    } else {
        (ItemsetKind::All, limit)
    };
    // Each itemset with a required item brings at most one subset.
    let limit = limit / if query.required_items.is_empty() { 1 } else { 2 };
    let count = |it: &Segment| {
        build_support_histogram(
            &it.transactions,
            &it.counts,
            it.adapt_query(ItemsetQuery { kind: only, ..query }, query.min_support),
            1,
            limit + 1,
        )
    };
    let histograms = Vec::from_iter(segments.iter().map(count));
    let sum_counts =
        |support| histograms.iter().map(|histogram| histogram.count_itemsets(support)).sum::<Option<u64>>();
    basketry_core::find_lower_bound(query.min_support, |support| {
        sum_counts(support).is_some_and(|total| total <= limit)
    })
}

/// Returns the largest transaction's size, if it is an outlier and the largest few alone imply more than `limit` itemsets.
pub fn find_oversized_transaction(segment: &Segment, query: ItemsetQuery, limit: u64) -> Option<usize> {
    let transactions = &segment.transactions;
    let shared_count = crate::count_items_shared_by_largest(transactions, query.min_support, &segment.hierarchy);
    let size = transactions.iter().map(<[u32]>::len).max()?;
    let is_outlier = transactions.len() < 10 || size * transactions.len() > 4 * transactions.values().len();
    (is_outlier && crate::count_subsets(shared_count, 1..=query.max_items) > limit).then_some(size)
}
