//! Chooses the rules that a report holds: the leaders of every column, and each item's best short rules.

use std::cmp::Reverse;

use basketry_core::{ProgressCounter, Result};
use basketry_rules::{Measure, RemovalCounts, RuleView, Selection, SortKey};
use basketry_storage::RuleRows;
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::rule_batches::{append_rules, copy_rules, take_rules, view_rule};
use crate::rule_reader::RuleReader;
use crate::rule_writer::SegmentRemovals;
use crate::top_k_scan::read_selection;

/// The number of rules at either end of each column, and of each item's rules on either side.
const LEADER_COUNT: usize = 100;
const RULES_PER_ITEM: usize = 12;

pub struct RuleChooser {
    pub order: SortKey,
    /// The page's columns.
    pub measures: Vec<Measure>,
    pub max_count: usize,
}

impl RuleChooser {
    /// Returns the chosen rules in order, and what the filters removed. Memory does not follow the size of the table,
    /// unless a filter compares rules.
    pub fn read_rules(&self, reader: &RuleReader, selection: &Selection) -> Result<(RuleRows, SegmentRemovals)> {
        let (candidates, removals) = if selection.is_streamable() && !selection.compares_rules() {
            self.scan_row_groups(reader, selection)?
        } else {
            let (segments, mut rows) = (read_selection(reader, selection, true)?.0, RuleRows::default());
            for it in &segments {
                append_rules(
                    &mut rows,
                    it.segment,
                    &it.table,
                    (0..it.selected.len()).map(|index| it.selected.get(index)),
                );
            }
            (rows, segments.into_iter().map(|it| it.selected.removed).collect())
        };
        let mut ranked = self.rank_rules(&candidates);
        // Among equals the common rules stay, so that best sellers have their answers first.
        ranked.sort_by_cached_key(|&(row, priority)| {
            (priority, Reverse(candidates.counts[row].support_count), self.get_position(&candidates, row))
        });
        let mut chosen = Vec::from_iter(ranked.into_iter().take(self.max_count).map(|(row, _)| row));
        chosen.sort_by_cached_key(|&row| self.get_position(&candidates, row));
        Ok((take_rules(&candidates, &chosen), reader.segments.iter().copied().zip(removals).collect()))
    }

    fn scan_row_groups(&self, reader: &RuleReader, selection: &Selection) -> Result<(RuleRows, Vec<RemovalCounts>)> {
        reader.validate_selection(selection)?;
        let progress = ProgressCounter::new(reader.file.row_group_count());
        let create_state = || (RuleRows::default(), vec![RemovalCounts::default(); reader.segments.len()]);
        let add_group = |(mut kept, mut removals): (RuleRows, Vec<RemovalCounts>), group: usize| -> Result<_> {
            let rows = reader.read_rows(group, true, [true; 2])?;
            copy_rules(&mut kept, &rows, &reader.filter_rows(&rows, selection, &mut removals));
            if kept.len() > 25 * self.max_count.max(10_000) {
                let ranked = self.rank_rules(&kept);
                kept = take_rules(&kept, &Vec::from_iter(ranked.into_iter().map(|(row, _)| row)));
            }
            progress.advance(1);
            Ok((kept, removals))
        };
        let merge = |(mut kept, mut totals): (RuleRows, Vec<RemovalCounts>),
                     (rows, removals): (RuleRows, Vec<RemovalCounts>)| {
            let ranked = self.rank_rules(&rows);
            copy_rules(&mut kept, &rows, &Vec::from_iter(ranked.into_iter().map(|(row, _)| row)));
            totals.iter_mut().zip(&removals).for_each(|(total, removed)| *total += removed);
            Ok((kept, totals))
        };
        (0..reader.file.row_group_count())
            .par_bridge()
            .try_fold(create_state, add_group)
            .try_reduce(create_state, merge)
    }

    /// A total order, so that the choice does not depend on how the rules were divided among threads.
    fn get_position<'a>(&self, rows: &'a RuleRows, row: usize) -> (u64, Reverse<u32>, &'a [u32], &'a [u32], u32) {
        let rule = view_rule(rows, row);
        (
            self.order.key(&rule),
            Reverse(rule.counts.support_count),
            rule.antecedent,
            rule.consequent,
            rows.segments[row],
        )
    }

    /// Returns the rows that are near the front of some list, each with its priority. Lower is better.
    fn rank_rules(&self, rows: &RuleRows) -> Vec<(usize, usize)> {
        let mut indices = Vec::from_iter(0..rows.len());
        let mut priorities = vec![usize::MAX; rows.len()];
        let mut rank_list = |list: &mut [(u64, u32)], max_count: usize, get_priority: &dyn Fn(usize) -> usize| {
            let compare = |first: &(u64, u32), second: &(u64, u32)| {
                first.0.cmp(&second.0).then_with(|| {
                    self.get_position(rows, first.1 as usize).cmp(&self.get_position(rows, second.1 as usize))
                })
            };
            let list = if list.len() > max_count { list.select_nth_unstable_by(max_count, compare).0 } else { list };
            list.sort_unstable_by(compare);
            for (rank, &(_, row)) in list.iter().enumerate() {
                priorities[row as usize] = priorities[row as usize].min(get_priority(rank));
            }
        };
        indices.sort_by_key(|&row| rows.segments[row]);
        for segment in indices.chunk_by(|&first, &second| rows.segments[first] == rows.segments[second]) {
            basketry_core::check_cancelled();
            let list_keys = |sort: SortKey| {
                Vec::from_iter(segment.iter().map(|&row| (sort.key(&view_rule(rows, row)), row as u32)))
            };
            let after_items = (2 + RULES_PER_ITEM) * LEADER_COUNT;
            rank_list(&mut list_keys(self.order), self.max_count, &|rank| {
                if rank < LEADER_COUNT { rank } else { after_items + rank }
            });
            for sort in self
                .measures
                .iter()
                .flat_map(|&measure| [false, true].map(|is_ascending| SortKey { measure, is_ascending }))
            {
                rank_list(&mut list_keys(sort), LEADER_COUNT, &|rank| LEADER_COUNT + rank);
            }
            let mut lists_by_item = HashMap::<(u32, bool), Vec<(u64, u32)>>::new();
            for &row in segment {
                let rule = view_rule(rows, row);
                let key = compute_item_key(&rule);
                for (items, is_consequent) in [(rule.antecedent, false), (rule.consequent, true)] {
                    items.iter().for_each(|&item| {
                        lists_by_item.entry((item, is_consequent)).or_default().push((key, row as u32))
                    });
                }
            }
            lists_by_item
                .values_mut()
                .for_each(|list| rank_list(list, RULES_PER_ITEM, &|rank| (2 + rank) * LEADER_COUNT));
        }
        priorities.into_iter().enumerate().filter(|&(_, priority)| priority != usize::MAX).collect()
    }
}

/// Short rules come first, and then those with the most evidence: a finding's score, or the count beyond what lift 1 gives.
fn compute_item_key(rule: &RuleView) -> u64 {
    let excess_count = f64::from(rule.counts.support_count) * (1.0 - rule.counts.lift().recip());
    let evidence = Some(Measure::SCORE.compute(rule)).filter(|score| !score.is_nan()).unwrap_or(excess_count);
    ((rule.antecedent.len() + rule.consequent.len()) as u64) << 32 | u64::from(!(evidence.max(0.0) as f32).to_bits())
}
