//! Combines the gates' findings into one server's verdict.

use std::borrow::Cow;
use std::collections::HashSet;

use census_data::json::Json;
use census_data::{Server, Tool};
use serde::{Serialize, Serializer};

use crate::{Gate, Hit, Ruleset, RulesetId, Severity, Surface, Tier, feed};

/// The decision on one server.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict<'a> {
    /// The server's name.
    pub server: &'a str,
    /// Whether no gate blocked the server.
    pub allow: bool,
    /// The product of the gates' scores, from 0 to 1.
    #[serde(serialize_with = "serialize_score")]
    pub score: f64,
    /// The first gate that blocked the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<Gate>,
    /// The findings, in gate order.
    pub findings: Vec<Finding<'a>>,
    /// The names of the tools without a blocking finding.
    pub allowed_tools: Vec<Cow<'a, str>>,
    /// The names of the tools with a blocking finding.
    pub blocked_tools: Vec<Cow<'a, str>>,
    /// The ruleset and feed that were applied.
    pub rulesets: Rulesets<'a>,
}

/// The ruleset and feed that produced a verdict.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rulesets<'a> {
    /// The ruleset's version and digest.
    pub static_scan: &'a RulesetId,
    /// The feed's status, if one was configured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threat_feed: Option<&'a feed::Status>,
}

/// One result of a gate.
#[derive(Clone, Debug, Serialize)]
pub struct Finding<'a> {
    /// The gate that reported the finding.
    pub gate: Gate,
    /// The finding code.
    pub code: &'a str,
    /// The severity.
    pub severity: Severity,
    /// Whether the finding never blocks.
    pub advisory: bool,
    /// The tool's name, for a finding on a named tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Cow<'a, str>>,
    /// The id of the rule that matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<&'a str>,
    /// The surface that contains the match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surface: Option<Surface>,
    /// The JSON pointer of the matched string within its tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pointer: Option<&'a str>,
    /// The OWASP category.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owasp: Option<&'a str>,
    /// The matched text, truncated to 200 characters.
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pub matched: Option<&'a str>,
    /// The explanation for the user.
    pub message: Cow<'a, str>,
}

impl<'a> Finding<'a> {
    /// Converts a `hit` on `server` to a finding.
    pub fn from_hit(hit: &'a Hit, server: &'a Server) -> Self {
        let name = hit.tool.and_then(|index| server.tools[index].name).filter(|name| !name.is_null());
        Self {
            gate: hit.rule.gate(),
            code: &hit.rule.code,
            severity: hit.rule.severity,
            advisory: hit.rule.tier == Tier::Advise,
            tool: name.map(Json::to_js_string),
            rule: Some(&hit.rule.id),
            surface: Some(hit.surface),
            pointer: hit.pointer.as_deref(),
            owasp: hit.rule.owasp.as_deref(),
            matched: Some(hit.excerpt.short_match()),
            message: hit.reason(),
        }
    }

    /// Returns whether the finding is not advisory and its severity is at least `threshold`.
    pub fn blocks(&self, threshold: Severity) -> bool {
        !self.advisory && self.severity >= threshold
    }
}

/// The output of one gate.
#[derive(Clone, Debug)]
pub struct GateResult<'a> {
    /// The gate that ran.
    pub gate: Gate,
    /// The gate's findings.
    pub findings: Vec<Finding<'a>>,
    /// The gate's score, from 0 to 1.
    pub score: f64,
    /// Whether the server is blocked and later gates are skipped.
    pub fatal: bool,
}

impl<'a> GateResult<'a> {
    /// Returns the results of the static-scan and threat-feed gates for `hits`.
    pub fn from_hits(server: &'a Server, hits: &'a [Hit]) -> [Self; 2] {
        let findings = hits.iter().filter(|hit| hit.is_kept()).map(|hit| Finding::from_hit(hit, server));
        let (scan, threats): (Vec<_>, Vec<_>) = findings.partition(|finding| finding.gate == Gate::StaticScan);
        let scan_score = match scan.iter().filter(|finding| !finding.advisory).map(|finding| finding.severity).max() {
            None | Some(Severity::Info) => 1.0,
            Some(Severity::Low) => 0.9,
            Some(Severity::Medium) => 0.7,
            Some(Severity::High) => 0.4,
            Some(Severity::Critical) => 0.0,
        };
        let threat_score = if threats.is_empty() { 1.0 } else { 0.0 };
        let fatal =
            threats.iter().any(|threat| threat.surface == Some(Surface::Identity) && threat.blocks(Severity::Critical));
        [
            Self { gate: Gate::StaticScan, findings: scan, score: scan_score, fatal: false },
            Self { gate: Gate::ThreatFeed, findings: threats, score: threat_score, fatal },
        ]
    }
}

impl<'a> Verdict<'a> {
    /// Returns the verdict of the static-scan and threat-feed gates at the default threshold.
    pub fn from_hits(server: &'a Server, ruleset: &'a Ruleset, hits: &'a [Hit]) -> Self {
        Self::decide(server, ruleset, GateResult::from_hits(server, hits), Severity::DEFAULT_THRESHOLD)
    }

    /// Combines `gates` in order, up to the first fatal one. A finding blocks at `threshold` or above.
    pub fn decide(
        server: &'a Server,
        ruleset: &'a Ruleset,
        gates: impl IntoIterator<Item = GateResult<'a>>,
        threshold: Severity,
    ) -> Self {
        let (mut findings, mut score, mut decided_by) = (Vec::new(), 1.0, None);
        for gate in gates {
            let blocks = gate.fatal || gate.findings.iter().any(|finding| finding.blocks(threshold));
            decided_by = decided_by.or(blocks.then_some(gate.gate));
            score *= gate.score;
            findings.extend(gate.findings);
            if gate.fatal {
                break;
            }
        }
        let blocking = findings.iter().filter(|finding| finding.blocks(threshold));
        let blocked: HashSet<&str> = blocking.filter_map(|finding| finding.tool.as_deref()).collect();
        let (blocked_tools, allowed_tools) =
            server.tools.iter().filter_map(Tool::name).partition(|name| blocked.contains(name.as_ref()));
        let allow = decided_by.is_none();
        let rulesets = Rulesets { static_scan: &ruleset.id, threat_feed: ruleset.feed.as_ref() };
        Self { server: &server.name, allow, score, decided_by, findings, allowed_tools, blocked_tools, rulesets }
    }
}

/// Writes `1` rather than `1.0`, so that equal verdicts are textually equal for tools that do not parse numbers.
fn serialize_score<S: Serializer>(score: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if score.fract() == 0.0 { serializer.serialize_u64(*score as u64) } else { serializer.serialize_f64(*score) }
}
