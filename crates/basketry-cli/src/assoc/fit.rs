//! `assoc fit DMDB`: the recommender's model.

use std::path::PathBuf;

use crate::args::OutputArgs;
use crate::process::GeneralArgs;
use crate::summary::format_quantity;
use basketry::{Database, FitOptions, Outcome, Result};

/// Learn item-to-item weights that recommend better than rules do
#[derive(clap::Args)]
#[command(after_help = "Examples:
  assoc fit sales.dmdb --out model.parquet
  rulegen recommend model.parquet --item gin --item limes
  rulegen evaluate model.parquet --baskets sales.holdout.dmdb")]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl or .xlsx [default: model.parquet]")))]
pub struct Args {
    /// The directory that `dmdb` wrote, or several with different customers
    #[arg(value_name = "DMDB", required = true)]
    dmdbs: Vec<PathBuf>,

    /// Only this segment
    #[arg(long, value_name = "NAME")]
    segment: Option<String>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    pub general: GeneralArgs,
}

impl Args {
    pub fn to_options(&self) -> FitOptions {
        FitOptions { segment: self.segment.clone(), output: self.output.to_destination(Some("model.parquet")) }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.general);
    let Outcome { value, statistics, warnings } = general
        .run_operation(|context| basketry::fit_recommender(context, &Database::from_paths(args.dmdbs), &options))?;
    let baskets = format_quantity(statistics.transaction_count, "basket");
    general.print_line(format!("Learnt from {baskets}, with a penalty of {}.", statistics.penalty));
    if statistics.oversized_count > 0 {
        general.print_line(format!(
            "Left out {} of over 5,000 items.",
            format_quantity(statistics.oversized_count, "basket")
        ));
    }
    if let Some(weight) = statistics.history_weight {
        let decay =
            statistics.half_life_days.filter(|_| weight > 0.0).map(|days| format!(", and a half-life of {days} days"));
        general
            .print_line(format!("A user's earlier purchases have a weight of {weight}{}.", decay.unwrap_or_default()));
    }
    general.print_warnings(&warnings, "");
    general.print_written(&value, statistics.weight_count as u64, "weight", Some("rulegen recommend --item ITEM"));
    Ok(())
}
