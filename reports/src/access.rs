//! Renders the decisions of access rules.

use census_audit::access::{
    AccessCounts, DecisionCause, DecisionWithCause, FallbackReason, Preview, ServerAccess, ToolAccess,
};

use crate::Document;
use crate::document::{Item, Line, Span, to_count_span, to_literal_span, to_text_span};
use crate::inventory::describe_verdict;
use crate::numbers::format_thousands;

/// Describes the decision for each server and tool, and the totals.
pub fn describe_preview(Preview { totals, servers }: &Preview) -> Document {
    let mut document = Document::default();
    match servers {
        Some(servers) => document.add_list(servers.iter().map(describe_server).collect()),
        None => document.add_paragraph("Too many servers to list; --format jsonl gives every decision."),
    }
    let create_row = |leading_cells: Vec<Span>, counts: &AccessCounts| {
        [leading_cells, vec![to_count_span(counts.servers), to_count_span(counts.tools)]].concat()
    };
    let by_decision =
        totals.by_decision.iter().map(|(decision, counts)| create_row(vec![to_text_span(decision)], counts));
    document.add_table(
        ["Decision", "Servers", "Tools"],
        by_decision.chain([create_row(vec![to_text_span("all")], &totals.all)]).collect(),
    );
    let by_rule = totals
        .by_rule
        .iter()
        .map(|(key, counts)| create_row(vec![describe_cause(&key.cause), to_text_span(key.decision)], counts));
    document.add_table(["Decided by", "Decision", "Servers", "Tools"], by_rule.collect());
    let fallback_rows = totals
        .fallback_counts
        .iter()
        .map(|(&reason, &tools)| vec![to_text_span(describe_fallback_reason(reason)), to_count_span(tools)]);
    document.add_table(["An allow fell back because", "Tools"], fallback_rows.collect());
    if totals.tools_unavailable_count > 0 {
        document.add_paragraph(format!(
            "Servers whose tools were not read, so none is allowed: {}",
            format_thousands(totals.tools_unavailable_count)
        ));
    }
    if totals.blocked_by_ruleset > 0 {
        document
            .add_paragraph(format!("Servers that the ruleset blocks: {}", format_thousands(totals.blocked_by_ruleset)));
    }
    document
}

fn describe_server(server: &ServerAccess) -> Item {
    let mut details: Vec<Line> =
        server.verdict.iter().filter(|verdict| verdict.is_blocked()).map(describe_verdict).collect();
    match &server.tools {
        Some(tools) => details.extend(tools.iter().map(describe_tool)),
        None => details.push("its tools were not read".into()),
    }
    let describe_omitted =
        |count| format!("… and {} more; --format jsonl gives every decision", format_thousands(count as u64));
    details.extend(server.omitted_tools.map(|count| describe_omitted(count).into()));
    Item { line: describe_decision(to_literal_span(&server.server), &server.outcome), details }
}

fn describe_tool(tool: &ToolAccess) -> Line {
    let mut line =
        describe_decision(tool.tool.as_ref().map_or_else(|| to_text_span("(no name)"), to_literal_span), &tool.outcome);
    if let Some(fallback) = &tool.fallback {
        line.0.extend([
            to_text_span("; "),
            to_literal_span(&fallback.rule),
            to_text_span(" fell back: "),
            to_text_span(describe_fallback_reason(fallback.reason)),
        ]);
    }
    line
}

fn describe_decision(name: Span, decision: &DecisionWithCause) -> Line {
    [
        name,
        to_text_span(": "),
        Span::Strong(decision.decision.to_string()),
        to_text_span(" ("),
        describe_cause(&decision.cause),
        to_text_span(")"),
    ]
    .into()
}

fn describe_cause(cause: &DecisionCause) -> Span {
    match cause {
        DecisionCause::Exception(name) => to_literal_span(format!("exception {name}")),
        DecisionCause::Rule(name) => to_literal_span(format!("rule {name}")),
        DecisionCause::UnapprovedAction => to_text_span("unapproved_action"),
        DecisionCause::OnUnknown => to_text_span("on_unknown"),
        DecisionCause::Default => to_text_span("default"),
        DecisionCause::NoObjection => to_text_span("no objection"),
    }
}

fn describe_fallback_reason(reason: FallbackReason) -> &'static str {
    match reason {
        FallbackReason::IdentityChanged => "the server's identity has changed",
        FallbackReason::DigestChanged => "the digest is not the approved one",
        FallbackReason::NotApproved => "no digest is approved",
        FallbackReason::NoAgent => "the agent is not known",
        FallbackReason::NoToolName => "the tool has no name",
        FallbackReason::BlockingFinding => "the tool has a blocking finding that was not accepted",
    }
}
