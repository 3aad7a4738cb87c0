//! Summarizes a database, and counts its itemsets at several supports.

use std::cmp::Reverse;

use basketry_core::{Context, Hierarchy, ProgressEvent, Result, report_progress};
use basketry_mining::{
    DefaultSupport, ItemsetQuery, MAX_PROFILED_ITEMSET_COUNT, Support, SupportLevel, iterate_round_numbers,
};

use crate::database::{Database, DatabaseSize, read_key};
use crate::itemsets::ItemsetOptions;
use crate::mining_input::{MiningInput, validate_max_items};

/// Options of [`describe_transactions`].
#[derive(Clone, Debug)]
pub struct DescribeOptions {
    /// The number of items and of segments to list.
    pub top: usize,
    /// The size of the largest itemset to count.
    pub max_items: usize,
}

impl Default for DescribeOptions {
    fn default() -> Self {
        Self { top: 10, max_items: ItemsetOptions::DEFAULT_MAX_ITEMS }
    }
}

/// What a database holds. A transaction's size is its number of products.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Description {
    /// Its dimensions.
    pub size: DatabaseSize,
    /// The most frequent products, with their counts.
    pub top_items: Vec<(String, usize)>,
    /// The largest segments, with their numbers of transactions.
    pub top_segments: Vec<(String, usize)>,
    /// Inclusive ranges of transaction sizes, with the number of transactions in each.
    pub size_histogram: Vec<((usize, usize), usize)>,
    /// The median transaction size.
    pub median_size: usize,
    /// The mean transaction size.
    pub mean_size: f64,
    /// The five largest transactions.
    pub largest_transactions: Vec<LargeTransaction>,
    /// Descending supports, down to the first that gives too many itemsets to count.
    pub support_levels: Vec<SupportLevel>,
    /// The default support of [`crate::mine_itemsets`]. With segments, each has its own.
    pub default_support: Option<u32>,
    /// A support that is low enough to find something, and high enough to exclude most chance patterns.
    pub suggested_support: u32,
}

/// One of the largest transactions.
#[derive(Clone, Debug, serde::Serialize)]
pub struct LargeTransaction {
    /// Its number of products.
    pub size: usize,
    /// Each key column's name and value.
    pub key: Vec<(String, String)>,
    /// Its segment's name.
    pub segment: Option<String>,
}

/// Describes a database, as `dmdb describe` does.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let description = basketry::describe_transactions(&context, &database, &Default::default())?;
/// assert!(description.top_items[0].1 >= description.suggested_support as usize);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn describe_transactions(context: &Context, database: &Database, options: &DescribeOptions) -> Result<Description> {
    validate_max_items(options.max_items, 1)?;
    context.run(|| {
        let database = database.load(true)?;
        let items = &database.catalog.items;
        let count_products = |ids: &[u32]| ids.iter().filter(|&&id| items[id as usize].level == 0).count();
        let mut sizes = Vec::from_iter(database.transactions.items.iter().map(count_products));
        let to_large_transaction = |(index, size): (usize, usize)| {
            let segment = database.segments.as_ref().map(|it| it.names[it.indices[index] as usize].clone());
            Ok(LargeTransaction { size, key: read_key(&database, index)?, segment })
        };
        let largest = select_top(sizes.iter().copied().enumerate(), 5).into_iter().map(to_large_transaction);
        let largest_transactions = largest.collect::<Result<_>>()?;
        sizes.sort_unstable();

        report_progress(ProgressEvent::Phase("Counting itemsets"));
        let input = MiningInput::from_memory(&database, None)?;
        let default_support =
            database.segments.is_none().then(|| input.resolve_supports(&Support::Default, DefaultSupport::ITEMSETS)[0]);
        let flat = Hierarchy::default();
        let levels = basketry_mining::profile_supports(
            &input.segments,
            ItemsetQuery::new(1, options.max_items, &flat),
            items.len(),
            default_support,
        );
        let is_usable = |level: &&SupportLevel| {
            level.itemset_count.is_some_and(|count| count <= MAX_PROFILED_ITEMSET_COUNT / 10)
                && level.min_support as usize >= (sizes.len() / 10).min(10)
        };
        let products = items.iter().filter(|item| item.level == 0).map(|item| (item.name.clone(), item.count as usize));
        let segments = input.metadata.segments.iter().zip(&input.segments);
        let segments = segments.filter_map(|(named, segment)| Some((named.name.clone()?, segment.size() as usize)));
        Ok(Description {
            size: DatabaseSize::measure(&database),
            top_items: select_top(products, options.top),
            top_segments: select_top(segments, options.top),
            size_histogram: count_size_ranges(&sizes),
            median_size: sizes.get(sizes.len() / 2).copied().unwrap_or(0),
            mean_size: sizes.iter().sum::<usize>() as f64 / sizes.len() as f64,
            largest_transactions,
            suggested_support: levels.iter().rfind(is_usable).or(levels.first()).map_or(1, |level| level.min_support),
            support_levels: levels,
            default_support,
        })
    })
}

/// Ties keep their order.
fn select_top<T>(counts: impl Iterator<Item = (T, usize)>, top: usize) -> Vec<(T, usize)> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.truncate(top);
    counts
}

fn count_size_ranges(sorted_sizes: &[usize]) -> Vec<((usize, usize), usize)> {
    let (Some(&min), Some(&max)) = (sorted_sizes.first(), sorted_sizes.last()) else { return Vec::new() };
    let count_up_to = |bound: usize| sorted_sizes.partition_point(|&size| size <= bound);
    let bounds = Vec::from_iter([0].into_iter().chain(iterate_round_numbers().map(|bound| bound as usize)));
    let ranges =
        bounds.windows(2).map(|pair| (pair[0] + 1, pair[1].min(max))).filter(|&(low, high)| low <= high && high >= min);
    ranges.map(|(low, high)| ((low, high), count_up_to(high) - count_up_to(low - 1))).collect()
}
