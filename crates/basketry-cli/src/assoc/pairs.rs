//! `assoc pairs DMDB`: each item's best partners.

use std::path::PathBuf;

use crate::args::{RuleArgs, SupportArgs};
use crate::filter_args::show_defaults;
use crate::summary::{format_quantity, suggest_show};
use basketry::{Database, Outcome, PairOptions, Result};

/// "Who bought this also bought": the best partners of each item, as a rules file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  assoc pairs sales.dmdb
  assoc pairs sales.dmdb --support 20 --sort lift --per-item 10 --out partners.csv")]
#[command(mut_arg("support", |arg| arg.help("Least number of baskets, or share of them such as 1% (repeatable: the highest applies) [default: 2]")))]
#[command(mut_args(show_defaults(PairOptions::default_filters())), mut_arg("sort", |arg| arg.help("Rank each item's partners by a measure, highest first unless :asc follows")))]
#[command(mut_arg("top", |arg| arg.help("Keep the best N pairs of all, of each segment; they are still listed by left item")))]
#[command(mut_arg("per_item", |arg| arg.help("Keep the best N partners of each item")))]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl, .xlsx, .pmml or .graphml [default: pairs.parquet]")))]
pub struct Args {
    /// The directory that `dmdb` wrote, or several with different customers
    #[arg(value_name = "DMDB", required = true)]
    dmdbs: Vec<PathBuf>,

    #[command(flatten)]
    support: SupportArgs,

    /// Fail if --support, --minconf, --per-item and --top leave more pairs than this
    #[arg(long, value_name = "N", default_value_t = basketry::DEFAULT_MAX_PATTERN_COUNT)]
    max_sets: usize,

    #[command(flatten)]
    pub rule_args: RuleArgs,
}

impl Args {
    pub fn to_options(&self) -> PairOptions {
        let (filters, columns, output) = self.rule_args.to_parts(Some("pairs.parquet"));
        PairOptions { min_support: self.support.to_support(), max_pair_count: self.max_sets, filters, columns, output }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.rule_args.general);
    let Outcome { value, statistics, warnings } =
        general.run_operation(|context| basketry::mine_pairs(context, &Database::from_paths(args.dmdbs), &options))?;
    general.print_support(&statistics.support);
    general
        .print_line(format!("Found {} between two items.", format_quantity(statistics.filters.examined_count, "rule")));
    general.print_filters(&statistics.filters, "rule");
    general.print_warnings(&warnings, "For pairs, lower --support or --minconf");
    general.print_written(&value, statistics.filters.kept_count, "rule", suggest_show(&options.columns));
    Ok(())
}
