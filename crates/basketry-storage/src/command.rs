//! The commands that a file's provenance names.

use serde::{Deserialize, Serialize};

/// The command, or the equivalent library function, of a step in a file's provenance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Command {
    /// `dmdb`
    #[default]
    #[serde(rename = "dmdb")]
    Dmdb,
    /// `assoc`
    #[serde(rename = "assoc")]
    Assoc,
    /// `assoc pairs`
    #[serde(rename = "assoc pairs")]
    AssocPairs,
    /// `assoc sequences`
    #[serde(rename = "assoc sequences")]
    AssocSequences,
    /// `assoc discover`
    #[serde(rename = "assoc discover")]
    AssocDiscover,
    /// `assoc compare`
    #[serde(rename = "assoc compare")]
    AssocCompare,
    /// `assoc fit`
    #[serde(rename = "assoc fit")]
    AssocFit,
    /// `rulegen`
    #[serde(rename = "rulegen")]
    Rulegen,
    /// `rulegen show`
    #[serde(rename = "rulegen show")]
    RulegenShow,
    /// `rulegen check`
    #[serde(rename = "rulegen check")]
    RulegenCheck,
    /// `rulegen report`
    #[serde(rename = "rulegen report")]
    RulegenReport,
    /// `rulegen recommend`
    #[serde(rename = "rulegen recommend")]
    RulegenRecommend,
    /// `rulegen evaluate`
    #[serde(rename = "rulegen evaluate")]
    RulegenEvaluate,
    /// A command of a newer version, which is written back unchanged.
    #[serde(untagged)]
    Other(String),
}

#[test]
fn known_and_unknown_commands_round_trip() {
    let json = r#"["dmdb","assoc pairs","rulegen check","assoc future"]"#;
    let expected = [Command::Dmdb, Command::AssocPairs, Command::RulegenCheck, Command::Other("assoc future".into())];
    assert_eq!(serde_json::from_str::<Vec<Command>>(json).unwrap(), expected);
    assert_eq!(serde_json::to_string(&expected).unwrap(), json);
}
