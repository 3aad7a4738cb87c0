//! Finds what is bought together in a dmdb.

pub mod compare;
pub mod discover;
pub mod fit;
pub mod itemsets;
pub mod pairs;
pub mod sequences;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

/// Find the itemsets that many baskets hold
#[derive(Parser)]
#[command(
    name = "assoc",
    version,
    max_term_width = 120,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true
)]
#[command(after_help = "Examples:
  assoc sales.dmdb --items 5 --support 20
  assoc sales.dmdb --top 1000 --out itemsets.csv
  assoc sales.dmdb --with 'truffle oil' --support 3
  assoc days/*.dmdb --support 50 --shard 1/8 --out itemsets")]
pub(crate) struct Assoc {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    itemsets: itemsets::Args,
}

#[derive(Subcommand)]
enum Command {
    Discover(Box<discover::Args>),
    Compare(Box<compare::Args>),
    Pairs(Box<pairs::Args>),
    Fit(fit::Args),
    Sequences(Box<sequences::Args>),
}

/// Returns the exit code.
pub fn run(arguments: Vec<OsString>) -> u8 {
    crate::process::run_command(arguments, |assoc: Assoc, _| match assoc.command {
        None => itemsets::run(assoc.itemsets),
        Some(Command::Discover(args)) => discover::run(*args),
        Some(Command::Compare(args)) => compare::run(*args),
        Some(Command::Pairs(args)) => pairs::run(*args),
        Some(Command::Fit(args)) => fit::run(args),
        Some(Command::Sequences(args)) => sequences::run(*args),
    })
}
