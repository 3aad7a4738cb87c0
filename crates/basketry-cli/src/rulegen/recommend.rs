//! `rulegen recommend RULES`: what to offer a cart, or every customer.

use std::path::PathBuf;

use crate::args::OutputArgs;
use crate::filter_args::{FilterArgs, show_defaults};
use crate::process::GeneralArgs;
use crate::summary::{format_count, format_quantity};
use basketry::{Database, Destination, Outcome, Recipients, RecommendOptions, Result, ResultTable};

/// Recommend items for one cart, or for every basket of a dmdb
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rulegen recommend rules.parquet --item pasta --item basil
  rulegen recommend model.parquet --item pasta --user 1042 --history sales.dmdb --new-only
  rulegen recommend pairs.parquet --baskets sales.dmdb --top 5 --fill --out offers.parquet")]
#[command(group = clap::ArgGroup::new("for").required(true).args(["item", "baskets"]))]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl or .xlsx [default with --baskets: recommendations.parquet]")))]
pub struct Args {
    /// What `assoc fit`, `assoc pairs`, `assoc discover` or `rulegen` wrote
    #[arg(default_value = "rules.parquet")]
    rules: PathBuf,

    /// An item in the cart, by code or name (repeatable)
    #[arg(long, value_name = "ITEM")]
    pub item: Vec<String>,

    /// Recommend for every basket of this dmdb
    #[arg(long, value_name = "DMDB")]
    baskets: Option<PathBuf>,

    /// Whose cart it is, among the users of --history
    #[arg(long, value_name = "ID")]
    user: Option<String>,

    #[command(flatten)]
    serving: ServingArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    pub general: GeneralArgs,
}

/// The flags that decide a list.
#[derive(clap::Args)]
#[command(mut_args(show_defaults(RecommendOptions::default_filters())))]
#[command(mut_arg("sort", |arg| arg.help("Score each item by this measure of its best rule")))]
#[command(mut_arg("top", |arg| arg.help("Recommend at most N items for each basket")))]
pub struct ServingArgs {
    /// Complete short lists with best sellers
    #[arg(long)]
    fill: bool,

    /// Leave out what the user has bought before; the baskets need `dmdb --user`
    #[arg(long)]
    new_only: bool,

    /// Users' earlier baskets, besides those in --baskets [default for NAME.holdout.dmdb: NAME.dmdb]
    #[arg(long, value_name = "DMDB")]
    history: Option<PathBuf>,

    #[command(flatten)]
    filters: FilterArgs,
}

impl ServingArgs {
    pub fn to_options(&self, output: Destination) -> RecommendOptions {
        let (history, filters) = (self.history.as_ref().map(Database::from_path), self.filters.clone().into());
        RecommendOptions {
            fills_with_popular_items: self.fill,
            is_new_only: self.new_only,
            history,
            user: None,
            filters,
            output,
        }
    }
}

pub fn print_history(general: &GeneralArgs, history_count: Option<usize>) {
    match history_count {
        Some(0) => general.print_line("Users' earlier purchases come from these baskets alone; --history adds more."),
        Some(count) => general
            .print_line(format!("Users' earlier purchases include {} of history.", format_quantity(count, "basket"))),
        None => {}
    }
}

impl Args {
    pub fn to_options(&self) -> RecommendOptions {
        let output = self.output.to_destination(self.baskets.as_ref().map(|_| "recommendations.parquet"));
        RecommendOptions { user: self.user.clone(), ..self.serving.to_options(output) }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.general);
    let (rules, database) = (ResultTable::from_path(&args.rules), args.baskets.as_ref().map(Database::from_path));
    let recipients = database.as_ref().map_or(Recipients::Cart(&args.item), Recipients::Transactions);
    let Outcome { value, statistics, warnings } =
        general.run_operation(|context| basketry::recommend_items(context, &rules, recipients, &options))?;

    general.print_warnings(&warnings, "");
    let applicable_count = format_count(statistics.filters.examined_count);
    general.print_line(match statistics.are_findings {
        _ if statistics.is_model => {
            format!("Read a model of {}.", format_quantity(statistics.input_rule_count, "weight"))
        }
        true => format!(
            "Read {}; each pair applies in both directions.",
            format_quantity(statistics.input_rule_count, "finding")
        ),
        false => {
            format!("Of {}, {applicable_count} could apply.", format_quantity(statistics.input_rule_count, "rule"))
        }
    });
    general.print_filters(&statistics.filters, "rule");
    print_history(general, statistics.history_count);
    let (subject, noun) = if statistics.is_model { ("It", "weight") } else { ("Rules", "rule") };
    if database.is_some() {
        let baskets = format_quantity(statistics.list_count, "basket");
        general.print_line(format!(
            "{subject} had something to offer {} of {baskets}.",
            format_count(statistics.served_list_count)
        ));
    }
    let unknown = [
        (statistics.unknown_item_count, "item", "the baskets"),
        (statistics.unmatched_transaction_count, "basket", "other segments"),
    ];
    for (count, unit, owner) in unknown.into_iter().filter(|(count, ..)| *count > 0) {
        general.print_line(format!("No {noun} knows {} of {owner}.", format_quantity(count, unit)));
    }
    if statistics.filled_row_count > 0 {
        general.print_line(format!("Best sellers fill {}.", format_quantity(statistics.filled_row_count, "row")));
    } else if statistics.row_count == 0 {
        let alternative = if options.fills_with_popular_items { "" } else { ", or add --fill for best sellers" };
        let hint = if statistics.is_model {
            "check the cart's items and any filters"
        } else if statistics.are_findings {
            "use `assoc pairs`, which covers more items"
        } else {
            "mine at a lower --support or --minconf"
        };
        general.print_line(format!("No {noun} applies: {hint}{alternative}."));
    }
    general.print_written(&value, statistics.row_count as u64, "recommendation", None);
    Ok(())
}
