//! `assoc discover DMDB`: complements, substitutes and bundles.

use std::path::PathBuf;

use crate::args::{RuleArgs, TestArgs};
use crate::findings_summary::{format_counts, format_highlights};
use crate::summary::suggest_show;
use basketry::{Database, DiscoveryOptions, Outcome, Result};

/// Find what is bought together, or instead, more than chance explains; needs no threshold
#[derive(clap::Args)]
#[command(after_help = "Examples:
  assoc discover sales.dmdb
  assoc discover sales.dmdb --level product --across aisle --categories --out findings.xlsx
  assoc discover sales.dmdb --kind substitute --with 'whole milk' --format table")]
#[command(mut_arg("significant", |arg| arg.hide(true)), mut_arg("no_redundant", |arg| arg.hide(true)), mut_arg("no_mirrors", |arg| arg.hide(true)))]
#[command(mut_arg("sort", |arg| arg.help("Sort each kind by a measure, highest first unless :asc follows [default: score]")))]
#[command(mut_arg("top", |arg| arg.help("Keep the first N of each kind, in each segment")))]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl, .xlsx, .pmml or .graphml [default: findings.parquet]")))]
pub struct Args {
    /// The directory that `dmdb` wrote, or several with different customers
    #[arg(value_name = "DMDB", required = true)]
    dmdbs: Vec<PathBuf>,

    #[command(flatten)]
    test: TestArgs,

    #[command(flatten)]
    pub rule_args: RuleArgs,
}

impl Args {
    pub fn to_options(&self) -> DiscoveryOptions {
        let (filters, columns, output) = self.rule_args.to_parts(Some("findings.parquet"));
        DiscoveryOptions { test: self.test.into(), filters, columns, output }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.rule_args.general);
    let database = Database::from_paths(&args.dmdbs);
    let Outcome { value, statistics, warnings } =
        general.run_operation(|context| basketry::discover_associations(context, &database, &options))?;
    format_counts(&statistics).iter().for_each(|line| general.print_line(line));
    general.print_filters(&statistics.filters, "finding");
    general.print_warnings(&warnings, "");
    if value.path().is_some() && !statistics.highlights.is_empty() {
        general.print_line(format_highlights(&statistics.highlights));
    }
    if statistics.user_count.is_none() && statistics.filters.kept_count > 0 {
        general.print_line(
            "If a customer can have several baskets, encode with --user, or one customer's habit may be a finding.",
        );
    }
    general.print_written(&value, statistics.filters.kept_count, "finding", suggest_show(&options.columns));
    Ok(())
}
