//! The compiled ruleset.

pub(crate) mod feed_error;
pub(crate) mod feed_status;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use census_data::Digest;
use serde::{Deserialize, Serialize};

use crate::matchers::regex::Pattern;
use crate::matchers::wildcard::{Anchors, Wildcard};
use crate::schema::{Matching, ScanMode, View};
use crate::{Gate, Guard, LinearScorer, Severity, Surface, Tier};

/// A compiled ruleset.
#[derive(Debug)]
pub struct Ruleset {
    /// The built-in name or the path that it was loaded by.
    pub origin: PathBuf,
    /// The version and digest.
    pub id: RulesetId,
    /// The file's `description`.
    pub description: String,
    /// Rules, then threat records, each sorted by id, so that the order in the file has no effect.
    pub rules: Vec<Rule>,
    /// All guards, except those used only in `requires`.
    pub guards: Vec<Arc<Guard>>,
    /// The result of [`Self::add_feed`], if it was called.
    pub feed: Option<feed_status::Status>,
    pub(crate) scan_mode: ScanMode,
    pub(crate) matching: Matching,
    pub(crate) terms: BTreeMap<String, String>,
}

/// Identifies a ruleset in every result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RulesetId {
    /// The file's `version`.
    pub version: String,
    /// The digest of everything that affects matching and verdicts.
    pub digest: Digest,
}

/// A rule or a threat record.
#[derive(Debug)]
pub struct Rule {
    /// The identifier, unique within the ruleset.
    pub id: String,
    /// The finding code, which several rules may share.
    pub code: String,
    /// Whether findings can block.
    pub tier: Tier,
    /// The severity of findings.
    pub severity: Severity,
    /// The surfaces that the rule searches.
    pub surfaces: Vec<Surface>,
    /// The guards, any of which suppresses a match.
    pub guards: Vec<Arc<Guard>>,
    /// The guards that a match must all satisfy to be a hit.
    pub requires: Vec<Arc<Guard>>,
    /// The message of findings.
    pub reason: String,
    /// Why the rule should generalize beyond its examples.
    pub rationale: Option<String>,
    /// The OWASP category.
    pub owasp: Option<String>,
    /// The `must_match` and `must_not_match` examples.
    pub examples: Vec<Example>,
    /// The 1-based line of `id` in the file; 0 for a feed record.
    pub line: usize,
    pub(crate) matcher: Matcher,
    pub(crate) view: View,
}

/// A test case of a rule.
#[derive(Debug)]
pub struct Example {
    /// The text to scan.
    pub text: String,
    /// Whether the rule must produce a finding on `text`, or must not.
    pub must_match: bool,
    /// The 1-based line in the file.
    pub line: usize,
}

#[derive(Debug)]
pub(crate) enum Matcher {
    Pattern(Pattern),
    Scorer(LinearScorer),
    Wildcard(Wildcard),
}

impl Ruleset {
    /// Returns the rule with this `id`.
    pub fn rule(&self, id: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.id == id)
    }
}

impl RulesetId {
    /// Returns `v4` for version 4, and a version that does not begin with a digit unchanged.
    pub fn label(&self) -> String {
        let prefix = if self.version.starts_with(|c: char| c.is_ascii_digit()) { "v" } else { "" };
        format!("{prefix}{}", self.version)
    }
}

impl Rule {
    /// Returns the gate that reports this rule's findings.
    pub fn gate(&self) -> Gate {
        match self.matcher {
            Matcher::Pattern(_) | Matcher::Scorer(_) => Gate::StaticScan,
            Matcher::Wildcard(_) => Gate::ThreatFeed,
        }
    }

    /// Returns the regular expression or wildcard source; `None` if the rule uses a scorer.
    pub fn pattern(&self) -> Option<&str> {
        match &self.matcher {
            Matcher::Pattern(pattern) => Some(&pattern.source),
            Matcher::Scorer(_) => None,
            Matcher::Wildcard(wildcard) => Some(&wildcard.source),
        }
    }

    /// Returns the rule's scorer, if it has one.
    pub fn scorer(&self) -> Option<&LinearScorer> {
        if let Matcher::Scorer(scorer) = &self.matcher { Some(scorer) } else { None }
    }

    /// Whether its findings block under the default threshold.
    pub fn blocks(&self) -> bool {
        self.tier == Tier::Block && self.severity >= Severity::DEFAULT_THRESHOLD
    }

    /// Returns the settings that determine the rule's matches, excluding guards. Other rules' features also affect CJK
    /// tokenization.
    pub(crate) fn to_match_key(&self) -> serde_json::Value {
        let search = match &self.matcher {
            Matcher::Pattern(pattern) => serde_json::json!([pattern.source, pattern.case_sensitive]),
            Matcher::Scorer(scorer) => serde_json::json!(scorer.digest),
            Matcher::Wildcard(Wildcard { segments, matching, anchors, .. }) if *anchors != Anchors::default() => {
                serde_json::json!([segments, matching, anchors])
            }
            Matcher::Wildcard(wildcard) => serde_json::json!([wildcard.segments, wildcard.matching]),
        };
        let requires: std::collections::BTreeSet<_> = self.requires.iter().map(|guard| guard.digest).collect();
        if requires.is_empty() && self.view == View::Text {
            search
        } else {
            serde_json::json!([search, self.view, requires])
        }
    }
}
