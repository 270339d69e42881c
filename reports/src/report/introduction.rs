//! The introduction, which summarizes the results.

use census_analysis::Proportion;
use census_analysis::census::Census;

use crate::document::{Block, Document, Item, Line, Span, to_text_span};
use crate::numbers::{
    format_count_with_noun, format_interval, format_percent, format_rate_with_noun, format_thousands,
};

pub(super) fn add_partial_notice(document: &mut Document, census: &Census) {
    if !census.provenance.partial.is_empty() {
        let reasons = census.provenance.partial.join("; ");
        let text = format!(" It does not cover the whole registry: {reasons}.");
        document
            .blocks
            .push(Block::Notice([Span::Strong("This is a partial crawl.".into()), to_text_span(text)].into()));
    }
}

pub(super) fn add_sections(document: &mut Document, census: &Census) {
    add_partial_notice(document, census);
    document.add_paragraph(
        "A Model Context Protocol (MCP) server describes its tools in text that a language model reads. This report \
         counts those definitions, and how often the rules of a scanner match them. A match is a pattern in text, not \
         evidence that a server is malicious or that its operator did anything wrong.",
    );
    let sentences = [summarize_coverage(census)]
        .into_iter()
        .chain(summarize_concentration(census))
        .chain(summarize_verdicts(census))
        .chain(summarize_drift(census));
    document.add_list(sentences.map(|sentence| Item::from(Line::from(sentence))).collect());
}

fn format_server_rate(census: &Census, servers: Proportion, noun: &str) -> String {
    match servers.to_fraction().filter(|_| census.provenance.is_sample()) {
        Some(fraction) => {
            let [count, total] = [servers.count, servers.total].map(format_thousands);
            format!(
                "{count} of {total} {noun} ({}; 95% interval {})",
                format_percent(fraction),
                format_interval(servers)
            )
        }
        None => format_rate_with_noun(servers, noun),
    }
}

fn summarize_coverage(census: &Census) -> String {
    let funnel = &census.funnel;
    let (tools, median) =
        (format_count_with_noun(funnel.tools, "tool"), format_thousands(census.tools_per_server.median));
    let answered = format_server_rate(census, funnel.answered.servers, "servers");
    format!("{answered} answered with a whole tool list: {tools} in all, and a median of {median} a server.")
}

fn summarize_concentration(census: &Census) -> Option<String> {
    let operators = format_count_with_noun(census.operators.with_one_server.total, "operator");
    let largest = census.operators.largest.first().filter(|largest| largest.servers.count > 1)?;
    Some(format!(
        "They belong to {operators}, and the largest runs {}.",
        format_rate_with_noun(largest.servers, "servers")
    ))
}

fn summarize_verdicts(census: &Census) -> impl Iterator<Item = String> {
    census.scores.rulesets.iter().zip(&census.verdicts).enumerate().map(|(source_index, (stats, verdicts))| {
        let servers = format_server_rate(census, verdicts.blocked.servers, "servers that answered");
        let operators = format_rate_with_noun(verdicts.blocked.operators, "operators");
        let mut text = format!("Ruleset {} would block {servers}, run by {operators}.", stats.id.label());
        if let Some(precision) =
            stats.labels.as_ref().map(|labels| labels.servers.compute_precision()).filter(|rate| rate.total > 0)
        {
            text += &format!(" Labels substantiate {}.", format_rate_with_noun(precision, "blocks that they decide"));
        }
        if let Some(detection) = &census.detection {
            text += &match detection[source_index].blocked.to_exact() {
                Some(blocked) => format!(" It blocks {}.", format_rate_with_noun(blocked, "known attacks")),
                None => {
                    format!(
                        " Attacks blocked: {}.",
                        crate::numbers::Number::UnknownRate(detection[source_index].blocked)
                    )
                }
            };
        }
        text
    })
}

fn summarize_drift(census: &Census) -> Option<String> {
    let drift = census.drift.as_ref()?;
    let changed = format_rate_with_noun(
        Proportion { count: drift.redefined, total: drift.compared },
        "servers that answered both times",
    );
    Some(format!("Since the earlier corpus, {changed} changed their tools or instructions."))
}
