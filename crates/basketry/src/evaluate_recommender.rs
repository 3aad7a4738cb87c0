//! Scores rules and models on held-out transactions, beside baselines.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use basketry_core::{Context, Error, ProgressEvent, Result, Transactions, ensure_parameter, report_progress};
use basketry_mining::{HistoryBlend, WeightMatrix, score_rank};
use basketry_rules::{Trial, estimate_hit_rate};
use basketry_storage::columns::{build_batch, count_array, float_array};
use basketry_storage::{Command, FileKind, Footer, ResultMetadata, SegmentMetadata, Step};

use crate::database::Database;
use crate::destination_checks::{ensure_not_source, validate_destination};
use crate::filters::find_segment;
use crate::item_matching::MatchedDatabase;
use crate::list_builder::{ListBuilder, ModelScorer, Scorer};
use crate::loaded_recommender::{Content, LoadedRecommender, Recommender, find_history};
use crate::outcome::Outcome;
use crate::output::Output;
use crate::recommend::{Recipients, RecommendOptions};
use crate::result_table::ResultTable;
use crate::trials::TrialRunner;
use crate::user_history::UserHistory;

const BUY_AGAIN: HistoryBlend = HistoryBlend { weight: 1.0, half_life_days: 90.0 };

/// Options of [`evaluate_recommender`].
#[derive(Clone)]
pub struct AccuracyOptions {
    /// Decides which item of each transaction is hidden.
    pub seed: u64,
    /// How the lists are made. Its `output` is where the table goes.
    pub serving: RecommendOptions,
}

impl Default for AccuracyOptions {
    fn default() -> Self {
        Self { seed: crate::EvaluationOptions::default().seed, serving: RecommendOptions::default() }
    }
}

/// A row of the evaluation. The rates are percentages.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Accuracy {
    /// A file's path, or `(best sellers)` or `(buy again)`.
    pub name: String,
    /// The number of lists that held the hidden item.
    pub hit_count: u32,
    /// The same as a percentage of the trials.
    pub hit_rate: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// The normalized discounted cumulative gain, from 0 to 1.
    pub ndcg: f64,
    /// The share of the test's products that were in some list.
    pub coverage: f64,
}

/// What [`evaluate_recommender`] measured.
#[derive(Clone, Debug, serde::Serialize)]
pub struct AccuracyStatistics {
    /// The number of transactions with two or more products.
    pub trial_count: usize,
    /// The length of each list.
    pub list_length: usize,
    /// If there are users, the number of transactions that came from the history.
    pub history_count: Option<usize>,
    /// The recommenders in order, and then the baselines.
    pub accuracies: Vec<Accuracy>,
}

/// Hides one product in each transaction, and counts how often each recommender lists it, as `rulegen evaluate` does.
///
/// It fails if it can tell that a recommender has learnt from these transactions.
///
/// ```
/// let (context, mut options) = (basketry::Context::default(), basketry::EncodeOptions::new("customer", "product"));
/// options.holdout = Some(basketry::Percent::from_integer(20));
/// let database = basketry::encode_transactions(&context, basketry::Input::path("../../data/groceries.csv"), &options)?.value;
/// let model = basketry::fit_recommender(&context, &database, &Default::default())?.value;
/// let test = database.holdout().unwrap();
/// let rows = basketry::evaluate_recommender(&context, &[(&model).into()], test, &Default::default())?.statistics.accuracies;
/// assert!(rows[0].hit_rate > rows[1].hit_rate);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn evaluate_recommender(
    context: &Context,
    recommenders: &[Recommender],
    database: &Database,
    AccuracyOptions { seed, serving }: &AccuracyOptions,
) -> Result<Outcome<ResultTable, AccuracyStatistics>> {
    ensure_parameter!(!recommenders.is_empty(), "", "", "give at least one table of rules or one model");
    let paths =
        recommenders.iter().filter_map(|it| it.table().path()).chain(database.paths().iter().map(AsRef::as_ref));
    validate_destination(&serving.output, FileKind::Evaluation, paths.chain(serving.list_history_paths()))?;
    context.run(|| {
        report_progress(ProgressEvent::Phase("Evaluating"));
        let (mut accuracies, mut baselines, mut warnings, mut steps) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut statistics =
            AccuracyStatistics { trial_count: 0, list_length: 0, history_count: None, accuracies: Vec::new() };
        for (index, &recommender) in recommenders.iter().enumerate() {
            let loaded = LoadedRecommender::load(recommender, Recipients::Transactions(database), serving)?;
            let noun = if matches!(loaded.content, Content::Model(_)) { "model" } else { "rules" };
            let name = recommender
                .table()
                .path()
                .map_or_else(|| format!("{noun} {}", index + 1), |it| it.display().to_string());
            let test = Test::new(&loaded, *seed)?;
            test.ensure_held_out(&name, database)?;
            accuracies.push(test.measure_builders(&name, &loaded.create_builders(serving)));
            if index == 0 {
                let create_builder = |index| ListBuilder {
                    is_new_only: serving.is_new_only,
                    ..ListBuilder::new(Scorer::None, loaded.list_popular_items(index), loaded.list_length())
                };
                let builders = Vec::from_iter((0..loaded.recipients.segments.len()).map(create_builder));
                if builders.iter().any(|builder| !builder.popular_items.is_empty()) {
                    baselines.push(test.measure_builders("(best sellers)", &builders));
                }
                if test.matched.database.transactions.users.is_some() {
                    let (accuracy, history_count) = test.measure_buy_again(database, serving)?;
                    baselines.extend((!serving.is_new_only).then_some(accuracy));
                    statistics.history_count = Some(history_count);
                }
                (statistics.trial_count, statistics.list_length) = (test.transactions.len(), loaded.list_length());
                let step = serving
                    .record_settings(serving.filters.to_step(Command::RulegenEvaluate))
                    .with_setting("seed", *seed);
                steps.extend([test.matched.database.step.clone(), step]);
            }
            let new_warnings = Vec::from_iter(loaded.warnings.iter().filter(|it| !warnings.contains(*it)).cloned());
            warnings.extend(new_warnings);
        }
        statistics.accuracies = [accuracies, baselines].concat();
        let batch = build_accuracy_batch(&statistics)?;
        ensure_not_source(&serving.output, &batch.schema(), &steps)?;
        let output = Output::create(&serving.output, batch.schema())?;
        output.write(0, batch)?;
        Ok(Outcome {
            value: ResultTable(output.finish(Footer::new(FileKind::Evaluation, steps))?),
            statistics,
            warnings,
        })
    })
}

/// The test transactions, as one recommender sees them.
struct Test<'a> {
    loaded: &'a LoadedRecommender,
    matched: &'a MatchedDatabase,
    /// Those of the selected segment that have two products. They are the same for every recommender.
    transactions: Vec<usize>,
    seed: u64,
}

impl<'a> Test<'a> {
    fn new(loaded: &'a LoadedRecommender, seed: u64) -> Result<Self> {
        let (matched, filters) =
            (loaded.recipients.database.as_ref().expect("the recipients are a database"), &loaded.filters);
        let level = filters.level.as_deref().unwrap_or_default();
        let message = "the hidden items are products; to test categories, encode with that column as --target";
        ensure_parameter!(
            filters.selects_categories(&loaded.metadata.catalog)? != Some(true),
            "level",
            level,
            "{message}"
        );
        let mut transactions = Vec::from_iter(
            (0..matched.database.transactions.len()).filter(|&it| matched.iterate_products(it).count() > 1),
        );
        if let (Some(segments), Some(name)) = (&matched.database.segments, &filters.segment) {
            let selected = find_segment(&segments.names, name)?;
            transactions.retain(|&it| segments.indices[it] == selected);
        }
        ensure_parameter!(!transactions.is_empty(), "baskets", "", "no basket has two products, so none can be hidden");
        Ok(Self { loaded, matched, transactions, seed })
    }

    fn ensure_held_out(&self, name: &str, database: &Database) -> Result<()> {
        let test = &self.matched.database;
        let overlaps = match (&self.loaded.content, self.loaded.metadata.steps.first()) {
            (_, None) => false,
            (Content::Model(model), _) => model.0.training_sample.overlaps(test)?,
            (Content::Rules { segments, .. }, Some(step)) => {
                let rules = segments
                    .iter()
                    .filter_map(|it| Some(basketry_rules::RuleSource::view(&it.table, *it.table.rules().first()?)));
                let counts = Vec::from_iter(rules.map(|rule| rule.counts.total as usize));
                let has_same_size = self.loaded.recipients.transactions.iter().any(|it| counts.contains(&it.len()));
                share_transactions(step, &test.step, has_same_size)
            }
        };
        let hint = "encode with `dmdb --holdout 20%`, learn from NAME.dmdb and evaluate on NAME.holdout.dmdb";
        let error = || {
            Error::invalid_input(format!(
                "{name} has learnt from some of these baskets, which would flatter it; {hint}"
            ))
        };
        if overlaps { Err(error().in_source(database)) } else { Ok(()) }
    }

    /// A transaction in a segment that has no builder is a miss.
    fn measure_builders(&self, name: &str, builders: &[ListBuilder]) -> Accuracy {
        let LoadedRecommender { metadata, history, recipients, .. } = self.loaded;
        let runner = TrialRunner::new(self.matched, metadata.catalog.items.len(), history.as_ref(), self.seed);
        let mut trials = Vec::from_iter(
            builders
                .iter()
                .zip(recipients.transactions.iter())
                .flat_map(|(builder, it)| runner.run_trials(builder, it)),
        );
        trials.resize(self.transactions.len(), Trial { user: Transactions::NO_USER, hit_index: None });
        summarize_trials(name, &trials, &runner)
    }

    /// It knows every item of the history, where rules know only the frequent ones. Also returns the history's size.
    fn measure_buy_again(&self, database: &Database, options: &RecommendOptions) -> Result<(Accuracy, usize)> {
        let test = &self.matched.database;
        let earlier = find_history(Recipients::Transactions(database), Some(test), options)?;
        let known = earlier.as_ref().map_or(Ok(test.clone()), |it| it.load(false))?;
        let (catalog, segments) = (known.catalog.clone(), vec![SegmentMetadata::default()]);
        let mut metadata = ResultMetadata {
            catalog,
            segments,
            steps: vec![known.step.clone(), Step::new(Command::AssocFit)],
            ..Default::default()
        };
        let filters = options.filters.keep_item_filters();
        let matched = MatchedDatabase::load(database, true, &mut metadata, &filters)?;
        let history = UserHistory::load(earlier.as_ref(), Some(test), &metadata)?;
        let selection = filters.to_selection(&metadata, |_| false, &mut Vec::new())?;
        let scorer = ModelScorer { weights: &WeightMatrix::default(), blend: BUY_AGAIN, filters: &selection.filters };
        let runner = TrialRunner::new(&matched, metadata.catalog.items.len(), Some(&history), self.seed);
        let trials = runner.run_trials(
            &ListBuilder::new(Scorer::Model(scorer), Vec::new(), self.loaded.list_length()),
            &self.transactions,
        );
        Ok((summarize_trials("(buy again)", &trials, &runner), history.earlier_count))
    }
}

/// Rules record only how their database was encoded. A file of one name may hold another month, so its size must agree too.
fn share_transactions(training: &Step, test: &Step, has_same_size: bool) -> bool {
    let agree = |flags: &[&str]| flags.iter().all(|&flag| training.settings.get(flag) == test.settings.get(flag));
    let is_split = |step: &Step| ["holdout", "holdout-after"].iter().any(|&flag| step.settings.contains_key(flag));
    match agree(&["holdout", "holdout-after", "seed", "user"]) {
        _ if !agree(&["files", "sheet", "where"]) => false,
        true => agree(&["held-out"]) && has_same_size,
        // One side is the whole file, or they are random samples that were drawn apart.
        false => is_split(training) != is_split(test) || training.settings.contains_key("holdout"),
    }
}

fn summarize_trials(name: &str, trials: &[Trial], runner: &TrialRunner) -> Accuracy {
    let (hits, [hit_rate, low, high]) =
        (trials.iter().filter_map(|it| it.hit_index), estimate_hit_rate(trials).map(|it| 100.0 * it));
    let ndcg = hits.clone().map(score_rank).fold(0.0, |sum, gain| sum + gain) / trials.len() as f64;
    Accuracy {
        name: name.into(),
        hit_count: hits.count() as u32,
        hit_rate,
        interval: [low, high],
        ndcg,
        coverage: 100.0 * runner.measure_coverage(),
    }
}

fn build_accuracy_batch(
    AccuracyStatistics { trial_count, accuracies: rows, .. }: &AccuracyStatistics,
) -> Result<RecordBatch> {
    let build_floats = |get: fn(&Accuracy) -> f64| Arc::new(float_array(rows.iter().map(get).collect())) as ArrayRef;
    build_batch([
        ("RECOMMENDER", Arc::new(StringArray::from_iter_values(rows.iter().map(|it| &it.name))) as ArrayRef),
        ("BASKETS", count_array(rows.iter().map(|_| *trial_count as u32))),
        ("HITS", count_array(rows.iter().map(|it| it.hit_count))),
        ("HIT_RATE", build_floats(|it| it.hit_rate)),
        ("HIT_RATE_LOW", build_floats(|it| it.interval[0])),
        ("HIT_RATE_HIGH", build_floats(|it| it.interval[1])),
        ("NDCG", build_floats(|it| it.ndcg)),
        ("COVERAGE", build_floats(|it| it.coverage)),
    ])
}
