//! Filters, sorts and exports rules or sequential patterns that are mined already.

use basketry_core::{Context, FindingKind, ProgressCounter, ProgressEvent, Result, report_progress};
use basketry_rules::{Measure, RemovalCounts, Selection};
use basketry_storage::{Command, FileKind, RulesFile, SequencesFile, TableSource};
use rayon::prelude::*;

use crate::columns::RuleColumnOptions;
use crate::destination::{Destination, Format};
use crate::destination_checks::validate_destination;
use crate::filters::RuleFilters;
use crate::outcome::{FilterStatistics, Outcome, Warning};
use crate::result_table::ResultTable;
use crate::rule_batches::take_rules;
use crate::rule_reader::{RuleReader, SegmentRules};
use crate::rule_writer::{RuleWriter, SegmentRemovals};
use crate::sequence_writer::SequenceWriter;
use crate::top_k_scan::read_selection;

/// Options of [`select_rules`].
#[derive(Clone, Default)]
pub struct SelectOptions {
    /// By default all rules are kept in their order, or the first 20 of each segment in [`Format::Table`].
    /// Without an order, the filters apply to each kind of finding on its own.
    pub filters: RuleFilters,
    /// The columns to write.
    pub columns: RuleColumnOptions,
    /// Where the rules go.
    pub output: Destination,
}

/// What [`select_rules`] counted.
#[derive(Clone, Debug, serde::Serialize)]
pub struct SelectStatistics {
    /// Whether the table holds sequential patterns.
    pub are_sequences: bool,
    /// The number of its rows.
    pub input_count: u64,
    /// Whether the top was full before the table's end, so that the rest was not examined.
    pub is_truncated: bool,
    /// What the filters did.
    pub filters: FilterStatistics,
}

/// Filters and sorts rules or sequential patterns without mining again, as `rulegen show` does.
///
/// ```
#[doc = include_str!("doc_setup.txt")]
/// let mut options = basketry::SelectOptions::default();
/// options.filters.antecedent_items = vec!["gin".into()];
/// assert_eq!(basketry::select_rules(&context, &pairs, &options)?.statistics.filters.kept_count, 50);
/// # Ok::<(), basketry::Error>(())
/// ```
pub fn select_rules(
    context: &Context,
    rules: &ResultTable,
    options: &SelectOptions,
) -> Result<Outcome<ResultTable, SelectStatistics>> {
    const TABLE_ROW_COUNT: usize = 20;
    let source = rules.source()?;
    context.run(|| {
        let file = RulesFile::open(source);
        let kind = if file.is_err() && SequencesFile::is_sequence_table(source) {
            FileKind::Sequences
        } else {
            FileKind::Rules
        };
        let is_table = validate_destination(&options.output, kind, rules.path())? == Format::Table;
        let filters = options
            .filters
            .with_defaults(RuleFilters { top: is_table.then_some(TABLE_ROW_COUNT), ..RuleFilters::default() })?;
        if kind == FileKind::Sequences {
            return select_sequences(source, &filters, options);
        }
        let (file, mut warnings) = (file?, Vec::new());
        let reader = RuleReader { segments: filters.select_segments(file.metadata())?, file: &file };
        let selection =
            filters.to_selection(file.metadata(), |measure| file.has_measure(measure.name), &mut warnings)?;
        let writer = RuleWriter::create(
            &options.output,
            file.metadata(),
            &options.columns,
            &reader.list_measures(),
            &selection,
        )?;
        report_progress(ProgressEvent::Phase("Reading rules"));
        let (removals, is_truncated) = if selection.is_streamable() && !selection.compares_rules() {
            (copy_row_groups(&reader, &selection, &writer)?, false)
        } else if selection.sort.is_none() && reader.has_findings() {
            (select_each_kind(&reader, &selection, &writer)?, false)
        } else {
            let (segments, is_truncated) = read_selection(&reader, &selection, false)?;
            (writer.write_selected(&Vec::from_iter(segments.iter().map(SegmentRules::as_parts)))?, is_truncated)
        };
        let input_count = file.row_count();
        let has_support = !file.metadata().has_command(Command::AssocDiscover);
        warnings.extend(
            (input_count == 0 && has_support && !file.metadata().coverage.has_no_pairs)
                .then_some(Warning::SupportTooHigh { suggestion: None }),
        );
        let step = filters.to_step(Command::RulegenShow).with_setting("measures", options.columns.measures.clone());
        let (value, filters) = writer.finish(file.into_metadata(), step, &removals, is_truncated)?;
        Ok(Outcome {
            value,
            statistics: SelectStatistics { are_sequences: false, input_count, is_truncated, filters },
            warnings,
        })
    })
}

/// Findings are stored by kind, so a cut of the whole table would keep only complements.
fn select_each_kind(reader: &RuleReader, selection: &Selection, writer: &RuleWriter) -> Result<SegmentRemovals> {
    reader.validate_selection(selection)?;
    let mut groups = Vec::new();
    for code in FindingKind::ALL.map(FindingKind::code).into_iter().chain([f64::NAN]) {
        let tables = reader.read_tables(|rule| Measure::KIND.compute(rule).to_bits() == code.to_bits())?;
        groups.extend(reader.apply_selection(tables, selection));
    }
    groups.sort_by_key(|group| group.segment);
    writer.write_selected(&Vec::from_iter(groups.iter().map(SegmentRules::as_parts)))
}

fn select_sequences(
    source: &TableSource,
    filters: &RuleFilters,
    options: &SelectOptions,
) -> Result<Outcome<ResultTable, SelectStatistics>> {
    let (SequencesFile { metadata, segments }, mut warnings) = (SequencesFile::read(source)?, Vec::new());
    let writer = SequenceWriter::create(&options.output, &metadata, filters, &options.columns, &mut warnings)?;
    let input_count = segments.iter().map(|rows| rows.counts.len() as u64).sum();
    let indices = filters.select_segments(&metadata)?;
    let segments = Vec::from_iter((0..).zip(segments).filter(|(index, _)| indices.binary_search(index).is_ok()));
    let (value, filters) = writer.write(&segments, &metadata, filters.to_step(Command::RulegenShow))?;
    Ok(Outcome {
        value,
        statistics: SelectStatistics { are_sequences: true, input_count, is_truncated: false, filters },
        warnings,
    })
}

/// Filters each row group on its own, so that memory does not follow the size of the table.
fn copy_row_groups(reader: &RuleReader, selection: &Selection, writer: &RuleWriter) -> Result<SegmentRemovals> {
    reader.validate_selection(selection)?;
    let (make_counters, progress) =
        (|| vec![RemovalCounts::default(); reader.segments.len()], ProgressCounter::new(reader.file.row_group_count()));
    let copy_group = |group: usize| -> Result<Vec<RemovalCounts>> {
        let (mut rows, mut removals) = (reader.read_rows(group, true, [true; 2])?, make_counters());
        let matches = reader.filter_rows(&rows, selection, &mut removals);
        if matches.len() < rows.len() {
            rows = take_rules(&rows, &matches);
        }
        writer.batches.write(group, &rows, &writer.output)?;
        progress.advance(1);
        Ok(removals)
    };
    let add = |mut totals: Vec<RemovalCounts>, removals: Vec<RemovalCounts>| {
        totals.iter_mut().zip(&removals).for_each(|(total, removed)| *total += removed);
        Ok(totals)
    };
    let removals = (0..reader.file.row_group_count()).par_bridge().map(copy_group).try_reduce(make_counters, add)?;
    Ok(reader.segments.iter().copied().zip(removals).collect())
}
