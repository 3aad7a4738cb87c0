//! `rulegen ITEMSETS`: every split of every itemset.

use std::path::PathBuf;

use crate::args::RuleArgs;
use crate::filter_args::show_defaults;
use crate::summary::{format_quantity, suggest_show};
use basketry::{Outcome, Result, ResultTable, RuleOptions};

#[derive(clap::Args)]
#[command(mut_args(show_defaults(RuleOptions::default_filters())))]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl, .xlsx, .pmml or .graphml [default: rules.parquet]")))]
pub struct Args {
    /// What `assoc` wrote, a Parquet or CSV table like it, or the directory of parts from `assoc --shard`
    #[arg(default_value = "itemsets.parquet")]
    itemsets: PathBuf,

    /// Also write a row for each single item, as SAS does
    #[arg(long)]
    singletons: bool,

    /// Fail rather than go through more candidate rules than this
    #[arg(long, value_name = "N", default_value_t = RuleOptions::default().max_rule_count)]
    max_rules: usize,

    #[command(flatten)]
    pub rule_args: RuleArgs,
}

impl Args {
    pub fn to_options(&self) -> RuleOptions {
        let (filters, columns, output) = self.rule_args.to_parts(Some("rules.parquet"));
        RuleOptions { includes_singletons: self.singletons, max_rule_count: self.max_rules, filters, columns, output }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.rule_args.general);
    let Outcome { value, statistics, warnings } = general
        .run_operation(|context| basketry::generate_rules(context, &ResultTable::from_path(args.itemsets), &options))?;
    let (itemsets, rules) = (
        format_quantity(statistics.itemset_count, "itemset"),
        format_quantity(statistics.filters.examined_count, "rule"),
    );
    general
        .print_line(format!("From {itemsets}: {rules} with a confidence of at least {}.", statistics.min_confidence));
    general.print_filters(&statistics.filters, "rule");
    general.print_warnings(&warnings, "No itemset has two items: lower assoc's --support");
    general.print_written(&value, statistics.filters.kept_count, "rule", suggest_show(&options.columns));
    Ok(())
}
