//! `dmdb FILE`: encodes the input and prints the summary.

use std::path::{Path, PathBuf};

use basketry::{EncodeOptions, Error, Input, Result};

use super::encode_args::EncodeArgs;
use super::encode_summary::format_summary;
use crate::command_line::CommandLine;
use crate::process::GeneralArgs;
use crate::summary::quote_path;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    encoding: EncodeArgs,
    /// The directory to write [default: the first file's name with .dmdb, in the current directory]
    #[arg(short, long, value_name = "NAME.dmdb")]
    out: Option<PathBuf>,
    #[command(flatten)]
    pub general: GeneralArgs,
}

impl Args {
    pub fn to_options(&self) -> EncodeOptions {
        EncodeOptions { output: self.out.clone(), ..self.encoding.clone().into() }
    }
}

pub(super) fn run(args: Args, line: &CommandLine) -> Result<()> {
    let (mut options, general) = (args.to_options(), &args.general);
    let output = resolve_output(options.output.take(), &args.encoding.files[0], "dmdb")?;
    let subcommand = match (&options.visit, &options.user) {
        (Some(_), None) if options.holdout_after.is_none() => " sequences",
        (None, None) => "",
        _ => " discover",
    };
    let next_command = format!("assoc{subcommand} {}", quote_path(&output));
    options.output = Some(output);
    let input = Input::paths(&args.encoding.files);
    let outcome = general.run_operation(|context| basketry::encode_transactions(context, input, &options))?;
    let interpretation = &outcome.statistics.interpretation;
    if !interpretation.flags.is_empty() {
        general.print_line(format!(
            "{}. The complete command is:\n{}\n",
            interpretation.meaning,
            line.format_with(interpretation)
        ));
    }
    format_summary(&outcome.statistics, &outcome.warnings, &options).iter().for_each(|line| general.print_line(line));
    general.print_line(format!("Next: {next_command}"));
    // Exiting is faster than freeing millions of item names.
    std::mem::forget(outcome);
    Ok(())
}

/// Returns `--out`, or else the input's name with this extension.
pub(super) fn resolve_output(given: Option<PathBuf>, input: &Path, extension: &str) -> Result<PathBuf> {
    let output = given.or_else(|| basketry::derive_output_name(input, extension));
    output.ok_or_else(|| {
        Error::invalid_parameter("out", "", format!("the input has no file name; add --out NAME.{extension}"))
    })
}
