//! One reading of a sample, with the evidence for it.

use basketry_core::wording::escape_controls;

use super::profile::Partition;
use crate::options::EncodeOptions;

/// Each piece of evidence for or against a reading counts from 1 to 5. A reading is chosen if it has `MIN_SCORE`, and
/// leads every other by `MIN_LEAD`.
pub const MIN_SCORE: i32 = 3;
pub const MIN_LEAD: i32 = 2;

#[derive(Clone)]
pub struct Proposal {
    pub score: i32,
    /// The given options, completed.
    pub options: EncodeOptions,
    pub meaning: String,
    /// The rows of each transaction, in the long layout.
    pub key: Option<Partition>,
}

impl Proposal {
    pub fn new(score: i32, options: EncodeOptions, meaning: String) -> Self {
        Self { score, options, meaning, key: None }
    }
}

/// Formats a few items for [`Proposal::meaning`].
pub fn format_examples(items: impl IntoIterator<Item: AsRef<str>>) -> String {
    let shorten = |item: &str| {
        escape_controls(&String::from_iter(item.chars().take(40).chain(item.chars().nth(40).map(|_| '…'))))
    };
    Vec::from_iter(items.into_iter().take(3).map(|item| shorten(item.as_ref()))).join(", ")
}
