//! The error type of every Basketry crate.

use std::fmt::{self, Display};
use std::io;

use crate::Interpretation;

/// The result of a fallible Basketry function.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. A hint inside a `message` spells other parameters as command-line flags.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is invalid on its own, with other parameters, or for this input.
    #[error("{parameter}{}{value}: {message}", if .value.is_empty() { "" } else { "=" })]
    InvalidParameter {
        /// The flag's name without its leading dashes, such as `minconf`.
        parameter: &'static str,
        /// Empty if the parameter has no value.
        value: String,
        /// What is wrong, and how to correct it.
        message: String,
    },
    /// The input is malformed or inconsistent, or exceeds a fixed limit.
    #[error("{location}{message}")]
    InvalidInput {
        /// Where the error is.
        location: Location,
        /// What is wrong, and how to correct it.
        message: String,
    },
    /// The input is valid, but no transaction is left of it.
    #[error("{location}{message}")]
    EmptyInput {
        /// The input.
        location: Location,
        /// What became of its rows.
        message: String,
    },
    /// The result would exceed a limit that a parameter sets.
    #[error("{location}{message}")]
    LimitExceeded {
        /// The parameter that sets the limit, such as `max-sets`.
        parameter: &'static str,
        /// The parameter's value.
        limit: u64,
        /// The input.
        location: Location,
        /// The limit, and a threshold that would stay within it.
        message: String,
    },
    /// Reading or writing failed.
    #[error("{location}{message}")]
    Io {
        /// The kind of the operating system's error.
        kind: io::ErrorKind,
        /// The file, if the message does not name it.
        location: Location,
        /// The operation and the operating system's error.
        message: String,
    },
    /// The input can be read as transactions in several ways, or in none with confidence.
    #[error("{location}{message}{}", String::from_iter(.candidates.iter().map(|it| format!("\n{it}"))))]
    Ambiguous {
        /// The input.
        location: Location,
        /// What to do.
        message: String,
        /// The readings, the most likely first.
        candidates: Vec<Interpretation>,
    },
    /// The operation was cancelled, and has written nothing.
    #[error("the operation was cancelled")]
    Cancelled,
}

/// A position in an input. It displays as a prefix such as `sales.csv, line 12: `.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location {
    /// The file's path, or the name of an input that is not a file.
    pub source: Option<String>,
    /// What the format calls a record (`line` or `row`), and the record's number from 1.
    pub record: Option<(&'static str, u64)>,
}

impl Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.source, self.record) {
            (Some(source), Some((unit, number))) => write!(formatter, "{source}, {unit} {number}: "),
            (Some(source), None) => write!(formatter, "{source}: "),
            (None, Some((unit, number))) => write!(formatter, "{unit} {number}: "),
            (None, None) => Ok(()),
        }
    }
}

impl Error {
    /// Returns an [`Error::InvalidParameter`].
    pub fn invalid_parameter(parameter: &'static str, value: impl Display, message: impl Display) -> Self {
        Self::InvalidParameter { parameter, value: value.to_string(), message: message.to_string() }
    }

    /// Returns an [`Error::InvalidInput`] without a location.
    pub fn invalid_input(message: impl Display) -> Self {
        Self::InvalidInput { location: Location::default(), message: message.to_string() }
    }

    /// Returns the location and the message of an error about an input or an output.
    pub fn parts_mut(&mut self) -> Option<(&mut Location, &mut String)> {
        match self {
            Self::InvalidInput { location, message }
            | Self::EmptyInput { location, message }
            | Self::LimitExceeded { location, message, .. }
            | Self::Ambiguous { location, message, .. }
            | Self::Io { location, message, .. } => Some((location, message)),
            Self::InvalidParameter { .. } | Self::Cancelled => None,
        }
    }

    /// Names the input. If one is named already, `source` is the directory that holds it.
    pub fn in_source(mut self, source: impl Display) -> Self {
        if let Some((location, _)) = self.parts_mut() {
            location.source =
                Some(location.source.take().map_or(source.to_string(), |file| format!("{source}: {file}")));
        }
        self
    }

    /// Sets the record's unit and its number from 1.
    pub fn at_record(mut self, unit: &'static str, number: u64) -> Self {
        self.parts_mut().into_iter().for_each(|(location, _)| location.record = Some((unit, number)));
        self
    }

    /// Puts `prefix` and a colon before the message.
    pub fn with_prefix(mut self, prefix: impl Display) -> Self {
        self.parts_mut().into_iter().for_each(|(_, message)| *message = format!("{prefix}: {message}"));
        self
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io { kind: error.kind(), location: Location::default(), message: error.to_string() }
    }
}

/// Converts another library's error, or adds to one of Basketry's.
pub trait ResultExt<T>: Sized {
    /// An [`Error`] stays as it is, one that an I/O error caused becomes [`Error::Io`], and any other is invalid input.
    fn convert_error(self) -> Result<T>;

    /// See [`Error::in_source`].
    fn in_source(self, source: impl Display) -> Result<T> {
        self.convert_error().map_err(|error| error.in_source(source))
    }

    /// See [`Error::with_prefix`].
    fn with_prefix<P: Display>(self, make_prefix: impl FnOnce() -> P) -> Result<T> {
        self.convert_error().map_err(|error| error.with_prefix(make_prefix()))
    }
}

impl<T, E: Into<Box<dyn std::error::Error>>> ResultExt<T> for Result<T, E> {
    #[inline]
    fn convert_error(self) -> Result<T> {
        self.map_err(|error| convert_boxed_error(error.into()))
    }
}

fn convert_boxed_error(error: Box<dyn std::error::Error>) -> Error {
    error.downcast::<Error>().map(|error| *error).unwrap_or_else(|error| {
        let mut causes = std::iter::successors(Some(&*error), |cause| cause.source());
        causes.find_map(|cause| cause.downcast_ref::<io::Error>()).map_or_else(
            || Error::invalid_input(&error),
            |cause| io::Error::new(cause.kind(), cause.to_string()).into(),
        )
    })
}

/// Returns an [`Error::InvalidInput`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::Error::invalid_input(format_args!($($message)*))) };
}

/// Calls [`bail!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => { if !$condition { $crate::bail!($($message)*) } };
}

/// Returns an [`Error::InvalidParameter`] for a parameter and its value, unless the condition holds.
#[macro_export]
macro_rules! ensure_parameter {
    ($condition:expr, $parameter:expr, $value:expr, $($message:tt)*) => {
        if !$condition { return Err($crate::Error::invalid_parameter($parameter, $value, format_args!($($message)*))) }
    };
}
