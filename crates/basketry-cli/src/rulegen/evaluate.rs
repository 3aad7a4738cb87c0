//! `rulegen evaluate FILE... --baskets TEST`: which recommender finds the most.

use std::path::PathBuf;

use super::recommend::ServingArgs;
use crate::args::OutputArgs;
use crate::process::GeneralArgs;
use crate::summary::format_quantity;
use basketry::{AccuracyOptions, Database, Outcome, Recommender, Result, ResultTable};

/// Score rules and models on held-out baskets, as `recommend` would serve them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rulegen evaluate model.parquet pairs.parquet --baskets sales.holdout.dmdb
  rulegen evaluate rules.parquet --baskets june.dmdb --sort lift --top 5 --fill --out accuracy.csv")]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl or .xlsx")))]
pub struct Args {
    /// What `assoc fit`, `assoc pairs`, `assoc discover` or `rulegen` wrote
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// The baskets to test on, which no FILE has learnt from
    #[arg(long, value_name = "DMDB")]
    baskets: PathBuf,

    /// Decides which item of each basket is hidden
    #[arg(long, value_name = "N", default_value_t = AccuracyOptions::default().seed)]
    seed: u64,

    #[command(flatten)]
    serving: ServingArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    pub general: GeneralArgs,
}

impl Args {
    pub fn to_options(&self) -> AccuracyOptions {
        AccuracyOptions { seed: self.seed, serving: self.serving.to_options(self.output.to_destination(None)) }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general, database) = (args.to_options(), &args.general, Database::from_path(&args.baskets));
    let tables = Vec::from_iter(args.files.iter().map(ResultTable::from_path));
    let recommenders = Vec::from_iter(tables.iter().map(Recommender::from));
    let Outcome { value, statistics, warnings } =
        general.run_operation(|context| basketry::evaluate_recommender(context, &recommenders, &database, &options))?;
    general.print_warnings(&warnings, "");
    let baskets = format_quantity(statistics.trial_count, "basket");
    general.print_line(format!("Hid one item in each of {baskets}, and recommended up to {}.", statistics.list_length));
    super::recommend::print_history(general, statistics.history_count);
    general.print_written(&value, statistics.accuracies.len() as u64, "row", None);
    Ok(())
}
