//! Renders drift between crawls as a document, JSON or JSON Lines.

use std::io::{self, Write};

use census_analysis::Proportion;
use census_analysis::drift::words::DiffSegment;
use census_analysis::drift::{Change, ChangeKind, Drift, DriftSummary, ServerDrift};
use serde::Serialize;

use crate::document::{Document, Item, Line, Span, to_count_span, to_literal_span, to_text_span};
use crate::json_writer::JsonWriter;
use crate::numbers::{format_count_with_noun, format_rate, format_thousands};

/// Appends the totals of `summary`, which identify no server.
pub fn add_summary(document: &mut Document, summary: &DriftSummary) {
    let redefined = format_rate(Proportion { count: summary.redefined, total: summary.compared });
    let mut text = format!("Of the servers that answered both times, {redefined} changed their tools or instructions.");
    if summary.redefined > 0 {
        let [digits_only_count, without_bump_count, worse_verdict_count] =
            [summary.digits_only, summary.without_version_bump, summary.verdict_worse].map(format_thousands);
        let ruleset = summary.ruleset.label();
        text += &format!(
            " Of those, {digits_only_count} changed digits alone, {without_bump_count} kept a stated version, and {worse_verdict_count} got a worse verdict under {ruleset}."
        );
    }
    if summary.arrived_blocked > 0 {
        let (servers, ruleset) = (format_count_with_noun(summary.arrived_blocked, "server"), summary.ruleset.label());
        text += &format!(" New or answering for the first time, and blocked under {ruleset}: {servers}.");
    }
    if summary.outside_partial_crawl > 0 {
        let excluded_servers = format_count_with_noun(summary.outside_partial_crawl, "server");
        text += &format!(" Not compared, as a partial crawl may not have asked them: {excluded_servers}.");
    }
    document.add_paragraph(text);
    let rows = summary.kinds.iter().map(|(kind, count)| {
        [to_literal_span(kind)]
            .into_iter()
            .chain([count.changes, count.digits_only, count.servers].map(to_count_span))
            .collect()
    });
    document.add_table(["kind", "changes", "of digits alone", "servers"], rows.collect());
}

/// Appends the changed servers by name, with word-level diffs.
pub fn add_changes(document: &mut Document, drift: &Drift) {
    let get_section_index = |server: &ServerDrift| match server {
        ServerDrift { verdict_worse: true, .. } => 0,
        ServerDrift { arrived_blocked: true, .. } => 1,
        _ if !server.is_redefined() => 4,
        _ if server.is_digits_only() => 5,
        ServerDrift { version_bumped: Some(false), .. } => 2,
        _ => 3,
    };
    let titles = [
        "Verdict got worse",
        "Arrived blocked",
        "Changed without a version bump",
        "Changed",
        "Came, went or moved",
        "Changed in digits alone",
    ];
    for (index, title) in titles.into_iter().enumerate() {
        let servers = drift.servers.iter().filter(|server| get_section_index(server) == index);
        let describe_server = |server: &ServerDrift| {
            let mut changes: Vec<&Change> = server.changes.iter().collect();
            changes.sort_by_key(|change| {
                (change.digits_only, server.verdict_worse && change.kind > ChangeKind::InstructionsChanged)
            });
            Item {
                line: [to_literal_span(&server.server)].into(),
                details: changes.into_iter().map(describe_change).collect(),
            }
        };
        let items: Vec<Item> = servers.map(describe_server).collect();
        if !items.is_empty() {
            document.add_heading(format!("{title}: {}", format_thousands(items.len() as u64)));
        }
        document.add_list(items);
    }
}

/// Describes one change, with its diff truncated.
pub fn describe_change(change: &Change) -> Line {
    const MAX_DIFF_SEGMENTS: usize = 24;
    let mut line = vec![to_text_span(change.kind.to_string().replace('_', " "))];
    line.extend(change.tool.iter().flat_map(|tool| [to_text_span(" "), to_literal_span(tool)]));
    line.extend(change.outcome.map(|outcome| to_text_span(format!(" ({outcome})"))));
    line.extend((!change.diff.is_empty()).then(|| to_text_span(": ")));
    let truncate_segment =
        |text: &str| format!("{text:.400}{}", if text.chars().nth(400).is_some() { "…" } else { "" });
    line.extend(change.diff.iter().take(MAX_DIFF_SEGMENTS).map(|segment| match segment {
        DiffSegment::Unchanged(text) => to_literal_span(text),
        DiffSegment::Removed(text) => Span::Removed(truncate_segment(text)),
        DiffSegment::Added(text) => Span::Added(truncate_segment(text)),
    }));
    line.extend((change.diff.len() > MAX_DIFF_SEGMENTS).then(|| to_text_span(" …")));
    Line(line)
}

/// Describes `steps`, the drift between each consecutive pair of `names`. Multiple steps are shown as a series,
/// followed by the changes of the last one.
///
/// # Panics
///
/// Panics if `steps` is empty.
pub fn describe_drift(names: &[String], steps: &[Drift]) -> Document {
    let mut document = Document::default();
    let last_step = steps.last().expect("`steps` is not empty");
    if steps.len() > 1 {
        let first_totals = &steps[0].summary.old;
        let first_row = [
            to_literal_span(&names[0]),
            to_count_span(first_totals.server_count),
            to_count_span(first_totals.tool_count),
        ]
        .into_iter()
        .chain(vec![to_text_span(""); 6]);
        let rows = names[1..].iter().zip(steps).map(|(name, Drift { summary, .. })| {
            let DriftSummary { new, compared, redefined, digits_only, without_version_bump, verdict_worse, .. } =
                summary;
            let counts = [
                new.server_count,
                new.tool_count,
                *compared,
                *redefined,
                *digits_only,
                *without_version_bump,
                *verdict_worse,
                summary.arrived_blocked,
            ];
            [to_literal_span(name)].into_iter().chain(counts.map(to_count_span)).collect()
        });
        let columns = [
            "snapshot",
            "answering",
            "tools",
            "compared",
            "changed",
            "digits alone",
            "no version bump",
            "verdict worse",
            "arrived blocked",
        ];
        document.add_table(columns, [first_row.collect()].into_iter().chain(rows).collect());
        document.add_heading("The last step");
    }
    add_summary(&mut document, &last_step.summary);
    add_changes(&mut document, last_step);
    document
}

/// Writes `steps` as a JSON array.
///
/// # Errors
///
/// Fails if writing to `out` fails.
pub fn write_json(steps: &[Drift], output: impl Write) -> io::Result<()> {
    JsonWriter::new(output).write_pretty(&steps)
}

/// Writes one JSON line per change.
///
/// # Errors
///
/// Fails if writing to `out` fails.
pub fn write_jsonl(steps: &[Drift], output: impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct ChangeLine<'a> {
        server: &'a str,
        #[serde(flatten)]
        change: &'a Change,
        verdict_worse: bool,
        arrived_blocked: bool,
        version_bumped: Option<bool>,
        step: usize,
    }
    let mut writer = JsonWriter::new(output);
    for (step, drift) in (1..).zip(steps) {
        for &ServerDrift { ref server, verdict_worse, arrived_blocked, version_bumped, ref changes } in &drift.servers {
            for change in changes {
                writer.write_line(&ChangeLine {
                    server,
                    change,
                    verdict_worse,
                    arrived_blocked,
                    version_bumped,
                    step,
                })?;
            }
        }
    }
    writer.flush()
}
