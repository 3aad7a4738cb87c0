//! Reads the rules of a table's row groups, segment by segment.

use basketry_core::{Error, JaggedArray, Result, RuleCounts, ensure_parameter, track_progress};
use basketry_rules::{Inconsistency, Measure, RankedRules, RemovalCounts, RuleTable, RuleView, Selection};
use basketry_storage::{Command, ResultMetadata, RowSelector, RuleRows, RulesFile};
use rayon::prelude::*;

use crate::rule_batches::{take_rules, view_rule};

/// One segment's rules, and those that a selection keeps.
pub struct SegmentRules {
    pub segment: u32,
    pub table: RuleTable,
    pub selected: RankedRules,
}

impl SegmentRules {
    pub fn as_parts(&self) -> (u32, &RuleTable, &RankedRules) {
        (self.segment, &self.table, &self.selected)
    }
}

pub struct RuleReader<'a> {
    pub file: &'a RulesFile,
    /// The indices of the segments to read, ascending.
    pub segments: Vec<u32>,
}

impl RuleReader<'_> {
    /// Returns the measures beyond the basic ones that the table has.
    pub fn list_measures(&self) -> Vec<Measure> {
        Measure::optional().chain(Measure::stored()).filter(|measure| self.file.has_measure(measure.name)).collect()
    }

    /// Returns true if the rules are findings.
    pub fn has_findings(&self) -> bool {
        self.file.has_measure(Measure::KIND.name)
    }

    /// Rejects a filter that needs information which the table has lost.
    pub fn validate_selection(&self, selection: &Selection) -> Result<()> {
        let (metadata, name) = (self.file.metadata(), &self.file.name);
        if self.has_findings() {
            return validate_finding_selection(selection);
        }
        let is_pairs = metadata.has_command(Command::AssocPairs);
        let has_provenance = is_pairs || metadata.has_command(Command::Rulegen);
        let command = if is_pairs { "assoc pairs DMDB" } else { "rulegen ITEMSETS" };
        ensure_parameter!(
            has_provenance || !selection.tests_significance(),
            "significant",
            "",
            "it corrects for the number of items that were mined, and {name} has lost the footer that records it; give the \
             file as Basketry wrote it, or run `{command} --significant`"
        );
        // What made a rule redundant is itself kept, or is made so by one that is.
        let cause = match metadata.coverage.pruning_flags.iter().find(|label| *label != "--no-redundant") {
            _ if !selection.no_redundant || metadata.coverage.max_items <= 2 => return Ok(()),
            _ if !has_provenance => format!("{name} is not as Basketry wrote it, so some may be gone"),
            Some(label) => format!("{label} has removed some from {name}"),
            None if !metadata.coverage.required_items.is_empty() => format!("{name} has only those of `assoc --with`"),
            None => return Ok(()),
        };
        let message =
            format!("it is judged against all candidate rules, and {cause}; run `{command} --no-redundant` instead");
        Err(Error::invalid_parameter("no-redundant", "", message))
    }

    /// Returns each segment's rules that pass `predicate`.
    pub fn read_tables(&self, predicate: impl Fn(&RuleView) -> bool + Sync) -> Result<Vec<RuleTable>> {
        self.read_groups(Vec::from_iter(0..self.file.row_group_count()), predicate)
    }

    pub fn apply_selection(&self, tables: Vec<RuleTable>, selection: &Selection) -> Vec<SegmentRules> {
        let tables = tables.into_par_iter().zip(&self.segments);
        tables
            .map(|(table, &segment)| SegmentRules { segment, selected: RankedRules::select(&table, selection), table })
            .collect()
    }

    /// Reads the counts and the stored measures if `needs_counts`, and the antecedents and consequents as `needs_sides` says.
    pub fn read_rows(&self, group: impl RowSelector, needs_counts: bool, needs_sides: [bool; 2]) -> Result<RuleRows> {
        let mut rows = self.file.read_segments(group)?;
        if needs_counts {
            self.file.read_measures(
                group,
                &Vec::from_iter(Measure::stored().map(|measure| measure.name)),
                &mut rows,
            )?;
        }
        let is_valid = |counts: &RuleCounts| counts.is_consistent() || is_exclusion(counts) && self.has_findings();
        if let Some((row, counts)) = rows.counts.iter().enumerate().find(|(_, counts)| !is_valid(counts)) {
            let counts = format!(
                "COUNT={}, LHS_COUNT={}, RHS_COUNT={}, BASKETS={}",
                counts.support_count, counts.antecedent, counts.consequent, counts.total
            );
            return Err(self.file.make_row_error(
                group,
                row,
                &format!("inconsistent counts {counts}; regenerate the rules file"),
            ));
        }
        self.file.read_itemsets(group, needs_sides, &mut rows)?;
        Ok(rows)
    }

    /// Returns the index in `self.segments` of a row's segment.
    #[inline]
    pub fn find_segment_index(&self, rows: &RuleRows, row: usize) -> Option<usize> {
        self.segments.binary_search(&rows.segments[row]).ok()
    }

    /// Returns the rows that pass the filters which judge a rule on its own, and counts the others by segment.
    pub fn filter_rows(&self, rows: &RuleRows, selection: &Selection, removals: &mut [RemovalCounts]) -> Vec<usize> {
        let passes = |&row: &usize| {
            let (rule, Some(index)) = (view_rule(rows, row), self.find_segment_index(rows, row)) else { return false };
            selection.is_candidate(&rule, &mut removals[index]) && selection.passes_filters(&rule, &mut removals[index])
        };
        (0..rows.len()).filter(passes).collect()
    }

    /// Returns each segment's rules in these row groups that pass `predicate`.
    pub fn read_groups(
        &self,
        groups: Vec<impl RowSelector>,
        predicate: impl Fn(&RuleView) -> bool + Sync,
    ) -> Result<Vec<RuleTable>> {
        let read_group = |group| -> Result<Vec<(usize, RuleRows)>> {
            let rows = self.read_rows(group, true, [true; 2])?;
            let matches = (0..rows.len()).filter(|&row| predicate(&view_rule(&rows, row)));
            let entries = Vec::from_iter(matches.filter_map(|row| Some((self.find_segment_index(&rows, row)?, row))));
            let by_segment = JaggedArray::from_entries(self.segments.len(), entries.into_iter());
            if let Some(index) = by_segment.iter().position(|matches| matches.len() == rows.len()) {
                return Ok(vec![(index, rows)]);
            }
            let segments = by_segment.iter().enumerate().filter(|(_, matches)| !matches.is_empty());
            Ok(segments.map(|(index, matches)| (index, take_rules(&rows, matches))).collect())
        };
        let mut chunks_by_segment = Vec::from_iter(self.segments.iter().map(|_| Vec::new()));
        for (index, chunk) in Result::<Vec<_>>::from_par_iter(track_progress(groups.into_par_iter().map(read_group)))?
            .into_iter()
            .flatten()
        {
            chunks_by_segment[index].push(chunk);
        }
        let to_table = |(chunks, &segment)| {
            build_table(chunks)
                .map_err(|error| explain_inconsistency(error, self.file.metadata(), segment).in_source(&self.file.name))
        };
        chunks_by_segment.into_par_iter().zip(&self.segments).map(to_table).collect()
    }
}

/// Returns true for two sides that occur but never together, as a substitute's may.
fn is_exclusion(&RuleCounts { support_count, antecedent, consequent, total }: &RuleCounts) -> bool {
    support_count == 0
        && antecedent.min(consequent) > 0
        && u64::from(antecedent) + u64::from(consequent) <= total.into()
}

/// Rejects the filters that discovery's own tests replace.
pub fn validate_finding_selection(selection: &Selection) -> Result<()> {
    let message = "findings have passed a stricter test; set its level with `assoc discover --alpha`";
    ensure_parameter!(!selection.tests_significance(), "significant", "", "{message}");
    ensure_parameter!(
        !selection.no_redundant,
        "no-redundant",
        "",
        "no finding is explained by its parts; leave it out"
    );
    Ok(())
}

fn build_table(chunks: Vec<RuleRows>) -> Result<RuleTable, Inconsistency> {
    let transaction_count = chunks.iter().find_map(|chunk| chunk.counts.first()).map_or(0, |counts| counts.total);
    if chunks.par_iter().any(|chunk| chunk.counts.iter().any(|counts| counts.total != transaction_count)) {
        return Err(Inconsistency::ConflictingCounts(Vec::new()));
    }
    let concat_measure =
        |index| chunks.iter().flat_map(|chunk| chunk.stored_measures.get(index)).flatten().copied().collect();
    let stored_measures = (0..Measure::stored().count()).map(concat_measure).collect();
    let row_count: usize = chunks.iter().map(RuleRows::len).sum();
    let (mut support_counts, mut side_counts) = (Vec::with_capacity(row_count), Vec::with_capacity(2 * row_count));
    rayon::join(
        || {
            chunks
                .iter()
                .for_each(|chunk| support_counts.extend(chunk.counts.iter().map(|counts| counts.support_count)))
        },
        || {
            chunks.iter().for_each(|chunk| side_counts.extend(chunk.counts.iter().map(|counts| counts.antecedent)));
            chunks.iter().for_each(|chunk| side_counts.extend(chunk.counts.iter().map(|counts| counts.consequent)));
        },
    );
    let (mut sides, consequents): (Vec<_>, Vec<_>) =
        chunks.into_iter().map(|chunk| (chunk.antecedents, chunk.consequents)).unzip();
    sides.extend(consequents);
    RuleTable::new(&JaggedArray::concat(sides), &side_counts, &support_counts, transaction_count, stored_measures)
}

/// Names the itemsets whose counts in one segment no transactions could give.
pub fn explain_inconsistency(inconsistency: Inconsistency, metadata: &ResultMetadata, segment: u32) -> Error {
    let format_itemset = |items: &[u32]| {
        format!("{{{}}}", Vec::from_iter(items.iter().map(|&item| metadata.catalog.name(item))).join(", "))
    };
    const HINT: &str = "to hold several runs, add a SEGMENT column";
    let error = Error::invalid_input(match inconsistency {
        Inconsistency::MissingSubset { subset, superset } => format!(
            "it has no row for {}, whose count the rules of {} need; keep every subset, and filter the rules instead",
            format_itemset(&subset),
            format_itemset(&superset)
        ),
        Inconsistency::ConflictingCounts(items) if items.is_empty() => {
            format!("its rows disagree on the number of baskets; {HINT}")
        }
        Inconsistency::ConflictingCounts(items) => {
            format!("{} has two different counts; {HINT}", format_itemset(&items))
        }
        Inconsistency::ImpossibleCount(items) => {
            format!("the count of {} does not fit those of its subsets; regenerate the file", format_itemset(&items))
        }
    });
    metadata.segments[segment as usize]
        .name
        .iter()
        .fold(error, |error, name| error.with_prefix(format!("segment {name}")))
}
