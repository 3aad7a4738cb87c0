//! `assoc DMDB`: frequent itemsets.

use std::path::PathBuf;

use crate::args::{OutputArgs, SupportArgs};
use crate::process::GeneralArgs;
use crate::summary::{format_count, format_quantity};
use basketry::{Database, ItemsetKind, ItemsetOptions, Outcome, Result, Shard};

#[derive(clap::Args)]
#[command(mut_arg("pctsup", |arg| arg.help("Least count as a percent of the most frequent product's [default: 5]")))]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl or .xlsx [default: itemsets.parquet]")))]
pub struct Args {
    /// The directory that `dmdb` wrote, or several with different customers
    #[arg(value_name = "DMDB", required = true)]
    dmdbs: Vec<PathBuf>,

    #[command(flatten)]
    support: SupportArgs,

    /// Most items in an itemset [default: 4; with --only, any number up to 32]
    #[arg(long, value_name = "N")]
    items: Option<usize>,

    /// Write only itemsets of at least N items; `rulegen` cannot use such a file
    #[arg(long, value_name = "N", default_value_t = ItemsetOptions::default().min_items)]
    min_items: usize,

    /// Mine only items of this level of `dmdb --hierarchy`; `product` is the lowest
    #[arg(long, value_name = "COL")]
    level: Option<String>,

    /// Use the highest support that gives at least K itemsets of two or more items (or --min-items), in each segment
    #[arg(long, value_name = "K")]
    top: Option<usize>,

    /// Mine only what rules about this name or code need; * is a wildcard (repeatable: any of them)
    #[arg(long, value_name = "ITEM")]
    with: Vec<String>,

    /// Keep only these, judged among the itemsets of at most --items if that is given
    #[arg(long, value_enum, ignore_case = true)]
    only: Option<CondensedKind>,

    /// Mine only this segment
    #[arg(long, value_name = "NAME")]
    segment: Option<String>,

    /// Mine only the i-th of n shares of the search, into the directory --out [default: itemsets]
    #[arg(long, value_name = "i/n")]
    shard: Option<Shard>,

    /// Fail rather than find more itemsets than this
    #[arg(long, value_name = "N", default_value_t = basketry::DEFAULT_MAX_PATTERN_COUNT)]
    max_sets: usize,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    pub general: GeneralArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CondensedKind {
    /// No larger itemset has the same count
    Closed,
    /// No larger itemset is frequent
    Maximal,
}

impl Args {
    pub fn to_options(&self) -> ItemsetOptions {
        ItemsetOptions {
            min_support: self.support.to_support(),
            max_items: self.items,
            min_items: self.min_items,
            level: self.level.clone(),
            top: self.top,
            required_items: self.with.clone(),
            kind: match self.only {
                None => ItemsetKind::All,
                Some(CondensedKind::Closed) => ItemsetKind::Closed,
                Some(CondensedKind::Maximal) => ItemsetKind::Maximal,
            },
            segment: self.segment.clone(),
            shard: self.shard,
            max_itemset_count: self.max_sets,
            warns: !self.general.quiet,
            output: self.output.to_destination(Some(if self.shard.is_some() {
                "itemsets"
            } else {
                "itemsets.parquet"
            })),
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.general);
    let Outcome { value, statistics, warnings } = general
        .run_operation(|context| basketry::mine_itemsets(context, &Database::from_paths(args.dmdbs), &options))?;

    general.print_support(&statistics.support);
    let (counts, rule_count) = (&statistics.counts_by_size, statistics.possible_rule_count);
    let (itemset_count, gives_rules) = (
        counts.iter().sum::<u64>(),
        options.kind == ItemsetKind::All && options.shard.is_none() && options.min_items == 1,
    );
    if let Some(shard) = options.shard {
        general.print_line(format!(
            "Shard {shard} needed {}.",
            format_quantity(statistics.loaded_transaction_count, "basket")
        ));
    } else {
        let sizes = (counts.len() > 1)
            .then(|| format!(" (by size: {})", Vec::from_iter(counts.iter().map(format_count)).join(" / ")));
        let rules = gives_rules.then(|| format!(", which could give {}", format_quantity(rule_count, "rule")));
        general.print_line(format!(
            "Found {}{}.",
            format_quantity(itemset_count, "itemset"),
            String::from_iter(sizes.into_iter().chain(rules))
        ));
    }
    if statistics.subset_count > 0 {
        let subsets = format_quantity(statistics.subset_count, "itemset");
        general.print_line(format!("Those rules also need the counts of {subsets} without the item."));
    }
    general.print_warnings(
        &warnings,
        if rule_count == 0 { "For rules, lower the support" } else { "For more, lower the support" },
    );
    general.print_written(
        &value,
        itemset_count + statistics.subset_count,
        "itemset",
        (gives_rules && rule_count > 0).then_some("rulegen"),
    );
    Ok(())
}
