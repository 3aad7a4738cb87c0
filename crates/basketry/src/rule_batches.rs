//! Converts rules to batches, and writes them in parallel.

use std::mem::take;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::ArrayRef;
use arrow::datatypes::{Int64Type, SchemaRef};
use basketry_core::{Chunk, ChunkSink, ProgressCounter, Result, RuleCounts};
use basketry_rules::{Measure, RankedRules, RemovalCounts, Rule, RuleSource, RuleStream, RuleView};
use basketry_storage::columns::{build_batch, float_array, kind_array};
use basketry_storage::{RuleColumns, RuleRows};
use rayon::prelude::*;

use crate::output::Output;

/// Returns one row. Itemsets and counts that have not been read are empty and zero.
#[inline(always)]
pub fn view_rule(rows: &RuleRows, row: usize) -> RuleView<'_> {
    let antecedent = if rows.antecedents.is_empty() { &[] } else { &rows.antecedents[row] };
    let consequent = if rows.consequents.is_empty() { &[] } else { &rows.consequents[row] };
    let is_singleton = antecedent.first().is_some_and(|item| consequent.first() == Some(item));
    let counts = rows.counts.get(row).copied().unwrap_or_default();
    RuleView { antecedent, consequent, is_singleton, counts, stored_measures: &rows.stored_measures, row }
}

/// Returns a copy of the rows at `indices`.
pub fn take_rules(rows: &RuleRows, indices: &[usize]) -> RuleRows {
    let mut copy = RuleRows::default();
    copy_rules(&mut copy, rows, indices);
    copy
}

/// Appends the rows at `indices` to `copy`.
pub fn copy_rules(copy: &mut RuleRows, rows: &RuleRows, indices: &[usize]) {
    copy.segments.extend(indices.iter().map(|&row| rows.segments[row]));
    copy.antecedents.extend_from(&rows.antecedents, indices.iter().copied());
    copy.consequents.extend_from(&rows.consequents, indices.iter().copied());
    copy.counts.extend(indices.iter().map(|&row| rows.counts[row]));
    append_stored_measures(copy, &rows.stored_measures, indices.iter().copied());
}

pub fn append_rules(
    rows: &mut RuleRows,
    segment: u32,
    source: &impl RuleSource,
    rules: impl Iterator<Item = Rule> + Clone,
) {
    let itemsets = source.itemsets();
    rows.antecedents.extend_from(&itemsets.items, rules.clone().map(|rule| rule.antecedent as usize));
    rows.consequents.extend_from(&itemsets.items, rules.clone().map(|rule| rule.consequent as usize));
    rows.counts.extend(rules.clone().map(|rule| RuleCounts {
        support_count: rule.support_count,
        antecedent: itemsets.count(rule.antecedent),
        consequent: itemsets.count(rule.consequent),
        total: itemsets.transaction_count(),
    }));
    rows.segments.resize(rows.counts.len(), segment);
    append_stored_measures(rows, source.stored_measures(), rules.map(|rule| rule.row as usize));
}

fn append_stored_measures(rows: &mut RuleRows, columns: &[Vec<f64>], indices: impl Iterator<Item = usize> + Clone) {
    rows.stored_measures.resize(rows.stored_measures.len().max(columns.len()), Vec::new());
    for (target, column) in rows.stored_measures.iter_mut().zip(columns).filter(|(_, column)| !column.is_empty()) {
        target.extend(indices.clone().map(|row| column[row]));
    }
}

fn build_measure_column(measure: Measure, rows: &RuleRows) -> ArrayRef {
    let compute_by_row = || Vec::from_iter((0..rows.len()).map(|row| measure.compute(&view_rule(rows, row))));
    if measure == Measure::KIND {
        return kind_array(&compute_by_row());
    }
    let floats = float_array(measure.compute_all(&rows.counts).unwrap_or_else(compute_by_row));
    if measure.is_integer { Arc::new(floats.unary::<_, Int64Type>(|float| float as i64)) } else { Arc::new(floats) }
}

pub struct RuleBatchWriter {
    standard_columns: RuleColumns,
    /// Each is a measure or a standard column.
    column_names: Vec<String>,
}

/// Consecutive rules of the segment at `segment_index`.
struct RuleChunk {
    segment_index: usize,
    rules: Vec<Rule>,
}

impl Chunk for RuleChunk {
    fn row_count(&self) -> usize {
        self.rules.len()
    }
}

impl RuleBatchWriter {
    pub fn new(standard_columns: RuleColumns, column_names: Vec<String>) -> Self {
        Self { standard_columns, column_names }
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        let (names, rows) = (self.column_names.iter().map(String::as_str), RuleRows::default());
        Ok(build_batch(names.zip((0..).map(self.make_column_builder(&rows))))?.schema())
    }

    /// Returns the maximum number of rules in a batch.
    pub fn max_batch_rows(&self) -> usize {
        self.standard_columns.max_batch_rows()
    }

    pub fn write(&self, batch_index: usize, rows: &RuleRows, output: &Output) -> Result<()> {
        output.write_columns(batch_index, self.make_column_builder(rows))
    }

    fn make_column_builder<'a>(&'a self, rows: &'a RuleRows) -> impl Fn(usize) -> ArrayRef {
        let builder = self.standard_columns.bind_rows(rows);
        move |index| {
            let name = &self.column_names[index];
            let parse_measure = || name.parse().expect("a column that is not standard is a measure");
            builder.build_column(name).unwrap_or_else(|| build_measure_column(parse_measure(), rows))
        }
    }

    /// Writes each segment's selected rules, in segment order.
    pub fn write_selected<S: RuleSource>(&self, segments: &[(u32, &S, &RankedRules)], output: &Output) -> Result<()> {
        let (total, max_rows) =
            (segments.iter().map(|(.., selected)| selected.len()).sum::<usize>(), self.max_batch_rows());
        // An even number of equal batches keeps two threads busy until the end.
        let batch_count = if total < max_rows / 4 { 1 } else { total.div_ceil(max_rows).next_multiple_of(2) };
        let progress = ProgressCounter::new(batch_count);
        (0..batch_count).par_bridge().try_for_each(|batch_index| {
            let (mut start, mut end) = (total * batch_index / batch_count, total * (batch_index + 1) / batch_count);
            let mut rows = RuleRows::with_capacity(end - start);
            for &(segment, source, selected) in segments {
                let indices = start.min(selected.len())..end.min(selected.len());
                append_rules(&mut rows, segment, source, indices.map(|index| selected.get(index)));
                (start, end) = (start.saturating_sub(selected.len()), end.saturating_sub(selected.len()));
            }
            progress.advance(1);
            self.write(batch_index, &rows, output)
        })
    }

    /// Writes each segment's rules as they are generated, and returns each segment's filter statistics.
    pub fn write_streaming<F: RuleStream>(&self, segments: &[(u32, F)], output: &Output) -> Result<Vec<RemovalCounts>> {
        let tasks =
            (0..segments.len()).flat_map(|index| (0..segments[index].1.task_count()).map(move |task| (index, task)));
        let tasks = Vec::from_iter(tasks);
        let statistics = Mutex::new(vec![RemovalCounts::default(); segments.len()]);
        let chunk_size = self.max_batch_rows().div_ceil(16);
        let produce = |scratch: &mut _, task_index: usize, send: ChunkSink<RuleChunk>| {
            let (segment_index, task) = tasks[task_index];
            let (mut rules, mut task_statistics) = (Vec::new(), RemovalCounts::default());
            segments[segment_index].1.run_task(task, scratch, &mut task_statistics, |rule| {
                rules.push(rule);
                if rules.len() < chunk_size {
                    Ok(())
                } else {
                    send(RuleChunk { segment_index, rules: take(&mut rules) })
                }
            })?;
            statistics.lock().unwrap_or_else(PoisonError::into_inner)[segment_index] += &task_statistics;
            send(RuleChunk { segment_index, rules })
        };
        basketry_core::run_ordered_batches(
            tasks.len(),
            self.max_batch_rows(),
            Default::default,
            produce,
            |batch_index, chunks| {
                let mut rows = RuleRows::with_capacity(chunks.iter().map(|chunk| chunk.rules.len()).sum());
                for RuleChunk { segment_index, rules } in chunks {
                    let (segment, producer) = &segments[segment_index];
                    append_rules(&mut rows, *segment, producer.source(), rules.iter().copied());
                }
                self.write(batch_index, &rows, output)
            },
        )?;
        Ok(statistics.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
