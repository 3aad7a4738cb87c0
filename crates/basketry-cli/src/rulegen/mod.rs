//! Makes rules from itemsets, and puts them to use.

pub mod check;
pub mod evaluate;
pub mod generate;
pub mod recommend;
pub mod report;
pub mod show;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

/// Make rules from itemsets, the highest lift first
#[derive(Parser)]
#[command(name = "rulegen", version, max_term_width = 120, args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  rulegen itemsets.parquet --minconf 75 --out rules.parquet
  rulegen --no-redundant --significant 0.01 --measures all --out rules.xlsx")]
pub(crate) struct Rulegen {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    generate: generate::Args,
}

#[derive(Subcommand)]
enum Command {
    Show(show::Args),
    Recommend(recommend::Args),
    Evaluate(evaluate::Args),
    Check(check::Args),
    Report(report::Args),
}

/// Returns the exit code.
pub fn run(arguments: Vec<OsString>) -> u8 {
    crate::process::run_command(arguments, |rulegen: Rulegen, _| match rulegen.command {
        None => generate::run(rulegen.generate),
        Some(Command::Show(args)) => show::run(args),
        Some(Command::Recommend(args)) => recommend::run(args),
        Some(Command::Evaluate(args)) => evaluate::run(args),
        Some(Command::Check(args)) => check::run(args),
        Some(Command::Report(args)) => report::run(args),
    })
}
