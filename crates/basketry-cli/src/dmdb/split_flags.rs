//! `dmdb split-flags`: divides the arguments of `just mine` among the stages, and prints them as bash arrays.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use basketry::wording::quote_for_shell;
use basketry::{Error, Result};
use clap::{Command, CommandFactory};

use super::Dmdb;
use crate::assoc::Assoc;
use crate::rulegen::Rulegen;

#[derive(clap::Args)]
#[command(
    hide = true,
    about = "Run dmdb, assoc and rulegen, print ten rules and write a report, in the current directory"
)]
#[command(override_usage = "just mine FILE [FLAGS]\n       just rules DMDB [FLAGS]")]
#[command(
    after_help = "A flag goes to each stage that has it, and --STAGE:FLAG, such as --assoc:top, to that stage alone. \
--top and --out are rulegen's, but an --out ending in .dmdb or .html names the baskets or the report."
)]
pub struct Args {
    #[arg(required = true, allow_hyphen_values = true, hide = true)]
    arguments: Vec<String>,
}

fn create_error(message: String) -> Error {
    Error::invalid_parameter("", "", message)
}

/// Returns the inputs, and each flag as its stage, its name and its value.
#[expect(clippy::type_complexity)]
fn route_flags(arguments: Vec<String>) -> Result<(Vec<String>, Vec<(String, String, Option<String>)>)> {
    let stages = [Dmdb::command(), Assoc::command(), Rulegen::command()];
    let (mut inputs, mut flags, mut arguments) = (Vec::new(), Vec::new(), arguments.into_iter().peekable());
    while let Some(argument) = arguments.next() {
        if !argument.starts_with('-') || argument == "-" {
            inputs.push(argument);
            continue;
        }
        let (flag, mut value) =
            argument.split_once('=').map_or((&*argument, None), |(flag, value)| (flag, Some(value.to_owned())));
        let name = [("-o", "out"), ("-q", "quiet")]
            .iter()
            .find(|it| it.0 == flag)
            .map_or(flag.trim_start_matches('-'), |it| it.1);
        let (stage_name, name) =
            name.split_once(':').unwrap_or((if ["top", "out"].contains(&name) { "rulegen" } else { "" }, name));
        let find_argument = |stage: &Command| stage.get_arguments().find(|it| it.get_long() == Some(name)).cloned();
        let selected = stages.iter().filter(|stage| stage_name.is_empty() || stage.get_name() == stage_name);
        let matches = Vec::from_iter(selected.filter_map(|stage| Some((stage.get_name(), find_argument(stage)?))));
        let (_, definition) = matches
            .first()
            .ok_or_else(|| create_error(format!("no stage takes {flag}; see the --help of dmdb, assoc and rulegen")))?;
        if value.is_none() && definition.get_num_args().is_some_and(|count| count.min_values() == 0) {
            value = arguments.next_if(|next| definition.get_action().takes_values() && !next.starts_with('-'));
        } else if value.is_none() && definition.get_action().takes_values() {
            value = Some(arguments.next().ok_or_else(|| create_error(format!("{flag} needs a value")))?);
        }
        flags.extend(matches.iter().map(|(stage, _)| (stage.to_string(), name.to_owned(), value.clone())));
    }
    Ok((inputs, flags))
}

pub(super) fn run(Args { arguments }: Args) -> Result<()> {
    let (inputs, flags) = route_flags(arguments)?;
    let first_input = Path::new(inputs.first().ok_or_else(|| create_error("name the input to mine".into()))?);
    let is_encoded = first_input.join("catalog.parquet").exists();
    let mut database =
        basketry::derive_output_name(first_input, "dmdb").map_or("stdin.dmdb".into(), |it| it.display().to_string());
    let [mut itemsets, mut rules, mut export, mut report] =
        ["itemsets.parquet", "rules.parquet", "", "report.html"].map(String::from);
    let (mut arrays, mut protected) = (BTreeMap::<&str, Vec<String>>::new(), inputs.clone());
    for (stage, name, value) in &flags {
        let (word, text) = (
            value.as_ref().map_or(format!("--{name}"), |value| format!("--{name}={value}")),
            value.clone().unwrap_or_default(),
        );
        let mut add_to = |names: &[&'static str], word: &str| {
            names.iter().for_each(|name| arrays.entry(name).or_default().push(word.into()))
        };
        match (stage.as_str(), name.as_str()) {
            (stage, "out") if stage == "dmdb" || text.ends_with(".dmdb") => database = text,
            ("assoc", "out") => itemsets = text,
            (_, "out") if text.ends_with(".parquet") => rules = text,
            (_, "out") if text.ends_with(".html") => report = text,
            (_, "out") => export = text,
            (_, "format") => {
                return Err(create_error(format!("name a file with --out, such as rules.{text}, instead of --format")));
            }
            (_, "columns") => add_to(&["export", "show"], &word),
            (_, "singletons") => [("rulegen", &*word), ("show", "--range=set_size=2..")]
                .iter()
                .for_each(|(name, word)| add_to(&[name], word)),
            ("rulegen", "quiet") => add_to(&["rulegen", "export"], &word),
            ("dmdb", _) if is_encoded && !["quiet", "threads"].contains(&name.as_str()) => {
                return Err(create_error(format!("no stage after dmdb takes --{name}")));
            }
            ("dmdb", _) => add_to(&["dmdb"], &word),
            ("assoc", _) => add_to(&["assoc"], &word),
            _ => add_to(&["rulegen"], &word),
        }
        protected.extend(value.clone().filter(|_| name == "lookup"));
    }
    // A stage protects its own input, but does not know those of the stages before it.
    let is_input = |output: &&&String| {
        Path::new(output)
            .canonicalize()
            .is_ok_and(|path| protected.iter().any(|it| Path::new(it).canonicalize().is_ok_and(|it| it == path)))
    };
    if let Some(output) = [&itemsets, &rules, &export, &report].iter().find(is_input) {
        return Err(create_error(format!(
            "writing {output} would replace an input; rename it, or choose another --out"
        )));
    }
    let databases = if is_encoded { inputs.clone() } else { vec![database.clone()] };
    let steps = [
        ("dmdb", !is_encoded, Some(&database), inputs),
        ("assoc", true, Some(&itemsets), databases),
        ("rulegen", true, Some(&rules), vec![itemsets.clone()]),
        ("export", !export.is_empty(), Some(&export), vec![rules.clone()]),
        ("show", true, None, vec![rules.clone()]),
        ("report", true, Some(&report), vec![rules.clone()]),
    ];
    for (name, is_run, output, operands) in steps {
        let words = arrays
            .remove(name)
            .into_iter()
            .flatten()
            .chain(output.map(|it| format!("--out={it}")))
            .chain(["--".into()])
            .chain(operands);
        writeln!(
            io::stdout(),
            "{name}=({})",
            Vec::from_iter(words.filter(|_| is_run).map(|word| quote_for_shell(&word).into_owned())).join(" ")
        )?;
    }
    Ok(writeln!(io::stdout(), "report_path={}", quote_for_shell(&report))?)
}
