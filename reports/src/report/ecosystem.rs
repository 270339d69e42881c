//! The ruleset-independent sections, which describe the servers and their tools.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;

use census_analysis::Proportion;
use census_analysis::census::{Census, Concentration, HistogramBucket, OwnerStats, Share, SizeDistribution, Usage};
use census_data::Outcome;

use super::shares::{self, SERIES, add_chart, create_bar, to_rate_span};
use crate::document::{Document, Span, to_count_span, to_literal_span, to_text_span};
use crate::numbers::{format_count_with_noun, format_rate_with_noun, format_thousands};

pub(super) fn add_sections(document: &mut Document, census: &Census) {
    add_funnel(document, census);
    document.name_new_tables("from-entries-to-tools");
    add_outcomes(document, census);
    document.name_new_tables("outcomes");
    add_protocol_breakdown(document, census, "Transports", "transport", &census.transports);
    document.name_new_tables("transports");
    add_protocol_breakdown(document, census, "Protocol revisions", "revision", &census.revisions);
    document.name_new_tables("protocol-revisions");
    add_concentration(document, "operator", &census.operators);
    document.name_new_tables("concentration-by-operator");
    if let Some(namespaces) = &census.namespaces {
        add_concentration(document, "namespace", namespaces);
        document.name_new_tables("concentration-by-namespace");
    }
    add_size_distribution(document, census, "Tools per server", "tool", &census.tools_per_server);
    document.name_new_tables("tools-per-server");
    add_size_distribution(document, census, "Bytes per server", "byte", &census.bytes_per_server);
    document.name_new_tables("bytes-per-server");
    add_features(document, census);
    document.name_new_tables("annotations-and-output-schemas");
    add_defects(document, census);
    document.name_new_tables("malformed-definitions");
}

fn add_funnel(document: &mut Document, census: &Census) {
    let funnel = &census.funnel;
    let Share { servers, operators } = funnel.answered;
    document.add_heading("From entries to tools");
    document.add_paragraph(
        "A server is a registry entry with at least one remote endpoint. Its operator is the registrable domain of its \
         URL, or the namespace of its name when it has no URL. An operator counts toward a rate when any of its \
         servers does.",
    );
    let entries = funnel.entries.map(|entries| ("registry entries", entries, None));
    let stages: Vec<_> = (entries.into_iter())
        .chain([
            ("servers", servers.total, Some(operators.total)),
            ("endpoints", funnel.endpoints, None),
            ("servers that answered", servers.count, Some(operators.count)),
            ("servers with a tool", funnel.with_tools.servers.count, Some(funnel.with_tools.operators.count)),
        ])
        .collect();
    if stages.iter().any(|&(_, count, _)| count != servers.total) {
        let bars = stages.iter().map(|&(stage, count, _)| (stage.to_owned(), vec![count])).collect();
        add_chart(document, "What is left at each stage", &["count"], bars);
    }
    let rows = stages.into_iter().chain([("tools", funnel.tools, None)]);
    let rows = rows.map(|(stage, count, operators)| {
        vec![to_text_span(stage), to_count_span(count), operators.map_or(to_text_span(""), to_count_span)]
    });
    document.add_table(["stage", "count", "operators"], rows.collect());
}

fn describe_outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Ok => "gave its whole tool list",
        Outcome::AuthRequired => "asked for a sign-in",
        Outcome::PaymentRequired => "asked for payment",
        Outcome::NotFound => "has nothing at its URL",
        Outcome::RateLimited => "asked us to slow down",
        Outcome::HttpError => "gave another HTTP error",
        Outcome::NotMcp => "does not speak MCP",
        Outcome::ProtocolError => "gave an error or a broken reply",
        Outcome::Incomplete => "began a list and did not end it",
        Outcome::TooLarge => "sent more than the cap",
        Outcome::Timeout => "did not answer in time",
        Outcome::Dns => "its name does not resolve",
        Outcome::Tls => "failed the TLS handshake",
        Outcome::Connect => "refused or broke the connection",
        Outcome::RefusedAddress => "not asked: a disallowed address",
        Outcome::OptedOut => "not asked: opted out",
        Outcome::TemplatedUrl => "not asked: its URL has a blank",
    }
}

fn add_outcomes(document: &mut Document, census: &Census) {
    let Share { servers, operators } = census.funnel.answered;
    let zero_share =
        Share { servers: Proportion { count: 0, ..servers }, operators: Proportion { count: 0, ..operators } };
    let get_share = |outcome| census.outcomes.get(outcome).copied().unwrap_or(zero_share);
    let mut outcomes: Vec<_> =
        census.endpoint_outcomes.iter().map(|(outcome, count)| (*outcome, *count, get_share(outcome))).collect();
    outcomes.sort_by_key(|&(outcome, _, share)| (outcome != Outcome::Ok, Reverse(share.servers.count)));
    document.add_heading("Outcomes");
    document.add_paragraph(
        "Each endpoint has one outcome. A server answered if any of its endpoints did, and otherwise takes the outcome \
         of its first. All later rates are out of the servers that answered: the others are unknown, not clean.",
    );
    if outcomes.len() > 1 {
        let bars = outcomes.iter().map(|&(outcome, _, share)| create_bar(outcome, share)).collect();
        add_chart(document, "Servers by outcome", &SERIES, bars);
    }
    let rows = outcomes.into_iter().map(|(outcome, count, share)| {
        (
            vec![
                to_literal_span(outcome),
                to_text_span(describe_outcome(outcome)),
                to_rate_span(Proportion { count, total: census.funnel.endpoints }),
            ],
            share,
        )
    });
    shares::add_table(document, census, &["outcome", "meaning", "endpoints"], rows);
}

fn add_protocol_breakdown(
    document: &mut Document,
    census: &Census,
    title: &str,
    column: &str,
    shares_by_key: &BTreeMap<impl Display, Share>,
) {
    if !shares_by_key.is_empty() {
        document.add_heading(title);
        document.add_paragraph(format!("The {column} that each server spoke on its first endpoint that answered."));
        shares::add_table(
            document,
            census,
            &[column],
            shares_by_key.iter().map(|(key, share)| (vec![to_text_span(key)], *share)),
        );
    }
}

fn add_concentration(document: &mut Document, unit: &str, concentration: &Concentration) {
    let Concentration { with_one_server, largest } = concentration;
    document.add_heading(format!("Concentration by {unit}"));
    let single_server_text =
        format!("{} have just one server that answered.", format_rate_with_noun(*with_one_server, &format!("{unit}s")));
    if with_one_server.count == with_one_server.total {
        return document.add_paragraph(single_server_text);
    }
    let is_named = largest.iter().any(|owner| owner.name.is_some());
    let redaction_note = if is_named { "" } else { ", with their names withheld" };
    document.add_paragraph(format!("{single_server_text} These are the largest{redaction_note}."));
    let iter_ranked = || (1..).zip(largest);
    let to_ranked_bar = |(rank, owner): (u64, &OwnerStats)| (format!("{unit} {rank}"), vec![owner.servers.count]);
    add_chart(
        document,
        &format!("Servers of the largest {unit}s"),
        &["servers"],
        iter_ranked().map(to_ranked_bar).collect(),
    );
    let rows = iter_ranked().map(|(rank, owner)| {
        let rates = [owner.servers, owner.cumulative_servers, owner.tools].map(to_rate_span);
        [to_count_span(rank)].into_iter().chain(owner.name.clone().map(Span::Identifier)).chain(rates).collect()
    });
    let columns = ["rank"].into_iter().chain(is_named.then_some(unit)).chain(["servers", "running total", "tools"]);
    document.add_table(columns, rows.collect());
}

fn add_size_distribution(document: &mut Document, census: &Census, title: &str, unit: &str, sizes: &SizeDistribution) {
    let format_band = |bucket: &HistogramBucket| match bucket.to {
        Some(to) if to == bucket.from => format_thousands(to),
        Some(to) => format!("{} to {}", format_thousands(bucket.from), format_thousands(to)),
        None => format!("{} or more", format_thousands(bucket.from)),
    };
    let [p90, p99, largest] = [sizes.p90, sizes.p99, sizes.max].map(format_thousands);
    document.add_heading(title);
    document.add_paragraph(format!(
        "The median server's tool list has {}. The 90th percentile is {p90}, the 99th {p99}, and the largest {largest}.",
        format_count_with_noun(sizes.median, unit)
    ));
    let iter_buckets = || sizes.buckets.iter().take_while(|bucket| bucket.from <= sizes.max);
    let bars = iter_buckets().map(|bucket| create_bar(format_band(bucket), bucket.share)).collect();
    add_chart(document, &format!("Servers by {unit}s in their tool list"), &SERIES, bars);
    shares::add_table(
        document,
        census,
        &[&format!("{unit}s")],
        iter_buckets().map(|bucket| (vec![to_text_span(format_band(bucket))], bucket.share)),
    );
}

fn add_features(document: &mut Document, census: &Census) {
    document.add_heading("Annotations and output schemas");
    document.add_paragraph(
        "These fields are optional. Annotations are a server's own claims about what a tool does, and nothing checks \
         them. A server counts when any of its tools does.",
    );
    add_usage_table(document, census, "field", census.features.iter());
}

fn add_defects(document: &mut Document, census: &Census) {
    let Share { servers, operators } = census.any_defect;
    document.add_heading("Malformed definitions");
    document.add_paragraph(format!(
        "{}, run by {}, have a tool that departs from what the specification requires or advises. Such tools are \
         scanned like the rest.",
        format_rate_with_noun(servers, "servers"),
        format_rate_with_noun(operators, "operators")
    ));
    add_usage_table(document, census, "defect", census.defects.iter().filter(|(_, usage)| usage.tools.count > 0));
}

fn add_usage_table<'a>(
    document: &mut Document,
    census: &Census,
    column: &str,
    rows: impl Iterator<Item = (impl Display, &'a Usage)>,
) {
    let rows = rows.map(|(key, usage)| (vec![to_text_span(key), to_rate_span(usage.tools)], usage.share));
    shares::add_table(document, census, &[column, "tools"], rows);
}
