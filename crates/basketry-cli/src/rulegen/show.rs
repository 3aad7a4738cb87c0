//! `rulegen show RULES`: filter, sort, print or export.

use std::path::PathBuf;

use crate::args::RuleArgs;
use crate::summary::{format_count, format_quantity};
use basketry::{Outcome, Result, ResultTable, SelectOptions};

/// Filter, sort, print or export rules or chains, without mining again
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rulegen show rules.parquet --top 10
  rulegen show --rhs 'whole milk' --sort conf --distinct
  rulegen show --minlift 3 --format csv --columns rule,conf,lift")]
#[command(mut_arg("top", |arg| arg.help("Keep the first N rules, of each segment [default: 20 in a table, otherwise all]")))]
pub struct Args {
    /// What `rulegen`, `assoc pairs` or `assoc sequences` wrote, or a Parquet or CSV table like it
    #[arg(default_value = "rules.parquet")]
    rules: PathBuf,

    #[command(flatten)]
    pub rule_args: RuleArgs,
}

impl Args {
    pub fn to_options(&self) -> SelectOptions {
        let (filters, columns, output) = self.rule_args.to_parts(None);
        SelectOptions { filters, columns, output }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.rule_args.general);
    let Outcome { value, statistics, warnings } = general
        .run_operation(|context| basketry::select_rules(context, &ResultTable::from_path(&args.rules), &options))?;
    let noun = if statistics.are_sequences { "chain" } else { "rule" };
    let scope = match statistics.filters.examined_count {
        count if count == statistics.input_count || statistics.are_sequences => String::new(),
        count if statistics.is_truncated => format!("; the first {} were enough", format_count(count)),
        count => format!(", {} of them in this segment", format_count(count)),
    };
    general.print_line(format!(
        "{} holds {}{scope}.",
        args.rules.display(),
        format_quantity(statistics.input_count, noun)
    ));
    general.print_filters(&statistics.filters, noun);
    general.print_warnings(&warnings, "For rules, lower assoc's --support or rulegen's --minconf");
    general.print_written(
        &value,
        statistics.filters.kept_count,
        noun,
        options.columns.columns.is_empty().then_some("rulegen show"),
    );
    Ok(())
}
