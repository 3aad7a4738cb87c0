//! Formats what discovery found.

use basketry::{DiscoveryStatistics, FindingKind, Highlight};

use crate::summary::{format_count, format_itemset, format_quantity};

pub fn format_counts(statistics: &DiscoveryStatistics) -> [String; 2] {
    let (items, baskets) =
        (format_quantity(statistics.item_count, "item"), format_quantity(statistics.transaction_count, "basket"));
    let users =
        statistics.user_count.map(|count| format!(" of {}", format_quantity(count, "user"))).unwrap_or_default();
    let periods = if statistics.has_periods { ", period by period" } else { "" };
    let [complements, substitutes, bundles] =
        FindingKind::ALL.map(|kind| format_quantity(statistics.counts_by_kind[kind as usize], kind.name()));
    let result = match statistics.counts_by_kind {
        [0, 0, 0] if statistics.user_count.is_some_and(|count| (1..20).contains(&count)) => {
            "Found no association beyond chance. A finding needs many users, so check that --user names the customer."
                .into()
        }
        [0, 0, 0] => "Found no association beyond chance.".into(),
        _ => format!("Found {complements}, {substitutes} and {bundles}."),
    };
    [format!("Tested {items} in {baskets}{users}{periods}."), result]
}

/// Returns a table for each kind, each after a blank line.
pub fn format_highlights(highlights: &[Highlight]) -> String {
    let mut text = String::new();
    for group in highlights.chunk_by(|first, second| first.kind == second.kind) {
        let title = match group[0].kind {
            FindingKind::Complement => "Bought together (complements)",
            FindingKind::Substitute => "Seldom bought together (substitutes)",
            FindingKind::Bundle => "Bought as a set (bundles)",
        };
        text += &format!("\n{title}\n{:>9} {:>9} {:>7}\n", "baskets", "expected", "times");
        for Highlight { segment, items, count, expected_count, .. } in group {
            let ratio = f64::from(*count) / expected_count;
            let expected = if *expected_count < 10.0 {
                format!("{expected_count:.2}")
            } else {
                format_count(expected_count.round() as u64)
            };
            let (decimals, items) = (if ratio < 10.0 { 2 } else { 0 }, format_itemset(segment.as_deref(), items));
            text += &format!("{:>9} {expected:>9} {ratio:>7.decimals$}  {items}\n", format_count(count));
        }
    }
    text
}
