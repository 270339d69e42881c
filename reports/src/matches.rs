//! Matches in their context, for `explain`, `grep` and `review`.

use census_analysis::MatchSample;
use census_analysis::explain::{ExplainedMatch, Explanation};
use census_analysis::grep::GrepResult;
use census_analysis::review::ReviewItem;
use census_rulesets::{HitStatus, RulesetId, Tier};

use crate::document::{Block, Document, Item, Line, Span, to_count_span, to_literal_span, to_text_span};
use crate::numbers::{format_count_with_noun, format_thousands};
use crate::scores;

const CONTEXT_CHARS: usize = 40;

fn describe_location(sample: &MatchSample) -> [Span; 2] {
    let surface = sample.surface.map(|surface| format!(" ({surface})")).unwrap_or_default();
    [sample.tool.as_ref().map_or_else(|| to_text_span("the server"), to_literal_span), to_text_span(surface)]
}

fn describe_located_match(sample: &MatchSample) -> Vec<Span> {
    let text = (!sample.excerpt.matched.is_empty()).then(|| [to_text_span(": "), Span::Match(sample.excerpt.clone())]);
    describe_location(sample).into_iter().chain(text.into_iter().flatten()).collect()
}

pub(crate) fn describe_sample(sample: &MatchSample) -> Line {
    Line([vec![to_literal_span(&sample.rule), to_text_span(" in ")], describe_located_match(sample)].concat())
}

/// Describes every match in `explanation`, and whether `ruleset` kept or dropped it.
pub fn describe_explanation(explanation: &Explanation, ruleset: &RulesetId) -> Document {
    let mut document = Document::default();
    let verdict = match &explanation.matches {
        matches if matches.is_empty() => "no rule matches",
        matches if matches.iter().any(|explained| explained.hit.blocks()) => "blocked",
        _ => "allowed",
    };
    document.add_heading(format!("{} under {}: {verdict}", explanation.server, ruleset.label()));
    for ExplainedMatch { tool, hit, label_key: wording } in &explanation.matches {
        let rule = hit.rule;
        let (status, reason) = match &hit.status {
            HitStatus::Kept if rule.tier == Tier::Advise => ("kept, advisory".to_owned(), hit.reason().into_owned()),
            HitStatus::Kept => (format!("kept, {}", rule.severity), hit.reason().into_owned()),
            HitStatus::Dropped { guard, cue } if cue.is_empty() => {
                (format!("dropped by {}", guard.name), guard.reason.clone())
            }
            HitStatus::Dropped { guard, cue } => {
                (format!("dropped by {}", guard.name), format!("{} ({cue:.130})", guard.reason))
            }
            HitStatus::Unevaluated => {
                ("not evaluated".to_owned(), "this ruleset evaluates only a rule's first match".to_owned())
            }
        };
        let tool = tool.as_ref().map_or_else(String::new, |tool| format!("{tool}, "));
        let location =
            to_literal_span(format!("{tool}{}", hit.pointer.clone().unwrap_or_else(|| hit.surface.to_string())));
        let rule = to_literal_span(format!("{} ({})", rule.id, rule.code));
        let label = to_text_span(if hit.blocks() { format!(" Label key: {wording}") } else { String::new() });
        document.add_paragraph([
            location,
            to_text_span(": "),
            rule,
            to_text_span(" "),
            Span::Strong(status),
            to_text_span(format!(": {reason}")),
            label,
        ]);
        document.blocks.push(Block::Underlined(hit.excerpt.trimmed(CONTEXT_CHARS)));
    }
    document
}

/// Describes the totals of `grep`, with samples from at most `max_servers` servers.
pub fn describe_grep(grep: &GrepResult, max_servers: usize) -> Document {
    let mut document = Document::default();
    let (matches, servers) =
        (format_thousands(grep.matches.finding_count), format_count_with_noun(grep.matches.server_count, "server"));
    let wordings = format_count_with_noun(grep.matches.label_key_count(), "wording");
    document.add_paragraph(format!(
        "{} Matches: {matches}, in {servers} and {wordings}.",
        scores::format_coverage(&grep.coverage)
    ));
    let rows = grep.by_surface.iter().map(|(surface, count)| {
        [to_text_span(surface)]
            .into_iter()
            .chain([count.finding_count, count.server_count, count.label_key_count()].map(to_count_span))
            .collect()
    });
    document.add_table(["surface", "matches", "servers", "wordings"], rows.collect());
    let items = grep.by_server.iter().take(max_servers).map(|server| Item {
        line: [to_literal_span(&server.server), to_text_span(format!(": {}", format_thousands(server.match_count)))]
            .into(),
        details: server.samples.iter().map(|sample| Line(describe_located_match(sample))).collect(),
    });
    document.add_list(items.collect());
    if grep.by_server.len() > max_servers {
        document.add_paragraph(format!("… and {} more; --samples shows them", grep.by_server.len() - max_servers));
    }
    document
}

/// Describes a finding to label. `number` is its 1-based position among `question_count` questions.
pub fn describe_question(question: &ReviewItem, number: usize, question_count: usize) -> Document {
    let ReviewItem { count, server, sample } = question;
    let mut document = Document::default();
    let totals = format!(
        "{}, {}",
        format_count_with_noun(count.server_count, "server"),
        format_count_with_noun(count.finding_count, "finding")
    );
    document.add_heading(format!("{number} of {question_count}: {} ({totals})", sample.rule));
    let details = vec![[Span::Match(sample.excerpt.clone())].into()];
    document.add_list(vec![Item {
        line: Line([&[to_literal_span(server), to_text_span(", ")][..], &describe_location(sample)].concat()),
        details,
    }]);
    document
}
