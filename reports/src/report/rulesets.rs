//! The sections with each ruleset's results on the corpus.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use census_analysis::RulesetStats;
use census_analysis::census::{Census, VerdictShares};

use super::shares::{self, add_chart};
use crate::document::{Block, Document, to_literal_span, to_slug, to_text_span};
use crate::{detection, scores};

const MAX_CHARTED_RULES: usize = 15;

pub(super) fn add_sections(document: &mut Document, census: &Census) {
    let all_stats: Vec<&RulesetStats> = census.scores.rulesets.iter().collect();
    let labels: Vec<String> = all_stats.iter().map(|stats| stats.id.label()).collect();
    document.add_heading("Rulesets compared");
    document.add_paragraph(
        "A finding is one rule matching one part of a tool or server. A blocking finding would keep the server from a \
         client that enforces the ruleset; an advisory one is only reported. A wording is the sentence that a match \
         stands in, counted once however many tools repeat it.",
    );
    scores::add_totals(document, &all_stats);
    document.name_new_tables("rulesets-compared");
    add_matched_servers(document, census, &labels);
    document.name_new_tables("servers-matched");
    add_blocking_rules(document, census, &labels);
    document.name_new_tables("rules-that-block");

    add_explained_section(
        document,
        "Every rule with a finding. Under a ruleset's name stands the rule's severity there, or \"advise\" if the rule \
         only advises.",
        |document| scores::add_rule_table(document, &all_stats),
    );
    document.name_new_tables("by-rule");
    for (source_index, stats) in all_stats.iter().enumerate() {
        add_explained_section(
            document,
            "A guard drops a match whose context shows it to be harmless. Blocking matches are out of all that would \
             block without guards. A server is spared if it is allowed, and would be blocked without that guard.",
            |document| {
                scores::add_guard_table(
                    document,
                    stats,
                    census.detection.as_ref().map(|detections| &detections[source_index]),
                )
            },
        );
        document.name_new_tables(&to_slug(&format!("what-the-guards-of-{}-drop", labels[source_index])));
    }
    add_explained_section(
        document,
        "Precision is substantiated blocks over substantiated and false ones, by the labels given. Arguable and \
         unreviewed blocks count as neither.",
        |document| scores::add_precision_table(document, &all_stats),
    );
    document.name_new_tables("blocks-by-label");
    if let Some(detections) = &census.detection {
        add_explained_section(
            document,
            "The attacks are poisoned tools from a separate set, not from the servers above. One counts as blocked only \
             by a blocking finding on that very tool.",
            |document| {
                detection::add_detection_table(document, &labels.iter().cloned().zip(detections).collect::<Vec<_>>())
            },
        );
        document.name_new_tables("attacks-blocked");
    }
}

/// Calls `add_section`, and inserts `explanation` after the section's heading unless the section is empty.
fn add_explained_section(document: &mut Document, explanation: &str, add_section: impl FnOnce(&mut Document)) {
    let heading_index = document.blocks.len();
    add_section(document);
    if document.blocks.len() > heading_index {
        document.blocks.insert(heading_index + 1, Block::Paragraph(explanation.into()));
    }
}

fn add_matched_servers(document: &mut Document, census: &Census, labels: &[String]) {
    document.add_heading("Servers matched");
    let rows = labels.iter().zip(&census.verdicts).flat_map(|(label, verdicts)| {
        [("a blocking finding", verdicts.blocked), ("an advisory finding", verdicts.advised)]
            .map(|(kind, share)| (vec![to_literal_span(label), to_text_span(kind)], share))
    });
    shares::add_table(document, census, &["ruleset", "with"], rows);
}

fn add_blocking_rules(document: &mut Document, census: &Census, labels: &[String]) {
    let rules: BTreeSet<&String> =
        census.verdicts.iter().flat_map(|verdicts| verdicts.blocked_by_rule.keys()).collect();
    if rules.is_empty() {
        return;
    }
    let count_servers = |rule: &String| -> Vec<u64> {
        let blocked =
            |verdicts: &VerdictShares| verdicts.blocked_by_rule.get(rule).map_or(0, |share| share.servers.count);
        census.verdicts.iter().map(blocked).collect()
    };
    let mut rules = Vec::from_iter(rules);
    rules.sort_by_cached_key(|rule| Reverse(count_servers(rule).into_iter().max()));
    document.add_heading("Rules that block");
    document.add_paragraph("A server counts for each rule that would block it.");
    let bars = rules.iter().take(MAX_CHARTED_RULES).map(|&rule| (rule.clone(), count_servers(rule))).collect();
    add_chart(document, "Servers that each rule would block", labels, bars);
    let rows = rules.into_iter().flat_map(|rule| {
        let rulesets = labels.iter().zip(&census.verdicts);
        rulesets.filter_map(move |(label, verdicts)| {
            Some((vec![to_literal_span(rule), to_literal_span(label)], *verdicts.blocked_by_rule.get(rule)?))
        })
    });
    shares::add_table(document, census, &["rule", "ruleset"], rows);
}
