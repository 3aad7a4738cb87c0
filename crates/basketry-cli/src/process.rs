//! Runs a command: its context, its handlers, its error message and its exit code.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::panic;
use std::sync::Arc;

use basketry::{Context, Error, ProgressEvent, Result};

use crate::command_line::{CommandLine, parse_args};
use crate::{allocator, progress, signals};

/// Parses the command line, runs the command and prints its error. Returns the exit code.
pub(crate) fn run_command<Args: clap::Parser>(
    arguments: Vec<OsString>,
    command: impl FnOnce(Args, &CommandLine) -> Result<()>,
) -> u8 {
    // The parquet crate panics on some damaged files, which the library returns as errors.
    let default_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !basketry::is_decoding_parquet() {
            default_hook(info)
        }
    }));
    let (args, line) = parse_args(arguments);
    let (exit_code, message) = match command(args, &line).and_then(|()| Ok(io::stdout().flush()?)) {
        Ok(()) | Err(Error::Io { kind: io::ErrorKind::BrokenPipe, .. }) => return 0,
        Err(Error::Ambiguous { location, message, candidates }) => {
            let candidates = candidates.iter().map(|it| format!("\n\n{}\n  # {}", line.format_with(it), it.meaning));
            (2, format!("{location}{message}{}", String::from_iter(candidates)))
        }
        Err(Error::InvalidParameter { parameter: "", message, .. }) => (2, message),
        Err(Error::InvalidParameter { parameter, value, message }) => {
            (2, format!("{}: {message}", format_flag(parameter, &value)))
        }
        Err(error) => (1, error.to_string()),
    };
    let _ = writeln!(io::stderr(), "error: {message}");
    exit_code
}

/// Spells a parameter and its value, if it has one, as on the command line.
pub fn format_flag(parameter: &str, value: &str) -> String {
    if value.is_empty() {
        format!("--{parameter}")
    } else {
        format!("--{parameter} {}", basketry::wording::quote_for_shell(value))
    }
}

/// The flags of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "General")]
pub struct GeneralArgs {
    /// Print no progress and no summary
    #[arg(short, long)]
    pub quiet: bool,

    /// Threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
}

impl GeneralArgs {
    /// Makes the process's one library call, with a progress bar and a signal handler.
    pub fn run_operation<T>(&self, operation: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        let observer = |event| match event {
            ProgressEvent::InputRead { row_count } => allocator::shorten_purge_delay(row_count),
            _ => progress::update_progress(event),
        };
        let context = Arc::new(Context::builder().thread_count(self.threads).progress_observer(observer).build()?);
        signals::install_signal_handler(context.clone());
        if !self.quiet {
            progress::start_progress();
        }
        let result = operation(&context);
        progress::clear_progress();
        result
    }

    /// Prints a line of the summary. A closed stderr does not undo finished work.
    pub fn print_line(&self, line: impl Display) {
        if !self.quiet {
            let _ = writeln!(io::stderr(), "{line}");
        }
    }
}
