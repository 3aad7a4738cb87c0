//! What each user bought before a time.

use std::sync::OnceLock;

use basketry_core::{JaggedArray, Transactions, Visits};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::stratification::get_first_time;

/// Only a user's latest transactions add to a score, so that a shared account does not take quadratic time.
const MAX_SCORED_TRANSACTION_COUNT: usize = 200;
const SECONDS_PER_DAY: f64 = 86_400.0;

/// How a user's earlier purchases add to the scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HistoryBlend {
    /// It multiplies the fraction of the user's earlier transactions that hold the item.
    pub weight: f64,
    /// The age at which a transaction counts half, where times are dates.
    pub half_life_days: f64,
}

/// A user at a time.
#[derive(Clone, Copy)]
pub struct Shopper {
    pub user: u64,
    pub time: f64,
}

pub struct PurchaseHistory {
    transactions: JaggedArray,
    /// Each transaction's user and first time.
    shoppers: Vec<Shopper>,
    /// Each user's transactions with their last times, ascending.
    by_user: HashMap<u64, Vec<(f64, u32)>>,
    is_dated: bool,
    /// When each user first bought each item.
    first_times: OnceLock<HashMap<(u64, u32), f64>>,
}

impl PurchaseHistory {
    /// Without visits, the order of the transactions stands for time.
    pub fn new(transactions: JaggedArray, users: &[u64], visits: Option<&Visits>) -> Self {
        let (mut shoppers, mut by_user) = (Vec::new(), HashMap::<u64, Vec<_>>::new());
        for (tid, &user) in users.iter().enumerate() {
            let time = visits.map_or(tid as f64, |visits| get_first_time(visits, tid));
            shoppers.push(Shopper { user, time });
            if user != Transactions::NO_USER {
                let last_time = visits.and_then(|it| it.times[it.items.range(tid)].last()).unwrap_or(&time);
                by_user.entry(user).or_default().push((*last_time, tid as u32));
            }
        }
        by_user.values_mut().for_each(|entries| entries.sort_by(|first, second| first.0.total_cmp(&second.0)));
        Self {
            transactions,
            shoppers,
            by_user,
            is_dated: visits.is_some_and(|it| it.dated),
            first_times: OnceLock::new(),
        }
    }

    pub fn is_dated(&self) -> bool {
        self.is_dated
    }

    /// Returns a transaction's user as it starts.
    pub fn get_shopper(&self, tid: usize) -> Shopper {
        self.shoppers[tid]
    }

    /// Returns a user just after the last transaction of anyone, if the user has any.
    pub fn find_current_shopper(&self, user: u64) -> Option<Shopper> {
        let last_time = self.by_user.values().map(|entries| entries[entries.len() - 1].0).fold(0.0, f64::max);
        self.by_user.contains_key(&user).then_some(Shopper { user, time: last_time + 1.0 })
    }

    /// Returns terms that sum, for each item, to its score.
    pub fn iterate_scores(
        &self,
        Shopper { user, time }: Shopper,
        blend: HistoryBlend,
    ) -> impl Iterator<Item = (u32, f64)> {
        let entries = self.by_user.get(&user).filter(|_| blend.weight > 0.0).map_or(&[][..], Vec::as_slice);
        let earlier =
            entries[..entries.partition_point(|entry| entry.0 < time)].iter().rev().take(MAX_SCORED_TRANSACTION_COUNT);
        let get_decay =
            move |age: f64| if self.is_dated { (-age / SECONDS_PER_DAY / blend.half_life_days).exp2() } else { 1.0 };
        let decayed = Vec::from_iter(earlier.map(|&(last_time, tid)| (get_decay(time - last_time), tid)));
        // The 1 keeps a single transaction from making its items certain.
        let scale = blend.weight / (1.0 + decayed.iter().map(|entry| entry.0).sum::<f64>());
        decayed.into_iter().flat_map(move |(decay, tid)| {
            self.transactions[tid as usize].iter().map(move |&item| (item, scale * decay))
        })
    }

    pub fn has_bought(&self, Shopper { user, time }: Shopper, item: u32) -> bool {
        let first_times = self.first_times.get_or_init(|| {
            let latest_first =
                self.by_user.iter().flat_map(|(&user, entries)| entries.iter().rev().map(move |it| (user, it)));
            latest_first
                .flat_map(|(user, &(time, tid))| {
                    self.transactions[tid as usize].iter().map(move |&item| ((user, item), time))
                })
                .collect()
        });
        first_times.get(&(user, item)).is_some_and(|&first_time| first_time < time)
    }
}
