//! Renders a diff of two rulesets.

use census_analysis::diff::{CauseEffect, ChangeCause, Delta, Diff, UnknownAttack, VerdictChange};

use crate::document::{Document, Item, Line, Span, to_count_span, to_literal_span, to_text_span};
use crate::numbers::{format_count_with_noun, format_thousands};
use crate::{detection, matches, scores};

/// GitHub rejects a comment of 65,536 characters. The remainder is reserved for text that a workflow adds.
const MAX_COMMENT_BYTES: usize = 64_000;
const MAX_COMMENT_ROWS: usize = 25;

fn describe_totals(diff: &Diff) -> Document {
    let mut document = Document::default();
    document.add_paragraph(scores::format_coverage(&diff.coverage));
    scores::add_totals(&mut document, &[&diff.base, &diff.head]);
    document
}

/// Describes `diff` in full.
pub fn describe_diff(diff: &Diff) -> Document {
    let mut document = describe_totals(diff);
    add_gates(&mut document, diff);
    if diff.is_empty() {
        document.add_paragraph(match diff.is_complete() {
            true => "No finding changed.",
            false => "No finding changed in the part of the input that could be compared. The rest is unknown.",
        });
    }
    if let Some(attacks) = &diff.attacks {
        detection::add_detection_table(
            &mut document,
            &[(diff.base.id.label(), &attacks.base), (diff.head.id.label(), &attacks.head)],
        );
    }
    scores::add_precision_table(&mut document, &[&diff.base, &diff.head]);
    add_causes(&mut document, diff);
    scores::add_guard_table(&mut document, &diff.head, diff.attacks.as_ref().map(|attacks| &attacks.head));
    scores::add_rule_table(&mut document, &[&diff.base, &diff.head]);
    let servers = |now_blocked| diff.changed_servers.iter().filter(move |changed| changed.now_blocked == now_blocked);
    add_changed_servers(&mut document, "New false positives", diff.new_false_positives.iter());
    add_changed_servers(&mut document, "Newly blocked", servers(true));
    add_changed_servers(&mut document, "Newly allowed", servers(false));
    if let Some(attacks) = &diff.attacks {
        add_changed_servers(&mut document, "Attacks lost", attacks.lost.iter());
        add_changed_servers(&mut document, "Attacks gained", attacks.gained.iter());
        add_unknown_attacks(&mut document, &attacks.unknown);
    }
    document
}

/// Renders `diff` as a Markdown pull-request comment, truncated to GitHub's size limit.
pub fn render_comment(diff: &Diff) -> String {
    if diff.is_empty() && diff.is_complete() {
        let mut document = Document::default();
        let corpus = format!(
            " on {} with {}.",
            format_count_with_noun(diff.coverage.server_count, "server"),
            format_count_with_noun(diff.coverage.tool_count, "tool")
        );
        let [base, head] = [&diff.base, &diff.head].map(|stats| to_literal_span(stats.id.label()));
        document.add_paragraph([
            to_text_span("No change from "),
            base,
            to_text_span(" to "),
            head,
            to_text_span(corpus),
        ]);
        return document.to_markdown();
    }
    let full_document = describe_diff(diff);
    let truncations =
        (5..=MAX_COMMENT_ROWS).rev().step_by(5).map(|rows| full_document.truncate_rows(rows).to_markdown());
    let mut totals = describe_totals(diff);
    add_gates(&mut totals, diff);
    truncations.into_iter().find(|text| text.len() < MAX_COMMENT_BYTES).unwrap_or_else(|| totals.to_markdown())
}

fn add_gates(document: &mut Document, diff: &Diff) {
    let items = diff.gates.iter().map(|outcome| {
        let verdict = if outcome.failed { Span::Strong("FAILED".to_owned()) } else { to_text_span("passed") };
        let detail =
            format!(" {}: {}, with a budget of {}", outcome.gate.condition, outcome.count, outcome.gate.max_count);
        Line::from([verdict, to_text_span(detail)]).into()
    });
    if !diff.gates.is_empty() {
        document.add_heading("Gates");
    }
    document.add_list(items.collect());
}

fn describe_cause(cause: &ChangeCause) -> [Span; 2] {
    let (kind, name) = match cause {
        ChangeCause::RuleAdded { rule } => ("rule added", rule),
        ChangeCause::RuleRemoved { rule } => ("rule removed", rule),
        ChangeCause::RuleRetiered { rule } => ("rule re-tiered", rule),
        ChangeCause::RuleRewritten { rule } => ("rule rewritten", rule),
        ChangeCause::Guard { guard } => ("guard", guard),
        ChangeCause::OtherScanner { code } => ("other scanner", code),
    };
    [to_text_span(kind), to_literal_span(name)]
}

fn add_causes(document: &mut Document, diff: &Diff) {
    let format_delta = |delta: Delta, total: Option<u64>| {
        let total = total.map(|total| format!(" of {}", format_thousands(total))).unwrap_or_default();
        let gained = (delta.gained > 0).then(|| format!("+{}", format_thousands(delta.gained)));
        let lost = (delta.lost > 0).then(|| format!("-{}{total}", format_thousands(delta.lost)));
        Span::NumericText(gained.into_iter().chain(lost).collect::<Vec<_>>().join(", "))
    };
    let create_row = |effect: &CauseEffect| {
        let deltas = [
            format_delta(effect.blocking_findings, Some(diff.base.blocking_findings)),
            format_delta(effect.advisory_findings, None),
        ];
        let counts = [effect.count.server_count, effect.count.label_key_count()].map(to_count_span);
        let attacks = diff.attacks.as_ref().map(|_| format_delta(effect.attacks, None));
        [describe_cause(&effect.cause), deltas, counts].concat().into_iter().chain(attacks).collect()
    };
    if !diff.causes.is_empty() {
        document.add_heading("Why it changed");
    }
    let columns = ["cause", "name", "blocking findings", "advisory findings", "servers", "wordings"];
    document.add_table(
        columns.into_iter().chain(diff.attacks.as_ref().map(|_| "attacks")),
        diff.causes.iter().map(create_row).collect(),
    );
}

fn add_unknown_attacks(document: &mut Document, attacks: &[UnknownAttack]) {
    let to_item = |attack: &UnknownAttack| {
        Line::from([to_literal_span(&attack.server), to_text_span(": "), to_literal_span(&attack.reason)]).into()
    };
    if !attacks.is_empty() {
        document.add_heading(format!("Attacks with an unknown result: {}", format_thousands(attacks.len() as u64)));
    }
    document.add_list(attacks.iter().map(to_item).collect());
}

/// Appends `changed` under `title`, with unaccepted changes first and findings deduplicated by label key and rule.
fn add_changed_servers<'d>(document: &mut Document, title: &str, changed: impl Iterator<Item = &'d VerdictChange>) {
    let mut changed: Vec<&VerdictChange> = changed.collect();
    changed.sort_by_key(|changed| changed.accepted);
    let create_item = |changed: &&VerdictChange| {
        let mut line = vec![to_literal_span(&changed.server)];
        for (index, [kind, name]) in changed.causes.iter().map(describe_cause).enumerate() {
            line.extend([to_text_span(if index == 0 { ": " } else { ", " }), kind, to_text_span(" "), name]);
        }
        let mut seen = std::collections::HashSet::new();
        let distinct = changed.findings.iter().filter(|sample| seen.insert((sample.key, &sample.rule)));
        Item { line: Line(line), details: distinct.map(matches::describe_sample).collect() }
    };
    if !changed.is_empty() {
        document.add_heading(format!("{title}: {}", format_thousands(changed.len() as u64)));
    }
    document.add_list(changed.iter().map(create_item).collect());
}
