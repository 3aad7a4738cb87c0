//! Writes one offline HTML page of findings, rules or changes.

use std::io::Write;
use std::path::{Path, PathBuf};

use basketry_core::{Context, ProgressEvent, Result, ResultExt, ensure, ensure_parameter, report_progress};
use basketry_export::Report;
use basketry_rules::{Filter, Measure, Predicate, Selection, SortKey};
use basketry_storage::{Command, FileKind, RulesFile, StagedFile, Step, TableSource};

use crate::destination_checks::ensure_not_input;
use crate::filters::RuleFilters;
use crate::outcome::{FilterStatistics, Outcome, Warning};
use crate::report_rules::RuleChooser;
use crate::result_table::ResultTable;
use crate::rule_batches::view_rule;
use crate::rule_reader::RuleReader;
use crate::rule_writer::summarize_removals;

const DEFAULT_RULE_COUNT: usize = 20_000;
/// Fewer rules are held by default where they have many measures, so that the page stays under 10 MB.
const DEFAULT_CELL_COUNT: usize = 200_000;
const BASIC_COLUMNS: [&str; 5] = ["COUNT", "SUPPORT", "CONF", "EXP_CONF", "LIFT"];

/// Options of [`write_report`].
#[derive(Clone, Debug, Default)]
pub struct ReportOptions {
    /// By default the page ranks rules as the table is sorted, or else by score or lift. `top` is the number that it
    /// holds for all segments together, 20,000 by default.
    pub filters: RuleFilters,
    /// Findings of the same data, with which a page of rules opens. Of the filters, only `segment` applies to them.
    pub findings: Option<ResultTable>,
    /// The file to write (`--out`). If `None`, the page is only returned.
    pub output: Option<PathBuf>,
}

/// What [`write_report`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct ReportStatistics {
    /// Whether the table holds the changes that a comparison found.
    pub are_changes: bool,
    /// The number of rules in the input.
    pub input_count: u64,
    /// The number that pass the filters.
    pub passing_count: u64,
    /// The number that the page holds.
    pub written_count: u64,
    /// What the filters removed.
    pub filters: FilterStatistics,
}

/// Returns a page of findings, rules or changes that works offline, as `rulegen report` does.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// assert!(basketry::write_report(&context, &pairs, &Default::default())?.value.contains("limes"));
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn write_report(
    context: &Context,
    table: &ResultTable,
    options: &ReportOptions,
) -> Result<Outcome<String, ReportStatistics>> {
    if let Some(path) = &options.output {
        let is_html =
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
        ensure_parameter!(
            is_html,
            "out",
            path.display(),
            "end the name with .html; `rulegen show --out` writes other formats"
        );
        ensure_not_input(path, table.path().into_iter().chain(options.findings.iter().flat_map(ResultTable::path)))?;
    }
    options.filters.validate()?;
    context.run(|| {
        report_progress(ProgressEvent::Phase("Reading rules"));
        let (source, mut warnings) = (table.source()?, Vec::new());
        let staged = options.output.as_deref().map(StagedFile::create).transpose()?;
        let mut report =
            Report::new(&table.path().and_then(Path::file_name).unwrap_or("your data".as_ref()).to_string_lossy());
        if let Some(findings) = &options.findings {
            let source = findings.source()?;
            let file = RulesFile::open(source)?;
            ensure_parameter!(
                file.has_measure(Measure::KIND.name),
                "findings",
                source,
                "it holds no findings; `assoc discover` writes them"
            );
            let filters = RuleFilters { segment: options.filters.segment.clone(), ..RuleFilters::default() };
            add_rules(&mut report, &file, &filters, 2, &mut warnings)?;
        }
        let statistics = match source.read_footer().filter(|footer| footer.kind == FileKind::Changes) {
            Some(footer) => add_changes(&mut report, source, &footer.steps, options)?,
            None => add_rules(&mut report, &RulesFile::open(source)?, &options.filters, 1, &mut warnings)?,
        };
        let value = report.render();
        if let Some((staged, path)) = staged.zip(options.output.as_ref()) {
            let written = staged.clone_file().and_then(|mut file| file.write_all(value.as_bytes())).convert_error();
            written.and_then(|()| staged.commit()).with_prefix(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Outcome { value, statistics, warnings })
    })
}

/// The default number of rules is divided by `divisor`.
fn add_rules(
    report: &mut Report,
    file: &RulesFile,
    filters: &RuleFilters,
    divisor: usize,
    warnings: &mut Vec<Warning>,
) -> Result<ReportStatistics> {
    let (top, filters, metadata) = (filters.top, RuleFilters { top: None, ..filters.clone() }, file.metadata());
    let reader = RuleReader { segments: filters.select_segments(metadata)?, file };
    let requested = filters.to_selection(metadata, |measure| file.has_measure(measure.name), warnings)?;
    let order = requested.sort.unwrap_or_else(|| find_stored_order(file));
    let used_measures = Vec::from_iter(reader.list_measures().into_iter().chain(requested.measures()));
    let extras =
        Vec::from_iter(Measure::optional().chain(Measure::stored()).filter(|measure| used_measures.contains(measure)));
    let ranks_rules = requested.distinct || requested.per_antecedent.is_some();
    let mut selection = Selection { sort: ranks_rules.then_some(order), ..requested.clone() };
    if !metadata.has_command(Command::Dmdb)
        || metadata.steps.iter().any(|step| step.settings.contains_key("singletons"))
    {
        let predicate = Predicate::Inside("SET_SIZE".parse().expect("SET_SIZE is a measure"), 2.0..=f64::INFINITY);
        selection.filters.push(Filter { label: "excluding single items".into(), predicate });
    }
    let measures = Vec::from_iter(
        BASIC_COLUMNS.map(|name| name.parse().expect("it is a measure")).into_iter().chain(extras.clone()),
    );
    let max_count = top.unwrap_or(DEFAULT_RULE_COUNT.min(DEFAULT_CELL_COUNT / measures.len()) / divisor);
    let (rows, removals) = RuleChooser { order, measures, max_count }.read_rules(&reader, &selection)?;
    let passing_count = removals.iter().map(|(_, removed)| removed.retained_count()).sum();

    let rules = (0..rows.len()).map(|row| (rows.segments[row], view_rule(&rows, row)));
    let steps = [&metadata.steps[..], &[filters.to_step(Command::RulegenReport)]].concat();
    report.add_rules(metadata, rules, &extras);
    report.describe_table(
        &steps,
        if reader.has_findings() { "findings" } else { "rules" },
        Some(order),
        [file.row_count(), passing_count],
    );
    let filters =
        FilterStatistics { empty_segments: Vec::new(), ..summarize_removals(&requested, metadata, &removals) };
    Ok(ReportStatistics {
        are_changes: false,
        input_count: file.row_count(),
        passing_count,
        written_count: rows.len() as u64,
        filters,
    })
}

fn add_changes(
    report: &mut Report,
    source: &TableSource,
    steps: &[Step],
    options: &ReportOptions,
) -> Result<ReportStatistics> {
    let settings = RuleFilters { top: None, ..options.filters.clone() }.to_step(Command::RulegenReport).settings;
    ensure!(
        settings.is_empty() && options.findings.is_none(),
        "{source}: a report of changes takes only --top; filter them with `assoc compare`"
    );
    let (schema, batches) = source.to_record_batches()?;
    let changes = arrow::compute::concat_batches(&schema, &batches).convert_error()?;
    let input_count = changes.num_rows() as u64;
    let written_count =
        report.add_changes(&changes, options.filters.top.unwrap_or(DEFAULT_RULE_COUNT)).in_source(source)? as u64;
    report.describe_table(steps, "changes", None, [input_count; 2]);
    Ok(ReportStatistics {
        are_changes: true,
        input_count,
        passing_count: input_count,
        written_count,
        filters: FilterStatistics::default(),
    })
}

/// Returns the order in which the whole table is sorted, or else score or lift.
fn find_stored_order(file: &RulesFile) -> SortKey {
    let metadata = file.metadata();
    // Pairs are sorted only among those of each item, and findings among those of each kind.
    let covers_table = |step: &&Step| {
        metadata.has_command(Command::Dmdb) && !matches!(step.command, Command::AssocPairs | Command::AssocDiscover)
    };
    let step = metadata.steps.iter().rfind(|step| step.settings.contains_key("sort")).filter(covers_table);
    let stored = step.and_then(|step| step.settings["sort"].as_str()?.parse::<SortKey>().ok());
    let is_available =
        |sort: &SortKey| Measure::stored().all(|it| it != sort.measure) || file.has_measure(sort.measure.name);
    let default = if file.has_measure(Measure::SCORE.name) { Measure::SCORE } else { Measure::LIFT };
    stored.filter(is_available).unwrap_or(SortKey::descending(default))
}
