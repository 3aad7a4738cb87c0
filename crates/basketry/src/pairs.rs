//! Finds each item's best co-occurring items.

use basketry_core::wording::format_quantity;
use basketry_core::{Context, Error, Percent, ProgressEvent, Result, report_progress};
use basketry_mining::{DefaultSupport, Segment, Support};
use basketry_rules::{Measure, PairRules, RuleSource, Selection, TopPairStream};
use basketry_storage::{Command, FileKind};
use rayon::prelude::*;

use crate::columns::RuleColumnOptions;
use crate::database::Database;
use crate::destination::Destination;
use crate::destination_checks::validate_destination;
use crate::filters::RuleFilters;
use crate::itemset_hints::make_limit_error;
use crate::mining_input::{LoadScope, MiningInput, SupportStatistics, record_support, validate_mining_limits};
use crate::outcome::{FilterStatistics, Outcome, Warning};
use crate::result_table::ResultTable;
use crate::rule_writer::RuleWriter;

/// Below this support the highest lifts are mostly chance.
const MIN_SUPPORT_FOR_LIFT: u32 = 10;

/// Options of [`mine_pairs`].
#[derive(Clone)]
pub struct PairOptions {
    /// The default is 2 transactions.
    pub min_support: Support,
    /// Fail if the thresholds, `per_antecedent` and `top` leave more pairs than this.
    pub max_pair_count: usize,
    /// See [`Self::default_filters`]. The order ranks each item's pairs.
    pub filters: RuleFilters,
    /// The columns to write.
    pub columns: RuleColumnOptions,
    /// Where the rules go.
    pub output: Destination,
}

impl Default for PairOptions {
    fn default() -> Self {
        let (min_support, filters, columns, output) = Default::default();
        Self { min_support, max_pair_count: crate::DEFAULT_MAX_PATTERN_COUNT, filters, columns, output }
    }
}

impl PairOptions {
    /// Returns what applies where `filters` has `None`: the 50 most confident pairs of each item.
    pub fn default_filters() -> RuleFilters {
        RuleFilters {
            min_confidence: Some(Percent::from_integer(0)),
            per_antecedent: Some(50),
            ..RuleFilters::sorted_by(Measure::CONF)
        }
    }
}

/// What [`mine_pairs`] or [`crate::mine_sequences`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct MiningStatistics {
    /// The support that it used.
    pub support: SupportStatistics,
    /// The patterns that were found, and those that were kept.
    pub filters: FilterStatistics,
}

/// Finds the best rules between two items for each item, as `assoc pairs` does. It never holds all pairs.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let mut options = basketry::PairOptions::default();
/// options.filters.per_antecedent = Some(1);
/// let statistics = basketry::mine_pairs(&context, &database, &options)?.statistics;
/// assert_eq!(statistics.filters.kept_count, statistics.support.frequent_item_count as u64);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn mine_pairs(
    context: &Context,
    database: &Database,
    options: &PairOptions,
) -> Result<Outcome<ResultTable, MiningStatistics>> {
    validate_destination(&options.output, FileKind::Rules, database.paths())?;
    validate_mining_limits(&options.min_support, options.max_pair_count)?;
    let filters = options.filters.with_defaults(PairOptions::default_filters())?;
    let hint = "partners are ranked, so it needs a measure such as conf or lift";
    let sort = filters.sort().ok_or_else(|| Error::invalid_parameter("sort", "none", hint))?;
    context.run(|| {
        let mut input = MiningInput::load(database, filters.segment.as_deref(), LoadScope::ITEMS)?;
        let supports = input.resolve_supports(&options.min_support, DefaultSupport::PAIRS);
        let (support, mut warnings) = (input.summarize_supports(&supports), Vec::new());
        let coverage = &mut input.metadata.coverage;
        (coverage.max_items, coverage.frequent_item_count) = (2, Some(support.frequent_item_count));
        coverage.has_no_pairs = input.segments.iter().all(Segment::has_no_pairs);
        let selection = filters.to_selection(&input.metadata, |_| false, &mut warnings)?;
        let sort_column = Vec::from_iter(Measure::optional().filter(|&measure| measure == sort.measure));
        let writer = RuleWriter::create(&options.output, &input.metadata, &options.columns, &sort_column, &selection)?;

        report_progress(ProgressEvent::Phase("Counting pairs"));
        let transactions =
            Vec::from_iter(input.segments.iter_mut().map(|segment| std::mem::take(&mut segment.transactions)));
        let sources =
            transactions.into_par_iter().zip(&input.segments).zip(&supports).map(|((transactions, it), &support)| {
                PairRules::new(&transactions, &it.counts, support, &it.hierarchy, it.catalog_ids.as_deref())
            });
        let sources: Vec<_> = sources.collect();
        ensure_within_limit(options.max_pair_count as u64, database, &sources, &supports, &selection)?;
        let streams = (0..).zip(&sources).map(|(index, source)| Some((index, TopPairStream::new(source, &selection)?)));
        let removals = if let Some(streams) = streams.collect::<Option<Vec<_>>>() {
            writer.write_streams(&streams)?
        } else {
            let selected: Vec<_> = sources.par_iter().map(|source| source.select(&selection)).collect();
            writer.write_selected(&Vec::from_iter(
                (0..).zip(&sources).zip(&selected).map(|((index, source), it)| (index, source, it)),
            ))?
        };
        drop(sources);

        if input.metadata.coverage.has_no_pairs {
            warnings.push(Warning::NoCooccurrence);
        } else if removals.iter().all(|(_, removed)| removed.examined == 0) {
            let max_count = (0..supports.len()).map(|index| input.max_product_count(index)).max().unwrap_or(0);
            warnings.extend([Warning::NoFrequentItem(max_count), Warning::SupportTooHigh { suggestion: None }]);
        } else if sort.measure == Measure::LIFT && supports.iter().any(|&support| support < MIN_SUPPORT_FOR_LIFT) {
            warnings.push(Warning::LiftAtLowSupport(MIN_SUPPORT_FOR_LIFT));
        }
        input.metadata.retain_items(&input.mark_frequent_items(&supports));
        let step = record_support(filters.to_step(Command::AssocPairs), &options.min_support, &supports);
        let (value, filters) = writer.finish(input.metadata, step, &removals, false)?;
        Ok(Outcome { value, statistics: MiningStatistics { support, filters }, warnings })
    })
}

fn ensure_within_limit(
    limit: u64,
    database: &Database,
    sources: &[PairRules],
    supports: &[u32],
    selection: &Selection,
) -> Result<()> {
    let per_item = selection.per_antecedent.map_or(u64::MAX, |count| count as u64);
    let item_count: u64 = sources.iter().map(|source| source.task_count() as u64).sum();
    let top = selection.top.map_or(u64::MAX, |top| top.saturating_mul(sources.len()) as u64);
    if top.min(item_count.saturating_mul(per_item.min(item_count))) <= limit
        || basketry_rules::count_rules_up_to(sources, selection.thresholds, per_item, limit).is_some()
    {
        return Ok(());
    }
    let hint = if limit >= item_count {
        format!("--per-item {}", limit / item_count)
    } else {
        let count_pairs = |source: &PairRules, support| {
            let item_count = source.itemsets().single_items().filter(|&(_, count)| count >= support).count() as u64;
            item_count * per_item.min(item_count.saturating_sub(1))
        };
        let fits = |support| sources.iter().map(|source| count_pairs(source, support)).sum::<u64>() <= limit;
        format!("--support {}", basketry_core::find_lower_bound(supports.iter().copied().max().unwrap_or(1), fits))
    };
    let message =
        format!("there are more than {} to keep (--max-sets); {hint} would fit", format_quantity(limit, "pair"));
    Err(make_limit_error("max-sets", limit, database, message))
}
