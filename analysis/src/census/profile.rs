//! The per-server data that a report's statistics need, without the definition text.

use std::collections::BTreeSet;
use std::fmt;

use census_data::{Outcome, Server, Transport, redact_url_secrets};
use census_rulesets::Tier;
use jiff::civil::Date;
use serde::{Deserialize, Serialize, Serializer};

use super::tool_stats::ToolStats;
use crate::name_key::create_name_key;
use crate::{Match, ServerEvaluation};

pub(super) struct Profile<'r> {
    pub name: String,
    pub namespace: String,
    pub operator: String,
    /// An interned id for `operator`, assigned when the profiles are collected.
    pub operator_id: usize,
    pub outcome: Outcome,
    pub endpoints: Vec<Outcome>,
    pub transport: Option<Transport>,
    pub revision: Option<Revision>,
    pub tools: u64,
    pub bytes: u64,
    pub tool_stats: ToolStats,
    pub verdicts: Vec<VerdictSummary<'r>>,
}

pub(super) struct VerdictSummary<'r> {
    pub blocking_rules: BTreeSet<&'r str>,
    pub is_advised: bool,
}

/// A protocol revision. The value is untrusted, so only a valid date is retained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    /// A revision in `YYYY-MM-DD` format.
    Dated(Date),
    /// Any other value.
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Endpoint {
    outcome: Outcome,
    transport: Option<Transport>,
    protocol_version: Option<String>,
}

impl<'r> Profile<'r> {
    pub(super) fn new(server: &Server, evaluation: &ServerEvaluation<'r>) -> Self {
        // In a plain file, this key may be missing or mean something else.
        let stored = server.get("endpoints").and_then(|endpoints| serde_json::from_str(endpoints.text()).ok());
        let endpoints: Vec<Endpoint> = stored
            .filter(|endpoints: &Vec<_>| !endpoints.is_empty())
            .unwrap_or_else(|| vec![Endpoint { outcome: server.outcome, transport: None, protocol_version: None }]);
        let primary_endpoint = endpoints.iter().find(|endpoint| endpoint.outcome == Outcome::Ok);
        let tools = if server.is_answered() { &server.tools[..] } else { &[] };
        Self {
            name: create_name_key(&redact_url_secrets(&server.name)),
            namespace: create_name_key(server.namespace()),
            operator: create_name_key(&server.operator()),
            operator_id: 0,
            outcome: server.outcome,
            transport: primary_endpoint.and_then(|primary_endpoint| primary_endpoint.transport),
            revision: primary_endpoint
                .and_then(|primary_endpoint| primary_endpoint.protocol_version.as_deref())
                .map(Revision::parse),
            endpoints: endpoints.iter().map(|endpoint| endpoint.outcome).collect(),
            tools: tools.len() as u64,
            bytes: tools.iter().map(|tool| tool.raw.to_compact().len() as u64).sum(),
            tool_stats: ToolStats::from_tools(tools),
            verdicts: evaluation
                .matches_by_source
                .iter()
                .map(|matches| VerdictSummary::from_matches(matches))
                .collect(),
        }
    }

    /// A server from a list of targets is named after its URL.
    pub(super) fn has_namespace(&self) -> bool {
        self.name.contains('/') && !self.name.contains("://")
    }
}

impl<'r> VerdictSummary<'r> {
    fn from_matches(matches: &[Match<'r>]) -> Self {
        Self {
            blocking_rules: matches.iter().filter(|finding| finding.blocks()).map(|finding| finding.rule).collect(),
            is_advised: matches.iter().any(|finding| finding.is_kept() && finding.tier == Tier::Advise),
        }
    }
}

impl Revision {
    fn parse(text: &str) -> Self {
        text.parse().ok().filter(|date: &Date| date.to_string() == text).map_or(Self::Other, Self::Dated)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dated(date) => date.fmt(f),
            Self::Other => f.write_str("other"),
        }
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
