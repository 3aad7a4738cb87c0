//! The flags for supports and outputs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use basketry::{Destination, Format, Percent, RuleColumnOptions, Support, TestOptions};

use crate::filter_args::{FilterArgs, parse_rate};
use crate::process::GeneralArgs;
use crate::progress::StandardOutput;

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds")]
pub struct SupportArgs {
    /// Least number of baskets, such as 20, or share of them, such as 1.5% (repeatable: the highest applies)
    #[arg(long, value_name = "N|P%")]
    support: Vec<Support>,

    /// Least count as a percent of the most frequent product's
    #[arg(long, value_name = "P")]
    pctsup: Option<Percent>,
}

impl SupportArgs {
    pub fn to_support(&self) -> Support {
        Support::Highest(self.support.iter().cloned().chain(self.pctsup.map(Support::PercentOfMostFrequent)).collect())
    }
}

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Tests")]
pub struct TestArgs {
    /// The chance that the whole run reports anything false
    #[arg(long, value_name = "ALPHA", value_parser = parse_rate, default_value_t = TestOptions::default().alpha)]
    alpha: f64,

    /// The ratio, either way, that an effect must significantly exceed
    #[arg(long, value_name = "X", default_value_t = TestOptions::default().min_effect)]
    min_effect: f64,

    /// Fail rather than find more than this
    #[arg(long, value_name = "N", default_value_t = TestOptions::default().max_result_count)]
    max_sets: usize,
}

impl From<TestArgs> for TestOptions {
    fn from(args: TestArgs) -> Self {
        Self { alpha: args.alpha, min_effect: args.min_effect, max_result_count: args.max_sets }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Write to this file: .parquet, .csv, .jsonl or .xlsx, or .pmml or .graphml for rules
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Print to standard output, in this format
    #[arg(long, value_enum, ignore_case = true, conflicts_with = "out")]
    format: Option<PrintFormat>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PrintFormat {
    Table,
    Csv,
    Jsonl,
}

impl OutputArgs {
    /// With neither flag, the result goes to `default_path`, or without one into a table.
    pub fn to_destination(&self, default_path: Option<&str>) -> Destination {
        let format = match self.format {
            Some(PrintFormat::Csv) => Format::Csv,
            Some(PrintFormat::Jsonl) => Format::JsonLines,
            Some(PrintFormat::Table) | None => Format::Table,
        };
        let path = self.out.clone().or(default_path.filter(|_| self.format.is_none()).map(PathBuf::from));
        path.map_or(Destination::Writer(format, Arc::new(Mutex::new(StandardOutput))), Destination::File)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ColumnArgs {
    /// Add columns: `all`, or any of leverage, conviction, ltc, jaccard, cosine, kulczynski, imbalance, phi, chi2,
    /// odds_ratio, zhang, certainty, added_value, p_value, lift_low
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    measures: Vec<String>,

    /// Add each side's categories, such as LHS_AISLE and RHS_AISLE
    #[arg(long)]
    categories: bool,

    /// Write only these columns, in this order
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
}

/// The flags of every command that writes rules or sequential patterns.
#[derive(clap::Args)]
pub struct RuleArgs {
    #[command(flatten)]
    filters: FilterArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    columns: ColumnArgs,

    #[command(flatten)]
    pub general: GeneralArgs,
}

impl ColumnArgs {
    pub fn to_options(&self) -> RuleColumnOptions {
        RuleColumnOptions {
            measures: self.measures.clone(),
            includes_categories: self.categories,
            columns: self.columns.clone(),
        }
    }
}

impl RuleArgs {
    pub fn to_parts(&self, default_path: Option<&str>) -> (basketry::RuleFilters, RuleColumnOptions, Destination) {
        (self.filters.clone().into(), self.columns.to_options(), self.output.to_destination(default_path))
    }
}
