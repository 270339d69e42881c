//! Access decisions and their causes.

use census_data::Digest;
use serde::Serialize;
use strum::Display;

use crate::ScanVerdict;

/// Ordered from least to most restrictive. `Allow` applies only to tools, `Pass` and `Flag` only to servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    /// The tool may be called.
    Allow,
    /// The server's tools are decided individually.
    Pass,
    /// Like `Pass`, with a warning.
    Flag,
    /// The user must confirm.
    Ask,
    /// Access is denied.
    Block,
}

/// The rule or setting that determined a decision.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "decidedBy", content = "rule", rename_all = "snake_case")]
pub enum DecisionCause {
    /// The exception with this name.
    Exception(String),
    /// The rule with this name.
    Rule(String),
    /// The `unapproved_action` setting.
    UnapprovedAction,
    /// The `on_unknown` setting.
    OnUnknown,
    /// The `default` setting.
    Default,
    /// No restriction applies to the server, so its tools are decided individually.
    NoObjection,
}

/// A decision and its cause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct DecisionWithCause {
    /// The decision.
    pub decision: Decision,
    /// The rule or setting that determined it.
    #[serde(flatten)]
    pub cause: DecisionCause,
}

/// The reason that a matching allow rule did not apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FallbackReason {
    /// The server's identity differs from its pin.
    IdentityChanged,
    /// The tool's digest differs from that in the pin or the rule.
    DigestChanged,
    /// The tool has no pin.
    NotApproved,
    /// The rule requires an agent, and none was specified.
    NoAgent,
    /// The tool has no name.
    NoToolName,
    /// The tool has a blocking finding that was not accepted.
    BlockingFinding,
}

/// A matching allow rule that did not apply.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Fallback {
    /// The reason that it did not apply.
    pub reason: FallbackReason,
    /// The rule's name.
    pub rule: String,
}

/// The decision for one tool.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolAccess {
    /// The tool's name.
    pub tool: Option<String>,
    /// The tool's digest.
    pub digest: Digest,
    /// The decision and its cause.
    #[serde(flatten)]
    pub outcome: DecisionWithCause,
    /// Set if the default applied instead of a matching allow rule.
    #[serde(rename = "fellBack", skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
}

/// The decisions for one server and its tools.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerAccess {
    /// The redacted server name.
    pub server: String,
    /// The server-level decision and its cause.
    #[serde(flatten)]
    pub outcome: DecisionWithCause,
    /// `None` if the tool list is missing or incomplete.
    pub tools: Option<Vec<ToolAccess>>,
    /// The number of tools that a preview leaves out of `tools`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_tools: Option<usize>,
    /// The verdict on its definitions, or on its snapshot record if that is blocked or there are no definitions.
    pub verdict: Option<ScanVerdict>,
}
