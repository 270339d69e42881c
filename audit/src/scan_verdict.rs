//! A ruleset's verdict on one server, as `inventory` and `access` report it.

use std::collections::BTreeSet;

use census_data::Outcome;
use census_rulesets::RulesetId;
use serde::Serialize;

use crate::targets::ToolsUnavailable;
use crate::vet::VetResult;

/// The result of scanning one server, independent of pins.
#[derive(Clone, Debug, Serialize)]
pub struct ScanVerdict {
    /// `None` when nothing blocks, but the tools were not read in full.
    pub allow: Option<bool>,
    /// The outcome of listing the tools. With several endpoints, that of a truncated one.
    pub outcome: Outcome,
    /// The ruleset that was applied.
    pub ruleset: RulesetId,
    /// The codes of the blocking findings.
    pub codes: BTreeSet<String>,
}

impl ScanVerdict {
    /// `None` for a configured server that has no definitions and that no threat record blocks.
    pub(crate) fn from_vetting(vetting: &VetResult) -> Option<Self> {
        let codes: BTreeSet<_> = vetting.blocking_hits().map(|hit| hit.rule.code.clone()).collect();
        let outcome = match vetting.target.tools_unavailable {
            Some(ToolsUnavailable::Failed(outcome)) => outcome,
            Some(ToolsUnavailable::NoDefinitions | ToolsUnavailable::Disabled) if codes.is_empty() => return None,
            _ => vetting.target.server.outcome,
        };
        let allow = if codes.is_empty() { (outcome == Outcome::Ok).then_some(true) } else { Some(false) };
        Some(Self { allow, outcome, ruleset: vetting.ruleset().id.clone(), codes })
    }

    /// Whether the scan has a blocking finding.
    pub fn is_blocked(&self) -> bool {
        self.allow == Some(false)
    }

    /// Whether the server listed tools that were not scanned.
    pub(crate) fn is_truncated(&self) -> bool {
        matches!(self.outcome, Outcome::Incomplete | Outcome::TooLarge)
    }
}
