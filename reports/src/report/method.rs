//! The sections on the method, its limits, and the inputs needed to recompute the report.

use census_analysis::census::{Census, CrawlSummary, Provenance};

use crate::document::{Document, Item, Line, to_literal_span, to_text_span};

pub(super) fn add_sections(document: &mut Document, census: &Census) {
    document.add_heading("Method");
    match &census.provenance {
        Provenance { crawl: Some(crawl), finalized_by: sealed_by, .. } => {
            add_crawl_description(document, crawl, sealed_by.as_deref().unwrap_or(""))
        }
        Provenance { finalized_by: sealed_by, .. } => document.add_paragraph(format!(
            "The servers come from {}, not from a crawl by this tool. It does not record how or when they were \
             collected, so the rates describe these servers only, and not the registry.",
            if sealed_by.is_some() { "an imported snapshot" } else { "a file" }
        )),
    }
    document.add_paragraph(
        "Every tool of every server that answered was scanned under each ruleset. A rule is fixed patterns or phrases, and no \
         language model took part in the scan. Sizes are of the tools' JSON without white space between tokens. \
         Each table is also a CSV file, with every row, in the tables folder beside this report.",
    );
    add_limits(document, census);
    add_inputs(document, census);
}

fn add_crawl_description(document: &mut Document, crawl: &CrawlSummary, release: &str) {
    let CrawlSummary { first_day, last_day, .. } = crawl;
    let days =
        if first_day == last_day { format!("On {first_day}") } else { format!("From {first_day} to {last_day}") };
    let source = match &crawl.registry {
        Some(url) => vec![to_text_span("the latest version of each entry in the registry at "), to_literal_span(url)],
        None => vec![to_text_span("a list of URLs")],
    };
    let start = to_text_span(format!("{days} (UTC), mcp-census {release} read "));
    let end = to_text_span(", and asked each endpoint for its tool list, without signing in. It called no tool.");
    document.add_paragraph(Line([vec![start], source, vec![end]].concat()));
    let rows = crawl.settings.iter().map(|(setting, value)| {
        vec![to_literal_span(setting), to_text_span(value.as_str().map_or_else(|| value.to_string(), str::to_owned))]
    });
    document.add_table(["crawl setting", "value"], rows.collect());
    document.name_new_tables("method");
}

fn add_limits(document: &mut Document, census: &Census) {
    let is_crawl = census.provenance.crawl.is_some();
    let limits = [
        (true, "Only definitions were read. What a tool does when called, and what it returns, is unknown."),
        (is_crawl, "Servers that run on the user's own machine, or that need a sign-in or payment, were not scanned."),
        (is_crawl, "A server may show other tools to other clients, or on another day."),
        (
            true,
            "Rules match harmless text too, and miss attacks that are worded otherwise. Allowed does not mean safe.",
        ),
        (census.inputs.labels.is_none(), "No labels were given, so the share of blocks that are right is unknown."),
        (census.detection.is_none(), "No attack set was given, so fewer blocks need not mean a better ruleset."),
        (
            true,
            "An operator is a guess from a domain or a name: a hosting platform may count as one for all its customers.",
        ),
        (
            census.provenance.is_sample(),
            "The servers are a random sample. Rates by server have 95% Wilson intervals; rates by operator and by tool \
             describe the sample only.",
        ),
        (
            !census.includes_server_names,
            "Names, URLs and quoted text are withheld, since a survey is no place for disclosure.",
        ),
    ];
    document.add_heading("Limits");
    document.add_list(
        limits.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| Item::from(Line::from(text))).collect(),
    );
}

fn add_inputs(document: &mut Document, census: &Census) {
    document.add_heading("Inputs");
    document.add_paragraph([
        to_text_span("Given these inputs, "),
        to_literal_span("mcp-census verify REPORT INPUT…"),
        to_text_span(format!(" recomputes every figure. Release {} wrote this report.", env!("CARGO_PKG_VERSION"))),
    ]);
    let rows = census.inputs.iter_by_role().map(|(role, digest)| vec![to_text_span(role), to_literal_span(digest)]);
    document.add_table(["input", "digest"], rows.collect());
    document.name_new_tables("inputs");
}
