//! How often a list holds an item that was hidden from its transaction.

use basketry_core::Transactions;

/// The two-sided 95% quantile of the normal distribution.
const Z: f64 = 1.959_964;

#[derive(Clone, Copy)]
pub struct Trial {
    pub user: u64,
    /// The hidden item's index in the list.
    pub hit_index: Option<usize>,
}

/// Returns the fraction of hits and the ends of its 95% Wilson interval, which widens if a user's trials are alike.
pub fn estimate_hit_rate(trials: &[Trial]) -> [f64; 3] {
    let count = trials.len() as f64;
    let rate = trials.iter().filter(|trial| trial.hit_index.is_some()).count() as f64 / count;
    let mut residuals = Vec::from_iter(trials.iter().map(|it| (it.user, f64::from(it.hit_index.is_some()) - rate)));
    residuals.sort_by_key(|entry| entry.0);
    let clusters = residuals.chunk_by(|first, second| first.0 == second.0 && first.0 != Transactions::NO_USER);
    let variance: f64 = clusters.map(|cluster| cluster.iter().map(|entry| entry.1).sum::<f64>().powi(2)).sum();
    // Kish's design effect. `max` also replaces the NaN of a rate of 0 or 1.
    let effective_count = count / (variance / (count * rate * (1.0 - rate))).max(1.0);
    let prior = Z * Z / effective_count;
    let radius = (prior * rate * (1.0 - rate) + prior * prior / 4.0).sqrt();
    let [low, high] = [-radius, radius].map(|offset| ((rate + prior / 2.0 + offset) / (1.0 + prior)).clamp(0.0, 1.0));
    [rate, low.min(rate), high.max(rate)]
}

#[test]
fn interval_matches_a_published_value_and_covers_the_true_rate() {
    // Newcombe (1998): 81 of 263 give 0.2553 to 0.3662.
    let trials = Vec::from_iter((0..263).map(|index| Trial { user: 0, hit_index: (index < 81).then_some(0) }));
    assert_eq!(estimate_hit_rate(&trials).map(|it| (it * 1e4).round()), [3080.0, 2553.0, 3662.0]);

    let mut rng = fastrand::Rng::with_seed(1);
    for spread in [0.0, 0.25] {
        let is_covered = |_: &usize| {
            let rates = Vec::from_iter((0..100).map(|_| if rng.bool() { 0.3 + spread } else { 0.3 - spread }));
            let create_trial = |index: usize| Trial {
                user: 1 + index as u64 % 100,
                hit_index: (rng.f64() < rates[index % 100]).then_some(0),
            };
            let [_, low, high] = estimate_hit_rate(&Vec::from_iter((0..1000).map(create_trial)));
            (low..=high).contains(&0.3)
        };
        let covered_count = (0..1000).filter(is_covered).count();
        assert!((925..=980).contains(&covered_count), "{covered_count} of 1,000 with spread={spread}");
    }
}
