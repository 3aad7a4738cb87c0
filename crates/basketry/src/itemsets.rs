//! Mines frequent itemsets.

use std::sync::{Mutex, PoisonError};

use basketry_core::{
    Context, Error, Hierarchy, Location, MAX_ITEMSET_SIZE, ProgressEvent, Result, ensure_parameter, report_progress,
};
use basketry_mining::{
    ComplementCounter, DefaultSupport, ItemsetChunk, ItemsetEnumerator, ItemsetKind, ItemsetQuery, ItemsetSearch,
    LimitExceeded, Segment, Shard, ShardFilter, Support,
};
use basketry_storage::{
    Command, Coverage, FileKind, ItemsetBatchBuilder, ItemsetRows, SegmentItemsets, ShardMetadata, Step,
};
use rayon::prelude::*;

use crate::database::Database;
use crate::destination::{Destination, Format};
use crate::destination_checks::{ensure_not_source, validate_destination};
use crate::filters::{find_items, find_level};
use crate::itemset_hints::{ItemsetCounter, ItemsetStatistics, explain_exceeded_limit};
use crate::mining_input::{LoadScope, MiningInput, record_support, validate_max_items, validate_mining_limits};
use crate::outcome::Outcome;
use crate::output::Output;
use crate::result_table::ResultTable;

/// Options of [`mine_itemsets`].
#[derive(Clone)]
pub struct ItemsetOptions {
    /// The default is 5% of the most frequent product's count.
    pub min_support: Support,
    /// The size of the largest itemset. By default it is 4, and closed and maximal itemsets have any size up to 32.
    pub max_items: Option<usize>,
    /// Write only the itemsets of at least this size. Rules cannot be generated from such a table.
    pub min_items: usize,
    /// Mine only the items of this hierarchy level. `product` is the lowest.
    pub level: Option<String>,
    /// Use the highest support that gives at least this many itemsets of two or more items, or of `min_items`, in each segment.
    pub top: Option<usize>,
    /// Mine only what rules about any of these names or codes need. `*` is a wildcard.
    pub required_items: Vec<String>,
    /// All frequent itemsets, or only the closed or the maximal ones.
    pub kind: ItemsetKind,
    /// Mine only this segment.
    pub segment: Option<String>,
    /// Mine only this share of the search, from dmdbs on disk. `output` is then a directory of parts, or a file in it.
    pub shard: Option<Shard>,
    /// Fail rather than find more itemsets than this.
    pub max_itemset_count: usize,
    /// Whether to compute the warnings, which may take a further short search.
    pub warns: bool,
    /// Where the itemsets go.
    pub output: Destination,
}

impl Default for ItemsetOptions {
    fn default() -> Self {
        Self {
            min_support: Support::Default,
            max_items: None,
            min_items: 1,
            level: None,
            top: None,
            required_items: Vec::new(),
            kind: ItemsetKind::All,
            segment: None,
            shard: None,
            max_itemset_count: crate::DEFAULT_MAX_PATTERN_COUNT,
            warns: true,
            output: Destination::Memory,
        }
    }
}

impl ItemsetOptions {
    /// The default of `max_items` for all frequent itemsets.
    pub const DEFAULT_MAX_ITEMS: usize = 4;

    fn resolve_max_items(&self) -> usize {
        self.max_items.unwrap_or(if self.kind == ItemsetKind::All { Self::DEFAULT_MAX_ITEMS } else { MAX_ITEMSET_SIZE })
    }

    fn validate(&self, database: &Database) -> Result<()> {
        validate_mining_limits(&self.min_support, self.max_itemset_count)?;
        validate_max_items(self.max_items.unwrap_or(1), 1)?;
        let max_items = self.resolve_max_items();
        let is_in_range = (1..=max_items).contains(&self.min_items);
        ensure_parameter!(is_in_range, "min-items", self.min_items, "expected 1 to {max_items}, the value of --items");
        if let Some(top) = self.top {
            let hint =
                "it cannot go with --only maximal, whose number rises and falls with the support; give --support";
            ensure_parameter!(top > 0, "top", top, "expected 1 or more");
            ensure_parameter!(self.kind != ItemsetKind::Maximal, "top", top, "{hint}");
            ensure_parameter!(
                self.max_items != Some(1),
                "top",
                top,
                "it counts itemsets of two or more items; give --items 2 or more"
            );
            ensure_parameter!(
                top <= self.max_itemset_count,
                "top",
                top,
                "it exceeds --max-sets; lower the one or raise the other"
            );
            ensure_parameter!(
                self.shard.is_none(),
                "top",
                top,
                "it needs the whole search, which no --shard sees; give --support"
            );
        }
        if let Some(shard) = self.shard {
            ensure_parameter!(shard.index < shard.count, "shard", shard, "expected i/n with i from 1 to n");
            ensure_parameter!(
                !database.paths().is_empty(),
                "shard",
                shard,
                "shards read dmdbs on disk; write the database first"
            );
            ensure_parameter!(
                self.required_items.is_empty(),
                "shard",
                shard,
                "--with leaves too little to share; drop --shard"
            );
        }
        Ok(())
    }

    /// A shard writes one part of a directory.
    fn resolve_destination(&self, database: &Database) -> Result<Destination> {
        let Some(shard) = self.shard else { return Ok(self.output.clone()) };
        let format = self.output.format().filter(|_| self.output.path().is_some_and(|path| !path.is_dir()));
        let hint = "only Parquet can say which part of which run it is; with --shard, give --out a directory";
        let given = self.output.path().filter(|_| format.is_none_or(|format| format == Format::Parquet));
        let given = given.ok_or_else(|| Error::invalid_parameter("out", &self.output, hint))?;
        let path = if format.is_some() {
            given.into()
        } else {
            given.join(ShardMetadata::format_file_name(shard.index + 1, shard.count))
        };
        let is_in_input = database
            .paths()
            .iter()
            .any(|input| basketry_storage::is_within_directory(path.parent().unwrap_or(given), input));
        ensure_parameter!(!is_in_input, "out", given.display(), "it would change an input; choose another --out");
        Ok(Destination::File(path))
    }
}

/// Finds the itemsets that reach a minimum support, as `assoc` does.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let options = basketry::ItemsetOptions { top: Some(100), ..Default::default() };
/// let itemsets = basketry::mine_itemsets(&context, &database, &options)?;
/// assert!(itemsets.statistics.counts_by_size[1..].iter().sum::<u64>() >= 100);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn mine_itemsets(
    context: &Context,
    database: &Database,
    options: &ItemsetOptions,
) -> Result<Outcome<ResultTable, ItemsetStatistics>> {
    options.validate(database)?;
    let destination = options.resolve_destination(database)?;
    validate_destination(&destination, FileKind::Itemsets, database.paths())?;
    context.run(|| mine_to_destination(database, options, &destination))
}

/// Returns the transactions to search, the required items, and each segment's support.
fn load_input(database: &Database, options: &ItemsetOptions) -> Result<(MiningInput, Vec<u32>, Vec<u32>)> {
    let scope = options.shard.map_or(LoadScope::ITEMS, LoadScope::CountsForShard);
    let mut input = MiningInput::load(database, options.segment.as_deref(), scope)?;
    let required_items =
        find_items(&input.metadata.catalog, "with", &options.required_items, &format!("the items of {database}"))?;
    let default_support = if options.top.is_some() { DefaultSupport::Count(1) } else { DefaultSupport::ITEMSETS };
    let min_supports = input.resolve_supports(&options.min_support, default_support);
    if let Some(name) = &options.level {
        let (catalog, level) = (&input.metadata.catalog, find_level(&input.metadata.catalog, "level", name)?);
        input
            .segments
            .par_iter_mut()
            .for_each(|it| it.retain_items(|item| catalog.items[item as usize].level == level));
    }
    input.segments.par_iter_mut().for_each(|segment| segment.require_items(&required_items));
    Ok((input, required_items, min_supports))
}

/// Returns the lowest support that gives about `itemset_count` itemsets of two or more items, and whether it is so low
/// that a lower one would give mostly chance. With segments it is a percentage, chosen on the largest.
#[cfg(all(feature = "ingest", feature = "export"))]
pub(crate) fn choose_support(
    database: &Database,
    options: &ItemsetOptions,
    itemset_count: u64,
) -> Result<(Support, bool)> {
    options.validate(database)?;
    report_progress(ProgressEvent::Phase("Finding the support"));
    let ((input, required_items, _), flat) = (load_input(database, options)?, Hierarchy::default());
    let segment = input.segments.iter().max_by_key(|segment| segment.size()).expect("there is a segment");
    let (size, query) = (segment.size(), ItemsetQuery::new(1, options.resolve_max_items(), &flat));
    let min_support = (size / 100).clamp(2, 5).min(size).max(1);
    let query = segment.adapt_query(ItemsetQuery { required_items: &required_items, ..query }, min_support);
    let histogram =
        basketry_mining::build_support_histogram(&segment.transactions, &segment.counts, query, 2, itemset_count);
    let support = histogram.support_for_target().map_or(min_support, |support| support + 1);
    let percent = 100.0 * f64::from(support.min(size)) / f64::from(size);
    let percent = format!("{percent:.*}%", (2.0 - percent.log10().floor()) as usize).parse().ok();
    Ok((percent.filter(|_| input.segments.len() > 1).unwrap_or(Support::Count(support)), support == min_support))
}

fn mine_to_destination(
    database: &Database,
    options: &ItemsetOptions,
    destination: &Destination,
) -> Result<Outcome<ResultTable, ItemsetStatistics>> {
    let (mut input, required_items, min_supports) = load_input(database, options)?;
    let rejects_larger = options.kind != ItemsetKind::All && options.max_items.is_none();
    let max_items = options.resolve_max_items();
    let (flat, shard) = (Hierarchy::default(), options.shard.unwrap_or(Shard::UNSHARDED));
    let query = ItemsetQuery {
        kind: options.kind,
        rejects_larger,
        required_items: &required_items,
        shard,
        ..ItemsetQuery::new(1, max_items, &flat)
    };

    let kind_name = [(ItemsetKind::Closed, "closed"), (ItemsetKind::Maximal, "maximal")]
        .into_iter()
        .find(|it| it.0 == options.kind)
        .map(|it| it.1);
    // Without a size limit, the largest transaction bounds the item columns. A shard has not read its transactions yet.
    let item_column_count = if rejects_larger && options.shard.is_none() {
        let sizes = input.segments.iter().flat_map(|segment| segment.transactions.iter().map(<[u32]>::len));
        sizes.max().unwrap_or(0).clamp(ItemsetOptions::DEFAULT_MAX_ITEMS, MAX_ITEMSET_SIZE)
    } else {
        max_items
    };
    input.metadata.coverage = Coverage {
        max_items: item_column_count,
        min_items: Some(options.min_items).filter(|&size| size > 1),
        itemset_kind: kind_name.map(Into::into),
        required_items: required_items.clone(),
        has_no_pairs: options.shard.is_none() && input.segments.iter().all(Segment::has_no_pairs),
        ..Coverage::default()
    };
    let columns = ItemsetBatchBuilder::new(&input.metadata);
    let schema = columns.schema()?;
    ensure_not_source(destination, &schema, &input.metadata.steps)?;
    let output = if options.shard.is_some() { Output::create_part } else { Output::create }(destination, schema)?;

    let supports = raise_supports(&input, options, query, min_supports);
    if options.shard.is_some() {
        let needs = input
            .segments
            .iter()
            .zip(&supports)
            .map(|(it, &support)| ShardFilter::new(&it.counts, it.adapt_query(query, support)));
        input.load_shard_transactions(&Vec::from_iter(needs))?;
    }
    let limit = options.max_itemset_count as u64;
    let write_batch =
        |index, chunks: Vec<SegmentItemsets>| output.write_columns(index, columns.make_column_builder(&chunks));
    let counter = list_itemsets(&input, query, &supports, limit, write_batch)?
        .map_err(|exceeded| explain_exceeded_limit(exceeded, database, &input, query, &supports, limit))?;
    let statistics = counter.to_statistics(&input, &supports);
    let warns = options.warns && options.shard.is_none();
    let warnings = if warns { counter.list_warnings(&input, query, &supports, options.top) } else { Vec::new() };

    // The required items stay in the footer even if they are rare, as they mark what the file was mined for.
    let mut is_retained = input.mark_frequent_items(&supports);
    required_items.iter().for_each(|&item| is_retained[item as usize] = true);
    input.metadata.coverage.frequent_item_count = Some(statistics.support.frequent_item_count);
    input.metadata.retain_items(&is_retained);
    let step = Step::new(Command::Assoc)
        .with_setting("items", (!rejects_larger).then_some(max_items))
        .with_setting("min-items", input.metadata.coverage.min_items)
        .with_setting("level", options.level.clone())
        .with_setting("top", options.top)
        .with_setting("with", options.required_items.clone())
        .with_setting("only", kind_name)
        .with_setting("segment", options.segment.clone());
    let mut footer =
        input.metadata.build_footer(FileKind::Itemsets, record_support(step, &options.min_support, &supports));
    if let (Some(shard), Some((dataset, _))) = (options.shard, &input.dataset) {
        footer = ShardMetadata::attach_to_footer(footer, shard.index + 1, shard.count, dataset.fingerprint());
    }
    Ok(Outcome { value: ResultTable(output.finish(footer)?), statistics, warnings })
}

/// Returns the supports that `top` gives, if it is set.
fn raise_supports(input: &MiningInput, options: &ItemsetOptions, query: ItemsetQuery, floors: Vec<u32>) -> Vec<u32> {
    let Some(top) = options.top else { return floors };
    report_progress(ProgressEvent::Phase("Finding the support"));
    let find_highest = |(segment, floor): (&Segment, u32)| {
        let query = segment.adapt_query(query, floor);
        basketry_mining::build_support_histogram(
            &segment.transactions,
            &segment.counts,
            query,
            options.min_items.max(2),
            top as u64,
        )
        .support_for_target()
        .unwrap_or(floor)
    };
    input.segments.par_iter().zip(floors).map(find_highest).collect()
}

/// Passes numbered batches of itemsets to `write_batch`.
fn list_itemsets(
    input: &MiningInput,
    query: ItemsetQuery,
    supports: &[u32],
    limit: u64,
    write_batch: impl Fn(usize, Vec<SegmentItemsets>) -> Result<()> + Sync,
) -> Result<Result<ItemsetCounter, LimitExceeded>> {
    report_progress(ProgressEvent::Phase("Mining"));
    let queries = input.segments.par_iter().zip(supports).map(|(it, &support)| (it, it.adapt_query(query, support)));
    let searches: Vec<_> =
        queries.clone().map(|(it, query)| ItemsetSearch::new(&it.transactions, &it.counts, query)).collect();
    let min_items = input.metadata.coverage.min_items;
    let needs_subsets = !query.required_items.is_empty() && query.kind == ItemsetKind::All && min_items.is_none();
    let subset_counters: Vec<_> =
        queries.filter(|_| needs_subsets).map(|(it, query)| ComplementCounter::new(&it.transactions, query)).collect();

    let counter = Mutex::new(ItemsetCounter::new(searches.len()));
    let result = ItemsetEnumerator { searches: &searches, limit }.run(|index, mut chunks: Vec<ItemsetChunk>| {
        // A search starts with the number of its transactions. Only the first shard writes that row, with all counted.
        for chunk in chunks.iter_mut().filter(|chunk| chunk.itemsets.sizes() == [0]) {
            chunk.counts[0] = input.segments[chunk.search_index].size();
            if query.shard.index > 0 {
                *chunk = ItemsetChunk { search_index: chunk.search_index, ..ItemsetChunk::default() };
            }
        }
        min_items.into_iter().for_each(|size| chunks.iter_mut().for_each(|chunk| chunk.remove_smaller(size)));
        let count_subsets =
            |chunks: &[ItemsetChunk]| Some(subset_counters.get(chunks[0].search_index)?.count_complements(chunks));
        let subsets = Vec::from_iter(
            chunks.chunk_by(|first, second| first.search_index == second.search_index).filter_map(count_subsets),
        );
        if counter.lock().unwrap_or_else(PoisonError::into_inner).add_batch(&chunks, &subsets) > limit {
            return Err(Error::LimitExceeded {
                parameter: "max-sets",
                limit,
                location: Location::default(),
                message: String::new(),
            });
        }
        chunks.extend(subsets);
        chunks.sort_by_key(|chunk| chunk.search_index);
        let to_rows = |mut chunk: ItemsetChunk| {
            chunk
                .itemsets
                .columns_mut()
                .for_each(|column| input.segments[chunk.search_index].convert_to_catalog_ids(column));
            (chunk.search_index as u32, ItemsetRows { itemsets: chunk.itemsets, counts: chunk.counts })
        };
        write_batch(index, chunks.into_iter().map(to_rows).collect())
    });
    match result {
        Err(Error::LimitExceeded { .. }) => Ok(Err(LimitExceeded::PatternCount)),
        _ => Ok(result?.map(|()| counter.into_inner().unwrap_or_else(PoisonError::into_inner))),
    }
}
