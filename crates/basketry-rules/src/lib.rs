//! Generates, measures, selects, evaluates and applies association rules, on item IDs.
//!
//! Rules come from a [`RuleSource`]: frequent itemsets, item pairs, sequential patterns or a table.
//! One [`Selection`] applies to all of them.

mod evaluation;
mod filter;
mod findings;
mod fisher;
mod generation;
mod histogram;
mod hit_rate;
mod itemset_trie;
mod lift_bound;
mod measure_range;
mod measures;
mod pairs;
mod pattern_table;
mod pruning;
mod ranking;
mod recommend;
mod rule;
mod rule_order;
mod selection;
mod significance;
mod source;
mod table;

pub use evaluation::compute_evaluation;
pub use filter::{Filter, Predicate, RuleSide};
pub use findings::{add_converses, is_substitute, tabulate_findings};
pub use generation::RuleGenerator;
pub use histogram::ItemsetHistogram;
pub use hit_rate::{Trial, estimate_hit_rate};
pub use itemset_trie::{Inconsistency, ItemsetTrie};
pub use measure_range::MeasureRange;
pub use measures::Measure;
pub use pairs::{PairRules, TopPairStream};
pub use pattern_table::PatternTable;
pub use pruning::{RulePruner, RuleStream};
pub use ranking::RankedRules;
pub use recommend::{Recommender, RecommenderScratch};
pub use rule::{Rule, RuleView, Thresholds};
pub use rule_order::SortKey;
pub use selection::{RemovalCounts, Selection};
pub use significance::SignificanceTest;
pub use source::{RuleSink, RuleSource, count_rules_up_to};
pub use table::RuleTable;

#[cfg(test)]
mod tests;
