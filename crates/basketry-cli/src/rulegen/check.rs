//! `rulegen check RULES DMDB`: recount rules on other data.

use std::path::PathBuf;

use crate::args::RuleArgs;
use crate::process::GeneralArgs;
use crate::summary::{format_percent, format_quantity, suggest_show};
use basketry::{Database, EvaluationOptions, EvaluationSummary, HitRate, Outcome, Result, ResultTable};

/// Recount rules on other baskets, such as a hold-out or last month's
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rulegen check rules.parquet sales.holdout.dmdb
  rulegen check rules.parquet sales.dmdb --range adj_lift=1.5.. --sort adj_lift --out real.parquet")]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl, .xlsx, .pmml or .graphml [default: checked.parquet]")))]
pub struct Args {
    /// What `rulegen`, `assoc discover` or `assoc pairs` wrote
    rules: PathBuf,

    /// The baskets to count in
    dmdb: PathBuf,

    /// Decides which item of each basket is hidden for the hit rate
    #[arg(long, value_name = "N", default_value_t = EvaluationOptions::default().seed)]
    seed: u64,

    #[command(flatten)]
    pub rule_args: RuleArgs,
}

impl Args {
    pub fn to_options(&self) -> EvaluationOptions {
        let (filters, columns, output) = self.rule_args.to_parts(Some("checked.parquet"));
        EvaluationOptions { seed: self.seed, summarizes: !self.rule_args.general.quiet, filters, columns, output }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.rule_args.general);
    let (rules, database) = (ResultTable::from_path(&args.rules), Database::from_path(&args.dmdb));
    let Outcome { value, statistics, warnings } =
        general.run_operation(|context| basketry::evaluate_rules(context, &rules, &database, &options))?;
    let rules = format_quantity(statistics.filters.examined_count, "rule");
    general.print_line(format!(
        "Recounted {rules} on {} of {database}.",
        format_quantity(statistics.transaction_count, "basket")
    ));
    general.print_filters(&statistics.filters, "rule");
    general.print_warnings(&warnings, "");
    statistics.summary.iter().for_each(|summary| print_summary(general, summary));
    general.print_written(&value, statistics.filters.kept_count, "rule", suggest_show(&options.columns));
    Ok(())
}

fn print_summary(general: &GeneralArgs, summary: &EvaluationSummary) {
    if let Some(ratio) = summary.median_lift_ratio {
        general.print_line(format!("Median CHECK_LIFT / LIFT: {ratio:.2} (1 means that lift holds)."));
        let (percent, rules) = (
            format_percent(summary.confirmed_count, summary.tested_count),
            format_quantity(summary.tested_count, "rule"),
        );
        let threshold = EvaluationSummary::MIN_ADJUSTED_LIFT;
        general.print_line(format!(
            "ADJ_LIFT above {threshold}: {percent} of all {rules} tested (more than basket size explains)."
        ));
    }
    if summary.substitute_count > 0 {
        let percent = format_percent(summary.confirmed_substitute_count, summary.substitute_count);
        let (substitutes, threshold) =
            (format_quantity(summary.substitute_count, "substitute"), EvaluationSummary::MIN_ADJUSTED_LIFT.recip());
        general.print_line(format!(
            "ADJ_LIFT below {threshold:.2}: {percent} of {substitutes}, which the figures above leave out."
        ));
    }
    if summary.untested_count > 0 {
        let rules = format_quantity(summary.untested_count, "rule");
        general.print_line(format!("Not tested: {rules} with a side that is in none of these baskets."));
    }
    if let Some(HitRate { trial_count, rule_hit_count, baseline_hit_count }) = summary.hit_rate {
        let [rules, baseline] = [rule_hit_count, baseline_hit_count].map(|count| format_percent(count, trial_count));
        let method = format!(
            "one item hidden in each of {}, {} recommended",
            format_quantity(trial_count, "basket"),
            HitRate::LIST_LENGTH
        );
        general.print_line(format!("Hit rate: {rules} for the rules, {baseline} for best sellers ({method})."));
    }
}
