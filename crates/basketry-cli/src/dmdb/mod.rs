//! `dmdb`: users' rows to baskets of item ids and a catalog.

pub mod describe;
pub mod encode;
mod encode_args;
mod encode_summary;
pub mod mine;
mod split_flags;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  dmdb mine sales.csv
  dmdb sales.csv
  dmdb sales.csv --customer invoice --target sku
  dmdb sales.xlsx --customer invoice --target sku --label name --where \"quantity > 0\"
  dmdb baskets.csv --layout baskets --lookup products.csv --on product=name --hierarchy aisle
  dmdb describe sales.dmdb";

/// Turn sales files into baskets that `assoc` can mine
///
/// Reads delimited text, Parquet, workbooks, sas7bdat, JSON Lines, ARFF and SPMF, also packed with zip, gzip or zstd.
/// Where the flags leave the layout, the key or the item column open, it infers them. Column names match in any letter case.
#[derive(Parser)]
#[command(name = "dmdb", version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, disable_help_subcommand = true)]
pub(crate) struct Dmdb {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    encode: encode::Args,
}

#[derive(Subcommand)]
enum Command {
    Mine(Box<mine::Args>),
    Describe(describe::Args),
    SplitFlags(split_flags::Args),
}

/// Returns the exit code.
pub fn run(arguments: Vec<OsString>) -> u8 {
    crate::process::run_command(arguments, |dmdb: Dmdb, line| match dmdb.command {
        Some(Command::Describe(args)) => describe::run(args),
        Some(Command::Mine(args)) => mine::run(*args, line),
        Some(Command::SplitFlags(args)) => split_flags::run(args),
        None => encode::run(dmdb.encode, line),
    })
}
