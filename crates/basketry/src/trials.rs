//! Hides one product in each transaction of two or more, and recommends from the rest.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use basketry_core::{Transactions, track_progress};
use basketry_mining::hide_item;
use basketry_rules::Trial;
use rayon::prelude::*;

use crate::item_matching::MatchedDatabase;
use crate::list_builder::{Cart, ListBuilder, ListScratch};
use crate::user_history::UserHistory;

pub struct TrialRunner<'a> {
    matched: &'a MatchedDatabase,
    history: Option<&'a UserHistory>,
    seed: u64,
    /// By the recommender's item.
    is_recommended: Vec<AtomicBool>,
}

impl<'a> TrialRunner<'a> {
    pub fn new(matched: &'a MatchedDatabase, item_count: usize, history: Option<&'a UserHistory>, seed: u64) -> Self {
        Self { matched, history, seed, is_recommended: (0..item_count).map(|_| AtomicBool::new(false)).collect() }
    }

    pub fn run_trials(&self, builder: &ListBuilder, transactions: &[usize]) -> Vec<Trial> {
        let (matched, users) = (self.matched, self.matched.database.transactions.users.as_ref());
        let run_trial = |scratch: &mut ListScratch, items: &mut Vec<u32>, transaction: usize| {
            let products = matched.iterate_products(transaction);
            let hidden = products.clone().nth(hide_item(self.seed, transaction, products.clone().count())?)?;
            let others = products.filter(|&product| product != hidden);
            matched.translate_items(others.flat_map(|product| matched.database.catalog.ancestors(product)), items);
            let list =
                builder.build_list(Cart { items, owner: self.history.map(|it| it.get_owner(transaction)) }, scratch);
            let flags = list.iter().map(|entry| &self.is_recommended[entry.0 as usize]);
            flags.filter(|flag| !flag.load(Relaxed)).for_each(|flag| flag.store(true, Relaxed));
            let hit_index = list.iter().position(|entry| Some(entry.0) == matched.to_rule_item(hidden));
            Some(Trial { user: users.map_or(Transactions::NO_USER, |users| users[transaction]), hit_index })
        };
        let run_chunk = |(scratch, items): &mut (ListScratch, Vec<u32>), chunk: &[usize]| {
            Vec::from_iter(chunk.iter().filter_map(|&transaction| run_trial(scratch, items, transaction)))
        };
        let create_buffers = || (ListScratch::new(self.is_recommended.len()), Vec::new());
        track_progress(transactions.par_chunks(256)).map_init(create_buffers, run_chunk).flatten_iter().collect()
    }

    /// Returns the fraction of the database's products that were in some list.
    pub fn measure_coverage(&self) -> f64 {
        let products = self.matched.database.catalog.items.iter().zip(0..).filter(|(item, _)| item.level == 0);
        let ids = products.clone().filter_map(|(_, id)| self.matched.to_rule_item(id));
        ids.filter(|&id| self.is_recommended[id as usize].load(Relaxed)).count() as f64 / products.count() as f64
    }
}
