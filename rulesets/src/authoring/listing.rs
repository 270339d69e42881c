//! A serializable view of a ruleset, and rule lookup by name.

use std::collections::BTreeMap;

use census_data::{Error, Result};
use serde::Serialize;

use crate::{Gate, Rule, Ruleset, RulesetId, Severity, Surface, Tier};

/// A serializable view of a ruleset's rules and guards.
#[derive(Serialize)]
pub struct RulesetListing<'r> {
    #[serde(flatten)]
    stamp: &'r RulesetId,
    description: &'r str,
    rules: Vec<ListedRule<'r>>,
    guards: Vec<ListedGuard<'r>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListedRule<'r> {
    id: &'r str,
    code: &'r str,
    gate: Gate,
    tier: Tier,
    severity: Severity,
    surfaces: &'r [Surface],
    pattern: Option<&'r str>,
    guards: Vec<&'r str>,
    requires: Vec<&'r str>,
    weigh: Option<ListedScorer<'r>>,
    reason: &'r str,
    rationale: Option<&'r str>,
    owasp: Option<&'r str>,
    must_match: Vec<&'r str>,
    must_not_match: Vec<&'r str>,
    line: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListedScorer<'r> {
    at_least: i32,
    most_off: i32,
    signs: BTreeMap<&'r str, i32>,
}

#[derive(Serialize)]
struct ListedGuard<'r> {
    name: &'r str,
    reason: &'r str,
}

impl<'r> RulesetListing<'r> {
    /// Creates the view of `ruleset`.
    pub fn new(ruleset: &'r Ruleset) -> Self {
        let guards = ruleset.guards.iter().map(|guard| ListedGuard { name: &guard.name, reason: &guard.reason });
        Self {
            stamp: &ruleset.id,
            description: &ruleset.description,
            rules: ruleset.rules.iter().map(ListedRule::new).collect(),
            guards: guards.collect(),
        }
    }
}

impl<'r> ListedRule<'r> {
    fn new(rule: &'r Rule) -> Self {
        Self {
            id: &rule.id,
            code: &rule.code,
            gate: rule.gate(),
            tier: rule.tier,
            severity: rule.severity,
            surfaces: &rule.surfaces,
            pattern: rule.pattern(),
            guards: rule.guards.iter().map(|guard| guard.name.as_str()).collect(),
            requires: rule.requires.iter().map(|context| context.name.as_str()).collect(),
            weigh: rule.scorer().map(|scorer| ListedScorer {
                at_least: scorer.threshold,
                most_off: scorer.max_deduction,
                signs: scorer.features.iter().map(|(feature, weight)| (feature.name.as_str(), *weight)).collect(),
            }),
            reason: &rule.reason,
            rationale: rule.rationale.as_deref(),
            owasp: rule.owasp.as_deref(),
            must_match: iter_example_texts(rule, true).collect(),
            must_not_match: iter_example_texts(rule, false).collect(),
            line: rule.line,
        }
    }
}

pub(super) fn iter_example_texts(rule: &Rule, must_match: bool) -> impl Iterator<Item = &str> {
    rule.examples.iter().filter(move |example| example.must_match == must_match).map(|example| example.text.as_str())
}

/// Returns the rules whose id or code equals `name`, ignoring ASCII case.
///
/// # Errors
///
/// Fails if there is none.
pub fn find_rules_by_name<'r>(ruleset: &'r Ruleset, name: &str) -> Result<Vec<&'r Rule>> {
    let is_named = |rule: &&Rule| rule.id.eq_ignore_ascii_case(name) || rule.code.eq_ignore_ascii_case(name);
    let rules: Vec<&Rule> = ruleset.rules.iter().filter(is_named).collect();
    if rules.is_empty() {
        let message = format!("has no rule with the id or code `{name}`; `rules list` shows them all");
        return Err(Error::invalid_input(&ruleset.origin, message));
    }
    Ok(rules)
}
