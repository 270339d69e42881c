//! The sections that list individual servers with `--name-servers`, and only counts otherwise.

use std::collections::BTreeSet;

use census_analysis::census::{Census, FlaggedServer, ServerDetails};

use crate::document::{Document, Span, to_literal_span, to_text_span};
use crate::drift;
use crate::html::FindingRow;
use crate::numbers::{format_count_with_noun, format_rate_with_noun};

pub(super) fn add_sections(document: &mut Document, census: &Census) {
    if let Some(details) = &census.server_details {
        add_blocked_servers(document, census, details);
    }
    add_lookalikes(document, census);
    if let Some(summary) = &census.drift {
        document.add_heading("Drift");
        drift::add_summary(document, summary);
        document.name_new_tables("drift");
    }
    if let Some(changes) = census.server_details.as_ref().and_then(|details| details.drift.as_ref()) {
        document.add_paragraph([
            to_text_span("Long lists below are cut. "),
            to_literal_span("mcp-census drift --format jsonl"),
            to_text_span(" gives every change."),
        ]);
        drift::add_changes(document, changes);
    }
}

fn get_ruleset_label(census: &Census, source_index: usize) -> String {
    census.scores.rulesets[source_index].id.label()
}

fn add_blocked_servers(document: &mut Document, census: &Census, details: &ServerDetails) {
    let create_row = |server: &FlaggedServer, source_index: usize| {
        let blocking = server.findings.iter().filter(|finding| finding.ruleset_index == source_index && finding.blocks);
        let rules = Vec::from_iter(blocking.map(|finding| finding.rule.as_str()).collect::<BTreeSet<_>>());
        let cells = [
            &server.name,
            server.url.as_deref().unwrap_or(""),
            &get_ruleset_label(census, source_index),
            &rules.join(", "),
        ];
        (!rules.is_empty()).then(|| cells.map(|text| Span::Identifier(text.to_owned())).to_vec())
    };
    let source_indices = 0..census.verdicts.len();
    let rows: Vec<_> = details
        .flagged
        .iter()
        .flat_map(|server| source_indices.clone().filter_map(move |source_index| create_row(server, source_index)))
        .collect();
    if !rows.is_empty() {
        document.add_heading("Servers with a blocking finding");
        document
            .add_paragraph("A rule matched their text. Read each match in its context before drawing any conclusion.");
    }
    document.add_table(["server", "URL", "ruleset", "rules"], rows);
    document.name_new_tables("servers-with-a-blocking-finding");
    let omitted_count: u64 = details.flagged.iter().map(|server| server.omitted_finding_count).sum();
    if omitted_count > 0 {
        document.add_paragraph([
            to_text_span(format!(
                "The table of findings omits {} of servers that have very many. ",
                format_count_with_noun(omitted_count, "finding")
            )),
            to_literal_span("mcp-census export --format csv --table findings"),
            to_text_span(" gives them all."),
        ]);
    }
}

fn add_lookalikes(document: &mut Document, census: &Census) {
    document.add_heading("Look-alike names");
    document.add_paragraph(format!(
        "{} look like one in another namespace, in {}{}: they are one edit apart, or equal once confusable \
         characters such as 0 and o are folded. Names under 6 characters are not compared. Likeness does not show intent.",
        format_rate_with_noun(census.lookalikes.names, "names"),
        if census.lookalikes.is_lower_bound { "at least " } else { "" },
        format_count_with_noun(census.lookalikes.pairs, "pair")
    ));
    if census.server_details.as_ref().is_some_and(|details| (details.lookalikes.len() as u64) < census.lookalikes.pairs)
    {
        document.add_paragraph("A name with many look-alikes is listed with only some of them.");
    }
    let pairs = census.server_details.iter().flat_map(|details| &details.lookalikes);
    let rows = pairs.map(|(similarity, [first_name, second_name])| {
        vec![Span::Identifier(first_name.clone()), Span::Identifier(second_name.clone()), to_text_span(similarity)]
    });
    document.add_table(["name", "looks like", "likeness"], rows.collect());
    document.name_new_tables("look-alike-names");
}

/// Returns the findings, blocking ones first, or `None` if `census` does not name servers.
pub(super) fn collect_findings(census: &Census) -> Option<Vec<FindingRow>> {
    let flagged = census.server_details.as_ref()?.flagged.iter();
    let mut findings: Vec<_> =
        flagged.flat_map(|server| server.findings.iter().map(move |finding| (server, finding))).collect();
    findings.sort_by_key(|(_, finding)| !finding.blocks);
    let rows = findings.into_iter().map(|(server, finding)| FindingRow {
        ruleset: get_ruleset_label(census, finding.ruleset_index),
        server: server.name.clone(),
        tool: finding.tool.clone().unwrap_or_default(),
        rule: finding.rule.clone(),
        severity: finding.severity,
        advisory: finding.is_advisory,
        surface: finding.surface.map(|surface| surface.to_string()).unwrap_or_default(),
        excerpt: finding.excerpt.clone(),
    });
    Some(rows.collect())
}

pub(super) fn add_findings_table(document: &mut Document, findings: &[FindingRow]) {
    if !findings.is_empty() {
        document.add_heading("Findings");
    }
    let rows = findings.iter().map(|row| {
        let names = [&row.ruleset, &row.server, &row.tool, &row.rule].map(|text| Span::Identifier(text.clone()));
        let kinds = [
            to_text_span(row.severity),
            to_text_span(if row.advisory { "advise" } else { "block" }),
            to_text_span(&row.surface),
        ];
        names.into_iter().chain(kinds).chain([Span::Match(row.excerpt.clone())]).collect()
    });
    document.add_table(["ruleset", "server", "tool", "rule", "severity", "tier", "surface", "match"], rows.collect());
    document.name_new_tables("findings");
}
