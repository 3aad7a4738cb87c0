//! A way to read an input as transactions, spelled as flags.

use std::fmt;

use serde::Serialize;

use crate::wording::quote_for_shell;

/// A parameter by its flag's name without the leading dashes. It displays as words of a shell command.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Flag {
    /// Such as `customer`.
    pub name: String,
    /// `None` for a switch.
    pub value: Option<String>,
}

impl Flag {
    /// Returns a flag with a value.
    pub fn new(name: &str, value: impl ToString) -> Self {
        Self { name: name.into(), value: Some(value.to_string()) }
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "--{}", self.name)?;
        let Some(value) = &self.value else { return Ok(()) };
        write!(formatter, "{}{}", if value.starts_with('-') { '=' } else { ' ' }, quote_for_shell(value))
    }
}

/// The flags that inference adds to the given ones, and what a transaction then is.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Interpretation {
    /// Empty if the given flags suffice.
    pub flags: Vec<Flag>,
    /// One sentence.
    pub meaning: String,
}

impl fmt::Display for Interpretation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.flags.iter().try_for_each(|flag| write!(formatter, "{flag} "))?;
        write!(formatter, "({})", self.meaning)
    }
}
