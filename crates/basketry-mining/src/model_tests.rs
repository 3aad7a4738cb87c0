//! The recommender's fit, against naive versions.

use std::sync::Arc;

use basketry_core::{Hierarchy, JaggedArray, Transactions, Visits};
use fastrand::Rng;

use crate::gram_matrix::{GramMatrix, RELATIVE_PENALTY, compute_transaction_weights};
use crate::{HistoryBlend, ModelTrainer, PurchaseHistory, ScoreAccumulator, Segment};

/// Minimizes the weighted squared error of predicting `target`, by coordinate descent on the transactions themselves.
fn regress_naively(transactions: &JaggedArray, target: u32, inputs: &[u32], penalty: f64) -> Vec<f64> {
    let (weights, mut coefficients) = (compute_transaction_weights(transactions), vec![0.0; inputs.len()]);
    let mut residuals = Vec::from_iter(transactions.iter().map(|items| f64::from(items.contains(&target))));
    let list_tids =
        |input: &u32| Vec::from_iter((0..transactions.len()).filter(|&tid| transactions[tid].contains(input)));
    let tidsets = Vec::from_iter(inputs.iter().map(list_tids));
    for _ in 0..100 {
        for (coefficient, tids) in coefficients.iter_mut().zip(&tidsets) {
            let count: f64 = tids.iter().map(|&tid| weights[tid]).sum();
            let penalty = penalty + f64::from(RELATIVE_PENALTY) * count;
            let gradient = tids.iter().map(|&tid| weights[tid] * residuals[tid]).sum::<f64>() - penalty * *coefficient;
            *coefficient += gradient / (count + penalty);
            tids.iter().for_each(|&tid| residuals[tid] -= gradient / (count + penalty));
        }
    }
    coefficients
}

#[test]
fn weights_equal_a_naive_regression_on_the_neighbors() {
    let mut rng = Rng::with_seed(1);
    // The first shape is solved densely, and the second has sparse rows.
    for (item_count, transaction_count) in [(12, 150), (300, 400)] {
        let transactions: JaggedArray = (0..transaction_count).map(|_| rng.choose_multiple(0..item_count, 3)).collect();
        let matrices =
            GramMatrix::new(&transactions, item_count as usize, item_count as usize).solve_weights(&[2.0, 50.0]);
        for (weights, penalty) in matrices.iter().zip([2.0, 50.0]) {
            for target in 0..item_count {
                let cooccurs = |item: u32| transactions.iter().any(|it| it.contains(&item) && it.contains(&target));
                let inputs = Vec::from_iter(
                    (0..item_count).filter(|&item| item != target && (item_count == 12 || cooccurs(item))),
                );
                for (&input, expected) in inputs.iter().zip(regress_naively(&transactions, target, &inputs, penalty)) {
                    let actual = weights.get_weight(input, target).unwrap_or(0.0);
                    assert!(
                        (f64::from(actual) - expected).abs() < 1e-3,
                        "{input} to {target}: {actual}, not {expected}"
                    );
                }
                assert_eq!(weights.get_weight(target, target), None);
            }
        }
    }
}

#[test]
fn best_scores_equal_a_full_sort() {
    let (mut rng, mut scores) = (Rng::with_seed(2), ScoreAccumulator::new(60));
    for _ in 0..300 {
        let (mut sums, count) = ([0; 60], rng.usize(1..12));
        for _ in 0..rng.usize(..200) {
            let (item, score) = (rng.u32(..60), rng.i32(-2..4));
            sums[item as usize] += score;
            scores.add(item, score.into());
        }
        let mut expected = Vec::from_iter((0..).zip(sums).filter(|&(item, sum)| sum > 0 && item % 7 > 0));
        expected.sort_by_key(|&(_, sum)| -sum);
        let expected = Vec::from_iter(expected.into_iter().take(count).map(|(item, sum)| (item, f64::from(sum))));
        assert_eq!(scores.take_best(count, |item| item % 7 > 0), expected);
    }
}

#[test]
fn history_counts_only_what_ended_earlier() {
    let items: JaggedArray = [vec![0], vec![1, 2], vec![3], vec![4], vec![5]].into_iter().collect();
    let times = [0.0, 10.0, 30.0, 20.0, 20.0, 5.0].map(|day| day * 86_400.0).to_vec();
    let history = PurchaseHistory::new(items.clone(), &[7, 7, 7, 7, 8], Some(&Visits { items, times, dated: true }));
    let (shopper, blend) = (history.get_shopper(2), HistoryBlend { weight: 5.0, half_life_days: 10.0 });
    assert_eq!(Vec::from_iter(history.iterate_scores(shopper, blend)), [(0, 5.0 * 0.25 / 1.25)]);
    assert_eq!(Vec::from_iter((0..6).filter(|&item| history.has_bought(shopper, item))), [0]);
    let current = history.find_current_shopper(7).unwrap();
    assert_eq!(Vec::from_iter((0..6).filter(|&item| history.has_bought(current, item))), [0, 1, 2, 3, 4]);
}

#[test]
fn history_gets_a_weight_only_where_users_repeat_their_purchases() {
    let mut rng = Rng::with_seed(3);
    for has_habits in [false, true] {
        let users = Vec::from_iter((0..6000).map(|_| rng.u64(1..300)));
        // Without habits, popular items and one pair are all there is to learn.
        let create_transaction = |&user: &u64| {
            let first = if has_habits { 100 + user as u32 } else { rng.u32(100..400).min(rng.u32(100..130)) };
            let pair = 2 * rng.u32(..50);
            [first, pair, pair + 1]
        };
        let transactions = Transactions {
            items: users.iter().map(create_transaction).collect(),
            users: Some(users),
            ..Default::default()
        };
        let segment = Segment::new(transactions, &Arc::new(Hierarchy::default()), 0);
        let weight = ModelTrainer::new(&segment, |_| true).choose_settings().history.weight;
        assert_eq!(weight > 0.0, has_habits, "history weight {weight}");
    }
}
