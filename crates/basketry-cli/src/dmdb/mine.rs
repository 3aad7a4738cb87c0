//! `dmdb mine FILE`: every stage in one process.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use basketry::{
    AnalysisOptions, AnalysisPaths, AnalysisStatistics, DiscoveryOptions, EncodeOptions, Flag, Input, Interpretation,
    ItemsetOptions, Result, RuleColumnOptions, RuleFilters, RuleOptions, TestOptions, Warning,
};
use clap::CommandFactory;

use super::Dmdb;
use super::encode::resolve_output;
use super::encode_args::EncodeArgs;
use super::encode_summary::format_summary;
use crate::args::SupportArgs;
use crate::command_line::CommandLine;
use crate::filter_args::{FilterArgs, parse_rate, show_defaults};
use crate::findings_summary::{format_counts, format_highlights};
use crate::process::GeneralArgs;
use crate::rulegen::Rulegen;
use crate::summary::{format_quantity, quote_path};

/// The flags that are inferred, and that an empty value turns off.
const DETAIL_FLAGS: [&str; 5] = ["label", "user", "visit", "quantity", "value"];
const DISCOVERY_FLAGS: [&str; 10] =
    ["alpha", "min-effect", "segment", "kind", "with", "without", "level", "across", "within", "categories"];
const ITEMSET_FLAGS: [&str; 7] = ["support", "pctsup", "items", "max-sets", "segment", "with", "level"];

/// Go from a sales file to findings, rules and a report, inferring how to read it
///
/// It also infers --label, --user, --visit, --quantity and --value. Give one as '' to turn it off.
/// The filters apply to the rules; --segment, --kind, --with, --without, --level, --across and --within also to the findings.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dmdb mine sales.csv
  dmdb mine sales.xlsx --customer invoice --target sku --user '' --minconf 50 --out may")]
#[command(mut_args(show_defaults(RuleOptions::default_filters())))]
#[command(mut_arg("support", |arg| arg.help("Least number of baskets, or share of them such as 1% [default: chosen to give thousands of rules]")))]
pub struct Args {
    #[command(flatten)]
    encoding: EncodeArgs,
    /// The directory to write [default: the first file's name with .basketry, in the current directory]
    #[arg(short, long, value_name = "DIRECTORY")]
    out: Option<PathBuf>,
    #[command(flatten)]
    support: SupportArgs,
    /// Most items in a rule [default: 4]
    #[arg(long, value_name = "N")]
    items: Option<usize>,
    /// Fail rather than find more itemsets than this
    #[arg(long, value_name = "N", default_value_t = basketry::DEFAULT_MAX_PATTERN_COUNT)]
    max_sets: usize,
    /// Fail rather than go through more candidate rules than this
    #[arg(long, value_name = "N", default_value_t = RuleOptions::default().max_rule_count)]
    max_rules: usize,
    /// The chance that any finding is false
    #[arg(long, value_name = "ALPHA", value_parser = parse_rate, default_value_t = TestOptions::default().alpha)]
    alpha: f64,
    /// The ratio, either way, that a finding must significantly exceed
    #[arg(long, value_name = "X", default_value_t = TestOptions::default().min_effect)]
    min_effect: f64,
    #[command(flatten)]
    filters: FilterArgs,
    /// Add columns to the rules: `all`, or the measures that `rulegen --help` lists
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = "Output")]
    measures: Vec<String>,
    /// Add each side's categories, such as LHS_AISLE and RHS_AISLE
    #[arg(long, help_heading = "Output")]
    categories: bool,
    /// Also write a rule for each single item, as SAS does
    #[arg(long, help_heading = "Output")]
    singletons: bool,
    #[command(flatten)]
    pub general: GeneralArgs,
}

impl Args {
    pub fn to_options(&self) -> AnalysisOptions {
        let mut filters = RuleFilters::from(self.filters.clone());
        let RuleFilters { segment, required_items, excluded_items, level, across_level, within_level, .. } =
            filters.clone();
        let itemsets = ItemsetOptions {
            min_support: self.support.to_support(),
            max_items: self.items,
            max_itemset_count: self.max_sets,
            segment: segment.clone(),
            required_items: required_items.clone(),
            level: level.clone(),
            ..ItemsetOptions::default()
        };
        let (kinds, columns) = (
            std::mem::take(&mut filters.kinds),
            RuleColumnOptions { includes_categories: self.categories, ..Default::default() },
        );
        let discovery = DiscoveryOptions {
            test: TestOptions { alpha: self.alpha, min_effect: self.min_effect, ..TestOptions::default() },
            filters: RuleFilters {
                segment,
                kinds,
                required_items,
                excluded_items,
                level,
                across_level,
                within_level,
                ..Default::default()
            },
            columns: columns.clone(),
            ..DiscoveryOptions::default()
        };
        let columns = RuleColumnOptions { measures: self.measures.clone(), ..columns };
        let rules = RuleOptions {
            includes_singletons: self.singletons,
            max_rule_count: self.max_rules,
            filters,
            columns,
            ..RuleOptions::default()
        };
        AnalysisOptions { encoding: self.encoding.clone().into(), discovery, itemsets, rules, output: self.out.clone() }
    }
}

pub(super) fn run(args: Args, line: &CommandLine) -> Result<()> {
    let (mut options, general) = (args.to_options(), &args.general);
    let directory = resolve_output(options.output.take(), &args.encoding.files[0], "basketry")?;
    options.output = Some(directory.clone());
    let input = Input::paths(&args.encoding.files);
    let outcome = general.run_operation(|context| basketry::analyze_input(context, input, &options))?;
    let (statistics, paths) = (&outcome.statistics, outcome.statistics.paths.as_ref().expect("an output was given"));

    let meaning = &statistics.encoding.interpretation.meaning;
    (!meaning.is_empty()).then(|| general.print_line(format!("{meaning}.")));
    let encoding = EncodeOptions { output: Some(paths.database.clone()), ..options.encoding };
    format_summary(&statistics.encoding, &outcome.warnings, &encoding).iter().for_each(|line| general.print_line(line));
    general.print_support(&statistics.itemsets.support);
    general.print_filters(&statistics.rules.filters, "rule");
    let warnings = Vec::from_iter(outcome.warnings.iter().filter(|it| !matches!(it, Warning::Encoding(_))).cloned());
    general.print_warnings(&warnings, "For more rules, lower the support");
    general.print_line(format!(
        "Wrote {} to {}.\n",
        format_quantity(statistics.rules.rule_count, "rule"),
        paths.rules.display()
    ));
    if !general.quiet {
        let output = &mut io::stdout().lock();
        writeln!(
            output,
            "{}\n{}",
            format_counts(&statistics.discovery).join("\n"),
            format_highlights(&statistics.discovery.highlights)
        )?;
        writeln!(output, "These commands give the same files:")?;
        list_commands(line, statistics, &directory, paths)
            .iter()
            .try_for_each(|command| writeln!(output, "{command}"))?;
        writeln!(output, "\nReport: {}", paths.report.display())?;
    }
    // Exiting is faster than freeing millions of item names.
    std::mem::forget(outcome);
    Ok(())
}

fn list_commands(
    line: &CommandLine,
    statistics: &AnalysisStatistics,
    directory: &Path,
    paths: &AnalysisPaths,
) -> [String; 6] {
    let has_flag =
        |command: &clap::Command, name: &str| command.get_arguments().any(|argument| argument.get_long() == Some(name));
    let (dmdb, rulegen) = (Dmdb::command(), Rulegen::command());
    let is_turned_off = |flag: &Flag| DETAIL_FLAGS.contains(&flag.name.as_str()) && flag.value.as_deref() == Some("");
    let format_command =
        |name: &str, operands: Vec<String>, takes: &dyn Fn(&str) -> bool, chosen: Vec<Flag>, output: &Path| {
            let given = line.flags.iter().filter(|it| {
                takes(&it.name) && !is_turned_off(it) && !["out", "quiet", "threads"].contains(&it.name.as_str())
            });
            let stage = CommandLine { name: name.into(), operands, flags: given.cloned().collect() };
            format!(
                "{} --out {}",
                stage.format_with(&Interpretation { flags: chosen, meaning: String::new() }),
                quote_path(output)
            )
        };
    let (database, support) =
        (vec![quote_path(&paths.database)], statistics.chosen_support.iter().map(|it| Flag::new("support", it)));
    let report_operands = vec![quote_path(&paths.rules), "--findings".into(), quote_path(&paths.findings)];
    [
        format!("mkdir -p {}", quote_path(directory)),
        format_command(
            "dmdb",
            line.operands.clone(),
            &|name| has_flag(&dmdb, name),
            statistics.encoding.interpretation.flags.clone(),
            &paths.database,
        ),
        format_command(
            "assoc discover",
            database.clone(),
            &|name| DISCOVERY_FLAGS.contains(&name),
            Vec::new(),
            &paths.findings,
        ),
        format_command("assoc", database, &|name| ITEMSET_FLAGS.contains(&name), support.collect(), &paths.itemsets),
        format_command(
            "rulegen",
            vec![quote_path(&paths.itemsets)],
            &|name| name != "kind" && has_flag(&rulegen, name),
            Vec::new(),
            &paths.rules,
        ),
        format_command("rulegen report", report_operands, &|_| false, Vec::new(), &paths.report),
    ]
}
