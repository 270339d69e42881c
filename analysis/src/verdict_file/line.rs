//! One line of a verdict file: which of its findings block, and whether it applies to a server.

use std::collections::{HashMap, HashSet};

use census_rulesets::{Severity, Surface};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::ToolIndices;
use crate::Gap;

/// The finding code for a verdict that blocks without a finding.
const DEFAULT_CODE: &str = "BLOCKED";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawVerdict {
    #[serde(alias = "name")]
    server: String,
    allow: Option<bool>,
    #[serde(default, alias = "errors")]
    error: Value,
    findings: Option<Vec<ExternalFinding>>,
    blocked_tools: Option<Vec<String>>,
    allowed_tools: Option<Vec<String>>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ExternalFinding {
    code: Option<String>,
    pub severity: Option<Severity>,
    pub advisory: Option<bool>,
    pub tool: Option<String>,
    #[serde(rename = "match")]
    pub matched: Option<String>,
    #[serde(default, deserialize_with = "deserialize_hint", skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(default, deserialize_with = "deserialize_hint", skip_serializing_if = "Option::is_none")]
    pub surface: Option<Surface>,
    #[serde(default, deserialize_with = "deserialize_hint", skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    #[serde(skip_deserializing)]
    pub blocks: bool,
}

/// Ignores a value that is not a `T`: other scanners use the same keys for values of their own.
fn deserialize_hint<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(T::deserialize(Value::deserialize(deserializer)?).ok())
}

impl ExternalFinding {
    pub(super) fn code(&self) -> &str {
        self.code.as_deref().unwrap_or(DEFAULT_CODE)
    }

    /// The severity with which it can block; `None` if it is advisory.
    pub(super) fn blocking_severity(&self) -> Option<Severity> {
        (self.advisory != Some(true)).then(|| self.severity.unwrap_or(Severity::DEFAULT_THRESHOLD))
    }
}

/// A validated line.
#[derive(Debug, Deserialize)]
#[serde(try_from = "RawVerdict")]
pub(super) struct VerdictLine {
    pub server: String,
    pub findings: Vec<ExternalFinding>,
    /// Set if the line contains no usable verdict.
    gap: Option<Gap>,
    /// Whether `blockedTools` is not empty, in which case no other tool is blocked.
    pub lists_blocked_tools: bool,
    allowed_tools: Vec<String>,
}

impl TryFrom<RawVerdict> for VerdictLine {
    type Error = &'static str;

    fn try_from(mut verdict: RawVerdict) -> Result<Self, Self::Error> {
        let lists_blocked_tools = verdict.blocked_tools.as_ref().is_some_and(|tools| !tools.is_empty());
        // An error overrides `allow`, which is then only the scanner's fallback.
        let gap = match (format_error(&verdict.error), verdict.allow) {
            (Some(message), _) => Some(Gap::ScannerError { message }),
            (None, Some(allow)) => (allow && lists_blocked_tools).then_some(Gap::ContradictoryVerdict),
            (None, None) => return Err("a verdict needs `allow` or `error`"),
        };
        let allowed_tools = verdict.allowed_tools.take().unwrap_or_default();
        let (server, findings) = if gap.is_some() { (verdict.server, Vec::new()) } else { verdict.resolve_findings() };
        Ok(Self { server, findings, gap, lists_blocked_tools, allowed_tools })
    }
}

/// Returns `None` for the values that scanners write when there is no error.
fn format_error(error: &Value) -> Option<String> {
    match error {
        Value::Null | Value::Bool(false) => None,
        Value::Array(errors) if errors.is_empty() => None,
        Value::String(message) => (!message.is_empty()).then(|| message.clone()),
        _ => Some(error.to_string()),
    }
}

impl VerdictLine {
    /// What duplicate lines must agree on, and what the file's digest covers. `None` if the line has no verdict.
    pub(super) fn to_comparable(&self) -> Option<&[ExternalFinding]> {
        self.gap.is_none().then_some(&self.findings)
    }

    /// Fails if the line has no verdict, or if it was produced from another tool list than `tool_indices`.
    pub(super) fn check_applies(&self, tool_indices: &ToolIndices) -> Result<(), Gap> {
        if let Some(gap) = &self.gap {
            return Err(gap.clone());
        }
        let finding_tools = self.findings.iter().filter_map(|finding| finding.tool.as_ref());
        let named_tools = || self.allowed_tools.iter().chain(finding_tools.clone()).map(String::as_str);
        if let Some(tool) = named_tools().find(|tool| !tool.is_empty() && !tool_indices.contains_key(*tool)) {
            return Err(Gap::UnknownTool { tool: tool.to_owned() });
        }
        if self.allowed_tools.is_empty() {
            return Ok(());
        }
        let named_tools: HashSet<&str> = named_tools().collect();
        let unlisted_tool = tool_indices.keys().find(|tool| !named_tools.contains(tool.as_ref()));
        unlisted_tool.map_or(Ok(()), |tool| Err(Gap::UnlistedTool { tool: tool.to_string() }))
    }
}

impl RawVerdict {
    /// The scanner's own `allow` and `blockedTools` decide, whatever threshold it used.
    fn resolve_findings(self) -> (String, Vec<ExternalFinding>) {
        let mut findings = self.findings.unwrap_or_default();
        for finding in &mut findings {
            finding.tool.take_if(|tool| tool.is_empty());
            finding.matched.take_if(|matched| matched.is_empty());
        }
        if self.allow == Some(false) {
            let blocked_tools = self.blocked_tools.unwrap_or_default();
            mark_blocking_findings(&mut findings, &blocked_tools);
            let blocking = findings.iter().filter(|finding| finding.blocks);
            let mut explained_tools: HashSet<_> = blocking.map(|finding| finding.tool.clone()).collect();
            for tool in blocked_tools.into_iter().filter(|tool| !tool.is_empty()).map(Some) {
                if explained_tools.insert(tool.clone()) {
                    findings.push(ExternalFinding { tool, blocks: true, ..ExternalFinding::default() });
                }
            }
            if explained_tools.is_empty() {
                findings.push(ExternalFinding { blocks: true, ..ExternalFinding::default() });
            }
        }
        (self.server, findings)
    }
}

/// A finding blocks if it reaches the default threshold, or else is the most severe of its server or its blocked tool.
fn mark_blocking_findings(findings: &mut [ExternalFinding], blocked_tools: &[String]) {
    let server_max = findings.iter().filter_map(ExternalFinding::blocking_severity).max();
    let mut tool_maxima: HashMap<&str, _> = blocked_tools.iter().map(|tool| (tool.as_str(), None)).collect();
    for finding in &*findings {
        if let Some(tool_max) = finding.tool.as_deref().and_then(|tool| tool_maxima.get_mut(tool)) {
            *tool_max = finding.blocking_severity().max(*tool_max);
        }
    }
    for finding in findings {
        let max_severity = match finding.tool.as_deref() {
            Some(tool) if !blocked_tools.is_empty() => tool_maxima.get(tool).copied().flatten(),
            _ => server_max,
        };
        let threshold = max_severity.map(|severity| severity.min(Severity::DEFAULT_THRESHOLD));
        finding.blocks = threshold.is_some() && finding.blocking_severity() >= threshold;
    }
}
