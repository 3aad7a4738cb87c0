//! Runs every stage, from a sales file to a report.

use std::path::PathBuf;

use basketry_core::{Context, Error, Result, ResultExt, check_cancelled};
use basketry_ingest::{EncodeOptions, Inference, InferenceScope, Input};
use basketry_mining::Support;
use basketry_storage::StagedDirectory;

use crate::analysis_directory::{AnalysisPaths, ensure_replaceable};
use crate::database::Database;
use crate::destination::Destination;
use crate::destination_checks::ensure_not_input;
use crate::discover::{DiscoveryOptions, DiscoveryStatistics, discover_associations};
use crate::encode::{EncodeStatistics, encode_inferred};
use crate::generate::{RuleOptions, RuleStatistics, generate_rules};
use crate::itemset_hints::ItemsetStatistics;
use crate::itemsets::{ItemsetOptions, choose_support, mine_itemsets};
use crate::outcome::{Outcome, Warning};
use crate::report::{ReportOptions, write_report};
use crate::result_table::ResultTable;

/// The support is chosen for the first of these numbers of itemsets that gives `MIN_RULE_COUNT` rules.
const ITEMSET_COUNTS: [u64; 3] = [4_000, 40_000, 400_000];
const MIN_RULE_COUNT: u64 = 500;

/// Options of [`analyze_input`]. The stages' own outputs are ignored.
#[derive(Clone, Default)]
pub struct AnalysisOptions {
    /// Its `label`, `user`, `visit`, `quantity` and `value` are inferred too. An empty string turns one off.
    pub encoding: EncodeOptions,
    /// For the findings.
    pub discovery: DiscoveryOptions,
    /// Without a support, one is chosen that gives thousands of rules.
    pub itemsets: ItemsetOptions,
    /// For the rules.
    pub rules: RuleOptions,
    /// The directory to write, whole or not at all. If `None`, the results stay in memory.
    pub output: Option<PathBuf>,
}

/// The results of every stage.
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The transactions.
    pub database: Database,
    /// Complements, substitutes and bundles.
    pub findings: ResultTable,
    /// The frequent itemsets.
    pub itemsets: ResultTable,
    /// Their rules.
    pub rules: ResultTable,
    /// The report's HTML.
    pub report: String,
}

/// What [`analyze_input`] chose and counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct AnalysisStatistics {
    /// With the inferred flags.
    pub encoding: EncodeStatistics,
    /// With the leading findings.
    pub discovery: DiscoveryStatistics,
    /// With the support count.
    pub itemsets: ItemsetStatistics,
    /// With the number of rules.
    pub rules: RuleStatistics,
    /// The support as a flag's value, unless the options gave one.
    pub chosen_support: Option<String>,
    /// What was written.
    pub paths: Option<AnalysisPaths>,
}

/// Infers how to read an input, and makes its findings, itemsets, rules and report, as `dmdb mine` does.
///
/// ```
/// let input = basketry::Input::path("../../data/groceries.csv");
/// let analysis = basketry::analyze_input(&Default::default(), input, &Default::default())?;
/// assert!(analysis.statistics.discovery.user_count.is_some() && analysis.value.report.contains("tortillas"));
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn analyze_input(
    context: &Context,
    input: Input,
    options: &AnalysisOptions,
) -> Result<Outcome<Analysis, AnalysisStatistics>> {
    let Some(directory) = &options.output else { return context.run(|| run_stages(context, &input, options, None)) };
    ensure_not_input(directory, input.as_paths().iter().chain(&options.encoding.lookup))?;
    ensure_replaceable(directory)?;
    context.run(|| {
        let staged = StagedDirectory::create(directory)?;
        let mut outcome =
            run_stages(context, &input, options, Some(AnalysisPaths::new(staged.path(), input.as_paths())))?;
        check_cancelled();
        ensure_replaceable(directory)?;
        staged.commit().with_prefix(|| format!("cannot write {}", directory.display()))?;
        let (paths, Analysis { findings, itemsets, rules, .. }) =
            (AnalysisPaths::new(directory, input.as_paths()), &mut outcome.value);
        [*findings, *itemsets, *rules] = [&paths.findings, &paths.itemsets, &paths.rules].map(ResultTable::from_path);
        outcome.statistics.paths = Some(paths);
        Ok(outcome)
    })
}

fn run_stages(
    context: &Context,
    input: &Input,
    options: &AnalysisOptions,
    paths: Option<AnalysisPaths>,
) -> Result<Outcome<Analysis, AnalysisStatistics>> {
    let to_destination = |select: fn(&AnalysisPaths) -> &PathBuf| {
        paths.as_ref().map_or(Destination::Memory, |it| Destination::File(select(it).clone()))
    };
    options.rules.filters.validate()?;
    let encoded = encode_with_details(
        input,
        &EncodeOptions { output: paths.as_ref().map(|it| it.database.clone()), ..options.encoding.clone() },
    )?;
    let database = &encoded.value;
    let discovery_options = DiscoveryOptions { output: to_destination(|it| &it.findings), ..options.discovery.clone() };
    let findings = discover_associations(context, database, &discovery_options)?;

    let mut itemset_options = ItemsetOptions { output: to_destination(|it| &it.itemsets), ..options.itemsets.clone() };
    let rule_options = RuleOptions { output: to_destination(|it| &it.rules), ..options.rules.clone() };
    let chooses_support = options.itemsets.min_support.list_thresholds().is_empty() && options.itemsets.top.is_none();
    let mut itemset_counts = ITEMSET_COUNTS.into_iter().peekable();
    let (itemsets, rules) = loop {
        let mut is_final = true;
        if let Some(itemset_count) = itemset_counts.next().filter(|_| chooses_support) {
            (itemset_options.min_support, is_final) = choose_support(database, &options.itemsets, itemset_count)?;
        }
        let itemsets = mine_itemsets(context, database, &itemset_options)?;
        let rules = generate_rules(context, &itemsets.value, &rule_options)?;
        if is_final || itemset_counts.peek().is_none() || rules.statistics.filters.examined_count >= MIN_RULE_COUNT {
            break (itemsets, rules);
        }
    };

    let report_options = ReportOptions {
        findings: Some(findings.value.clone()),
        output: paths.map(|it| it.report),
        ..ReportOptions::default()
    };
    let report = write_report(context, &rules.value, &report_options)?;
    let mut warnings = [encoded.warnings, findings.warnings, itemsets.warnings, rules.warnings].concat();
    warnings.dedup();
    let statistics = AnalysisStatistics {
        encoding: encoded.statistics,
        discovery: findings.statistics,
        itemsets: itemsets.statistics,
        rules: rules.statistics,
        chosen_support: chooses_support.then(|| Support::to_string(&itemset_options.min_support)),
        paths: None,
    };
    let value = Analysis {
        database: encoded.value,
        findings: findings.value,
        itemsets: itemsets.value,
        rules: rules.value,
        report: report.value,
    };
    Ok(Outcome { value, statistics, warnings })
}

/// A sample cannot show that a user, a date or a value is valid in every row. The transactions do not depend on these,
/// so one that fails is left out.
fn encode_with_details(input: &Input, given: &EncodeOptions) -> Result<Outcome<Database, EncodeStatistics>> {
    let mut inference = basketry_ingest::infer_options(input, given, InferenceScope::Analysis)?;
    input.enable_replay()?;
    let mut warnings = Vec::new();
    loop {
        let error = match encode_inferred(input, inference.clone()) {
            Ok(outcome) => return Ok(Outcome { warnings: [warnings, outcome.warnings].concat(), ..outcome }),
            Err(error @ Error::InvalidInput { .. }) if input.is_replayable() => error,
            Err(error) => return Err(error),
        };
        let Inference { mut options, interpretation } = inference;
        let cause = error.to_string().lines().next().unwrap_or_default().to_owned();
        let is_wide =
            options.layout.is_some_and(|layout| layout != basketry_ingest::Layout::Long) && options.target.is_none();
        let details = [("user", &mut options.user), ("visit", &mut options.visit), ("value", &mut options.value)];
        let find_flag = |name: &str| {
            interpretation.flags.iter().find(|flag| flag.name == name && cause.contains(&format!("--{name}")))
        };
        let Some((flag, detail)) =
            details.into_iter().find_map(|(name, detail)| Some((find_flag(name)?.clone(), detail)))
        else {
            return Err(error);
        };
        options.ignore.extend(detail.take().filter(|_| is_wide));
        warnings.push(Warning::UnusableColumn { flag, cause });
        inference = Inference::new(given, options, interpretation.meaning);
    }
}
