//! One record of a feed, and the rule that it becomes.

use census_data::json::Json;
use serde::Deserialize;

use crate::matchers::wildcard::Wildcard;
use crate::ruleset::Matcher;
use crate::schema::{Matching, ScanMode, Scope, View};
use crate::{Rule, Severity, Tier};

const MAX_WILDCARDS: usize = 12;
const RULE_ID_PREFIX: &str = "feed:";
/// The keys of a record. A reader ignores any other.
pub(super) const RECORD_KEYS: [&str; 6] = ["pattern", "severity", "code", "reason", "source", "scope"];

#[derive(Debug, Deserialize)]
pub(super) struct FeedRecord {
    /// The 1-based index in the feed.
    #[serde(skip)]
    number: usize,
    pattern: String,
    severity: Severity,
    code: String,
    reason: String,
    source: String,
    #[serde(default)]
    scope: Scope,
}

impl FeedRecord {
    /// Parses and validates a record. The error is the reason to drop it.
    pub(super) fn read(number: usize, json: Json) -> Result<Self, String> {
        let value: serde_json::Value = serde_json::from_str(json.text()).map_err(|error| error.to_string())?;
        let record = Self::deserialize(&value).map_err(|error| error.to_string())?;
        // Ruleset files may spell a severity in any case, but other readers of a feed would drop the record.
        if value["severity"].as_str() != Some(&record.severity.to_string()) {
            Err("its severity is not in lower case".to_owned())
        } else if record.pattern.matches('*').count() > MAX_WILDCARDS {
            Err(format!("its pattern has over {MAX_WILDCARDS} wildcards"))
        } else if record.code.is_empty() {
            Err("its code is empty".to_owned())
        } else {
            Wildcard::from_feed_pattern(&record.pattern, Matching::default()).map_err(|message| message.to_string())?;
            Ok(Self { number, ..record })
        }
    }

    pub(super) fn to_rule(&self, scan_mode: ScanMode, matching: Matching) -> Rule {
        Rule {
            id: format!("{RULE_ID_PREFIX}{:04}", self.number),
            code: self.code.clone(),
            tier: Tier::Block,
            severity: self.severity,
            surfaces: self.scope.surfaces(scan_mode),
            guards: Vec::new(),
            requires: Vec::new(),
            reason: format!("{} (source: {})", self.reason, self.source),
            rationale: None,
            owasp: None,
            examples: Vec::new(),
            line: 0,
            matcher: Matcher::Wildcard(
                Wildcard::from_feed_pattern(&self.pattern, matching).expect("checked when read"),
            ),
            view: View::Text,
        }
    }
}

impl Rule {
    /// Returns whether the rule came from a feed rather than from the ruleset file.
    pub fn is_from_feed(&self) -> bool {
        self.id.starts_with(RULE_ID_PREFIX)
    }
}
