//! What operations return.

/// The result of an operation.
#[derive(Debug)]
pub struct Outcome<V, S> {
    /// What the next stage takes.
    pub value: V,
    /// What the operation counted.
    pub statistics: S,
    /// What may make the result other than the caller expects.
    pub warnings: Vec<Warning>,
}

/// What the rule filters did.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct FilterStatistics {
    /// The number of rules that were examined.
    pub examined_count: u64,
    /// The number of rules that passed every filter.
    pub kept_count: u64,
    /// Each filter in order, spelt as its flag, with the number of rules that it was the first to remove.
    pub removed_counts: Vec<(String, u64)>,
    /// The segments in which no rule is left.
    pub empty_segments: Vec<String>,
}

/// A cause for a second look at a result.
#[derive(Clone, Debug, PartialEq)]
pub enum Warning {
    /// Encoding has made a decision about the input.
    #[cfg(feature = "ingest")]
    Encoding(basketry_ingest::EncodeWarning),
    /// An inferred label, user, date or value did not hold for the whole input, and was left out.
    UnusableColumn {
        /// What was inferred.
        flag: basketry_core::Flag,
        /// The error that it gave.
        cause: String,
    },
    /// A pattern of `excluded_items` matches no item, and has no effect.
    UnmatchedExclusion {
        /// As it was given.
        pattern: String,
        /// Why, with any similar names.
        message: String,
    },
    /// An item of the cart is in no rule, and is left out.
    UnknownCartItem {
        /// As it was given.
        name: String,
        /// A sentence that offers similar names, or empty.
        suggestion: String,
    },
    /// These required items do not reach the minimum support.
    InfrequentRequiredItems(Vec<String>),
    /// These segments have no frequent itemset of two items.
    SegmentsWithoutPairs(Vec<String>),
    /// Even the lowest support allowed gives fewer itemsets than this `top`.
    FewerThanTop(usize),
    /// The itemsets would give over ten million rules.
    TooManyRules {
        /// A support that gives at most a million, and the number that it gives at most.
        suggestion: Option<(u64, u64)>,
    },
    /// The most frequent product has only this count, which is below the minimum support.
    NoFrequentItem(u32),
    /// The most frequent required item has only this count, which is below the minimum support.
    NoFrequentRequiredItem(u32),
    /// No two items share a transaction, so no support gives a rule.
    NoCooccurrence,
    /// There are few patterns or none, and a lower support gives more.
    SupportTooHigh {
        /// Such a support, where one was computed.
        suggestion: Option<u32>,
    },
    /// The itemsets were limited to one item.
    OnlySingleItems,
    /// No rule reaches the minimum confidence.
    ConfidenceTooHigh,
    /// Pairs are ranked by lift at a support below this one, so the first are mostly chance.
    LiftAtLowSupport(u32),
    /// The sort puts the least significant rules first.
    DescendingPValues,
    /// Only one of the compared databases has segments, so it is compared whole.
    SegmentsPooled,
    /// These flags are about rules, and have no effect on a model.
    RuleFiltersIgnored(Vec<String>),
    /// A model has lost its footer, with its best sellers, its weight of history and its sample of training transactions.
    MissingModelFooter,
    /// The history has no transaction of this user.
    UnknownUser(String),
    /// The rules have lost their footer, so any categories count as products.
    MissingFooter,
}
