//! Finds the complements, substitutes and bundles that chance does not explain.

use std::collections::HashSet;

use basketry_core::{
    Context, FindingKind, Hierarchy, JaggedArray, ProgressEvent, Result, Transactions, report_progress,
};
use basketry_mining::{Finding, StratifiedDatabase};
use basketry_rules::{Measure, RankedRules, RemovalCounts, RuleTable, tabulate_findings};
use basketry_storage::{Command, FileKind, Projection, ResultMetadata};
use rayon::prelude::*;

use crate::columns::RuleColumnOptions;
use crate::database::Database;
use crate::destination::Destination;
use crate::destination_checks::validate_destination;
use crate::filters::RuleFilters;
use crate::mining_input::{LoadScope, MiningInput};
use crate::outcome::{FilterStatistics, Outcome, Warning};
use crate::result_table::ResultTable;
use crate::rule_reader::validate_finding_selection;
use crate::rule_writer::RuleWriter;
use crate::significance::{TestOptions, stratify_segments};

const HIGHLIGHT_COUNT: usize = 5;

/// Options of [`discover_associations`].
#[derive(Clone, Default)]
pub struct DiscoveryOptions {
    /// How strong and how certain a finding must be.
    pub test: TestOptions,
    /// They apply to each kind on its own. `segment` and `level` also narrow the search, and with it the correction.
    pub filters: RuleFilters,
    /// The columns to write.
    pub columns: RuleColumnOptions,
    /// Where the findings go.
    pub output: Destination,
}

/// What [`discover_associations`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct DiscoveryStatistics {
    /// The number of transactions.
    pub transaction_count: usize,
    /// The number of items that were tested in some segment: those in at least three transactions.
    pub item_count: usize,
    /// The number of named users, if the database has users.
    pub user_count: Option<usize>,
    /// Whether the null model held the period fixed.
    pub has_periods: bool,
    /// The number of findings of each of [`FindingKind::ALL`], before the filters.
    pub counts_by_kind: [usize; 3],
    /// Up to five of each kind that passed the filters and have mostly different items, the best first.
    pub highlights: Vec<Highlight>,
    /// What the filters removed.
    pub filters: FilterStatistics,
}

/// A finding by its items' names.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Highlight {
    /// Its kind.
    pub kind: FindingKind,
    /// Its segment, if the database has any.
    pub segment: Option<String>,
    /// The names of its items.
    pub items: Vec<String>,
    /// The number of transactions that contain them all.
    pub count: u32,
    /// The number that the null model expects.
    pub expected_count: f64,
}

/// One segment's findings of one kind.
struct FindingGroup<'a> {
    segment: u32,
    findings: &'a [Finding],
    table: RuleTable,
    selected: RankedRules,
}

/// Tests items against a null model that keeps transaction sizes and item counts, as `assoc discover` does.
///
/// It needs no support or confidence. The result is a table of rules, by segment, kind and descending score.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let findings = basketry::discover_associations(&context, &database, &Default::default())?;
/// let best = &findings.statistics.highlights[0];
/// assert!(best.kind == basketry::FindingKind::Complement && f64::from(best.count) > 1.2 * best.expected_count);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn discover_associations(
    context: &Context,
    database: &Database,
    options: &DiscoveryOptions,
) -> Result<Outcome<ResultTable, DiscoveryStatistics>> {
    validate_destination(&options.output, FileKind::Rules, database.paths())?;
    let (settings, filters) = (options.test.to_settings()?, &options.filters);
    filters.validate()?;
    context.run(|| {
        let mut input = MiningInput::load(database, filters.segment.as_deref(), LoadScope::Columns(Projection::ALL))?;
        let has_values = input.segments.iter().any(|segment| segment.values.is_some());
        let has_users = input.segments.iter().any(|segment| segment.users.is_some());
        let is_written = |it: &Measure| {
            it.is_from_discovery() && (has_values || !it.needs_values()) && (has_users || !it.needs_users())
        };
        let (measures, mut warnings) = (Vec::from_iter(Measure::stored().filter(is_written)), Vec::new());
        let selection = filters.to_selection(&input.metadata, |measure| measures.contains(&measure), &mut warnings)?;
        validate_finding_selection(&selection)?;

        report_progress(ProgressEvent::Phase("Testing associations"));
        let list_groups = |index: usize| JaggedArray::from_iter(std::iter::once(0..input.segments[index].size()));
        let (databases, user_count) = rayon::join(
            || stratify_segments(&input, filters.level.as_deref(), list_groups),
            || has_users.then(|| count_users(&input)),
        );
        let databases = databases?;
        let findings = basketry_mining::discover(&databases, settings);
        let findings = findings.ok_or_else(|| options.test.make_limit_error(database, "finding"))?;
        let mut is_tested = vec![false; input.metadata.catalog.items.len()];
        databases.iter().flat_map(StratifiedDatabase::list_items).for_each(|item| is_tested[item as usize] = true);
        drop(databases);

        let by_kind = findings
            .iter()
            .zip(0..)
            .flat_map(|(it, segment)| it.chunk_by(|a, b| a.kind == b.kind).map(move |it| (segment, it)));
        let select = |(segment, findings)| {
            let table = tabulate_findings(findings);
            FindingGroup { segment, findings, selected: RankedRules::select(&table, &selection), table }
        };
        let groups: Vec<_> = Vec::from_iter(by_kind).into_par_iter().map(select).collect();
        input.metadata.coverage.max_items =
            findings.iter().flatten().map(|it| it.antecedent.len() + 1).fold(2, usize::max);
        let writer = RuleWriter::create(&options.output, &input.metadata, &options.columns, &measures, &selection)?;
        let mut removals =
            Vec::from_iter((0..findings.len() as u32).map(|segment| (segment, RemovalCounts::default())));
        for (segment, removed) in
            writer.write_selected(&Vec::from_iter(groups.iter().map(|it| (it.segment, &it.table, &it.selected))))?
        {
            removals[segment as usize].1 = removed;
        }

        let hierarchy = Hierarchy::new(input.metadata.catalog.items.iter().map(|item| item.parent));
        let highlights =
            FindingKind::ALL.map(|kind| choose_highlights(&groups, kind, &input.metadata, &hierarchy)).concat();
        warnings.extend(
            (findings.iter().all(Vec::is_empty) && input.segments.iter().all(|it| it.has_no_pairs()))
                .then_some(Warning::NoCooccurrence),
        );
        input.metadata.retain_items(&is_tested);
        let step = filters
            .to_step(Command::AssocDiscover)
            .with_setting("alpha", settings.alpha)
            .with_setting("min-effect", settings.min_effect);
        let (value, filters) = writer.finish(input.metadata, step, &removals, false)?;
        let statistics = DiscoveryStatistics {
            transaction_count: input.segments.iter().map(|segment| segment.transactions.len()).sum(),
            item_count: is_tested.into_iter().filter(|&is_tested| is_tested).count(),
            user_count,
            has_periods: input.segments.iter().any(|segment| segment.visits.is_some()),
            counts_by_kind: FindingKind::ALL.map(|kind| findings.iter().flatten().filter(|it| it.kind == kind).count()),
            highlights,
            filters,
        };
        Ok(Outcome { value, statistics, warnings })
    })
}

fn count_users(input: &MiningInput) -> usize {
    let users = input.segments.iter().flat_map(|segment| segment.users.iter().flatten());
    users.filter(|&&user| user != Transactions::NO_USER).collect::<HashSet<_>>().len()
}

/// Takes each segment's best, then each one's second, and so on.
fn choose_highlights(
    groups: &[FindingGroup],
    kind: FindingKind,
    metadata: &ResultMetadata,
    hierarchy: &Hierarchy,
) -> Vec<Highlight> {
    let groups = groups.iter().filter(|group| group.findings[0].kind == kind);
    let mut ranked = Vec::from_iter(groups.flat_map(|group| {
        let findings = group.selected.iter().map(|rule| &group.findings[rule.row as usize]);
        findings.take(1000).enumerate().map(|(rank, finding)| (rank, group.segment, finding))
    }));
    ranked.sort_by(|first, second| {
        first.0.cmp(&second.0).then(second.2.evidence.score().total_cmp(&first.2.evidence.score()))
    });
    let (catalog, mut shown_items) = (&metadata.catalog, Vec::new());
    let to_highlight = |(_, segment, finding): (usize, u32, &Finding)| {
        let items = [&finding.antecedent[..], &[finding.consequent]].concat();
        let is_shown =
            |&&item: &&u32| shown_items.iter().any(|&shown| item == shown || hierarchy.are_related(item, shown));
        (2 * items.iter().filter(is_shown).count() < items.len()).then(|| {
            shown_items.extend(&items);
            Highlight {
                kind,
                segment: metadata.segments[segment as usize].name.clone(),
                items: items.iter().map(|&item| catalog.name(item).to_owned()).collect(),
                count: finding.counts.support_count,
                expected_count: finding.evidence.expected_count,
            }
        })
    };
    ranked.into_iter().filter_map(to_highlight).take(HIGHLIGHT_COUNT).collect()
}
