//! `rulegen report RULES`: one offline HTML page.

use std::path::PathBuf;

use crate::filter_args::FilterArgs;
use crate::process::GeneralArgs;
use crate::summary::{format_count, format_quantity};
use basketry::{Outcome, ReportOptions, Result, ResultTable};

/// Write one HTML page of findings, charts and rules, which works offline
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rulegen report rules.parquet --out report.html
  rulegen report rules.parquet --findings findings.parquet
  rulegen report --no-redundant --minlift 2 --sort conf")]
#[command(mut_arg("top", |arg| arg.help("Hold at most N rules, shared among the segments [default: 20000]")))]
#[command(mut_arg("sort", |arg| arg.help("Rank by a measure, highest first unless :asc follows [default: as the file is sorted, or lift]")))]
pub struct Args {
    /// What `rulegen`, `assoc discover`, `assoc pairs` or `assoc compare` wrote, or a Parquet or CSV table like it
    #[arg(default_value = "rules.parquet")]
    rules: PathBuf,

    /// Open the page with these findings, which `assoc discover` wrote for the same baskets
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
    /// The page to write
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    out: PathBuf,

    #[command(flatten)]
    filters: FilterArgs,

    #[command(flatten)]
    pub general: GeneralArgs,
}

impl Args {
    pub fn to_options(&self) -> ReportOptions {
        let findings = self.findings.as_ref().map(ResultTable::from_path);
        ReportOptions { filters: self.filters.clone().into(), findings, output: Some(self.out.clone()) }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, Args { rules, out, general, .. }) = (args.to_options(), args);
    let Outcome { statistics, warnings, .. } =
        general.run_operation(|context| basketry::write_report(context, &ResultTable::from_path(&rules), &options))?;
    let noun = if statistics.are_changes { "change" } else { "rule" };
    general.print_line(format!("{} holds {}.", rules.display(), format_quantity(statistics.input_count, noun)));
    general.print_filters(&statistics.filters, "rule");
    general.print_warnings(&warnings, "");
    let subset = (statistics.written_count < statistics.passing_count)
        .then(|| format!("the best {} of ", format_count(statistics.written_count)));
    let contents = subset.unwrap_or_default() + &format_quantity(statistics.passing_count, noun);
    general.print_line(format!("Wrote a report of {contents} to {}. Open it in a browser.", out.display()));
    Ok(())
}
