//! Compares the crate with a naive implementation that counts each rule in the transactions and follows the
//! definitions.

use std::collections::{BTreeMap, BTreeSet};

use basketry_core::{Hierarchy, JaggedArray, Percent, RuleCounts};
use fastrand::Rng;

use super::*;

const ITEM_COUNT: u32 = 7;
const ALPHA: f64 = 0.9;

#[derive(Clone, Debug, PartialEq)]
struct OwnedRule {
    antecedent: Vec<u32>,
    consequent: Vec<u32>,
    counts: RuleCounts,
}

impl OwnedRule {
    fn from_view(view: RuleView) -> Self {
        Self { antecedent: view.antecedent.to_vec(), consequent: view.consequent.to_vec(), counts: view.counts }
    }

    fn items(&self) -> Vec<u32> {
        [&self.antecedent[..], &self.consequent].concat()
    }
}

fn list_items(mask: u32) -> Vec<u32> {
    (0..ITEM_COUNT).filter(|item| mask >> item & 1 == 1).collect()
}

fn generate_transactions(rng: &mut Rng) -> JaggedArray {
    let patterns = [0; 3].map(|_| rng.u32(..) & rng.u32(..));
    (0..rng.usize(1..60))
        .map(|_| list_items(patterns[rng.usize(..3)] | rng.u32(..) & rng.u32(..) & rng.u32(..)))
        .collect()
}

fn contains_all(transaction: &[u32], items: &[u32]) -> bool {
    items.iter().all(|item| transaction.contains(item))
}

fn count_support(transactions: &JaggedArray, items: &[u32]) -> u32 {
    transactions.iter().filter(|transaction| contains_all(transaction, items)).count() as u32
}

fn count_rule(transactions: &JaggedArray, antecedent: &[u32], consequent: &[u32]) -> RuleCounts {
    let support_count = count_support(transactions, &[antecedent, consequent].concat());
    RuleCounts {
        support_count,
        antecedent: count_support(transactions, antecedent),
        consequent: count_support(transactions, consequent),
        total: transactions.len() as u32,
    }
}

fn list_frequent_masks(transactions: &JaggedArray, max_items: usize) -> impl Iterator<Item = u32> {
    (1..1_u32 << ITEM_COUNT).filter(move |&mask| {
        mask.count_ones() as usize <= max_items && count_support(transactions, &list_items(mask)) >= 2
    })
}

fn generate_naively(transactions: &JaggedArray, max_items: usize) -> Vec<OwnedRule> {
    let splits = list_frequent_masks(transactions, max_items).flat_map(|itemset| {
        (1..itemset)
            .filter(move |antecedent| antecedent & itemset == *antecedent)
            .map(move |antecedent| (antecedent, itemset ^ antecedent))
    });
    let itemsets = splits.map(|(antecedent, consequent)| (list_items(antecedent), list_items(consequent)));
    itemsets
        .map(|(antecedent, consequent)| OwnedRule {
            counts: count_rule(transactions, &antecedent, &consequent),
            antecedent,
            consequent,
        })
        .collect()
}

fn create_generator(transactions: &JaggedArray, max_items: usize) -> RuleGenerator {
    let rows: JaggedArray = list_frequent_masks(transactions, max_items).map(list_items).collect();
    let (itemsets, _) =
        ItemsetTrie::new(&rows, |row| count_support(transactions, &rows[row]), transactions.len() as u32).unwrap();
    RuleGenerator::new(itemsets, |items| items.len() > 1).unwrap()
}

fn create_table(rules: &[OwnedRule], transactions: &JaggedArray) -> RuleTable {
    let itemsets: JaggedArray = rules
        .iter()
        .map(|rule| rule.antecedent.clone())
        .chain(rules.iter().map(|rule| rule.consequent.clone()))
        .collect();
    let itemset_counts = Vec::from_iter(itemsets.iter().map(|itemset| count_support(transactions, itemset)));
    let support_count = Vec::from_iter(rules.iter().map(|rule| rule.counts.support_count));
    RuleTable::new(&itemsets, &itemset_counts, &support_count, transactions.len() as u32, Vec::new()).unwrap()
}

fn generate_selection(rng: &mut Rng) -> Selection {
    // The ties of these two depend on rounding, so they have their own tests.
    let measures = Vec::from_iter(Measure::all().filter(|measure| !["P_VALUE", "LIFT_LOW"].contains(&measure.name)));
    let mark_items = |rng: &mut Rng| Vec::from_iter((0..ITEM_COUNT).map(|_| rng.u8(..4) == 0));
    let predicates = [
        Predicate::Significant(SignificanceTest::new(ALPHA, ITEM_COUNT as usize, 1)),
        Predicate::Inside(Measure::LIFT, 1.0..=f64::INFINITY),
        Predicate::Outside(Measure::CONF, 50.0..=75.0),
        Predicate::HasAny(
            [RuleSide::Antecedent, RuleSide::Consequent, RuleSide::Either][rng.usize(..3)],
            mark_items(rng),
        ),
        Predicate::HasNone(mark_items(rng)),
    ];
    let filters = predicates
        .into_iter()
        .filter(|_| rng.u8(..5) == 0)
        .map(|predicate| Filter { label: String::new(), predicate })
        .collect();
    let mut draw_flag = || rng.u8(..3) == 0;
    let [no_redundant, no_converses, distinct, per_antecedent, top] = [(); 5].map(|()| draw_flag());
    Selection {
        thresholds: Thresholds {
            min_confidence: Percent::from_integer(25 * rng.u8(..4)),
            max_consequent_size: rng.usize(1..5),
        },
        no_redundant,
        filters,
        no_converses,
        sort: Some(SortKey { measure: measures[rng.usize(..measures.len())], is_ascending: rng.bool() }),
        distinct,
        per_antecedent: per_antecedent.then(|| rng.usize(..4)),
        top: top.then(|| rng.usize(..30)),
    }
}

fn count_combinations(total: u32, selected: u32) -> f64 {
    (0..selected).map(|step| f64::from(total.saturating_sub(step)) / f64::from(step + 1)).product()
}

fn compute_naive_p_value(RuleCounts { support_count, antecedent, consequent, total }: RuleCounts) -> f64 {
    let count_tables = |support_count| {
        count_combinations(consequent, support_count)
            * count_combinations(total - consequent, antecedent - support_count)
    };
    (support_count..=antecedent.min(consequent)).map(count_tables).sum::<f64>() / count_combinations(total, antecedent)
}

/// Computes a measure from its textbook definition, as one division of integers so that equal ratios tie.
fn compute_naive_measure(name: &str, rule: &OwnedRule) -> f64 {
    let RuleCounts { support_count, antecedent, consequent, total } = rule.counts;
    let [joint, lhs, rhs, total] = [support_count, antecedent, consequent, total].map(f64::from);
    let (neither, covariance) = (total - lhs - rhs + joint, joint * total - lhs * rhs);
    let margin_product = lhs * rhs * (total - lhs) * (total - rhs);
    let divide_or_zero =
        |numerator: f64, denominator: f64| if denominator == 0.0 { 0.0 } else { numerator / denominator };
    match name {
        "SET_SIZE" => rule.items().len() as f64,
        "COUNT" => joint,
        "CONF" => 100.0 * joint / lhs,
        "EXP_CONF" => 100.0 * rhs / total,
        "LIFT" => joint * total / (lhs * rhs),
        "SUPPORT" => 100.0 * joint / total,
        "LHS_COUNT" => lhs,
        "RHS_COUNT" => rhs,
        "BASKETS" => total,
        "LEVERAGE" => covariance / total.powi(2),
        "CONVICTION" if joint == lhs => f64::INFINITY,
        "CONVICTION" => lhs * (total - rhs) / (total * (lhs - joint)),
        "LTC" => lhs * (lhs / rhs).log10(),
        "JACCARD" => joint / (total - neither),
        "COSINE" => (joint * joint / (lhs * rhs)).sqrt(),
        "KULCZYNSKI" => joint * (lhs + rhs) / (2.0 * lhs * rhs),
        "IMBALANCE" => (lhs - rhs).abs() / (total - neither),
        "PHI" => covariance / margin_product.sqrt(),
        "CHI2" => total * covariance.powi(2) / margin_product,
        "ODDS_RATIO" => joint * neither / ((lhs - joint) * (rhs - joint)),
        "ZHANG" => divide_or_zero(covariance, (joint * (total - lhs)).max(lhs * (rhs - joint))),
        "CERTAINTY" => divide_or_zero(covariance, lhs * (total - rhs)),
        "ADDED_VALUE" => covariance / (lhs * total),
        // The stored measures are undefined, since no rule here has any.
        _ => f64::NAN,
    }
}

fn passes_naively(predicate: &Predicate, rule: &OwnedRule) -> bool {
    let RuleCounts { support_count, antecedent, consequent, total } = rule.counts;
    let has_any = |items: &[u32], is_marked: &[bool]| items.iter().any(|&item| is_marked[item as usize]);
    match predicate {
        Predicate::Significant(_) => {
            let size = rule.items().len() as u32;
            let test_count = count_combinations(ITEM_COUNT, size) * f64::from((1 << (size - 1)) - 1);
            compute_naive_p_value(rule.counts) * test_count * f64::from(1 << (size - 1)) <= ALPHA
        }
        // `generate_selection` makes these two with a lift of at least 1, and a confidence outside 50 to 75.
        Predicate::Inside(..) => support_count * total >= antecedent * consequent,
        Predicate::Outside(..) => 2 * support_count < antecedent || 4 * support_count > 3 * antecedent,
        Predicate::HasAny(RuleSide::Antecedent, items) => has_any(&rule.antecedent, items),
        Predicate::HasAny(RuleSide::Consequent, items) => has_any(&rule.consequent, items),
        Predicate::HasAny(RuleSide::Either, items) => has_any(&rule.items(), items),
        Predicate::HasNone(items) => !has_any(&rule.items(), items),
        _ => unreachable!("`generate_selection` makes no other predicate"),
    }
}

fn select_naively(mut rules: Vec<OwnedRule>, selection: &Selection) -> Vec<OwnedRule> {
    let Thresholds { min_confidence, max_consequent_size } = selection.thresholds;
    let min_confidence: u32 = min_confidence.to_string().trim_end_matches('%').parse().unwrap();
    rules.retain(|rule| {
        100 * rule.counts.support_count >= min_confidence * rule.counts.antecedent
            && rule.consequent.len() <= max_consequent_size
    });
    let candidates = rules.clone();
    let confidence = |rule: &OwnedRule| compute_naive_measure("CONF", rule);
    let generalizes = |other: &OwnedRule, rule: &OwnedRule| {
        other.consequent == rule.consequent
            && other.antecedent != rule.antecedent
            && contains_all(&rule.antecedent, &other.antecedent)
    };
    rules.retain(|rule| {
        !selection.no_redundant
            || !candidates.iter().any(|other| generalizes(other, rule) && confidence(other) >= confidence(rule))
    });
    rules.retain(|rule| selection.filters.iter().all(|filter| passes_naively(&filter.predicate, rule)));
    let survivors = rules.clone();
    let is_better_converse = |other: &OwnedRule, rule: &OwnedRule| {
        (&other.antecedent, &other.consequent) == (&rule.consequent, &rule.antecedent)
            && (confidence(other), &rule.antecedent) > (confidence(rule), &other.antecedent)
    };
    rules.retain(|rule| !selection.no_converses || !survivors.iter().any(|other| is_better_converse(other, rule)));

    let SortKey { measure, is_ascending } = selection.sort.unwrap();
    let key = |rule: &OwnedRule| {
        let value = compute_naive_measure(measure.name, rule) * if is_ascending { 1.0 } else { -1.0 };
        let tie_breakers = (!rule.counts.support_count, rule.antecedent.clone(), rule.consequent.clone());
        (value.is_nan(), if value.is_nan() { 0.0 } else { value }, tie_breakers)
    };
    rules.sort_by(|first, second| key(first).partial_cmp(&key(second)).unwrap());
    let mut seen = BTreeSet::new();
    rules.retain(|rule| {
        let is_distinct = 2 * rule.items().iter().filter(|item| seen.contains(*item)).count() < rule.items().len();
        seen.extend(rule.items().into_iter().filter(|_| is_distinct));
        is_distinct || !selection.distinct
    });
    let mut counts_by_antecedent = BTreeMap::new();
    rules.retain(|rule| {
        *counts_by_antecedent.entry(rule.antecedent.clone()).and_modify(|examined| *examined += 1).or_insert(1)
            <= selection.per_antecedent.unwrap_or(usize::MAX)
    });
    rules.truncate(selection.top.unwrap_or(usize::MAX));
    rules
}

fn select_rules(source: &impl RuleSource, selection: &Selection) -> Vec<OwnedRule> {
    collect_rules(source, &RankedRules::select(source, selection))
}

fn collect_rules(source: &impl RuleSource, selected: &RankedRules) -> Vec<OwnedRule> {
    assert_eq!(selected.removed.retained_count(), selected.len() as u64);
    selected.iter().map(|rule| OwnedRule::from_view(source.view(rule))).collect()
}

#[test]
fn every_source_matches_naive_selection() {
    let flat = Hierarchy::default();
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let (transactions, selection, max_items) =
            (generate_transactions(&mut rng), generate_selection(&mut rng), rng.usize(2..6));
        let mut rules = generate_naively(&transactions, max_items);
        rng.shuffle(&mut rules);
        let expected = select_naively(rules.clone(), &selection);
        assert_eq!(
            select_rules(&create_generator(&transactions, max_items), &selection),
            expected,
            "generator, seed {seed}"
        );
        assert_eq!(select_rules(&create_table(&rules, &transactions), &selection), expected, "table, seed {seed}");
        let pairs = PairRules::new(&transactions, &basketry_mining::count_items(&transactions), 2, &flat, None);
        let by_confidence = Selection {
            sort: Some(SortKey::descending(Measure::CONF)),
            per_antecedent: Some(2),
            ..Selection::default()
        };
        for selection in [selection, by_confidence] {
            let mut expected = select_naively(generate_naively(&transactions, 2), &selection);
            expected.sort_by_key(|rule| rule.antecedent[0]);
            let selected = pairs.select(&selection);
            assert_eq!(collect_rules(&pairs, &selected), expected, "pairs, seed {seed}");
            let Some(stream) = TopPairStream::new(&pairs, &selection) else { continue };
            let (mut streamed, mut removed) = (Vec::new(), RemovalCounts::default());
            for task in 0..stream.task_count() {
                let collect_rule = |rule: Rule| {
                    streamed.push((rule.antecedent, rule.consequent, rule.support_count));
                    Ok(())
                };
                stream.run_task(task, &mut Default::default(), &mut removed, collect_rule).unwrap();
            }
            assert!(
                selected.iter().map(|rule| (rule.antecedent, rule.consequent, rule.support_count)).eq(streamed),
                "top pairs, seed {seed}"
            );
            assert_eq!(removed, selected.removed, "top pairs, seed {seed}");
        }
    }
}

#[test]
fn counting_stops_at_the_limit() {
    let transactions = generate_transactions(&mut Rng::with_seed(3));
    let (sources, rules) = ([create_generator(&transactions, 5)], generate_naively(&transactions, 5).len() as u64);
    assert_eq!(sources[0].max_rule_count(Thresholds::default()), rules);
    assert_eq!(count_rules_up_to(&sources, Thresholds::default(), u64::MAX, rules), Some(rules));
    assert_eq!(count_rules_up_to(&sources, Thresholds::default(), u64::MAX, rules - 1), None);
}

#[test]
fn inconsistency_identifies_the_itemset() {
    let find_inconsistency = |rows: &[(&[u32], u32)]| {
        let itemsets: JaggedArray = rows.iter().map(|row| row.0.to_vec()).collect();
        ItemsetTrie::new(&itemsets, |row| rows[row].1, 5)
            .and_then(|(itemsets, _)| RuleGenerator::new(itemsets, |_| true))
            .err()
    };
    let missing = |subset: u32| Some(Inconsistency::MissingSubset { subset: vec![subset], superset: vec![0, 1] });
    assert_eq!(find_inconsistency(&[(&[0], 3), (&[1], 3), (&[0, 1], 2), (&[0, 1], 2)]), None);
    assert_eq!(find_inconsistency(&[(&[0], 3), (&[0, 1], 2)]), missing(1));
    assert_eq!(find_inconsistency(&[(&[1], 3), (&[0, 1], 2)]), missing(0));
    assert_eq!(find_inconsistency(&[(&[0], 3), (&[0], 2)]), Some(Inconsistency::ConflictingCounts(vec![0])));
    assert_eq!(
        find_inconsistency(&[(&[0], 3), (&[1], 1), (&[0, 1], 2)]),
        Some(Inconsistency::ImpossibleCount(vec![0, 1]))
    );
    assert_eq!(
        find_inconsistency(&[(&[0], 4), (&[1], 4), (&[0, 1], 2)]),
        Some(Inconsistency::ImpossibleCount(vec![0, 1]))
    );
}

#[test]
fn lift_lower_bound_is_clopper_pearson_and_agrees_with_the_p_value() {
    let mut rng = Rng::with_seed(1);
    let mut nonsignificant_count = 0;
    for _ in 0..100_000 {
        let max_total = [12, 300, 100_000][rng.usize(..3)];
        let total = rng.u32(1..max_total);
        let (antecedent, consequent) = (rng.u32(1..=total.min(120)), rng.u32(1..=total).min(rng.u32(1..=total)));
        let min_count = (antecedent + consequent).saturating_sub(total).max(1);
        let support_count =
            rng.u32(min_count..=antecedent.min(consequent)).min(rng.u32(min_count..=antecedent.min(consequent)));
        let counts = RuleCounts { support_count, antecedent, consequent, total };
        let bound = lift_bound::lift_lower_bound(counts);
        assert_eq!(
            bound,
            lift_bound::lift_lower_bound(RuleCounts { antecedent: consequent, consequent: antecedent, ..counts })
        );
        assert!(0.0 < bound && bound < counts.lift(), "{counts:?}");
        if fisher::p_value(counts) > 0.025 {
            assert!(bound < 1.0, "{counts:?}");
            nonsignificant_count += 1;
        }
        let (trials, probability) =
            (antecedent.min(consequent), bound * f64::from(antecedent.max(consequent)) / f64::from(total));
        let get_mass = |count: u32| {
            count_combinations(trials, count)
                * probability.powi(count as i32)
                * (1.0 - probability).powi((trials - count) as i32)
        };
        let tail: f64 = (support_count..=trials).map(get_mass).sum();
        assert!((tail - 0.025).abs() < if support_count == 1 { 4e-4 } else { 1e-10 }, "{counts:?}: {tail}");
    }
    assert!(nonsignificant_count > 10_000);
}

#[test]
fn lift_lower_bound_is_near_the_normal_one_for_large_counts() {
    for (support_count, antecedent) in
        [(1_000_000, 4_000_000), (400_000_000, 1_000_000_000), (999_999_000, 1_000_000_000)]
    {
        let counts = RuleCounts { support_count, antecedent, consequent: 2_000_000_000, total: 4_000_000_000 };
        let confidence = f64::from(support_count) / f64::from(antecedent);
        let margin = 1.96 * (confidence * (1.0 - confidence) / f64::from(antecedent)).sqrt();
        let actual_margin = confidence - lift_bound::lift_lower_bound(counts) / 2.0;
        assert!((actual_margin / margin - 1.0).abs() < 0.05, "{counts:?}: {actual_margin}");
    }
}

#[test]
fn histogram_never_overstates_the_number_of_rules() {
    let mut exact_count = 0;
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (transactions, thresholds) = (generate_transactions(&mut rng), generate_selection(&mut rng).thresholds);
        let entries = list_frequent_masks(&transactions, 5)
            .map(list_items)
            .map(|itemset| (itemset.len(), count_support(&transactions, &itemset), 1));
        let histogram = ItemsetHistogram::new(entries.collect(), false);
        let mut rules = generate_naively(&transactions, 5);
        assert_eq!(histogram.count_splits(1, 5), rules.len() as u64);
        rules.retain(|rule| {
            rule.consequent.len() <= thresholds.max_consequent_size
                && thresholds.min_confidence.is_reached(rule.counts.support_count, rule.counts.antecedent)
        });
        assert!(histogram.min_rule_count(thresholds) <= rules.len() as u64, "seed {seed}");
        exact_count += usize::from(!rules.is_empty() && histogram.min_rule_count(thresholds) == rules.len() as u64);
    }
    assert!(exact_count > 50, "{exact_count}");
}

#[test]
fn p_values_are_the_hypergeometric_tail() {
    let ln_choose = |rule_counts: u32, chosen: u32| {
        (0..chosen).map(|step| (f64::from(rule_counts - step) / f64::from(step + 1)).ln()).sum::<f64>()
    };
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let total = rng.u32(1..[20, 500, 1_000_000][rng.clone().usize(..3)]);
        let (antecedent, consequent) = (rng.u32(1..=total.min(200)), rng.u32(1..=total));
        let support_count =
            rng.u32((antecedent + consequent).saturating_sub(total).max(1)..=antecedent.min(consequent));
        let get_ln_probability = |support_count| {
            ln_choose(consequent, support_count) + ln_choose(total - consequent, antecedent - support_count)
                - ln_choose(total, antecedent)
        };
        let expected: f64 = (support_count..=antecedent.min(consequent))
            .map(|support_count| get_ln_probability(support_count).exp())
            .sum();
        let p_value = fisher::p_value(RuleCounts { support_count, antecedent, consequent, total });
        assert!(
            (p_value - expected).abs() <= 1e-7 * expected + 1e-300,
            "{support_count} {antecedent} {consequent} {total}"
        );
    }
}

#[test]
fn recommendations_match_linear_scan() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let source = create_generator(&generate_transactions(&mut rng), 4);
        let ranked = RankedRules::select(
            &source,
            &Selection { sort: Some(SortKey::descending(Measure::CONF)), ..Selection::default() },
        );
        let recommender = Recommender::new(&source, &ranked, |item| item != 3);
        for transaction in generate_transactions(&mut rng).iter() {
            let (top, mut excluded) = (rng.usize(1..5), BTreeSet::from_iter(transaction.iter().copied().chain([3])));
            let rules = ranked.iter().map(|rule| OwnedRule::from_view(source.view(rule)));
            let expected = rules.filter(|rule| {
                rule.consequent.len() == 1
                    && contains_all(transaction, &rule.antecedent)
                    && excluded.insert(rule.consequent[0])
            });
            let mut scratch = RecommenderScratch::default();
            let actual = recommender
                .recommend(transaction, top, |_| true, &mut scratch)
                .map(|(_, rule)| OwnedRule::from_view(source.view(rule)));
            assert!(actual.eq(expected.take(top)), "seed {seed}");
        }
    }
}

#[test]
fn evaluation_matches_naive_counts() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (training, holdout) = (generate_transactions(&mut rng), generate_transactions(&mut rng));
        let rules = generate_naively(&training, 4);
        let values = Vec::from_iter(holdout.values().iter().map(|_| f64::from(rng.u8(..))));
        let tids = (0..holdout.len() as u32).collect();
        let strata = basketry_mining::stratify(tids, |tid| holdout[tid].len(), Some(|tid| (tid % 2) as f64));
        let dimensions = (ITEM_COUNT as usize, ITEM_COUNT as usize);
        let null_model =
            basketry_mining::NullModel::new(&strata, dimensions, |tid| holdout[tid].iter().copied(), std::iter::once);
        let table = create_table(&rules, &training);
        let columns = compute_evaluation(&table, &holdout, (&strata, &null_model), Some(&values));
        let compute_margins = |items: &[u32]| {
            let count_in =
                |tids: &[u32]| tids.iter().filter(|&&tid| contains_all(&holdout[tid as usize], items)).count() as u32;
            null_model.compute_margins(items, (0..).zip(strata.iter().map(count_in)))
        };
        for (row, rule) in rules.iter().enumerate() {
            let rule_counts = count_rule(&holdout, &rule.antecedent, &rule.consequent);
            let expected_count = null_model.expected_count(
                basketry_mining::StratifiedItemset {
                    size: rule.antecedent.len(),
                    margins: &compute_margins(&rule.antecedent),
                },
                basketry_mining::StratifiedItemset {
                    size: rule.consequent.len(),
                    margins: &compute_margins(&rule.consequent),
                },
            );
            let entries = (0..holdout.len())
                .filter(|&transaction| contains_all(&holdout[transaction], &rule.items()))
                .flat_map(|transaction| holdout.range(transaction));
            let value = entries
                .filter(|&entry| rule.consequent.contains(&holdout.values()[entry]))
                .map(|entry| values[entry])
                .sum();
            let rule = OwnedRule { counts: rule_counts, ..rule.clone() };
            let view = RuleView { stored_measures: &columns, row, ..table.view(table.rules()[row]) };
            for (index, measure) in Measure::stored().enumerate().filter(|(_, it)| it.is_from_evaluation()) {
                let expected = match measure.name {
                    "ADJ_LIFT" => f64::from(rule_counts.support_count) / expected_count,
                    "VALUE" => value,
                    "MISSED" => f64::from(rule_counts.antecedent - rule_counts.support_count),
                    name => compute_naive_measure(name.strip_prefix("CHECK_").unwrap(), &rule),
                };
                for actual in [columns[index][row], measure.compute(&view)] {
                    assert!(actual == expected || actual.is_nan() && expected.is_nan(), "seed {seed}, {rule:?}");
                }
            }
        }
    }
}
