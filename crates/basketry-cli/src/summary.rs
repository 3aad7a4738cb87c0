//! The lines of the closing summary that several commands print.

use std::path::Path;

pub use basketry::wording::{format_count, format_list, format_quantity};
use basketry::{DatabaseSize, FilterStatistics, Format, ResultTable, RuleColumnOptions, SupportStatistics, Warning};

use crate::process::{GeneralArgs, format_flag};

/// Such as `12.5%`.
pub fn format_percent(count: u64, total: u64) -> String {
    format!("{:.1}%", 100.0 * count as f64 / total as f64)
}

/// Such as `tea + jam (North)`.
pub fn format_itemset(segment: Option<&str>, items: &[String]) -> String {
    let segment = segment.map(|name| format!(" ({name})")).unwrap_or_default();
    basketry::wording::escape_controls(&(items.join(" + ") + &segment))
}

/// Returns the command that reads a table of rules, unless it lacks some columns.
pub fn suggest_show(options: &RuleColumnOptions) -> Option<&'static str> {
    options.columns.is_empty().then_some("rulegen show")
}

/// A path as one word of a shell command, which cannot be taken for a flag.
pub fn quote_path(path: &Path) -> String {
    let path = path.to_string_lossy();
    basketry::wording::quote_for_shell(&if path.starts_with('-') && path != "-" {
        format!("./{path}")
    } else {
        path.into()
    })
    .into()
}

/// Such as `9,835 baskets, 169 items, 65 categories`.
pub fn format_database_size(size: DatabaseSize) -> String {
    let categories = format!(
        "{} {}",
        format_count(size.category_count),
        if size.category_count == 1 { "category" } else { "categories" }
    );
    let parts =
        [format_quantity(size.transaction_count, "basket"), format_quantity(size.product_count, "item")].into_iter();
    let parts = parts.chain((size.category_count > 0).then_some(categories));
    Vec::from_iter(parts.chain(size.segment_count.map(|count| format_quantity(count, "segment")))).join(", ")
}

impl GeneralArgs {
    pub fn print_support(&self, statistics: &SupportStatistics) {
        let SupportStatistics { min_supports, transaction_counts, frequent_item_count, item_count } = statistics;
        let (min, max) = (min_supports.iter().min().unwrap_or(&0), min_supports.iter().max().unwrap_or(&0));
        let segments = format_quantity(min_supports.len(), "segment");
        let support = match transaction_counts[..] {
            [count] => {
                let percent = 100.0 * f64::from(*min) / f64::from(count.max(1));
                let decimals = (1.0 - percent.log10().floor()).clamp(0.0, 8.0) as usize;
                format!("{} ({percent:.decimals$}% of {})", format_count(min), format_quantity(count, "basket"))
            }
            _ if min == max => format!("{} in each of {segments}", format_count(min)),
            _ => format!("from {} to {} in {segments}", format_count(min), format_count(max)),
        };
        self.print_line(format!(
            "Support {support}, reached by {} of {}.",
            format_count(frequent_item_count),
            format_quantity(item_count, "item")
        ));
    }

    /// Prints what each filter removed and, if nothing is left, which to loosen. `noun` names a row.
    pub fn print_filters(&self, statistics: &FilterStatistics, noun: &str) {
        for (label, count) in
            statistics.removed_counts.iter().filter(|(label, count)| *count > 0 || !label.starts_with("--top"))
        {
            let scope = if label.starts_with("--significant") { ", correcting for every possible rule" } else { "" };
            self.print_line(format!("  {label} removed {}{scope}", format_count(count)));
        }
        if let Some((label, _)) =
            statistics.removed_counts.iter().rfind(|step| step.1 > 0 && statistics.kept_count == 0)
        {
            self.print_line(format!("Nothing is left: loosen {label}."));
        }
        let names = &statistics.empty_segments;
        if !names.is_empty() {
            self.print_line(format!(
                "No {noun}s in {}: {}.",
                format_quantity(names.len(), "segment"),
                format_list(names, 30)
            ));
        }
    }

    /// `lower_support_hint` says how this command gets more patterns.
    pub fn print_warnings(&self, warnings: &[Warning], lower_support_hint: &str) {
        warnings.iter().for_each(|warning| self.print_line(format_warning(warning, lower_support_hint)));
    }

    /// Prints what was written and, for a file that can be read back, the command to run on it.
    pub fn print_written(&self, table: &ResultTable, count: u64, noun: &str, next_command: Option<&str>) {
        let Some(path) = table.path() else { return };
        self.print_line(format!("Wrote {} to {}.", format_quantity(count, noun), path.display()));
        if let (Some(command), Some(Format::Parquet | Format::Csv)) =
            (next_command.filter(|_| count > 0), Format::from_path(path))
        {
            self.print_line(format!("Next: {command} {}", quote_path(path)));
        }
    }
}

/// `lower_support_hint` says how the command gets more patterns.
pub fn format_warning(warning: &Warning, lower_support_hint: &str) -> String {
    match warning {
        Warning::Encoding(warning) => warning.to_string(),
        Warning::UnusableColumn { flag, cause } => format!("Did not use the inferred {flag}: {cause}"),
        Warning::UnmatchedExclusion { pattern, message } => {
            format!("Note: {}: {message}", format_flag("without", pattern))
        }
        Warning::UnknownCartItem { name, suggestion } => {
            format!("No rule knows {name:?}, so it is left out{suggestion}")
        }
        Warning::InfrequentRequiredItems(names) => format!("Too rare for this support: {}.", format_list(names, 10)),
        Warning::SegmentsWithoutPairs(names) => {
            format!(
                "Nothing is bought together that often in {}: {}.",
                format_quantity(names.len(), "segment"),
                format_list(names, 30)
            )
        }
        Warning::FewerThanTop(top) => {
            format!("Even the lowest support allowed gives fewer than {} of two or more items.", format_count(top))
        }
        Warning::TooManyRules { suggestion } => {
            let support = suggestion.map_or("a higher --support".into(), |(support, rule_count)| {
                format!("--support {support} (at most {})", format_quantity(rule_count, "rule"))
            });
            format!("That is far more than anyone can read: try {support}, a lower --items, or --top 1000.")
        }
        Warning::NoFrequentItem(count) => format!("The most frequent item has count {}.", format_count(count)),
        Warning::NoFrequentRequiredItem(count) => {
            format!("The item given to --with has count {}.", format_count(count))
        }
        Warning::NoCooccurrence => {
            "No two items share a basket, so no --support gives rules: check dmdb's --customer.".into()
        }
        Warning::SupportTooHigh { suggestion: Some(support) } => {
            format!("{lower_support_hint}: try --support {support}.")
        }
        Warning::SupportTooHigh { suggestion: None } => format!("{lower_support_hint}."),
        Warning::OnlySingleItems => "No itemset has two items: raise assoc's --items.".into(),
        Warning::ConfidenceTooHigh => "For rules, lower --minconf.".into(),
        Warning::LiftAtLowSupport(support) => {
            format!(
                "Ranking by lift at a support under {support} favours chance: raise --support, or try --sort lift_low."
            )
        }
        Warning::DescendingPValues => {
            "The highest p-values come first; --sort p_value:asc starts with the most significant.".into()
        }
        Warning::SegmentsPooled => "Only one of the dmdbs has segments, so they are compared whole.".into(),
        Warning::RuleFiltersIgnored(flags) => {
            format!("A model ranks by its own score, and ignores --{}.", flags.join(", --"))
        }
        Warning::MissingModelFooter => "This model has lost Basketry's footer, so it knows no best sellers, ignores users' purchases, and cannot tell its training baskets.".into(),
        Warning::UnknownUser(name) => format!("The history has no user {name:?}, so only the cart counts."),
        Warning::MissingFooter => {
            "This table has lost Basketry's footer, so any categories in it count as products.".into()
        }
    }
}
