//! `assoc sequences DMDB`: what is bought next.

use std::path::PathBuf;

use crate::args::{RuleArgs, SupportArgs};
use crate::filter_args::show_defaults;
use crate::summary::{format_quantity, suggest_show};
use basketry::{Database, Outcome, Result, SequenceOptions, TimeSpan};

/// Find chains in time, such as A & B ==> C ==> D, in a dmdb made with --visit
#[derive(clap::Args)]
#[command(after_help = "Examples:
  assoc sequences sales.dmdb --items 3
  assoc sequences sales.dmdb --window 30d --support 20 --sort pseudolift")]
#[command(mut_arg("support", |arg| arg.help("Least number of customers, or share of them (repeatable: the highest applies) [default: 2%, rounded down]")))]
#[command(mut_args(show_defaults(SequenceOptions::default_filters())))]
#[command(mut_arg("sort", |arg| arg.help("Sort by count, support, conf, pseudolift or nitems, highest first unless :asc follows")))]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl or .xlsx [default: sequences.parquet]")))]
#[command(mut_arg("significant", |arg| arg.hide(true)), mut_arg("no_redundant", |arg| arg.hide(true)), mut_arg("measures", |arg| arg.hide(true)))]
pub struct Args {
    /// The directory that `dmdb --visit COL` wrote, or several with different customers
    #[arg(value_name = "DMDB", required = true)]
    dmdbs: Vec<PathBuf>,

    #[command(flatten)]
    support: SupportArgs,

    /// Most items in a chain
    #[arg(long, value_name = "N", default_value_t = SequenceOptions::default().max_items)]
    items: usize,

    /// Each step comes more than D after the one before: a number, or for dates a span such as 90m, 12h, 30d or 2w
    #[arg(long, value_name = "D", default_value_t = SequenceOptions::default().min_gap)]
    same: TimeSpan,

    /// The whole chain lies within D
    #[arg(long, value_name = "D")]
    window: Option<TimeSpan>,

    /// Fail rather than find more chains than this
    #[arg(long, value_name = "N", default_value_t = basketry::DEFAULT_MAX_PATTERN_COUNT)]
    max_sets: usize,

    #[command(flatten)]
    pub rule_args: RuleArgs,
}

impl Args {
    pub fn to_options(&self) -> SequenceOptions {
        let (filters, columns, output) = self.rule_args.to_parts(Some("sequences.parquet"));
        SequenceOptions {
            min_support: self.support.to_support(),
            max_items: self.items,
            min_gap: self.same.clone(),
            max_span: self.window.clone(),
            max_pattern_count: self.max_sets,
            filters,
            columns,
            output,
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.rule_args.general);
    let Outcome { value, statistics, warnings } = general
        .run_operation(|context| basketry::mine_sequences(context, &Database::from_paths(args.dmdbs), &options))?;
    general.print_support(&statistics.support);
    general.print_line(format!("Found {}.", format_quantity(statistics.filters.examined_count, "chain")));
    general.print_filters(&statistics.filters, "chain");
    general.print_warnings(&warnings, "For chains, lower --support or --same, or widen --window");
    general.print_written(&value, statistics.filters.kept_count, "chain", suggest_show(&options.columns));
    Ok(())
}
