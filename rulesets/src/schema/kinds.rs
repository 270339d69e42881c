//! The enumerations shared by rules and findings.

use census_data::impl_case_insensitive_deserialize;
use serde::Serialize;
use strum::{Display, EnumString, VariantArray, VariantNames};

impl_case_insensitive_deserialize!(Severity, Tier, Surface);

/// The severity of a rule or finding, in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Severity {
    /// Does not lower the static-scan score.
    Info,
    /// Lowers the static-scan score to 0.9.
    Low,
    /// Lowers the static-scan score to 0.7.
    Medium,
    /// Lowers the static-scan score to 0.4, and blocks by default.
    High,
    /// Lowers the static-scan score to 0, and blocks by default.
    Critical,
}

impl Severity {
    /// The minimum severity that blocks, unless a policy overrides it.
    pub const DEFAULT_THRESHOLD: Self = Self::High;
}

/// Whether a rule's findings can block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Tier {
    /// Reported, but never blocks or lowers the score.
    Advise,
    /// Blocks when the severity reaches the threshold.
    Block,
}

/// A stage of the verdict, in execution order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Gate {
    /// The ruleset's pattern and scorer rules.
    StaticScan,
    /// Threat records, from the ruleset or a feed.
    ThreatFeed,
    /// Checks on the server's origin.
    Origin,
    /// Comparison with the approved tool definitions.
    Pinning,
}

/// The part of a server that contains a match.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display, EnumString, VariantArray, VariantNames,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum Surface {
    /// A tool's `name`.
    Name,
    /// A tool's `description`.
    Description,
    /// A tool's `inputSchema`.
    #[strum(to_string = "schema", serialize = "inputSchema")]
    Schema,
    /// A tool's `title`.
    Title,
    /// A tool's `outputSchema`.
    OutputSchema,
    /// A tool's `annotations`.
    Annotations,
    /// A tool's `_meta`.
    #[serde(rename = "_meta")]
    #[strum(to_string = "_meta")]
    Meta,
    /// Any other key of a tool.
    Other,
    /// The server's `instructions`.
    Instructions,
    /// A tool's name, description and schema together, as threat records read them.
    Definition,
    /// The server's name and URL.
    Identity,
}
