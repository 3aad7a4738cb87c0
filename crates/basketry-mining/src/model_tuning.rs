//! Chooses the recommender's settings on a validation split of the training transactions, and fits it.

use std::cmp::Reverse;

use basketry_core::{JaggedArray, track_progress};
use fastrand::Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::gram_matrix::GramMatrix;
use crate::purchase_history::{HistoryBlend, PurchaseHistory};
use crate::segment::Segment;
use crate::stratification::get_first_time;
use crate::weight_matrix::{ScoreAccumulator, WeightMatrix};

/// A larger transaction is left out, as its pairs would take quadratic memory.
const MAX_TRANSACTION_SIZE: usize = 5_000;
/// In each list, the first wins a tie.
const PENALTIES: [f32; 5] = [80.0, 320.0, 20.0, 1280.0, 5.0];
const HISTORY_WEIGHTS: [f64; 6] = [0.0, 0.25, 0.5, 1.0, 2.0, 4.0];
const HALF_LIVES: [f64; 3] = [90.0, 30.0, 270.0];
/// Validation predicts only the most frequent items, which are most of any list.
const MAX_TARGET_COUNT: usize = 2_000;
const TRIAL_COUNT: usize = 6_000;
const LIST_LENGTH: usize = 10;

/// What tuning chose.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ModelSettings {
    /// The ridge penalty, in transactions.
    pub penalty: f32,
    /// Its weight is 0 without users.
    pub history: HistoryBlend,
}

/// A segment's products, numbered by descending count.
pub struct ModelTrainer<'a> {
    segment: &'a Segment,
    /// The catalog ID of each rank.
    items: Vec<u32>,
    transactions: JaggedArray,
    /// The number of transactions that are left out for their size.
    pub oversized_count: usize,
}

/// Returns the index of the item to hide in a transaction of `size` items, if it has two.
pub fn hide_item(seed: u64, trial: usize, size: usize) -> Option<usize> {
    (size >= 2).then(|| Rng::with_seed(Rng::with_seed(seed).u64(..) ^ trial as u64).usize(..size))
}

/// Returns the discounted gain of a hit at this index of a list. With one hidden item, its mean is the NDCG.
pub fn score_rank(index: usize) -> f64 {
    (index as f64 + 2.0).log2().recip()
}

impl<'a> ModelTrainer<'a> {
    /// `is_product` takes a catalog ID.
    pub fn new(segment: &'a Segment, is_product: impl Fn(u32) -> bool) -> Self {
        let mut items = Vec::from_iter(0..segment.counts.len() as u32);
        segment.convert_to_catalog_ids(&mut items);
        let mut local_ids =
            Vec::from_iter((0..items.len()).filter(|&id| segment.counts[id] > 0 && is_product(items[id])));
        local_ids.sort_by_key(|&id| Reverse(segment.counts[id]));
        let mut ranks = vec![None; items.len()];
        local_ids.iter().zip(0..).for_each(|(&id, rank)| ranks[id] = Some(rank));
        let oversized_count = segment.transactions.iter().filter(|it| it.len() > MAX_TRANSACTION_SIZE).count();
        let usable = segment.transactions.iter().map(|it| if it.len() > MAX_TRANSACTION_SIZE { &[] } else { it });
        let transactions = usable.map(|it| it.iter().filter_map(|&id| ranks[id as usize])).collect();
        Self { segment, items: local_ids.into_iter().map(|id| items[id]).collect(), transactions, oversized_count }
    }

    /// Returns the weights between catalog IDs.
    pub fn fit_weights(&self, penalty: f32) -> WeightMatrix {
        let weights = GramMatrix::new(&self.transactions, self.items.len(), self.items.len()).solve_weights(&[penalty]);
        let to_id = |rank: u32| self.items[rank as usize];
        let rows = weights[0].iterate_rows();
        WeightMatrix::from_entries(
            rows.flat_map(|(cart_item, row)| row.iter().map(move |it| (to_id(cart_item), to_id(it.0), it.1))),
        )
    }

    /// Returns the settings with the highest NDCG on the validation transactions.
    pub fn choose_settings(&self) -> ModelSettings {
        let (validation, training) = self.split_transactions();
        let candidates = GramMatrix::new(&training, self.items.len(), MAX_TARGET_COUNT).solve_weights(&PENALTIES);
        let gains = candidates.iter().map(|weights| self.sum_gains(&validation, weights, None));
        let index = find_best(gains);
        let mut settings = ModelSettings {
            penalty: PENALTIES[index],
            history: HistoryBlend { weight: 0.0, half_life_days: HALF_LIVES[0] },
        };
        if let Some(users) = &self.segment.users {
            let history = PurchaseHistory::new(self.transactions.clone(), users, self.segment.visits.as_ref());
            let choose_blend = |blends: &[HistoryBlend]| {
                blends[find_best(
                    blends
                        .iter()
                        .map(|&blend| self.sum_gains(&validation, &candidates[index], Some((&history, blend)))),
                )]
            };
            settings.history = choose_blend(&HISTORY_WEIGHTS.map(|weight| HistoryBlend { weight, ..settings.history }));
            if history.is_dated() {
                settings.history =
                    choose_blend(&HALF_LIVES.map(|half_life_days| HistoryBlend { half_life_days, ..settings.history }));
            }
        }
        settings
    }

    /// Sets aside up to a fifth of the transactions: the latest, or without visits a random sample.
    fn split_transactions(&self) -> (Vec<usize>, JaggedArray) {
        let mut tids = Vec::from_iter(0..self.transactions.len());
        Rng::with_seed(0).shuffle(&mut tids);
        if let Some(visits) = &self.segment.visits {
            let times = Vec::from_iter((0..tids.len()).map(|tid| get_first_time(visits, tid)));
            tids.par_sort_by(|&first, &second| times[second].total_cmp(&times[first]));
        }
        let count = (tids.len() / 5).min(2 * TRIAL_COUNT);
        let (validation, training) = tids.split_at_mut(count);
        training.sort_unstable();
        let training = training.iter().map(|&tid| self.transactions[tid].iter().copied()).collect();
        (validation.iter().copied().filter(|&tid| self.transactions[tid].len() >= 2).collect(), training)
    }

    /// Few transactions serve in several trials, each with another hidden item.
    fn sum_gains(
        &self,
        validation: &[usize],
        weights: &WeightMatrix,
        history: Option<(&PurchaseHistory, HistoryBlend)>,
    ) -> f64 {
        let run_trial = |scores: &mut ScoreAccumulator, trial: usize| {
            let tid = validation[trial % validation.len()];
            let mut cart = self.transactions[tid].to_vec();
            let hidden = cart.swap_remove(hide_item(0, trial, cart.len())?);
            weights.add_scores(&cart, scores, |_, _| true);
            for (item, score) in history.iter().flat_map(|(it, blend)| it.iterate_scores(it.get_shopper(tid), *blend)) {
                scores.add(item, score);
            }
            let best = scores.take_best(LIST_LENGTH, |item| !cart.contains(&item));
            best.iter().position(|entry| entry.0 == hidden).map(score_rank)
        };
        let trials = track_progress((0..TRIAL_COUNT.min(20 * validation.len())).into_par_iter());
        let gains: Vec<_> = trials.map_init(|| ScoreAccumulator::new(self.items.len()), run_trial).collect();
        // A parallel sum would round differently with each thread count.
        gains.iter().flatten().sum()
    }
}

/// Returns the index of the first maximum.
fn find_best(gains: impl Iterator<Item = f64>) -> usize {
    gains.enumerate().min_by(|first, second| second.1.total_cmp(&first.1)).map_or(0, |(index, _)| index)
}
