//! Selects sequential patterns with the rule filters, and writes them to a destination.

use basketry_core::{Error, Result, ResultExt, RuleCounts, ensure_parameter};
use basketry_rules::{PatternTable, RankedRules, Selection};
use basketry_storage::{FileKind, ResultMetadata, SequenceColumns, SequenceRows, Step};
use rayon::prelude::*;

use crate::columns::{RuleColumnOptions, make_unknown_column_error};
use crate::destination::{Destination, Format};
use crate::destination_checks::ensure_not_source;
use crate::filters::RuleFilters;
use crate::outcome::{FilterStatistics, Warning};
use crate::output::Output;
use crate::result_table::ResultTable;
use crate::rule_writer::summarize_removals;

const TABLE_COLUMNS: [&str; 6] = ["SEGMENT", "RULE", "COUNT", "SUPPORT", "CONF", "PSEUDOLIFT"];

pub struct SequenceWriter {
    columns: SequenceColumns,
    /// The indices of the columns to write.
    projection: Vec<usize>,
    selection: Selection,
    output: Output,
}

fn compute_measures(counts: RuleCounts) -> [f64; 3] {
    [counts.support(), counts.confidence(), counts.lift()]
}

impl SequenceWriter {
    pub fn create(
        destination: &Destination,
        metadata: &ResultMetadata,
        filters: &RuleFilters,
        requested: &RuleColumnOptions,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let selection = filters.to_selection(metadata, |_| true, warnings)?;
        ensure_parameter!(filters.kinds.is_empty(), "kind", "", "chains have no KIND; `assoc discover` writes it");
        ensure_parameter!(
            !requested.includes_categories,
            "categories",
            "",
            "only rules have such columns; leave it out"
        );
        let sort = filters.sort().map(|sort| ("sort", sort.measure));
        let ranges = filters
            .ranges
            .iter()
            .map(|it| ("range", it.measure))
            .chain(filters.excluded_ranges.iter().map(|it| ("outside", it.measure)));
        let unordered_measures = sort.into_iter().chain(ranges).filter(|(_, measure)| !measure.applies_to_patterns());
        let unordered = [
            filters.significance_level.map(|alpha| ("significant", alpha.to_string())),
            filters.drops_redundant.then(|| ("no-redundant", String::new())),
            requested.measures.first().map(|name| ("measures", name.clone())),
        ];
        if let Some((parameter, value)) = unordered
            .into_iter()
            .flatten()
            .chain(unordered_measures.map(|(it, measure)| (it, measure.name.into())))
            .next()
        {
            let message = "it takes no account of order, so it has no meaning for chains; use count, support, conf, pseudolift or nitems";
            return Err(Error::invalid_parameter(parameter, value, message));
        }

        let columns = SequenceColumns::new(metadata);
        let schema = columns.build_batch(0, &SequenceRows::default(), compute_measures)?.schema();
        let find_column = |name: &str| schema.index_of(&name.trim().to_uppercase()).ok();
        let mut projection = Vec::new();
        for name in &requested.columns {
            let names = schema.fields().iter().map(|field| field.name().as_str());
            let index = find_column(name).ok_or_else(|| make_unknown_column_error(name, names))?;
            projection.extend((!projection.contains(&index)).then_some(index));
        }
        if projection.is_empty() {
            projection = match destination.format() {
                Some(Format::Table) => TABLE_COLUMNS.into_iter().filter_map(find_column).collect(),
                _ => (0..schema.fields().len()).collect(),
            };
        }
        ensure_not_source(destination, &schema, &metadata.steps)?;
        let output = Output::create(destination, schema.project(&projection).convert_error()?.into())?;
        Ok(Self { columns, projection, selection, output })
    }

    pub fn write(
        self,
        segments: &[(u32, SequenceRows)],
        metadata: &ResultMetadata,
        step: Step,
    ) -> Result<(ResultTable, FilterStatistics)> {
        let select = |(_, rows): &(u32, SequenceRows)| {
            RankedRules::select(&PatternTable::new(&rows.items, &rows.element_starts, &rows.counts), &self.selection)
        };
        let selected: Vec<RankedRules> = segments.par_iter().map(select).collect();
        let batch_row_count = self.columns.max_batch_rows().div_ceil(2);
        let batches = segments.iter().zip(&selected).flat_map(|(segment, selected)| {
            (0..selected.len()).step_by(batch_row_count).map(move |start| (segment, selected, start))
        });
        batches.enumerate().par_bridge().try_for_each(
            |(index, ((segment, all_rows), selected, start))| -> Result<()> {
                let ranks = start..selected.len().min(start + batch_row_count);
                let mut rows = SequenceRows::with_capacity(ranks.len());
                ranks.for_each(|rank| rows.push_from(all_rows, selected.get(rank).row as usize));
                let batch = self.columns.build_batch(*segment, &rows, compute_measures)?;
                self.output.write(index, batch.project(&self.projection).convert_error()?)
            },
        )?;
        let table = ResultTable(self.output.finish(metadata.build_footer(FileKind::Sequences, step))?);
        let removals =
            Vec::from_iter(segments.iter().zip(selected).map(|(segment, selected)| (segment.0, selected.removed)));
        Ok((table, summarize_removals(&self.selection, metadata, &removals)))
    }
}
