//! Attributes each finding that differs between two verdict sources to a cause.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Match, VerdictSource};

/// The difference between the base and the head that explains a changed finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "cause", rename_all = "kebab-case")]
pub enum ChangeCause {
    /// Only the head has the rule.
    RuleAdded {
        /// The rule id.
        rule: String,
    },
    /// Only the base has the rule.
    RuleRemoved {
        /// The rule id.
        rule: String,
    },
    /// The rule's tier or severity changed.
    RuleRetiered {
        /// The rule id.
        rule: String,
    },
    /// The rule's pattern, surfaces or match mode changed.
    RuleRewritten {
        /// The rule id.
        rule: String,
    },
    /// A guard was added, removed or changed.
    Guard {
        /// The guard's name.
        guard: String,
    },
    /// One source is a verdict file, so the cause is unknown.
    OtherScanner {
        /// The finding code.
        code: String,
    },
}

/// A finding that only one source has, or whose tier, severity or blocking status differs.
pub(super) struct FindingChange<'m, 'r> {
    pub cause: ChangeCause,
    /// In the base and in the head.
    pub findings: [Option<&'m Match<'r>>; 2],
}

pub(super) fn list_finding_changes<'m, 'r>(
    sources: &[VerdictSource],
    matches: &'m [Vec<Match<'r>>],
) -> Vec<FindingChange<'m, 'r>> {
    let has_rules = sources.iter().all(|source| source.ruleset().is_some());
    let mut matches_by_location: BTreeMap<_, [Vec<&Match>; 2]> = BTreeMap::new();
    for (source_index, matches) in matches.iter().enumerate() {
        for finding in matches {
            // External findings have no rule id or surface, and identify a tool by name.
            let location = match has_rules {
                true => (finding.tool_index, None, finding.surface, finding.rule),
                false => (None, finding.tool_name.as_deref(), None, finding.code),
            };
            matches_by_location.entry(location).or_default()[source_index].push(finding);
        }
    }
    let mut changes = Vec::new();
    for location_matches in matches_by_location.values() {
        let [base, head] = location_matches.each_ref().map(|matches| {
            let mut kept: Vec<&Match> = matches.iter().copied().filter(|finding| finding.is_kept()).collect();
            kept.sort_by_key(|finding| (finding.tier, finding.severity));
            kept
        });
        for index in 0..base.len().max(head.len()) {
            let findings = [base.get(index).copied(), head.get(index).copied()];
            let get_classification = |finding: &Match| (finding.tier, finding.severity, finding.would_block);
            let cause = match findings {
                [Some(before), Some(after)] if get_classification(before) == get_classification(after) => continue,
                [Some(finding), _] | [_, Some(finding)] if !has_rules => {
                    ChangeCause::OtherScanner { code: finding.code.to_owned() }
                }
                [Some(finding), Some(_)] => ChangeCause::RuleRetiered { rule: finding.rule.to_owned() },
                [Some(lost), None] => explain_missing_finding(lost, &location_matches[1], sources, 1),
                [None, Some(gained)] => explain_missing_finding(gained, &location_matches[0], sources, 0),
                [None, None] => unreachable!("the longer list has this index"),
            };
            changes.push(FindingChange { cause, findings });
        }
    }
    changes
}

/// Returns why the source at `lacking_index`, which has `matches` at the same location, lacks `finding`.
fn explain_missing_finding(
    finding: &Match,
    matches: &[&Match],
    sources: &[VerdictSource],
    lacking_index: usize,
) -> ChangeCause {
    let rule = finding.rule.to_owned();
    let find_rule =
        |source_index: usize| sources[source_index].ruleset().and_then(|ruleset| ruleset.rule(finding.rule));
    let (Some(lacking_rule), Some(matching_rule)) = (find_rule(lacking_index), find_rule(1 - lacking_index)) else {
        return if lacking_index == 0 { ChangeCause::RuleAdded { rule } } else { ChangeCause::RuleRemoved { rule } };
    };
    // A guard that both sources have, unchanged, cannot be the cause.
    let mut differing = lacking_rule
        .guards
        .iter()
        .filter(|guard| matching_rule.guards.iter().all(|other| other.digest != guard.digest));
    match differing.find(|guard| matches.iter().any(|dropped| dropped.dropped_by == Some(&guard.name))) {
        Some(guard) => ChangeCause::Guard { guard: guard.name.clone() },
        None => ChangeCause::RuleRewritten { rule },
    }
}
