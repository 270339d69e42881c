//! Renders configured servers and their registry statuses.

use std::collections::BTreeMap;

use census_audit::ScanVerdict;
use census_audit::inventory::{ClassifiedServer, RegistryStatus};

use crate::Document;
use crate::document::{Item, Line, Span, to_literal_span, to_text_span};
use crate::numbers::format_count_with_noun;

/// Lists `servers` with totals by status. `problem_count` is the number of unreadable files and entries.
pub fn describe_inventory(servers: &[ClassifiedServer], problem_count: usize) -> Document {
    let mut document = Document::default();
    document.add_list(servers.iter().map(describe_server).collect());
    let mut counts = BTreeMap::<RegistryStatus, usize>::new();
    servers.iter().for_each(|assessed| *counts.entry(assessed.status).or_default() += 1);
    let summary: Vec<String> = counts.iter().map(|(status, count)| format!("{count} {status}")).collect();
    let warning = if counts.contains_key(&RegistryStatus::Unknown) { " Unknown does not mean safe." } else { "" };
    document.add_paragraph(match servers {
        [] if problem_count > 0 => "No configured server could be read.".to_owned(),
        [] => "No configured server was found.".to_owned(),
        _ => format!("Servers: {}.{warning}", summary.join(", ")),
    });
    if problem_count > 0 {
        document.add_paragraph(format!(
            "The list may be incomplete: see {}.",
            format_count_with_noun(problem_count as u64, "warning")
        ));
    }
    document
}

pub(crate) fn describe_verdict(ScanVerdict { allow, outcome, ruleset, codes }: &ScanVerdict) -> Line {
    let result = match allow {
        Some(true) => "allowed".to_owned(),
        Some(false) => format!("blocked ({})", Vec::from_iter(codes.iter().map(String::as_str)).join(", ")),
        None => format!("none, since its tools were not read in full ({outcome})"),
    };
    format!("verdict under {}: {result}", ruleset.label()).into()
}

fn describe_server(assessed: &ClassifiedServer) -> Item {
    let server = &assessed.server;
    let disabled = if server.enabled { "" } else { ", disabled" };
    let location = to_text_span(format!(" ({}, {}{disabled})", server.client, server.scope));
    let mut details = vec![Line::from([to_literal_span(&server.identity)])];
    if !matches!(server.identity, census_audit::Identity::Stdio { .. }) {
        details.push([to_text_span("in "), to_literal_span(server.file.display())].into());
    }
    details
        .extend(assessed.registry_name.iter().map(|name| [to_text_span("listed as "), to_literal_span(name)].into()));
    details.extend(assessed.reasons.iter().map(|reason| reason.to_string().into()));
    details.extend(assessed.verdict.iter().map(describe_verdict));
    Item {
        line: [to_literal_span(&server.name), to_text_span(": "), Span::Strong(assessed.status.to_string()), location]
            .into(),
        details,
    }
}
