//! Renders the results of the `pins` subcommands.

use census_audit::ConfigEntry;
use census_audit::pins::{Approval, BlockingFinding, Difference, PinCheck, Pins};
use serde_json::{Value, json};

use crate::document::{Document, Item, Line, Span, to_count_span, to_literal_span, to_text_span};
use crate::drift;
use crate::numbers::format_thousands;

fn describe_finding(label: &str, BlockingFinding { code, severity, tool, .. }: &BlockingFinding) -> Line {
    let location = tool.iter().flat_map(|tool| [to_text_span(" in "), to_literal_span(tool)]);
    Line([to_text_span(format!("{label}: {severity} {code}"))].into_iter().chain(location).collect())
}

fn describe_difference(Difference { change, definitions }: &Difference) -> impl Iterator<Item = Line> {
    let mut line = drift::describe_change(change);
    for (label, digest) in [(" was ", change.old_digest), (" now ", change.new_digest)] {
        line.0.extend(digest.iter().flat_map(|digest| [to_text_span(label), to_literal_span(digest)]));
    }
    // Not truncated, because the user approves exactly this text.
    [line].into_iter().chain(definitions.iter().map(|text| [Span::Literal(text.clone())].into()))
}

fn describe_status(server: &str, entry: Option<&ConfigEntry>, state: &str, detail: String) -> Line {
    let mut line = vec![
        to_literal_span(server),
        to_text_span(": "),
        Span::Strong(state.to_owned()),
        to_text_span(", "),
        to_text_span(detail),
    ];
    line.extend(
        entry.into_iter().flat_map(|entry| [to_text_span(" ("), describe_config_path(entry), to_text_span(")")]),
    );
    Line(line)
}

/// Renders the `CONFIG` part of `NAME@CONFIG`.
fn describe_config_path(entry: &ConfigEntry) -> Span {
    Span::Literal(entry.config_path().display().to_string())
}

fn add_entry(mut line: Value, entry: Option<&ConfigEntry>) -> Value {
    if let Some(entry) = entry {
        line["entry"] = json!(entry);
    }
    line
}

fn create_list_document(item: Item) -> Document {
    let mut document = Document::default();
    document.add_list(vec![item]);
    document
}

/// Describes whether a server was approved, with its blocking findings.
pub fn describe_approval(
    Approval { server, entry, pin, blocking_findings: suspicions, omitted_count }: &Approval,
) -> Document {
    let line = match pin {
        Ok(pin) => describe_status(server, entry.as_ref(), "approved", format!("digest {}", pin.digest)),
        Err(error) => describe_status(server, entry.as_ref(), "refused", error.to_string()),
    };
    let mut details: Vec<_> = suspicions.iter().map(|finding| describe_finding("suspicious", finding)).collect();
    if *omitted_count > 0 {
        details.push(format!("… and {} more; `pins check` lists all", format_thousands(*omitted_count as u64)).into());
    }
    create_list_document(Item { line, details })
}

/// Converts an approval to one JSON Lines record.
pub fn to_approval_line(
    Approval { server, entry, pin, blocking_findings: suspicions, omitted_count }: &Approval,
) -> Value {
    let mut line = match pin {
        Ok(pin) => json!({"server": server, "approved": true, "digest": pin.digest, "findings": suspicions}),
        Err(error) => json!({"server": server, "approved": false, "reason": error.to_string(), "findings": suspicions}),
    };
    if *omitted_count > 0 {
        line["omittedFindings"] = json!(omitted_count);
    }
    add_entry(line, entry.as_ref())
}

/// Describes a server's differences from its pin, and its blocking findings.
pub fn describe_check(check: &PinCheck) -> Document {
    let state = if check.passes() { "as approved" } else { "not approved" };
    let detail = check.digest.map_or_else(|error| error.to_string(), |digest| format!("digest {digest}"));
    let findings = check.blocking_findings.iter().flat_map(|finding| {
        let label = if finding.is_accepted { "suspicious, but accepted" } else { "suspicious" };
        let definition = finding.definition.clone().map(|text| [Span::Literal(text)].into());
        [describe_finding(label, finding)].into_iter().chain(definition)
    });
    let details = check.differences.iter().flat_map(describe_difference).chain(findings).collect();
    create_list_document(Item { line: describe_status(&check.server, check.entry.as_ref(), state, detail), details })
}

/// Converts `check` to JSON Lines records: one per difference and one per blocking finding.
pub fn to_check_lines(check: &PinCheck) -> impl Iterator<Item = Value> {
    let findings = check.blocking_findings.iter().map(|BlockingFinding { code, severity, tool, is_accepted, definition, .. }| {
        let mut line =
            json!({"kind": "suspicious", "tool": tool, "code": code, "severity": severity, "accepted": is_accepted});
        if let Some(definition) = definition {
            line["definitions"] = json!([definition]);
        }
        line
    });
    check.differences.iter().map(|difference| json!(difference)).chain(findings).map(|mut line| {
        line["server"] = json!(check.server);
        line["digest"] = json!(check.digest.ok());
        add_entry(line, check.entry.as_ref())
    })
}

/// Lists `pins` as a table.
pub fn describe_pins(pins: &Pins) -> Document {
    let rows = pins.iter().map(|(server, pin)| {
        let config_path = pin.entry.as_ref().map_or_else(|| to_text_span(""), describe_config_path);
        vec![
            to_literal_span(server),
            to_literal_span(&pin.identity),
            to_count_span(pin.tools.len() as u64),
            to_literal_span(pin.digest),
            config_path,
        ]
    });
    let mut document = Document::default();
    document.add_table(["server", "identity", "tools", "digest", "configured in"], rows.collect());
    if document.blocks.is_empty() {
        document.add_paragraph("No server is pinned.");
    }
    document
}

/// Converts `pins` to JSON Lines records, one per pin.
pub fn to_pin_lines(pins: &Pins) -> impl Iterator<Item = Value> {
    pins.iter().map(|(server, pin)| {
        let mut line = json!(pin);
        line["server"] = json!(server);
        line
    })
}
