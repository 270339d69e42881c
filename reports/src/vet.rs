//! Renders the verdicts of `vet`.

use census_audit::vet::VetResult;
use census_rulesets::{Finding, Verdict};

use crate::document::{Document, Item, Line, Span, to_literal_span, to_text_span};
use crate::numbers::format_thousands;

/// Describes one server. `verdict` is that of `vetting`.
pub fn describe_server(vetting: &VetResult, verdict: &Verdict) -> Document {
    let decision = verdict.decided_by.map_or_else(|| "allowed".to_owned(), |gate| format!("blocked by {gate}"));
    let score = to_text_span(format!(", score {:.2}", verdict.score));
    let line = [to_literal_span(verdict.server), to_text_span(": "), Span::Strong(decision), score].into();
    let mut details: Vec<_> = verdict.findings.iter().map(describe_finding).collect();
    for (label, tools) in [("quarantined:", &verdict.blocked_tools), ("sensitive:", &vetting.sensitive_tools())] {
        let names = tools.iter().flat_map(|name| [to_text_span(" "), to_literal_span(name)]);
        details.extend((!tools.is_empty()).then(|| Line([to_text_span(label)].into_iter().chain(names).collect())));
    }
    let mut document = Document::default();
    document.add_list(vec![Item { line, details }]);
    document
}

fn describe_finding(finding: &Finding) -> Line {
    let level = if finding.advisory { "advisory".to_owned() } else { finding.severity.to_string() };
    let mut line = vec![to_text_span(format!("{level} {}", finding.code))];
    line.extend(finding.tool.iter().flat_map(|tool| [to_text_span(" in "), to_literal_span(tool)]));
    line.extend(finding.matched.iter().flat_map(|text| [to_text_span(" «"), to_literal_span(text), to_text_span("»")]));
    line.push(to_text_span(format!(": {}", finding.message)));
    Line(line)
}

/// Formats the totals line that follows the servers.
pub fn format_totals(allowed_count: u64, blocked_count: u64) -> String {
    format!("\n{} allowed, {} blocked.\n", format_thousands(allowed_count), format_thousands(blocked_count))
}
