//! The kinds of association that discovery reports.

use std::str::FromStr;

/// How the items of a finding are associated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FindingKind {
    /// Two items that are bought together more than expected.
    Complement,
    /// Two items that are bought together less than expected.
    Substitute,
    /// A maximal set of three or more items that no split into two parts explains.
    Bundle,
}

impl FindingKind {
    /// In the order of their codes.
    pub const ALL: [Self; 3] = [Self::Complement, Self::Substitute, Self::Bundle];

    /// Returns its value in the column `KIND`.
    pub fn name(self) -> &'static str {
        ["complement", "substitute", "bundle"][self as usize]
    }

    /// Returns the number that represents it among a rule's measures.
    #[doc(hidden)]
    pub fn code(self) -> f64 {
        f64::from(self as u8)
    }
}

impl FromStr for FindingKind {
    type Err = &'static str;

    /// Accepts any letter case, and the plural.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let is_match = |kind: &Self| kind.name().eq_ignore_ascii_case(text.strip_suffix(['s', 'S']).unwrap_or(text));
        Self::ALL.into_iter().find(is_match).ok_or("expected complement, substitute or bundle")
    }
}
