//! Generates association rules from frequent itemsets.

use basketry_core::wording::format_quantity;
use basketry_core::{
    Context, Error, MAX_ITEMSET_SIZE, Percent, ProgressEvent, Result, ResultExt, bail, ensure_parameter,
    find_lower_bound, report_progress,
};
use basketry_rules::{
    Inconsistency, ItemsetHistogram, ItemsetTrie, Measure, RankedRules, RuleGenerator, RulePruner, RuleSource,
    Thresholds,
};
use basketry_storage::{Command, FileKind, ItemsetRows, ItemsetsFile, ResultMetadata, TableSource};
use rayon::prelude::*;

use crate::columns::RuleColumnOptions;
use crate::destination::Destination;
use crate::destination_checks::validate_destination;
use crate::filters::RuleFilters;
use crate::itemset_hints::make_limit_error;
use crate::outcome::{FilterStatistics, Outcome, Warning};
use crate::result_table::ResultTable;
use crate::rule_reader::explain_inconsistency;
use crate::rule_writer::RuleWriter;

/// Options of [`generate_rules`].
#[derive(Clone)]
pub struct RuleOptions {
    /// Also write a row for each single item, as SAS does.
    pub includes_singletons: bool,
    /// Fail rather than examine more candidate rules than this.
    pub max_rule_count: usize,
    /// See [`Self::default_filters`].
    pub filters: RuleFilters,
    /// The columns to write.
    pub columns: RuleColumnOptions,
    /// Where the rules go.
    pub output: Destination,
}

impl Default for RuleOptions {
    fn default() -> Self {
        let (includes_singletons, filters, columns, output) = Default::default();
        Self { includes_singletons, max_rule_count: 200_000_000, filters, columns, output }
    }
}

impl RuleOptions {
    /// Returns what applies where `filters` has `None`: a confidence of 10%, sorted by lift.
    pub fn default_filters() -> RuleFilters {
        RuleFilters { min_confidence: Some(Percent::from_integer(10)), ..RuleFilters::sorted_by(Measure::LIFT) }
    }
}

/// What [`generate_rules`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct RuleStatistics {
    /// The number of itemsets that were read.
    pub itemset_count: usize,
    /// The number of rules in the result.
    pub rule_count: u64,
    /// The minimum confidence that applied.
    pub min_confidence: Percent,
    /// The candidates that reached that confidence, and what the filters removed.
    pub filters: FilterStatistics,
}

/// Splits every itemset in every way into an antecedent and a consequent, as `rulegen` does.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let options = basketry::ItemsetOptions { top: Some(100), ..Default::default() };
/// let itemsets = basketry::mine_itemsets(&context, &database, &options)?.value;
/// let mut options = basketry::RuleOptions::default();
/// options.filters.top = Some(5);
/// assert_eq!(basketry::generate_rules(&context, &itemsets, &options)?.statistics.rule_count, 5);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn generate_rules(
    context: &Context,
    itemsets: &ResultTable,
    options: &RuleOptions,
) -> Result<Outcome<ResultTable, RuleStatistics>> {
    validate_destination(&options.output, FileKind::Rules, itemsets.path())?;
    ensure_parameter!(options.max_rule_count > 0, "max-rules", 0, "expected 1 or more");
    let filters = options.filters.with_defaults(RuleOptions::default_filters())?;
    let (source, limit) = (itemsets.source()?, options.max_rule_count as u64);
    let to_limit_error = |hint: String| {
        let message = format!("there are more than {} (--max-rules); {hint} would fit", format_quantity(limit, "rule"));
        Err(make_limit_error("max-rules", limit, source, message))
    };
    context.run(|| {
        report_progress(ProgressEvent::Phase("Making rules"));
        check_limit_before_loading(source, &filters, limit)?.map_or(Ok(()), to_limit_error)?;
        let ItemsetsFile { metadata, segments: rows } = ItemsetsFile::read(source)?;
        ensure_all_itemsets(&metadata).in_source(source)?;
        let (segments, mut warnings) = (filters.select_segments(&metadata)?, Vec::new());
        let selection = filters.to_selection(&metadata, |_| false, &mut warnings)?;
        let writer = RuleWriter::create(&options.output, &metadata, &options.columns, &[], &selection)?;

        let rows =
            rows.into_par_iter().enumerate().filter(|(index, _)| segments.binary_search(&(*index as u32)).is_ok());
        let generators: Vec<_> =
            rows.map(|(index, rows)| link_itemsets(rows, &metadata, index as u32, options)).collect();
        let generators = generators.into_iter().collect::<Result<Vec<_>>>().in_source(source)?;
        check_limit(&generators, selection.thresholds, limit).map_or(Ok(()), to_limit_error)?;
        let indexed = segments.iter().copied().zip(&generators);
        let removals = if selection.is_streamable() {
            writer
                .write_streams(&Vec::from_iter(indexed.map(|(index, it)| (index, RulePruner::new(it, &selection)))))?
        } else {
            let selected: Vec<_> =
                generators.par_iter().map(|generator| RankedRules::select(generator, &selection)).collect();
            writer.write_selected(&Vec::from_iter(
                indexed.zip(&selected).map(|((index, it), selected)| (index, it, selected)),
            ))?
        };

        warnings.extend(removals.iter().all(|(_, removed)| removed.examined == 0).then(|| {
            match max_rule_count(&generators, Thresholds::default()) {
                0 if metadata.coverage.max_items == 1 => Warning::OnlySingleItems,
                0 if metadata.coverage.has_no_pairs => Warning::NoCooccurrence,
                0 => Warning::SupportTooHigh { suggestion: None },
                _ => Warning::ConfidenceTooHigh,
            }
        }));
        let step = filters
            .to_step(Command::Rulegen)
            .with_setting("singletons", options.includes_singletons)
            .with_setting("measures", options.columns.measures.clone());
        let (value, filters) = writer.finish(metadata, step, &removals, false)?;
        let itemset_count = generators.iter().map(|generator| generator.itemsets().node_count() - 1).sum();
        let statistics = RuleStatistics {
            itemset_count,
            rule_count: filters.kept_count,
            min_confidence: selection.thresholds.min_confidence,
            filters,
        };
        Ok(Outcome { value, statistics, warnings })
    })
}

fn ensure_all_itemsets(metadata: &ResultMetadata) -> Result<()> {
    if let Some(size) = metadata.coverage.min_items {
        bail!(
            "it lacks the itemsets of fewer than {size} items, whose counts rules need; run assoc without --min-items, and give rulegen --range set_size={size}.."
        );
    }
    let Some(kind) = &metadata.coverage.itemset_kind else { return Ok(()) };
    bail!("it holds only {kind} itemsets, and rules need the counts of their subsets too; run assoc without --only")
}

fn link_itemsets(
    ItemsetRows { itemsets, counts }: ItemsetRows,
    metadata: &ResultMetadata,
    segment: u32,
    options: &RuleOptions,
) -> Result<RuleGenerator> {
    let total_row = itemsets.iter().position(<[u32]>::is_empty);
    let hint = "it lacks the row of SET_SIZE 0, whose COUNT is the number of baskets; keep that row";
    let transaction_count = counts[total_row.ok_or_else(|| Error::invalid_input(hint))?];
    let explain = |inconsistency| explain_inconsistency(inconsistency, metadata, segment);
    if let Some((_, itemset)) =
        counts.iter().zip(itemsets.iter()).find(|(count, itemset)| **count == 0 && !itemset.is_empty())
    {
        return Err(explain(Inconsistency::ImpossibleCount(itemset.to_vec())));
    }
    let (table, _) = ItemsetTrie::new(&itemsets, |row| counts[row], transaction_count).map_err(explain)?;
    drop(itemsets);
    let required_items = &metadata.coverage.required_items;
    let gives_rules = |items: &[u32]| {
        (items.len() > 1 || options.includes_singletons)
            && (required_items.is_empty() || items.iter().any(|item| required_items.binary_search(item).is_ok()))
    };
    RuleGenerator::new(table, gives_rules).map_err(explain)
}

fn max_rule_count(generators: &[RuleGenerator], thresholds: Thresholds) -> u64 {
    generators.iter().map(|generator| generator.max_rule_count(thresholds)).fold(0, u64::saturating_add)
}

/// Returns thresholds that would fit, if the sizes and counts of a large table's itemsets prove that it exceeds `limit`.
fn check_limit_before_loading(source: &TableSource, filters: &RuleFilters, limit: u64) -> Result<Option<String>> {
    const MIN_ROW_COUNT: u64 = 4_000_000;
    // Loading the table reports any error in it.
    let Ok(Some((metadata, mut entries))) = ItemsetsFile::read_histogram(source, MIN_ROW_COUNT) else {
        return Ok(None);
    };
    ensure_all_itemsets(&metadata).in_source(source)?;
    let to_histogram = |index: u32| {
        ItemsetHistogram::new(
            std::mem::take(&mut entries[index as usize]),
            !metadata.coverage.required_items.is_empty(),
        )
    };
    let histograms = Vec::from_iter(filters.select_segments(&metadata)?.into_iter().map(to_histogram));
    let fits =
        |count: &dyn Fn(&ItemsetHistogram) -> u64| histograms.iter().map(count).fold(0, u64::saturating_add) <= limit;
    if fits(&|histogram| histogram.min_rule_count(filters.thresholds())) {
        return Ok(None);
    }
    let support = find_lower_bound(1, |support| fits(&|histogram| histogram.count_splits(support, MAX_ITEMSET_SIZE)));
    let max_size = (2..MAX_ITEMSET_SIZE).rfind(|&max_size| fits(&|histogram| histogram.count_splits(1, max_size)));
    Ok(Some(format!(
        "`assoc --support {support}`{}",
        max_size.map(|size| format!(" or `assoc --items {size}`")).unwrap_or_default()
    )))
}

/// Returns a threshold that would fit, if there are more than `limit` rules. Counting them needs no memory.
fn check_limit(generators: &[RuleGenerator], thresholds: Thresholds, limit: u64) -> Option<String> {
    let fits = |thresholds| {
        max_rule_count(generators, thresholds) <= limit
            || basketry_rules::count_rules_up_to(generators, thresholds, u64::MAX, limit).is_some()
    };
    if fits(thresholds) {
        return None;
    }
    let confidences =
        [50, 90, 100].map(Percent::from_integer).into_iter().filter(|&min_conf| min_conf > thresholds.min_confidence);
    let stricter = confidences
        .map(|min_conf| (format!("--minconf {min_conf}"), Thresholds { min_confidence: min_conf, ..thresholds }));
    let mut hints =
        [("--max-rhs 1".to_owned(), Thresholds { max_consequent_size: 1, ..thresholds })].into_iter().chain(stricter);
    hints.find(|(_, thresholds)| fits(*thresholds)).map(|(hint, _)| hint).or_else(|| {
        // Below the lowest count of some segment, a support would add itemsets that are not here to be counted.
        let find_min_count =
            |it: &RuleGenerator| (1..it.itemsets().node_count() as u32).map(|id| it.itemsets().count(id)).min();
        let fits = |support| generators.iter().map(|generator| generator.count_rules_at(support)).sum::<u64>() <= limit;
        Some(format!(
            "`assoc --support {}`",
            find_lower_bound(generators.iter().filter_map(find_min_count).max().unwrap_or(1), fits)
        ))
    })
}
