//! Recommends items for a transaction from rules.

use basketry_core::{JaggedArray, poll_cancelled};
use rayon::prelude::*;

use crate::findings::is_substitute;
use crate::{ItemsetTrie, RankedRules, Rule, RuleSource, RuleTable};

/// Finds the matching rules by traversing the transaction's subsets, so its time does not depend on the rule count.
pub struct Recommender<'a> {
    itemsets: &'a ItemsetTrie,
    /// In rank order.
    rules: &'a RankedRules,
    /// Each antecedent's recommendations, in rank order.
    candidates: JaggedArray<Recommendation>,
    /// By item, up to the last that has any: the items beside which it is not recommended.
    substitutes: JaggedArray,
}

#[derive(Clone, Copy, Default)]
struct Recommendation {
    /// Its rule's index in `rules`.
    rank: u32,
    item: u32,
}

/// Buffers that a thread reuses from transaction to transaction.
#[derive(Default)]
pub struct RecommenderScratch {
    best: Vec<Recommendation>,
}

impl<'a> Recommender<'a> {
    /// Takes rules in rank order, and uses those whose consequent is one eligible item.
    pub fn new(source: &'a impl RuleSource, rules: &'a RankedRules, is_eligible: impl Fn(u32) -> bool + Sync) -> Self {
        let itemsets = source.itemsets();
        let to_candidate = |(rank, rule): (usize, Rule)| match *itemsets.items(rule.consequent) {
            [item] if rule.antecedent != rule.consequent && is_eligible(item) => {
                Some((rule.antecedent, Recommendation { rank: rank as u32, item }))
            }
            _ => None,
        };
        let candidates: Vec<_> =
            rules.par_iter().enumerate().inspect(|&(rank, _)| poll_cancelled(rank)).filter_map(to_candidate).collect();
        let entries = candidates.iter().map(|&(antecedent, candidate)| (antecedent as usize, candidate));
        Self {
            itemsets,
            substitutes: JaggedArray::default(),
            candidates: JaggedArray::from_entries(itemsets.node_count(), entries),
            rules,
        }
    }

    /// Never recommends an item beside one of its substitutes in `findings`, which must have both directions.
    pub fn with_substitutes(self, findings: &RuleTable) -> Self {
        let rules = findings.rules().iter().map(|&rule| findings.view(rule)).filter(is_substitute);
        let entries = Vec::from_iter(rules.map(|rule| (rule.consequent[0] as usize, rule.antecedent[0])));
        let item_count = entries.iter().map(|entry| entry.0 + 1).max().unwrap_or(0);
        Self { substitutes: JaggedArray::from_entries(item_count, entries.into_iter()), ..self }
    }

    /// Returns true if the sorted `transaction` has neither the item nor one of its substitutes.
    #[inline]
    pub fn may_recommend(&self, transaction: &[u32], item: u32) -> bool {
        let is_absent = |item: &u32| transaction.binary_search(item).is_err();
        is_absent(&item)
            && (item as usize >= self.substitutes.len() || self.substitutes[item as usize].iter().all(is_absent))
    }

    /// Returns at most `top` eligible items absent from the sorted `transaction`, each with its best rule, in rank order.
    pub fn recommend(
        &self,
        transaction: &[u32],
        top: usize,
        is_eligible: impl Fn(u32) -> bool,
        scratch: &mut RecommenderScratch,
    ) -> impl Iterator<Item = (u32, Rule)> {
        let best = &mut scratch.best;
        best.clear();
        self.itemsets.any_subset(ItemsetTrie::EMPTY, transaction, &mut |antecedent| {
            for &candidate in &self.candidates[antecedent as usize] {
                if best.len() == top && best.last().is_none_or(|worst| worst.rank < candidate.rank) {
                    break;
                }
                if self.may_recommend(transaction, candidate.item) && is_eligible(candidate.item) {
                    insert_candidate(candidate, best, top);
                }
            }
            false
        });
        best.iter().map(|candidate| (candidate.item, self.rules.get(candidate.rank as usize)))
    }
}

fn insert_candidate(candidate: Recommendation, best: &mut Vec<Recommendation>, top: usize) {
    match best.iter().position(|other| other.item == candidate.item) {
        Some(index) if best[index].rank < candidate.rank => return,
        Some(index) => drop(best.remove(index)),
        None => best.truncate(top - 1),
    }
    best.insert(best.partition_point(|other| other.rank < candidate.rank), candidate);
}
