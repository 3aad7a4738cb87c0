//! Basketry's entries in a Parquet file's key-value metadata.

use std::collections::BTreeMap;

use basketry_core::{Result, ResultExt, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::command::Command;

const FORMAT_VERSION: u32 = 1;
pub(crate) const CORRUPT_FOOTER: &str = "its footer is corrupt; regenerate the file";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Catalog,
    Baskets,
    Itemsets,
    Rules,
    Sequences,
    Recommendations,
    Changes,
    /// The keys of some transactions.
    Keys,
    Model,
    /// The accuracy of recommenders.
    Evaluation,
}

impl FileKind {
    pub(crate) fn ensure_matches(self, expected: Self) -> Result<()> {
        let hint = match self {
            Self::Catalog | Self::Baskets => "it is part of a dmdb; give its directory to `assoc`",
            Self::Itemsets => "it holds itemsets; `rulegen` makes rules from them",
            Self::Rules => "it holds rules; `rulegen show` prints them",
            Self::Sequences => "it holds chains, which are sequential patterns; `rulegen show` prints them",
            Self::Changes => {
                "it holds changes of association; give it to `rulegen report`, or print them with `assoc compare --format table`"
            }
            Self::Recommendations => "it holds recommendations; open it in a notebook",
            Self::Model => "it holds a model, not rules; give it to `rulegen recommend` or `rulegen evaluate`",
            Self::Evaluation => "it holds an evaluation; open it in a notebook",
            Self::Keys => "it holds the keys of baskets; open it in a notebook",
        };
        ensure!(self == expected, "wrong kind of file: {hint}");
        Ok(())
    }
}

/// A command in a file's provenance, with its settings by flag name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The command that ran.
    pub command: Command,
    /// Each setting's value, by its flag's name without the leading dashes.
    pub settings: BTreeMap<String, Value>,
}

impl Step {
    /// Returns a step without settings.
    pub fn new(command: Command) -> Self {
        Self { command, settings: BTreeMap::new() }
    }

    /// Records a setting, unless it is `None`, false or an empty list.
    pub fn with_setting(mut self, flag: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        if !(value.is_null() || value == false || value.as_array().is_some_and(Vec::is_empty)) {
            self.settings.insert(flag.to_owned(), value);
        }
        self
    }

    /// Returns the names of the files and directories that a `dmdb` step read.
    pub fn list_input_names(&self) -> impl Iterator<Item = &str> {
        let values = ["files", "lookup"].into_iter().filter_map(|flag| self.settings.get(flag));
        let elements = values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        elements.filter_map(Value::as_str)
    }
}

/// The `basketry` entry of a Parquet file's metadata, as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Footer {
    pub kind: FileKind,
    version: u32,
    /// Detects a stale footer, which some libraries keep when they filter a table.
    #[serde(rename = "rows")]
    pub(crate) row_count: u64,
    pub steps: Vec<Step>,
    /// Large values, each in a separate metadata entry that is parsed on demand.
    #[serde(skip)]
    attachments: BTreeMap<String, String>,
}

impl Footer {
    pub fn new(kind: FileKind, steps: Vec<Step>) -> Self {
        Self { kind, version: FORMAT_VERSION, row_count: 0, steps, attachments: BTreeMap::new() }
    }

    pub fn attach(mut self, name: &str, value: &impl Serialize) -> Self {
        self.attachments.insert(name.to_owned(), serde_json::to_string(value).expect("attachments are plain data"));
        self
    }

    pub fn parse_attachment<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T> {
        let json = self.attachments.get(name).map_or("null", String::as_str);
        serde_json::from_str(json)
            .with_prefix(|| format!("the footer entry basketry.{name} is corrupt; regenerate the file"))
    }

    pub(crate) fn into_entries(self) -> impl Iterator<Item = (String, String)> {
        let json = serde_json::to_string(&self).expect("footers are plain data");
        let attachments = self.attachments.into_iter().map(|(name, json)| (format!("basketry.{name}"), json));
        [("basketry".to_owned(), json)].into_iter().chain(attachments)
    }

    pub(crate) fn from_entries<'a>(entries: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let Some((_, json)) = entries.clone().find(|&(key, _)| key == "basketry") else { return Ok(None) };
        let Versioned { version } = serde_json::from_str(json).with_prefix(|| CORRUPT_FOOTER)?;
        ensure!(
            version <= FORMAT_VERSION,
            "it has format version {version}, and this Basketry reads up to {FORMAT_VERSION}; upgrade Basketry"
        );
        let footer = serde_json::from_str(json).with_prefix(|| CORRUPT_FOOTER)?;
        let attachments = entries.filter_map(|(key, json)| Some((key.strip_prefix("basketry.")?.into(), json.into())));
        Ok(Some(Self { attachments: attachments.collect(), ..footer }))
    }
}
