//! `dmdb describe DMDB`

use std::io::{self, Write};
use std::path::PathBuf;

use crate::process::GeneralArgs;
use crate::summary::{format_count, format_database_size, format_quantity, quote_path};
use basketry::{Database, DescribeOptions, Description, Result, SupportLevel};

const BAR_WIDTH: usize = 24;
const NAME_WIDTH: usize = 40;

/// Show what a dmdb holds, and how many itemsets each support gives
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dmdb describe sales.dmdb --top 20")]
pub struct Args {
    /// A directory that `dmdb` wrote
    dmdb: PathBuf,
    /// How many items and segments to list
    #[arg(long, value_name = "N", default_value_t = DescribeOptions::default().top)]
    top: usize,
    /// The largest itemset to count, as in `assoc`
    #[arg(long, value_name = "N", default_value_t = DescribeOptions::default().max_items)]
    items: usize,
    #[command(flatten)]
    pub general: GeneralArgs,
}

impl Args {
    pub fn to_options(&self) -> DescribeOptions {
        DescribeOptions { top: self.top, max_items: self.items }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (options, Args { dmdb, items, general, .. }) = (args.to_options(), args);
    let description = general
        .run_operation(|context| basketry::describe_transactions(context, &Database::from_path(&dmdb), &options))?;
    let (output, total) = (&mut io::stdout().lock(), description.size.transaction_count);
    writeln!(output, "{}: {}", dmdb.display(), format_database_size(description.size))?;
    write_bars(output, "Most frequent items", &description.top_items, total)?;
    if description.size.segment_count.is_some() {
        write_bars(output, "Largest segments", &description.top_segments, total)?;
    }
    let label_range = |&((low, high), count): &((usize, usize), usize)| {
        (
            if low == high {
                format_quantity(low, "item")
            } else {
                format!("{} to {}", format_count(low), format_count(high))
            },
            count,
        )
    };
    let title =
        format!("Basket sizes: median {}, mean {:.1}", format_count(description.median_size), description.mean_size);
    write_bars(output, &title, &Vec::from_iter(description.size_histogram.iter().map(label_range)), total)?;
    write_largest_transactions(output, &description)?;
    write_support_levels(output, &description, items)?;
    let items = if items == DescribeOptions::default().max_items { String::new() } else { format!(" --items {items}") };
    general.print_line(format!(
        "\nNext: assoc {} --support {}{items}",
        quote_path(&dmdb),
        description.suggested_support
    ));
    Ok(())
}

/// The name comes last, so that wide characters cannot misalign the columns.
fn write_bars(output: &mut impl Write, title: &str, counts: &[(String, usize)], total: usize) -> io::Result<()> {
    let max_count = counts.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1);
    let width = format_count(max_count).len();
    writeln!(output, "\n{title}")?;
    for (name, count) in counts {
        let (bar, percent) =
            ("█".repeat((count * BAR_WIDTH).div_ceil(max_count)), 100.0 * *count as f64 / total as f64);
        writeln!(
            output,
            "  {:>width$} {percent:>5.1}%  {bar:BAR_WIDTH$}  {}",
            format_count(count),
            sanitize_name(name)
        )?;
    }
    Ok(())
}

/// Shortens a name to one line without control characters.
fn sanitize_name(name: &str) -> String {
    let characters =
        name.chars().take(NAME_WIDTH).map(|character| if character.is_control() { ' ' } else { character });
    characters.chain(name.chars().nth(NAME_WIDTH).map(|_| '…')).collect()
}

fn write_largest_transactions(output: &mut impl Write, description: &Description) -> io::Result<()> {
    writeln!(output, "\nLargest baskets (dmdb --max-basket leaves such out)")?;
    let width = description.largest_transactions.first().map_or(0, |first| format_quantity(first.size, "item").len());
    for transaction in &description.largest_transactions {
        let key =
            transaction.key.iter().map(|(column, value)| format!("{} {}", sanitize_name(column), sanitize_name(value)));
        let parts =
            Vec::from_iter(key.chain(transaction.segment.iter().map(|name| format!("in {}", sanitize_name(name)))));
        writeln!(output, "  {:>width$}  {}", format_quantity(transaction.size, "item"), parts.join(", "))?;
    }
    Ok(())
}

fn write_support_levels(output: &mut impl Write, description: &Description, max_items: usize) -> io::Result<()> {
    let scope = if description.size.segment_count.is_some() { ", over all segments" } else { "" };
    writeln!(
        output,
        "\nItemsets of up to {} at each --support{scope} (exact counts)",
        format_quantity(max_items, "item")
    )?;
    writeln!(output, "  {:>9} {:>10} {:>10} {:>18}", "support", "of baskets", "items", "itemsets")?;
    for &SupportLevel { min_support, frequent_item_count, itemset_count } in &description.support_levels {
        let percent = 100.0 * f64::from(min_support) / description.size.transaction_count as f64;
        let percent = format!("{percent:.*}%", (1.0 - percent.log10().floor()).max(1.0) as usize);
        let itemsets = itemset_count
            .map_or(format!("{} or more", format_count(basketry::MAX_PROFILED_ITEMSET_COUNT)), format_count);
        let note = if Some(min_support) == description.default_support { "  the default" } else { "" };
        writeln!(
            output,
            "  {:>9} {percent:>10} {:>10} {itemsets:>18}{note}",
            format_count(min_support),
            format_count(frequent_item_count)
        )?;
    }
    Ok(())
}
