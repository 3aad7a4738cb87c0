//! `assoc compare A B`: the pairs whose association changed.

use std::path::PathBuf;

use crate::args::{OutputArgs, TestArgs};
use crate::process::GeneralArgs;
use crate::summary::{format_count, format_itemset, format_list, format_quantity};
use basketry::{ChangeHighlight, Comparison, ComparisonOptions, ComparisonStatistics, Database, Outcome, Result};

/// Find the pairs whose association differs between two dmdbs, or between each segment and the rest
#[derive(clap::Args)]
#[command(after_help = "Examples:
  assoc compare 2023.dmdb 2024.dmdb
  assoc compare stores.dmdb --level aisle --out differences.xlsx")]
#[command(mut_arg("out", |arg| arg.help("Write to this file: .parquet, .csv, .jsonl or .xlsx [default: changes.parquet]")))]
pub struct Args {
    /// The baskets to compare with, such as last year's; alone, a dmdb made with --by
    #[arg(value_name = "A")]
    first: PathBuf,

    /// The baskets to compare, such as this year's
    #[arg(value_name = "B")]
    second: Option<PathBuf>,

    /// Only this segment
    #[arg(long, value_name = "NAME")]
    segment: Option<String>,

    /// Only items of this level of `dmdb --hierarchy`; `product` is the lowest
    #[arg(long, value_name = "COL")]
    level: Option<String>,

    /// Keep the first N changes, of each segment
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    #[command(flatten)]
    test: TestArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    pub general: GeneralArgs,
}

impl Args {
    pub fn to_options(&self) -> ComparisonOptions {
        ComparisonOptions {
            test: self.test.into(),
            segment: self.segment.clone(),
            level: self.level.clone(),
            top: self.top,
            output: self.output.to_destination(Some("changes.parquet")),
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, general) = (args.to_options(), &args.general);
    let (first, second) = (Database::from_path(&args.first), args.second.as_ref().map(Database::from_path));
    let comparison =
        second.as_ref().map_or(Comparison::Segments(&first), |second| Comparison::Databases(&first, second));
    let Outcome { value, statistics, warnings } =
        general.run_operation(|context| basketry::compare_associations(context, comparison, &options))?;
    general.print_warnings(&warnings, "");
    print_counts(general, comparison, &statistics);
    if value.path().is_some() && !statistics.highlights.is_empty() {
        let [first, second] = if second.is_some() { ["in A", "in B"] } else { ["the rest", "segment"] };
        general.print_line(format!("\nTimes as often as expected\n{first:>9} {second:>8}"));
        for ChangeHighlight { segment, items, adjusted_lifts: [first, second] } in &statistics.highlights {
            general.print_line(format!("{first:>9.2} {second:>8.2}  {}", format_itemset(segment.as_deref(), items)));
        }
        general.print_line("");
    }
    let is_parquet = options.output.format() == Some(basketry::Format::Parquet);
    general.print_written(&value, statistics.kept_count as u64, "change", is_parquet.then_some("rulegen report"));
    Ok(())
}

fn print_counts(general: &GeneralArgs, comparison: Comparison, statistics: &ComparisonStatistics) {
    let [first_count, second_count] = statistics.transaction_counts.map(|count| format_quantity(count, "basket"));
    let segments = format_quantity(statistics.segment_count, "segment");
    general.print_line(match comparison {
        Comparison::Segments(database) => {
            format!("Compared each of {segments} of {database} with the rest of its {first_count}.")
        }
        Comparison::Databases(first, second) => {
            let scope = if statistics.segment_count > 0 { format!(", in {segments}") } else { String::new() };
            format!("Compared {first_count} of {first} (A) with {second_count} of {second} (B){scope}.")
        }
    });
    for (label, names) in [
        ("New or rare items, only in B", &statistics.new_items),
        ("Discontinued or rare items, only in A", &statistics.discontinued_items),
        ("Segments left out, as only one has them", &statistics.unmatched_segments),
    ] {
        if !names.is_empty() {
            general.print_line(format!(
                "{label}: {} ({}).",
                format_count(names.len()),
                basketry::wording::escape_controls(&format_list(names, 3))
            ));
        }
    }
    general.print_line(match statistics.change_count {
        0 => "Found no change of association beyond chance.".into(),
        count => format!("Found {} whose association differs.", format_quantity(count, "pair")),
    });
}
