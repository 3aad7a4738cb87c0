//! Writes selected rules to a destination.

use basketry_core::{ProgressEvent, Result, report_progress};
use basketry_rules::{Measure, RankedRules, RemovalCounts, RuleSource, RuleStream, Selection};
use basketry_storage::{FileKind, ResultMetadata, RuleColumns, Step};

use crate::columns::RuleColumnOptions;
use crate::destination::{Destination, Format};
use crate::destination_checks::ensure_not_source;
use crate::outcome::FilterStatistics;
use crate::output::Output;
use crate::result_table::ResultTable;
use crate::rule_batches::RuleBatchWriter;

/// Each segment's index, with what the filters removed from it.
pub type SegmentRemovals = Vec<(u32, RemovalCounts)>;

pub struct RuleWriter<'a> {
    pub batches: RuleBatchWriter,
    pub output: Output,
    selection: &'a Selection,
    includes_categories: bool,
}

impl<'a> RuleWriter<'a> {
    /// `present` are the measures, beyond the basic ones, that the rules have.
    pub fn create(
        destination: &Destination,
        metadata: &ResultMetadata,
        columns: &RuleColumnOptions,
        present: &[Measure],
        selection: &'a Selection,
    ) -> Result<Self> {
        let text_columns = RuleColumns::new(metadata);
        let format = destination.format().unwrap_or(Format::Parquet);
        // A table keeps its columns of categories.
        let had_categories = metadata.steps.last().is_some_and(|step| step.settings.contains_key("categories"));
        let includes_categories = columns.includes_categories || had_categories && columns.columns.is_empty();
        let columns = RuleColumnOptions { includes_categories, ..columns.clone() };
        let names = columns.resolve_names(&text_columns, present, selection, format)?;
        let batches = RuleBatchWriter::new(text_columns, names);
        let schema = batches.schema()?;
        ensure_not_source(destination, &schema, &metadata.steps)?;
        Ok(Self { batches, output: Output::create(destination, schema)?, selection, includes_categories })
    }

    /// A segment may have several consecutive entries.
    pub fn write_selected<S: RuleSource>(&self, segments: &[(u32, &S, &RankedRules)]) -> Result<SegmentRemovals> {
        report_progress(ProgressEvent::Phase("Writing rules"));
        self.batches.write_selected(segments, &self.output)?;
        let merge_removals = |entries: &[(u32, &S, &RankedRules)]| {
            (
                entries[0].0,
                entries.iter().map(|it| it.2.removed.clone()).fold(RemovalCounts::default(), RemovalCounts::merge),
            )
        };
        Ok(segments.chunk_by(|first, second| first.0 == second.0).map(merge_removals).collect())
    }

    /// Writes rules as they are found.
    pub fn write_streams(&self, segments: &[(u32, impl RuleStream)]) -> Result<SegmentRemovals> {
        report_progress(ProgressEvent::Phase("Writing rules"));
        Ok(segments
            .iter()
            .map(|segment| segment.0)
            .zip(self.batches.write_streaming(segments, &self.output)?)
            .collect())
    }

    /// `is_truncated` says that the top was full before the input's end.
    pub fn finish(
        self,
        mut metadata: ResultMetadata,
        step: Step,
        removals: &[(u32, RemovalCounts)],
        is_truncated: bool,
    ) -> Result<(ResultTable, FilterStatistics)> {
        let statistics = summarize_removals(self.selection, &metadata, removals);
        // The thresholds define the candidates, so they remove none.
        let is_threshold =
            |label: &str| ["--minconf", "--max-rhs", "--max-lhs"].iter().any(|flag| label.starts_with(flag));
        let labels = statistics.removed_counts.iter().filter(|(label, count)| *count > 0 && !is_threshold(label));
        metadata
            .coverage
            .pruning_flags
            .extend(labels.map(|step| step.0.clone()).chain(is_truncated.then(|| "--top".into())));
        let step = step.with_setting("categories", self.includes_categories);
        Ok((ResultTable(self.output.finish(metadata.build_footer(FileKind::Rules, step))?), statistics))
    }
}

pub fn summarize_removals(
    selection: &Selection,
    metadata: &ResultMetadata,
    removals: &[(u32, RemovalCounts)],
) -> FilterStatistics {
    let mut total = RemovalCounts::default();
    removals.iter().for_each(|(_, removed)| total += removed);
    let make_step = |is_active: bool, label: String, count| is_active.then_some((label, count));
    let leading = [
        make_step(
            total.min_confidence > 0,
            format!("--minconf {}", selection.thresholds.min_confidence),
            total.min_confidence,
        ),
        make_step(
            total.max_consequent_size > 0,
            format!("--max-rhs {}", selection.thresholds.max_consequent_size),
            total.max_consequent_size,
        ),
        make_step(selection.no_redundant, "--no-redundant".into(), total.redundant),
    ];
    let counts = total.filters.iter().copied().chain(std::iter::repeat(0));
    let filters = selection.filters.iter().map(|filter| filter.label.clone()).zip(counts).map(Some);
    let trailing = [
        make_step(selection.no_converses, "--no-mirrors".into(), total.converses),
        make_step(selection.distinct, "--distinct".into(), total.distinct),
        selection.per_antecedent.map(|limit| (format!("--per-item {limit}"), total.per_antecedent)),
        selection.top.map(|limit| (format!("--top {limit}"), total.top)),
    ];
    let empty_segments = removals.iter().filter(|(_, removed)| removed.retained_count() == 0);
    FilterStatistics {
        examined_count: total.examined,
        kept_count: total.retained_count(),
        removed_counts: leading.into_iter().chain(filters).chain(trailing).flatten().collect(),
        empty_segments: empty_segments
            .filter_map(|&(index, _)| metadata.segments[index as usize].name.clone())
            .collect(),
    }
}
