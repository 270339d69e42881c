//! Scores as tables, a column for each ruleset.

use std::collections::BTreeSet;

use census_analysis::attacks::DetectionStats;
use census_analysis::{Coverage, Proportion, RulesetStats, Scores};
use census_rulesets::Tier;

use crate::document::{Document, Item, Line, Number, Span, to_count_span, to_literal_span, to_text_span};
use crate::numbers::format_count_with_noun;

/// Describes the coverage, totals, precision and per-rule counts of `scores`.
pub fn describe_scores(scores: &Scores) -> Document {
    let all_stats: Vec<&RulesetStats> = scores.rulesets.iter().collect();
    let mut document = Document::default();
    document.add_paragraph(format_coverage(&scores.coverage));
    add_totals(&mut document, &all_stats);
    add_precision_table(&mut document, &all_stats);
    add_rule_table(&mut document, &all_stats);
    document
}

/// Formats the number of servers and tools scored, and of servers without a tool list or a verdict.
pub fn format_coverage(coverage: &Coverage) -> String {
    let mut text = format!(
        "Scored {} with {}.",
        format_count_with_noun(coverage.server_count, "server"),
        format_count_with_noun(coverage.tool_count, "tool")
    );
    if coverage.count_unanswered() > 0 {
        text += &format!(
            " Not answering: {} ({}).",
            format_count_with_noun(coverage.count_unanswered(), "server"),
            coverage.format_failures()
        );
    }
    if coverage.without_verdict > 0 {
        let servers = format_count_with_noun(coverage.without_verdict, "server");
        text += &format!(" Unknown, as a verdict file has no verdict for them: {servers}.");
    }
    text
}

pub(crate) fn add_totals(document: &mut Document, all_stats: &[&RulesetStats]) {
    let create_row = |name: &str, value: fn(&RulesetStats) -> u64| {
        let values: Vec<u64> = all_stats.iter().copied().map(value).collect();
        let delta = if let [from, to] = values[..] { Some(Span::Number(Number::Delta { from, to })) } else { None };
        [to_text_span(name)].into_iter().chain(values.into_iter().map(to_count_span)).chain(delta).collect()
    };
    let rows = vec![
        create_row("servers blocked", |stats| stats.servers_blocked),
        create_row("tools blocked", |stats| stats.tools_blocked),
        create_row("blocking findings", |stats| stats.blocking_findings),
        create_row("blocking wordings", |stats| stats.blocking_label_keys),
        create_row("advisory findings", |stats| stats.advisory_findings),
    ];
    let labels = all_stats.iter().map(|stats| stats.id.label());
    document.add_table(
        [String::new()].into_iter().chain(labels).chain((all_stats.len() == 2).then(|| "change".into())),
        rows,
    );
    let digest = |stats: &&RulesetStats| {
        Line::from([to_literal_span(stats.id.label()), to_text_span(": "), to_literal_span(stats.id.digest)])
    };
    document.add_list(all_stats.iter().map(digest).map(Item::from).collect());
}

/// Appends a table with one row per rule that has a finding.
pub(crate) fn add_rule_table(document: &mut Document, all_stats: &[&RulesetStats]) {
    let with_findings =
        all_stats.iter().flat_map(|stats| &stats.rules).filter(|(_, rule)| rule.count.finding_count > 0);
    let ids: BTreeSet<&String> = with_findings.map(|(id, _)| id).collect();
    let create_row = |id: &String| {
        let cells = all_stats.iter().flat_map(|stats| match stats.rules.get(id) {
            Some(rule) => {
                let tier = if rule.tier == Tier::Advise { to_text_span("advise") } else { to_text_span(rule.severity) };
                [
                    tier,
                    to_count_span(rule.count.finding_count),
                    to_count_span(rule.count.server_count),
                    to_count_span(rule.count.label_key_count()),
                ]
            }
            None => [const { Span::Missing }; 4],
        });
        [to_literal_span(id)].into_iter().chain(cells).collect()
    };
    if !ids.is_empty() {
        document.add_heading("By rule");
    }
    let columns =
        all_stats.iter().flat_map(|stats| [stats.id.label(), "findings".into(), "servers".into(), "wordings".into()]);
    document.add_table(["rule".to_owned()].into_iter().chain(columns), ids.into_iter().map(create_row).collect());
}

pub(crate) fn add_precision_table(document: &mut Document, all_stats: &[&RulesetStats]) {
    let mut rows = Vec::new();
    for (stats, labels) in all_stats.iter().filter_map(|stats| Some((stats, stats.labels.as_ref()?))) {
        for (unit, label_counts) in
            [("servers", labels.servers), ("findings", labels.findings), ("wordings", labels.label_keys)]
        {
            let counts = [
                label_counts.substantiated,
                label_counts.false_positive,
                label_counts.arguable,
                label_counts.unreviewed,
            ]
            .map(to_count_span);
            let precision =
                [Number::Rate, Number::Interval].map(|variant| Span::Number(variant(label_counts.compute_precision())));
            rows.push([&[to_literal_span(stats.id.label()), to_text_span(unit)][..], &counts, &precision].concat());
        }
    }
    if !rows.is_empty() {
        document.add_heading("Blocks by label");
    }
    let columns = ["ruleset", "unit", "substantiated", "false", "arguable", "unreviewed", "precision", "95% interval"];
    document.add_table(columns, rows);
    for stats in all_stats {
        if let Some(labels) = stats.labels.as_ref().filter(|labels| labels.unlocated_findings > 0) {
            let findings = format_count_with_noun(labels.unlocated_findings, "blocking finding");
            let note = format!(": labels are unknown for {findings} that could not be located, counted as unreviewed.");
            document.add_paragraph([to_literal_span(stats.id.label()), to_text_span(note)]);
        }
    }
}

pub(crate) fn add_guard_table(document: &mut Document, stats: &RulesetStats, detection: Option<&DetectionStats>) {
    let unguarded_count =
        stats.blocking_findings + stats.guards.values().map(|guard| guard.blocking_findings).sum::<u64>();
    let mut guards: Vec<_> = stats.guards.iter().collect();
    guards.sort_by_key(|(_, guard)| std::cmp::Reverse(guard.blocking_findings));
    let rows = guards.into_iter().filter_map(|(name, guard)| {
        let attacks = detection.map(|detection| detection.missed_by_guard.get(name).copied().unwrap_or(0));
        let blocking =
            Span::Number(Number::Fraction(Proportion { count: guard.blocking_findings, total: unguarded_count }));
        let counts = [
            guard.count.finding_count,
            guard.count.label_key_count(),
            guard.count.server_count,
            guard.servers_unblocked,
        ];
        let cells =
            [to_literal_span(name), blocking].into_iter().chain(counts.into_iter().chain(attacks).map(to_count_span));
        (guard.count.finding_count > 0 || attacks > Some(0)).then(|| cells.collect())
    });
    let rows: Vec<_> = rows.collect();
    if !rows.is_empty() {
        document.add_heading(format!("What the guards of {} drop", stats.id.label()));
    }
    let columns = ["guard", "blocking matches", "all matches", "wordings", "servers", "servers spared"];
    document.add_table(columns.into_iter().chain(detection.map(|_| "attacks let through")), rows);
}
