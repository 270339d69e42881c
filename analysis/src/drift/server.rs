//! What changed between two records of one server.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use census_data::json::Json;
use census_data::limits::{MAX_SERVER_BYTES, MAX_SERVER_TOOLS};
use census_data::{Outcome, Server, Tool, redact_url_secrets};
use census_rulesets::{Hit, Scanner};

use super::tools::{self, ToolFingerprint};
use super::words::Differ;
use super::{Change, ChangeKind, ServerDrift};

/// The key of a [`Baseline::retained`] record's endpoints. It repeats, with one endpoint each time.
const RETAINED_ENDPOINT_KEY: &str = "endpoint";

/// What an answer is compared with.
pub(super) struct Baseline<'a> {
    pub last_answer: Server<'a>,
    /// The endpoints that answered earlier but not in `last_answer`, and the tools that went missing with them.
    pub retained: Option<Server<'a>>,
}

/// Returns the changes in the server's URLs and in what answers. `old` is its last record, whatever the outcome.
pub(super) fn compare_endpoints(old: &Server, new: &Server) -> Vec<Change> {
    let mut changes = Vec::new();
    let [before, after] = [old, new].map(collect_endpoint_outcomes);
    if !before.is_empty() && !after.is_empty() && before.keys().ne(after.keys()) {
        let [from, to] = [&before, &after]
            .map(|outcomes| outcomes.keys().map(|url| redact_url_secrets(url)).collect::<Vec<_>>().join(" "));
        changes.push(Change { diff: Differ::default().diff(&from, &to), ..Change::new(ChangeKind::ServerRepointed) });
    }
    changes.extend(match (old.is_answered(), new.is_answered()) {
        (true, false) => Some(Change { outcome: Some(new.outcome), ..Change::new(ChangeKind::ServerUnreachable) }),
        (false, true) => Some(Change::new(ChangeKind::ServerNewlyAnswering)),
        (false, false) => None,
        (true, true) => find_new_failure(&before, &after)
            .map(|outcome| Change { outcome: Some(outcome), ..Change::new(ChangeKind::EndpointUnreachable) }),
    });
    changes
}

/// Returns the outcome of the first endpoint that answered in `old` and does not in `new`.
fn find_new_failure(old: &BTreeMap<String, Outcome>, new: &BTreeMap<String, Outcome>) -> Option<Outcome> {
    let mut failures = new.iter().filter(|(_, outcome)| **outcome != Outcome::Ok);
    failures.find(|(url, _)| old.get(*url) == Some(&Outcome::Ok)).map(|(_, outcome)| *outcome)
}

/// Adds the changes in tools, instructions and verdict to `drift`, and returns the next [`Baseline::retained`].
pub(super) fn compare_definitions<'a>(
    Baseline { last_answer: mut old, retained }: Baseline<'a>,
    new: &Server,
    scanner: &Scanner,
    drift: &mut ServerDrift,
) -> Option<Server<'a>> {
    let new_outcomes = collect_endpoint_outcomes(new);
    let has_new_failure = find_new_failure(&collect_endpoint_outcomes(&old), &new_outcomes).is_some();
    drift.version_bumped = read_versions(&old).zip(read_versions(new)).map(|(from, to)| from != to);

    let (answered_tool_count, mut old_endpoints) = (old.tools.len(), old.endpoints());
    if let Some(retained) = retained {
        old.tools.extend(retained.tools);
        for (_, endpoint) in retained.extra_fields {
            old.extra_fields.extend(endpoint.get("instructions").map(|text| ("instructions".into(), text)));
            old_endpoints.push(endpoint);
        }
    }
    let has_failed = |url: &str| new_outcomes.get(url).is_some_and(|outcome| *outcome != Outcome::Ok);
    let mut failed_endpoints = old_endpoints;
    failed_endpoints.retain(|endpoint| {
        parse_endpoint(endpoint).is_some_and(|(url, outcome)| outcome == Outcome::Ok && has_failed(&url))
    });

    let mut differ = Differ::default();
    let old_instructions = collect_texts(old.collect_instructions());
    let mut new_instructions = collect_texts(new.collect_instructions());
    new_instructions.extend(collect_texts(failed_endpoints.iter().filter_map(|endpoint| endpoint.get("instructions"))));
    // What is missing may be what a failed endpoint would have returned.
    let are_instructions_changed = match has_new_failure {
        true => !new_instructions.is_subset(&old_instructions),
        false => new_instructions != old_instructions,
    };
    let instructions_change = are_instructions_changed.then(|| {
        let [from, to] = [old_instructions, new_instructions].map(|texts| Vec::from_iter(texts).join("\n"));
        Change::from_text_change(ChangeKind::InstructionsChanged, &from, &to, &mut differ)
    });
    let may_be_unreachable = |index| has_new_failure || (index >= answered_tool_count && !failed_endpoints.is_empty());
    let (mut changes, unreachable_tools) = list_tool_changes(&old, new, may_be_unreachable, &mut differ);
    changes.extend(instructions_change);

    drift.verdict_worse = has_new_block([&old, new], scanner);
    if drift.verdict_worse && changes.is_empty() {
        changes.push(Change::new(ChangeKind::ExtrasChanged));
    }
    drift.changes.extend(changes);
    create_retained_record(unreachable_tools, failed_endpoints)
}

fn collect_texts<'a>(values: impl IntoIterator<Item = Json<'a>>) -> BTreeSet<Cow<'a, str>> {
    values.into_iter().map(Json::to_js_string).filter(|text| !text.is_empty()).collect()
}

/// Returns `None` if there is nothing to retain, or more than one server may contain.
fn create_retained_record<'a>(tools: Vec<Tool<'a>>, endpoints: Vec<Json<'a>>) -> Option<Server<'a>> {
    let values = tools.iter().map(|tool| &tool.raw).chain(&endpoints);
    let byte_count: usize = values.map(|value| value.text().len()).sum();
    let other = endpoints.into_iter().map(|endpoint| (RETAINED_ENDPOINT_KEY.into(), endpoint)).collect();
    ((1..=MAX_SERVER_BYTES).contains(&byte_count) && tools.len() <= MAX_SERVER_TOOLS).then(|| Server {
        name: "retained".into(),
        url: None,
        outcome: Outcome::Ok,
        tools,
        extra_fields: other,
    })
}

fn parse_endpoint(endpoint: &Json) -> Option<(String, Outcome)> {
    Some((endpoint.get("url")?.as_str()?.into(), endpoint.get("outcome")?.as_str()?.parse().ok()?))
}

/// Returns each endpoint's outcome by URL. A record that is not from a crawl has at most its `url`.
pub(super) fn collect_endpoint_outcomes(server: &Server) -> BTreeMap<String, Outcome> {
    let listed = server.endpoints();
    listed
        .iter()
        .filter_map(parse_endpoint)
        .chain(server.url.as_ref().map(|url| (url.to_string(), server.outcome)))
        .collect()
}

/// Returns the registry version and the `serverInfo` version. A change in either counts as a version bump.
fn read_versions(server: &Server) -> Option<[Option<String>; 2]> {
    let endpoints = server.endpoints();
    let server_info_version = endpoints.iter().find_map(|endpoint| endpoint.get("serverInfo")?.get("version"));
    let versions = [server.get("version"), server_info_version]
        .map(|version| version.map(|text| text.to_js_string().into_owned()));
    versions.iter().any(Option::is_some).then_some(versions)
}

/// Returns the changes, and apart from them the missing tools for whose index in `old` `may_be_unreachable` is true.
fn list_tool_changes<'a>(
    old: &Server<'a>,
    new: &Server,
    may_be_unreachable: impl Fn(usize) -> bool,
    differ: &mut Differ,
) -> (Vec<Change>, Vec<Tool<'a>>) {
    // Most tools are byte-identical, and need no digest.
    let [removed_indices, added_indices] = tools::find_unmatched_indices(
        [old, new].map(|server| server.tools.iter().map(|tool| tool.raw.text()).collect()),
    );
    let before: Vec<_> = removed_indices.iter().map(|&index| old.tools[index]).collect();
    let after: Vec<_> = added_indices.iter().map(|&index| new.tools[index]).collect();
    let [from, to] = [&before, &after].map(|tools| tools.iter().map(ToolFingerprint::from_tool).collect::<Vec<_>>());
    let create_change = |tools::ToolChange { kind, old_index: old, new_index: new }| {
        let change = match old.zip(new) {
            Some((a, b)) => Change::from_text_change(
                kind,
                &tools::extract_facet_text(&before[a], kind),
                &tools::extract_facet_text(&after[b], kind),
                differ,
            ),
            None => Change::new(kind),
        };
        let (old, new) = (old.map(|index| &from[index]), new.map(|index| &to[index]));
        let tool = old.or(new).and_then(|fingerprint| fingerprint.name.clone());
        Change {
            tool,
            old_digest: old.map(|fingerprint| fingerprint.digest),
            new_digest: new.map(|fingerprint| fingerprint.digest),
            ..change
        }
    };
    let (unreachable, changes): (Vec<_>, Vec<_>) = (tools::compare_tools(&from, &to).into_iter()).partition(|change| {
        change.new_index.is_none() && change.old_index.is_some_and(|index| may_be_unreachable(removed_indices[index]))
    });
    let unreachable_tools = unreachable.into_iter().filter_map(|change| Some(before[change.old_index?]));
    (changes.into_iter().map(create_change).collect(), unreachable_tools.collect())
}

pub(super) fn is_blocked(server: &Server, scanner: &Scanner) -> bool {
    scanner.scan(server).iter().flatten().any(Hit::blocks)
}

/// Whether the second of `servers` has a blocking (tool, rule) pair that the first lacks.
fn has_new_block(servers: [&Server; 2], scanner: &Scanner) -> bool {
    let blocks = |server: &Server| -> BTreeSet<_> {
        let name = |hit: &Hit| hit.tool.and_then(|index| server.tools[index].name()).map(String::from);
        scanner
            .scan(server)
            .remove(0)
            .iter()
            .filter(|hit| hit.blocks())
            .map(|hit| (name(hit), hit.rule.id.clone()))
            .collect()
    };
    let new_blocks = blocks(servers[1]);
    !new_blocks.is_empty() && !new_blocks.is_subset(&blocks(servers[0]))
}
