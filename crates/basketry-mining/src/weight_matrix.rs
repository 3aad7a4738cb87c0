//! Item-to-item weights. An item's score is the sum of its weights from the items of a cart.

use basketry_core::JaggedArray;
use rayon::prelude::*;

#[derive(Default)]
pub struct WeightMatrix {
    /// Those that have a row, ascending.
    cart_items: Vec<u32>,
    /// Items with their weights, by ascending item.
    rows: JaggedArray<(u32, f32)>,
}

impl WeightMatrix {
    /// Takes `(cart item, item, weight)` in any order.
    pub fn from_entries(entries: impl Iterator<Item = (u32, u32, f32)> + Clone) -> Self {
        let row_count = entries.clone().map(|entry| entry.0 as usize + 1).max().unwrap_or(0);
        let entries = entries.map(|(cart_item, item, weight)| (cart_item as usize, (item, weight)));
        let mut rows = JaggedArray::from_entries(row_count, entries);
        rows.iter_mut().par_bridge().for_each(|row| row.sort_by_key(|entry| entry.0));
        // One of many segments has rows for few of the catalog's items.
        let cart_items = (0..row_count as u32).filter(|&item| !rows[item as usize].is_empty()).collect();
        let (mut offsets, values) = rows.into_parts();
        offsets.dedup();
        offsets.shrink_to_fit();
        Self { cart_items, rows: JaggedArray::from_parts(offsets, values) }
    }

    pub fn weight_count(&self) -> usize {
        self.rows.values().len()
    }

    pub fn get_row(&self, cart_item: u32) -> &[(u32, f32)] {
        self.cart_items.binary_search(&cart_item).map_or(&[], |index| &self.rows[index])
    }

    pub fn get_weight(&self, cart_item: u32, item: u32) -> Option<f32> {
        let row = self.get_row(cart_item);
        row.binary_search_by_key(&item, |entry| entry.0).ok().map(|index| row[index].1)
    }

    pub fn iterate_rows(&self) -> impl Iterator<Item = (u32, &[(u32, f32)])> + Clone {
        self.cart_items.iter().copied().zip(self.rows.iter())
    }

    /// Adds the weights whose cart item and item `is_used` accepts.
    #[inline]
    pub fn add_scores(&self, cart: &[u32], scores: &mut ScoreAccumulator, is_used: impl Fn(u32, u32) -> bool) {
        for &cart_item in cart {
            let used = self.get_row(cart_item).iter().filter(|entry| is_used(cart_item, entry.0));
            used.for_each(|&(item, weight)| scores.add(item, weight.into()));
        }
    }
}

/// Sums by item, which are cleared in time that follows the number of items with a sum.
pub struct ScoreAccumulator {
    sums: Vec<f64>,
    /// It repeats an item whose sum has returned to zero.
    items: Vec<u32>,
}

impl ScoreAccumulator {
    pub fn new(item_count: usize) -> Self {
        Self { sums: vec![0.0; item_count], items: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, item: u32, score: f64) {
        let sum = &mut self.sums[item as usize];
        if *sum == 0.0 {
            self.items.push(item);
        }
        *sum += score;
    }

    /// Returns the positive sums, and clears all. The caller must exhaust the iterator.
    #[inline]
    pub fn drain_sums(&mut self) -> impl Iterator<Item = (u32, f64)> {
        let Self { sums, items } = self;
        items.drain(..).map(|item| (item, std::mem::take(&mut sums[item as usize]))).filter(|entry| entry.1 > 0.0)
    }

    /// Returns at most `count` eligible items by descending positive sum and then by ID, and clears all sums.
    #[inline]
    pub fn take_best(&mut self, count: usize, is_eligible: impl Fn(u32) -> bool) -> Vec<(u32, f64)> {
        let compare =
            |first: &(u32, f64), second: &(u32, f64)| second.1.total_cmp(&first.1).then(first.0.cmp(&second.0));
        let (mut best, mut min_sum) = (Vec::new(), 0.0);
        for (item, sum) in self.drain_sums() {
            if sum >= min_sum && is_eligible(item) {
                best.push((item, sum));
                if best.len() / 2 > count {
                    min_sum = best.select_nth_unstable_by(count, compare).1.1;
                    best.truncate(count);
                }
            }
        }
        best.sort_unstable_by(compare);
        best.truncate(count);
        best
    }
}
