//! Counts the mined itemsets, and suggests thresholds where there are too few or too many.

use basketry_core::wording::{format_count, format_quantity};
use basketry_core::{Error, Location, MAX_ITEMSET_SIZE};
use basketry_mining::{ItemsetChunk, ItemsetKind, ItemsetQuery, LimitExceeded};

use crate::database::Database;
use crate::mining_input::{MiningInput, SupportStatistics};
use crate::outcome::Warning;

const MIN_RULE_COUNT: u64 = 10;
const MAX_RULE_COUNT: u64 = 10_000_000;
/// A lower support is suggested for this many itemsets of two or more items, and a higher one for this many rules.
const TARGET_ITEMSET_COUNT: u64 = 100;
const TARGET_RULE_COUNT: u64 = 1_000_000;

/// What [`crate::mine_itemsets`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct ItemsetStatistics {
    /// The support that it used.
    pub support: SupportStatistics,
    /// The number of itemsets of 1, 2, 3... items.
    pub counts_by_size: Vec<u64>,
    /// The number of further itemsets, without a required item, whose counts the rules need.
    pub subset_count: u64,
    /// The number of ways to split the itemsets into rules.
    pub possible_rule_count: u64,
    /// The number of transactions that were loaded, which for a shard are only those that it needs.
    pub loaded_transaction_count: usize,
}

pub struct ItemsetCounter {
    /// The number of itemsets by the binary logarithm of their support count, then by size.
    histogram: Vec<[u64; MAX_ITEMSET_SIZE + 1]>,
    /// Whether each segment has an itemset of two or more items.
    has_pairs: Vec<bool>,
    subset_count: u64,
}

impl ItemsetCounter {
    pub fn new(segment_count: usize) -> Self {
        Self { histogram: vec![[0; _]; u32::BITS as usize], has_pairs: vec![false; segment_count], subset_count: 0 }
    }

    /// Returns the number of itemsets so far, with the subsets.
    pub fn add_batch(&mut self, chunks: &[ItemsetChunk], subsets: &[ItemsetChunk]) -> u64 {
        for chunk in chunks {
            // Neighbours mostly fall in one bin, so they are counted together.
            let (mut sizes, mut counts) = (chunk.itemsets.sizes(), &chunk.counts[..]);
            while let (Some(&size), Some(count)) = (sizes.first(), counts.first()) {
                let exponent = count.max(&1).ilog2();
                let is_in_bin = |&(&other, count): &(&u8, &u32)| other == size && count.max(&1) >> exponent == 1;
                let length = sizes.iter().zip(counts).take_while(is_in_bin).count();
                self.histogram[exponent as usize][usize::from(size)] += length as u64;
                (sizes, counts) = (&sizes[length..], &counts[length..]);
            }
            self.has_pairs[chunk.search_index] |= chunk.itemsets.column(1).is_some();
        }
        self.subset_count += subsets.iter().map(|chunk| chunk.counts.len() as u64).sum::<u64>();
        self.count_by_size().iter().sum::<u64>() + self.subset_count
    }

    fn count_by_size(&self) -> Vec<u64> {
        let mut counts =
            Vec::from_iter((1..=MAX_ITEMSET_SIZE).map(|size| self.histogram.iter().map(|bins| bins[size]).sum()));
        counts.truncate(counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1));
        counts
    }

    /// Counts the splits of the itemsets whose support count is at least 2 to the power `exponent`.
    fn count_splits(&self, exponent: usize) -> u64 {
        let bins = self.histogram[exponent..].iter().flat_map(|bins| bins.iter().enumerate().skip(2));
        bins.map(|(size, count)| count.saturating_mul((1 << size) - 2)).fold(0, u64::saturating_add)
    }

    pub fn to_statistics(&self, input: &MiningInput, supports: &[u32]) -> ItemsetStatistics {
        ItemsetStatistics {
            support: input.summarize_supports(supports),
            counts_by_size: self.count_by_size(),
            subset_count: self.subset_count,
            possible_rule_count: self.count_splits(0),
            loaded_transaction_count: input.segments.iter().map(|segment| segment.transactions.len()).sum(),
        }
    }

    pub fn list_warnings(
        &self,
        input: &MiningInput,
        query: ItemsetQuery,
        supports: &[u32],
        top: Option<usize>,
    ) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if query.required_items.len() > 1 {
            let is_frequent = input.mark_frequent_items(supports);
            let items = query.required_items.iter().filter(|&&item| !is_frequent[item as usize]);
            let names = Vec::from_iter(items.map(|&item| input.metadata.catalog.name(item).to_owned()));
            warnings.extend((!names.is_empty()).then_some(Warning::InfrequentRequiredItems(names)));
        }
        let segments = input.metadata.segments.iter().zip(&self.has_pairs).filter(|(_, has_pairs)| !**has_pairs);
        let names = Vec::from_iter(segments.filter_map(|(segment, _)| segment.name.clone()));
        warnings.extend((!names.is_empty() && query.max_items > 1).then_some(Warning::SegmentsWithoutPairs(names)));
        let rule_count = self.count_splits(0);
        if let Some(top) = top {
            warnings.extend(
                (self.count_by_size().iter().skip(1).sum::<u64>() < top as u64).then_some(Warning::FewerThanTop(top)),
            );
        } else if rule_count > MAX_RULE_COUNT && query.kind == ItemsetKind::All {
            let mut levels = (0..self.histogram.len()).map(|exponent| (1 << exponent, self.count_splits(exponent)));
            let suggestion = levels.find(|&(_, count)| count <= TARGET_RULE_COUNT).filter(|&(_, count)| count > 0);
            warnings.push(Warning::TooManyRules { suggestion });
        } else if rule_count < MIN_RULE_COUNT && query.max_items > 1 {
            warnings.extend(suggest_lower_support(input, query, supports).into_iter().flatten());
        }
        warnings
    }
}

fn suggest_lower_support(input: &MiningInput, query: ItemsetQuery, supports: &[u32]) -> Option<Vec<Warning>> {
    let index = (0..input.segments.len()).max_by_key(|&index| input.segments[index].size())?;
    let (segment, support) = (&input.segments[index], supports[index]);
    let cause = match query.required_items.iter().map(|&item| segment.get_item_count(item)).max() {
        Some(count) => (count < support).then_some(Warning::NoFrequentRequiredItem(count)),
        None => Some(input.max_product_count(index)).filter(|&count| count < support).map(Warning::NoFrequentItem),
    };
    let query = segment.adapt_query(ItemsetQuery { kind: ItemsetKind::All, rejects_larger: false, ..query }, 1);
    let histogram = basketry_mining::build_support_histogram(
        &segment.transactions,
        &segment.counts,
        query,
        2,
        TARGET_ITEMSET_COUNT,
    );
    let hint = match histogram.support_for_target().unwrap_or(1) {
        _ if histogram.count_itemsets(1) == Some(0) => Warning::NoCooccurrence,
        lower if lower < support => Warning::SupportTooHigh { suggestion: Some(lower) },
        _ => return None,
    };
    Some(cause.into_iter().chain([hint]).collect())
}

/// Returns an error with a support that would fit, and with any huge transaction that is the cause.
pub fn explain_exceeded_limit(
    exceeded: LimitExceeded,
    database: &Database,
    input: &MiningInput,
    query: ItemsetQuery,
    supports: &[u32],
    limit: u64,
) -> Error {
    let describe =
        |size| format!("{} has {} items", database.find_key_by_size(size).unwrap_or_default(), format_count(size));
    if exceeded == LimitExceeded::ItemsetSize {
        let sizes = input.segments.iter().flat_map(|segment| segment.transactions.iter().map(<[u32]>::len));
        let message = format!(
            "a frequent itemset has more than the limit of {MAX_ITEMSET_SIZE} items at this support. Raise --support, give \
             --items N to judge among the itemsets of at most N items, or leave out large baskets with \
             `dmdb --max-basket N`: basket {}",
            describe(sizes.max().unwrap_or(0))
        );
        return Error::invalid_input(message).in_source(database);
    }
    let min_support = supports.iter().copied().min().unwrap_or(1);
    let support =
        basketry_mining::find_support_within_limit(&input.segments, ItemsetQuery { min_support, ..query }, limit);
    let mut message = format!(
        "there are more than {} at this support (--max-sets); --support {support} would fit",
        format_quantity(limit, "itemset")
    );
    let segments = input.segments.iter().zip(supports);
    let sizes = segments.filter_map(|(it, &support)| {
        basketry_mining::find_oversized_transaction(it, ItemsetQuery { min_support: support, ..query }, limit)
    });
    if let Some(size) = sizes.max() {
        let max_items =
            (2..query.max_items).rfind(|&max_items| basketry_mining::count_subsets(size, 1..=max_items) <= limit);
        message += &format!(
            ".\nBasket {}, enough to cause this{}: leave such baskets out with `dmdb --max-basket N`{}",
            describe(size),
            if min_support > 1 { " with others like it" } else { "" },
            max_items.map(|max_items| format!(", or try --items {max_items}")).unwrap_or_default()
        );
    }
    make_limit_error("max-sets", limit, database, message)
}

pub fn make_limit_error(parameter: &'static str, limit: u64, source: impl ToString, message: String) -> Error {
    Error::LimitExceeded {
        parameter,
        limit,
        location: Location { source: Some(source.to_string()), record: None },
        message,
    }
}
