//! Recounts rules on other transactions.

use basketry_core::{Context, JaggedArray, ProgressEvent, Result, Transactions, report_progress};
use basketry_mining::{NullModel, get_first_time, stratify};
use basketry_rules::{Measure, RankedRules, Recommender, RuleSource, RuleTable, SortKey, Trial};
use basketry_storage::{Command, FileKind, ResultMetadata, RulesFile};
use rayon::prelude::*;

use crate::columns::RuleColumnOptions;
use crate::database::Database;
use crate::destination::Destination;
use crate::destination_checks::{ensure_not_source, validate_destination};
use crate::filters::RuleFilters;
use crate::item_matching::{MatchedDatabase, list_popular_items};
use crate::list_builder::{ListBuilder, Scorer};
use crate::outcome::{FilterStatistics, Outcome};
use crate::result_table::ResultTable;
use crate::rule_reader::{RuleReader, SegmentRules};
use crate::rule_writer::RuleWriter;
use crate::trials::TrialRunner;

/// Options of [`evaluate_rules`].
#[derive(Clone)]
pub struct EvaluationOptions {
    /// Decides which item of each transaction is hidden for the hit rate.
    pub seed: u64,
    /// Whether to compute the [`EvaluationSummary`], which takes about as long as the recount.
    pub summarizes: bool,
    /// They may use the evaluation's own measures.
    pub filters: RuleFilters,
    /// The columns to write.
    pub columns: RuleColumnOptions,
    /// Where the rules go.
    pub output: Destination,
}

impl Default for EvaluationOptions {
    fn default() -> Self {
        let (filters, columns, output) = Default::default();
        Self { seed: 1, summarizes: true, filters, columns, output }
    }
}

/// What [`evaluate_rules`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct EvaluationStatistics {
    /// The number of transactions that the rules were recounted on.
    pub transaction_count: usize,
    /// Present if the options ask for it.
    pub summary: Option<EvaluationSummary>,
    /// The rules that were recounted, and what the filters removed.
    pub filters: FilterStatistics,
}

/// How well the rules hold. It covers every rule, since a filter on the new measures would select its own evidence.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct EvaluationSummary {
    /// The number of rules whose sides both occur.
    pub tested_count: u64,
    /// The number of the other rules.
    pub untested_count: u64,
    /// The median of the new lift over the old.
    pub median_lift_ratio: Option<f64>,
    /// The number of rules whose adjusted lift is above [`Self::MIN_ADJUSTED_LIFT`].
    pub confirmed_count: u64,
    /// The number of substitutes whose items both occur. The other fields leave them out.
    pub substitute_count: u64,
    /// The number of those whose adjusted lift is below the inverse of [`Self::MIN_ADJUSTED_LIFT`].
    pub confirmed_substitute_count: u64,
    /// Absent if no rule recommends a product, or no transaction has two.
    pub hit_rate: Option<HitRate>,
}

/// The outcome of hiding one product in each transaction of two or more, and recommending from the rest.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct HitRate {
    /// The number of transactions.
    pub trial_count: u64,
    /// The trials in which the rules, ranked by confidence, recommended the hidden product.
    pub rule_hit_count: u64,
    /// The trials in which the most frequent products included it.
    pub baseline_hit_count: u64,
}

impl HitRate {
    /// The number of items that a trial recommends.
    pub const LIST_LENGTH: usize = 10;
}

impl EvaluationSummary {
    /// An adjusted lift above this is more than transaction size explains.
    pub const MIN_ADJUSTED_LIFT: f64 = 1.1;
}

/// Recounts rules on a holdout or any other database and adds the results as columns, as `rulegen check` does.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let statistics = basketry::evaluate_rules(&context, &pairs, &database, &Default::default())?.statistics;
/// assert_eq!(statistics.summary.and_then(|summary| summary.median_lift_ratio), Some(1.0));
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn evaluate_rules(
    context: &Context,
    rules: &ResultTable,
    database: &Database,
    options: &EvaluationOptions,
) -> Result<Outcome<ResultTable, EvaluationStatistics>> {
    validate_destination(
        &options.output,
        FileKind::Rules,
        rules.path().into_iter().chain(database.paths().iter().map(AsRef::as_ref)),
    )?;
    let filters = &options.filters;
    filters.validate()?;
    context.run(|| {
        report_progress(ProgressEvent::Phase("Recounting rules"));
        let (mut file, mut warnings) = (RulesFile::open(rules.source()?)?, Vec::new());
        let matched = MatchedDatabase::load(database, false, file.metadata_mut(), filters)?;
        let metadata = file.metadata();
        let (segments, transactions) = matched.assign_transactions(metadata, filters)?;
        let reader = RuleReader { segments, file: &file };
        let has_values = matched.database.transactions.values.is_some();
        let is_written = |measure: &Measure| match measure.is_from_evaluation() {
            true => has_values || !measure.needs_values(),
            false => file.has_measure(measure.name),
        };
        let measures = Vec::from_iter(Measure::optional().chain(Measure::stored()).filter(is_written));
        let selection = filters.to_selection(metadata, |measure| measures.contains(&measure), &mut warnings)?;
        reader.validate_selection(&selection)?;
        let writer = RuleWriter::create(&options.output, metadata, &options.columns, &measures, &selection)?;
        ensure_not_source(&options.output, &*writer.batches.schema()?, [&matched.database.step])?;

        let mut tables = reader.read_tables(|_| true)?;
        tables
            .par_iter_mut()
            .enumerate()
            .for_each(|(index, table)| recount_table(table, metadata, &matched, &transactions[index]));
        let segments = reader.apply_selection(tables, &selection);
        let is_about_products = filters.selects_categories(&metadata.catalog)? != Some(true);
        let summary = options.summarizes.then(|| {
            let measured = segments.par_iter().enumerate().filter(|_| is_about_products);
            let runner = TrialRunner::new(&matched, metadata.catalog.items.len(), None, options.seed);
            let rates = measured.map(|(index, rules)| measure_hit_rate(rules, metadata, &runner, &transactions[index]));
            let (summary, rates) = rayon::join(|| summarize_lifts(&segments), || rates.collect::<Vec<_>>());
            let [trial_count, rule_hit_count, baseline_hit_count] =
                [0, 1, 2].map(|index| rates.iter().map(|it| it.0[index]).sum());
            let is_defined = trial_count > 0 && rates.iter().any(|it| it.1);
            EvaluationSummary {
                hit_rate: is_defined.then_some(HitRate { trial_count, rule_hit_count, baseline_hit_count }),
                ..summary
            }
        });
        let removals = writer.write_selected(&Vec::from_iter(segments.iter().map(SegmentRules::as_parts)))?;

        let name = database.paths().first().and_then(|path| path.file_name()).map(|name| name.to_string_lossy());
        let (value, filters) = writer.finish(
            file.into_metadata(),
            filters.to_step(Command::RulegenCheck).with_setting("dmdb", name),
            &removals,
            false,
        )?;
        Ok(Outcome {
            value,
            statistics: EvaluationStatistics { transaction_count: transactions.values().len(), summary, filters },
            warnings,
        })
    })
}

fn recount_table(table: &mut RuleTable, metadata: &ResultMetadata, matched: &MatchedDatabase, indices: &[usize]) {
    let Transactions { items: all_items, values: all_values, visits, .. } = &matched.database.transactions;
    let (mut transactions, mut values, mut items) = (JaggedArray::default(), Vec::new(), Vec::new());
    for chunk in indices.chunks(4096) {
        basketry_core::check_cancelled();
        for &index in chunk {
            matched.translate_items(all_items[index].iter().copied(), &mut items);
            transactions.push(items.iter().copied());
            let Some(all_values) = all_values else { continue };
            let start = values.len();
            values.resize(start + items.len(), 0.0);
            let entries = all_items[index].iter().zip(&all_values[all_items.range(index)]);
            for (item, value) in entries.filter_map(|(&item, value)| Some((matched.to_rule_item(item)?, value))) {
                values[start + items.partition_point(|&other| other < item)] += value;
            }
        }
    }
    let catalog = &matched.database.catalog;
    let list_products = |transaction: usize| matched.iterate_products(indices[transaction]);
    let get_time = visits.as_ref().map(|visits| |transaction: usize| get_first_time(visits, indices[transaction]));
    let strata = stratify((0..indices.len() as u32).collect(), |it| list_products(it).count(), get_time);
    let list_items = |product| catalog.ancestors(product).filter_map(|item| matched.to_rule_item(item));
    let null_model =
        NullModel::new(&strata, (catalog.items.len(), metadata.catalog.items.len()), list_products, list_items);
    let values = all_values.as_ref().map(|_| &values[..]);
    table.set_stored_measures(basketry_rules::compute_evaluation(table, &transactions, (&strata, &null_model), values));
}

/// Also returns whether any rule recommends a product.
fn measure_hit_rate(
    rules: &SegmentRules,
    metadata: &ResultMetadata,
    runner: &TrialRunner,
    transactions: &[usize],
) -> ([u64; 3], bool) {
    let is_product = |item: u32| metadata.catalog.items[item as usize].level == 0;
    let are_findings =
        rules.table.rules().first().is_some_and(|&rule| !Measure::KIND.compute(&rules.table.view(rule)).is_nan());
    let both_directions = are_findings.then(|| basketry_rules::add_converses(&rules.table));
    let table = both_directions.as_ref().unwrap_or(&rules.table);
    let applicable = table
        .rules()
        .par_iter()
        .copied()
        .filter(|&rule| matches!(*table.view(rule).consequent, [item] if is_product(item)));
    let ranked = RankedRules::sorted(table, applicable, SortKey::descending(Measure::CONF));
    let scorer = Scorer::Rules(table, Recommender::new(table, &ranked, is_product).with_substitutes(table));
    let [trials, baseline] = [(scorer, Vec::new()), (Scorer::None, list_popular_items(metadata, rules))]
        .map(|(scorer, items)| runner.run_trials(&ListBuilder::new(scorer, items, HitRate::LIST_LENGTH), transactions));
    let count_hits = |trials: &[Trial]| trials.iter().filter(|trial| trial.hit_index.is_some()).count() as u64;
    ([trials.len() as u64, count_hits(&trials), count_hits(&baseline)], !ranked.is_empty())
}

fn summarize_lifts(segments: &[SegmentRules]) -> EvaluationSummary {
    let (mut summary, mut ratios) = (EvaluationSummary::default(), Vec::new());
    for rule in segments
        .iter()
        .flat_map(|it| it.table.rules().iter().map(|&rule| it.table.view(rule)))
        .filter(|rule| !rule.is_singleton)
    {
        let adjusted_lift = Measure::ADJ_LIFT.compute(&rule);
        if basketry_rules::is_substitute(&rule) && !Measure::CHECK_LIFT.compute(&rule).is_nan() {
            summary.substitute_count += 1;
            summary.confirmed_substitute_count += u64::from(adjusted_lift * EvaluationSummary::MIN_ADJUSTED_LIFT < 1.0);
            continue;
        }
        let ratio = Measure::CHECK_LIFT.compute(&rule) / rule.counts.lift();
        if ratio.is_nan() {
            summary.untested_count += 1
        } else {
            ratios.push(ratio)
        }
        summary.confirmed_count += u64::from(adjusted_lift > EvaluationSummary::MIN_ADJUSTED_LIFT);
    }
    let median_lift_ratio = ratios.len().checked_sub(1).map(|last| {
        let [low, high] =
            [last / 2, last.div_ceil(2)].map(|index| *ratios.select_nth_unstable_by(index, f64::total_cmp).1);
        low.midpoint(high)
    });
    EvaluationSummary { tested_count: ratios.len() as u64, median_lift_ratio, ..summary }
}
