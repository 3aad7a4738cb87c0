//! A command's flags as the keyword arguments of another front end, which thereby has the same names and defaults.

use std::error::Error as _;

use basketry::{Error, Result};
use clap::error::ContextKind;
use clap::{Arg, ArgAction, Args, Command};

/// A flag of a command.
pub struct Keyword {
    pub name: String,
    pub help: String,
    pub default: Option<String>,
    pub takes_value: bool,
    pub is_repeatable: bool,
    /// Whether commas separate its values.
    pub is_delimited: bool,
}

/// Positional arguments get a placeholder, since the caller passes its inputs as values.
fn create_command<A: Args>() -> Command {
    let relax = |arg: Arg| {
        if arg.is_positional() && arg.is_required_set() { arg.required(false).default_value("-") } else { arg }
    };
    A::augment_args(Command::new("basketry").no_binary_name(true).disable_help_flag(true)).mut_args(relax)
}

/// Leaves out `--format`, which prints.
pub fn list_keywords<A: Args>() -> Vec<Keyword> {
    let describe = |arg: &Arg| {
        Some(Keyword {
            name: arg.get_long().filter(|&name| name != "format" && !arg.is_hide_set())?.into(),
            help: arg.get_help().map(ToString::to_string).unwrap_or_default(),
            default: arg.get_default_values().first().map(|value| value.to_string_lossy().into()),
            takes_value: arg.get_action().takes_values(),
            is_repeatable: matches!(arg.get_action(), ArgAction::Append),
            is_delimited: arg.get_value_delimiter().is_some(),
        })
    };
    create_command::<A>().get_arguments().filter_map(describe).collect()
}

/// Parses flags that are each `--name` or `--name=value`. A value is not divided at its commas.
pub fn parse_keywords<A: Args>(flags: &[String]) -> Result<A> {
    let is_given = |arg: &Arg| {
        flags.iter().any(|flag| flag.split('=').next().and_then(|it| it.strip_prefix("--")) == arg.get_long())
    };
    let command = create_command::<A>().mut_args(|arg| if is_given(&arg) { arg.value_delimiter(None) } else { arg });
    command.try_get_matches_from(flags).and_then(|matches| A::from_arg_matches(&matches)).map_err(|error| {
        let get_context = |kind| error.get(kind).map(ToString::to_string).filter(|text| !text.is_empty());
        let flag = get_context(ContextKind::InvalidArg).unwrap_or_default();
        let value = get_context(ContextKind::InvalidValue)
            .map(|value| format!(" {}", basketry::wording::quote_for_shell(&value)));
        let cause = (error.source().map(ToString::to_string))
            .or(get_context(ContextKind::ValidValue).map(|values| format!("expected one of {values}")))
            .or(get_context(ContextKind::PriorArg).map(|other| format!("it cannot go with {other}")))
            .unwrap_or(error.kind().to_string());
        Error::invalid_parameter(
            "",
            "",
            format!("{}{}: {cause}", flag.split(' ').next().unwrap_or_default(), value.unwrap_or_default()),
        )
    })
}
