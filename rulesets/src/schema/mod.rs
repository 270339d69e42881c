//! The schema of a ruleset's TOML file.

mod built_in;
mod kinds;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::VariantArray;
use toml::Spanned;

pub use self::built_in::{BUILT_IN, DEFAULT, find_built_in_source};
pub use self::kinds::{Gate, Severity, Surface, Tier};

pub(crate) const FORMAT_VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RulesetFile {
    pub format: Option<u64>,
    pub version: String,
    #[serde(default)]
    pub description: String,
    #[serde(default, rename = "reading")]
    pub scan_mode: ScanMode,
    /// Pattern fragments, referenced as `{{name}}`.
    #[serde(default)]
    pub terms: BTreeMap<String, String>,
    /// Word alternatives, referenced as `{{name}}` in a phrase.
    #[serde(default)]
    pub words: BTreeMap<String, String>,
    #[serde(default)]
    pub matching: Matching,
    #[serde(default, rename = "rule")]
    pub rules: Vec<RuleEntry>,
    #[serde(default, rename = "guard")]
    pub guards: BTreeMap<String, Spanned<GuardEntry>>,
    #[serde(default, rename = "sign")]
    pub signs: BTreeMap<String, FeatureEntry>,
    #[serde(default, rename = "threat")]
    pub threats: Vec<ThreatEntry>,
}

/// Parsed when the full schema fails, since a later format version may have keys that this one rejects.
#[derive(Deserialize)]
pub(crate) struct FormatOnly {
    pub format: Option<u64>,
}

/// How a server is turned into texts to search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ScanMode {
    #[default]
    Printed,
    Decoded,
}

impl ScanMode {
    /// Returns the surfaces that a rule may list in this mode.
    pub(crate) fn surfaces(self) -> &'static [Surface] {
        let last = if self == Self::Printed { Surface::Schema } else { Surface::Instructions };
        &Surface::VARIANTS[..=last as usize]
    }
}

/// Which form of a string a rule searches, under [`ScanMode::Decoded`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum View {
    #[default]
    Text,
    /// The string before normalization, if it contains more than printable ASCII.
    Raw,
    /// Only text decoded from base64, hex or escapes.
    Encoded,
    /// Only the names of a schema's properties.
    Parameters,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Matching {
    /// The maximum number of characters between two segments of a threat record; unlimited when absent.
    pub threat_gap: Option<usize>,
    /// A segment that begins with a letter or digit must not follow one.
    pub threat_word_start: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleEntry {
    pub id: Spanned<String>,
    pub code: String,
    pub tier: Tier,
    pub severity: Severity,
    pub surfaces: Option<Spanned<Vec<Surface>>>,
    #[serde(default)]
    pub view: View,
    #[serde(default)]
    pub requires: Vec<Spanned<String>>,
    pub weigh: Option<ScorerEntry>,
    pub owasp: Option<String>,
    pub rationale: Option<String>,
    pub pattern: Option<Spanned<String>>,
    #[serde(default)]
    pub case_sensitive: bool,
    #[serde(default)]
    pub guards: Vec<Spanned<String>>,
    pub reason: String,
    #[serde(default)]
    pub must_match: Vec<Spanned<String>>,
    #[serde(default)]
    pub must_not_match: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScorerEntry {
    pub at_least: Spanned<u8>,
    pub most_off: Option<u8>,
    /// The weight of each feature, by name.
    pub signs: BTreeMap<Spanned<String>, i8>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FeatureEntry {
    pub reason: String,
    pub phrases: Spanned<Vec<Spanned<String>>>,
    /// Phrases that contribute half the weight.
    #[serde(default)]
    pub hints: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ThreatEntry {
    pub id: Spanned<String>,
    pub code: String,
    pub severity: Severity,
    #[serde(default)]
    pub scope: Scope,
    #[serde(default)]
    pub guards: Vec<Spanned<String>>,
    pub owasp: Option<String>,
    pub pattern: Spanned<String>,
    pub reason: String,
    #[serde(default)]
    pub must_match: Vec<Spanned<String>>,
    #[serde(default)]
    pub must_not_match: Vec<Spanned<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    #[default]
    Any,
    Server,
    Tool,
}

impl Scope {
    pub(crate) fn surfaces(self, scan_mode: ScanMode) -> Vec<Surface> {
        let tool_surfaces = if scan_mode == ScanMode::Printed { &[Surface::Definition] } else { scan_mode.surfaces() };
        match self {
            Self::Any => [tool_surfaces, &[Surface::Identity]].concat(),
            Self::Server => vec![Surface::Identity],
            Self::Tool => tool_surfaces.to_vec(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GuardEntry {
    pub reason: String,
    /// The guard drops a match when any of these conditions is true.
    pub when: Vec<Spanned<ConditionEntry>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, tag = "kind", rename_all = "lowercase")]
pub(crate) enum ConditionEntry {
    Text(TextEntry),
    Quoted {
        marks: String,
        span: usize,
    },
    Token {
        characters: String,
        #[serde(rename = "holds")]
        required_characters: String,
    },
    Entropy {
        below: f64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TextEntry {
    #[serde(rename = "in")]
    pub regions: Vec<Region>,
    #[serde(default)]
    pub window: usize,
    pub stop: Option<String>,
    #[serde(default)]
    pub words: Vec<String>,
    pub pattern: Option<String>,
    // Omitted when empty, so that the digests of rulesets without this key do not change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<IdentifierKind>,
    #[serde(default)]
    pub absent: bool,
    #[serde(default)]
    pub case_sensitive: bool,
    #[serde(default)]
    pub surfaces: Vec<Surface>,
}

/// A text range relative to a match. Each is searched separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Region {
    Before,
    Match,
    After,
    MatchAndAfter,
    Around,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum IdentifierKind {
    OwnTool,
    /// A parameter of the tool, or one of a parameter's `enum` values.
    OwnParameter,
    /// Another tool of the same server.
    Sibling,
    /// Has the form of a tool name, but is not defined by this server.
    #[serde(rename = "stranger")]
    UnknownTool,
}
