//! Makes one cart's list, from one segment's rules or weights. Serving and evaluation share it.

use basketry_mining::{HistoryBlend, PurchaseHistory, ScoreAccumulator, Shopper, WeightMatrix};
use basketry_rules::{Filter, RecommenderScratch, Rule, RuleSource, RuleTable, RuleView};
use basketry_storage::RecommendationRows;

pub enum Scorer<'a> {
    /// It leaves the whole list to the popular items.
    None,
    Rules(&'a RuleTable, basketry_rules::Recommender<'a>),
    Model(ModelScorer<'a>),
}

pub struct ModelScorer<'a> {
    pub weights: &'a WeightMatrix,
    pub blend: HistoryBlend,
    /// They judge each weight as a rule from its cart item to its item.
    pub filters: &'a [Filter],
}

pub struct ListBuilder<'a> {
    pub scorer: Scorer<'a>,
    /// They complete a short list.
    pub popular_items: Vec<u32>,
    pub list_length: usize,
    /// Whether to leave out what the user has bought before.
    pub is_new_only: bool,
}

/// The items of a cart, ascending, and whose it is.
#[derive(Clone, Copy)]
pub struct Cart<'a> {
    pub items: &'a [u32],
    pub owner: Option<(&'a PurchaseHistory, Shopper)>,
}

pub enum Reason {
    Rule(Rule),
    Score(f64),
    Popularity,
}

/// Buffers that a thread reuses from cart to cart.
pub struct ListScratch {
    rules: RecommenderScratch,
    scores: ScoreAccumulator,
}

impl ListScratch {
    pub fn new(item_count: usize) -> Self {
        Self { rules: RecommenderScratch::default(), scores: ScoreAccumulator::new(item_count) }
    }
}

impl<'a> ListBuilder<'a> {
    pub fn new(scorer: Scorer<'a>, popular_items: Vec<u32>, list_length: usize) -> Self {
        Self { scorer, popular_items, list_length, is_new_only: false }
    }

    pub fn build_list(&self, cart: Cart, scratch: &mut ListScratch) -> Vec<(u32, Reason)> {
        let owner = cart.owner.filter(|_| self.is_new_only);
        let is_new = |item: u32| owner.is_none_or(|(history, shopper)| !history.has_bought(shopper, item));
        let is_eligible = |item: u32| match &self.scorer {
            Scorer::Rules(_, recommender) => recommender.may_recommend(cart.items, item) && is_new(item),
            _ => cart.items.binary_search(&item).is_err() && is_new(item),
        };
        let mut list = match &self.scorer {
            Scorer::None => Vec::new(),
            Scorer::Rules(_, recommender) => {
                let best = recommender.recommend(cart.items, self.list_length, is_new, &mut scratch.rules);
                best.map(|(item, rule)| (item, Reason::Rule(rule))).collect()
            }
            Scorer::Model(model) => {
                model.add_scores(cart, &mut scratch.scores);
                let best = scratch.scores.take_best(self.list_length, is_eligible);
                best.into_iter().map(|(item, score)| (item, Reason::Score(score))).collect()
            }
        };
        let is_absent = |item: &u32| is_eligible(*item) && list.iter().all(|entry| entry.0 != *item);
        let popular =
            Vec::from_iter(self.popular_items.iter().copied().filter(is_absent).take(self.list_length - list.len()));
        list.extend(popular.into_iter().map(|item| (item, Reason::Popularity)));
        list
    }

    /// Appends the list's ranks, items and explanations.
    pub fn append_rows(&self, cart: Cart, list: &[(u32, Reason)], rows: &mut RecommendationRows) {
        rows.ranks.extend(1..=list.len() as u32);
        for &(item, ref reason) in list {
            rows.items.push(item);
            match (&self.scorer, reason) {
                (Scorer::Rules(table, _), &Reason::Rule(rule)) => {
                    let rule = table.view(rule);
                    rows.confidences.push(rule.counts.confidence());
                    rows.lifts.push(rule.counts.lift());
                    rows.rules.antecedents.push(rule.antecedent.iter().copied());
                    rows.rules.consequents.push([item]);
                }
                (Scorer::Model(model), &Reason::Score(score)) => {
                    rows.scores.push(score);
                    rows.causes.push(model.find_cause(cart, item, score));
                }
                (Scorer::Model(_), _) => {
                    rows.scores.push(f64::NAN);
                    rows.causes.push(None);
                }
                _ => {
                    rows.confidences.push(f64::NAN);
                    rows.lifts.push(f64::NAN);
                }
            }
        }
    }
}

impl ModelScorer<'_> {
    #[inline]
    fn is_used(&self, cart_item: u32, item: u32) -> bool {
        let (antecedent, consequent, counts) = (&[cart_item], &[item], Default::default());
        let rule = RuleView { antecedent, consequent, is_singleton: false, counts, stored_measures: &[], row: 0 };
        self.filters.iter().all(|filter| filter.predicate.passes(&rule))
    }

    fn add_scores(&self, cart: Cart, scores: &mut ScoreAccumulator) {
        self.weights
            .add_scores(cart.items, scores, |cart_item, item| self.filters.is_empty() || self.is_used(cart_item, item));
        for (item, score) in
            cart.owner.iter().flat_map(|&(history, shopper)| history.iterate_scores(shopper, self.blend))
        {
            if self.filters.is_empty() || cart.items.iter().any(|&cart_item| self.is_used(cart_item, item)) {
                scores.add(item, score);
            }
        }
    }

    /// Returns `None` if the user's history, which is the rest of the score, adds more than any cart item.
    fn find_cause(&self, cart: Cart, item: u32, score: f64) -> Option<u32> {
        let used = cart.items.iter().copied().filter(|&cart_item| self.is_used(cart_item, item));
        let (cart_item, weight, sum) = find_cause(self.weights, used, item)?;
        (cart.owner.is_none() || f64::from(weight) >= score - sum).then_some(cart_item)
    }
}

/// Returns the cart item with the highest weight for `item`, that weight, and the sum of all.
pub fn find_cause(weights: &WeightMatrix, cart: impl Iterator<Item = u32>, item: u32) -> Option<(u32, f32, f64)> {
    let terms = cart.filter_map(|it| weights.get_weight(it, item).map(|weight| (it, weight, f64::from(weight))));
    terms.reduce(
        |best, next| {
            if next.1 > best.1 { (next.0, next.1, best.2 + next.2) } else { (best.0, best.1, best.2 + next.2) }
        },
    )
}
