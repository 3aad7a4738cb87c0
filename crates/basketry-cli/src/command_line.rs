//! Parses a command line, and spells it again with other flags.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process;

use basketry::{Flag, Interpretation};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, Parser, value_parser};
use clap_complete::Shell;

use crate::summary::quote_path;

/// A command as it was given.
#[derive(Clone)]
pub struct CommandLine {
    /// The program and any subcommand.
    pub name: String,
    /// The positional arguments, quoted.
    pub operands: Vec<String>,
    pub flags: Vec<Flag>,
}

impl CommandLine {
    fn new(command: &Command, matches: &ArgMatches) -> Self {
        if let Some((name, matches)) = matches.subcommand() {
            let line = Self::new(command.find_subcommand(name).expect("it was parsed"), matches);
            return Self { name: format!("{} {name}", command.get_name()), ..line };
        }
        let mut line = Self { name: command.get_name().into(), operands: Vec::new(), flags: Vec::new() };
        for argument in command.get_arguments() {
            let id = argument.get_id().as_str();
            let occurrences = matches
                .try_get_raw_occurrences(id)
                .ok()
                .flatten()
                .filter(|_| matches.value_source(id) == Some(ValueSource::CommandLine));
            for values in occurrences.into_iter().flatten() {
                let Some(name) = argument.get_long() else {
                    line.operands.extend(values.map(|path| quote_path(path.as_ref())));
                    continue;
                };
                let value = Vec::from_iter(values.map(|value| value.to_string_lossy())).join(",");
                line.flags
                    .push(Flag { name: name.into(), value: argument.get_action().takes_values().then_some(value) });
            }
        }
        line
    }

    /// Returns the command with the inferred flags, which include any given ones of their names.
    pub fn format_with(&self, inferred: &Interpretation) -> String {
        let given = self.flags.iter().filter(|flag| inferred.flags.iter().all(|other| other.name != flag.name));
        let flags = inferred.flags.iter().chain(given).map(Flag::to_string);
        Vec::from_iter([self.name.clone()].into_iter().chain(self.operands.clone()).chain(flags)).join(" ")
    }
}

/// Parses the command line like [`Parser::parse`], and also answers `--completions SHELL`.
pub fn parse_args<Args: Parser>(arguments: Vec<OsString>) -> (Args, CommandLine) {
    let flag = Arg::new("completions")
        .long("completions")
        .value_name("SHELL")
        .value_parser(value_parser!(Shell))
        .exclusive(true)
        .help("Print a completion script for this shell")
        .help_heading("General");
    let mut command = Args::command().arg(flag);
    let mut matches = command.try_get_matches_from_mut(arguments).unwrap_or_else(|error| error.exit());
    let Some(&shell) = matches.get_one::<Shell>("completions") else {
        let line = CommandLine::new(&command, &matches);
        return (
            Args::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.format(&mut command).exit()),
            line,
        );
    };

    // The generators panic on a closed pipe, so they write to memory.
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut script);
    let failed = io::stdout().write_all(&script).is_err_and(|error| error.kind() != io::ErrorKind::BrokenPipe);
    process::exit(failed.into())
}
