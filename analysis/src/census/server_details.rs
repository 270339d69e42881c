//! Data that identifies servers, collected only on request. URL queries and credentials are redacted.

use std::cmp::Reverse;
use std::collections::HashSet;

use census_data::Server;
use census_rulesets::{Excerpt, Severity, Surface, Tier};

use super::redact::{redact_excerpt, redact_text};
use crate::drift::Drift;
use crate::lookalike::Similarity;
use crate::{Match, ServerEvaluation};

const CONTEXT_CHARS: usize = 80;
/// Findings of one server under one ruleset.
const MAX_LISTED_FINDINGS: usize = 1000;
/// A pair is listed unless both of its names are in this many earlier pairs.
pub(super) const MAX_LISTED_PAIRS_PER_NAME: usize = 20;

/// Two similar names and their similarity.
pub type NamePair = (Similarity, [String; 2]);

/// The report data that identifies servers.
#[derive(Default)]
pub struct ServerDetails {
    /// The servers with a finding.
    pub flagged: Vec<FlaggedServer>,
    /// The pairs of similar names.
    pub lookalikes: Vec<NamePair>,
    /// The changes of each server since the previous corpus.
    pub drift: Option<Drift>,
}

/// A server with a finding under at least one ruleset.
#[derive(Debug)]
pub struct FlaggedServer {
    /// The redacted server name.
    pub name: String,
    /// The redacted URL.
    pub url: Option<String>,
    /// The findings, up to a limit per ruleset.
    pub findings: Vec<RedactedFinding>,
    /// The number of findings over that limit.
    pub omitted_finding_count: u64,
}

/// A finding without URL credentials or queries.
#[derive(Debug)]
pub struct RedactedFinding {
    /// The index of the ruleset.
    pub ruleset_index: usize,
    /// The rule id.
    pub rule: String,
    /// The rule's severity.
    pub severity: Severity,
    /// Whether the rule's tier is `advise`.
    pub is_advisory: bool,
    /// Whether the finding blocks.
    pub blocks: bool,
    /// The redacted tool name.
    pub tool: Option<String>,
    /// The surface that matched.
    pub surface: Option<Surface>,
    /// The redacted match and its context.
    pub excerpt: Excerpt,
}

impl FlaggedServer {
    pub(super) fn from_evaluation(server: &Server, evaluation: &ServerEvaluation) -> Option<Self> {
        let (mut findings, mut omitted_finding_count) = (Vec::new(), 0);
        for (source_index, matches) in evaluation.matches_by_source.iter().enumerate() {
            let mut kept: Vec<_> = matches.iter().filter(|finding| finding.is_kept()).collect();
            omitted_finding_count += kept.len().saturating_sub(MAX_LISTED_FINDINGS) as u64;
            truncate_findings(&mut kept);
            findings.extend(kept.into_iter().map(|finding| RedactedFinding::from_match(source_index, finding)));
        }
        (!findings.is_empty()).then(|| Self {
            name: redact_text(&server.name),
            url: server.url.as_deref().map(redact_text),
            findings,
            omitted_finding_count,
        })
    }
}

/// Keeps [`MAX_LISTED_FINDINGS`] of `findings` in their order: first one of each blocking rule, then any that block.
fn truncate_findings(findings: &mut Vec<&Match>) {
    let mut seen_rules = HashSet::new();
    let mut ranked: Vec<_> = (findings.drain(..).enumerate())
        .map(|(index, finding)| {
            let is_first_block = finding.blocks() && seen_rules.insert(finding.rule);
            (Reverse((is_first_block, finding.blocks())), index, finding)
        })
        .collect();
    ranked.sort_unstable_by_key(|&(priority, index, _)| (priority, index));
    ranked.truncate(MAX_LISTED_FINDINGS);
    ranked.sort_unstable_by_key(|&(_, index, _)| index);
    findings.extend(ranked.into_iter().map(|(_, _, finding)| finding));
}

impl RedactedFinding {
    fn from_match(ruleset_index: usize, finding: &Match) -> Self {
        Self {
            ruleset_index,
            rule: finding.rule.to_owned(),
            severity: finding.severity,
            is_advisory: finding.tier == Tier::Advise,
            blocks: finding.blocks(),
            tool: finding.tool_name.as_deref().map(redact_text),
            surface: finding.surface,
            excerpt: redact_excerpt(&finding.excerpt).trimmed(CONTEXT_CHARS),
        }
    }
}
