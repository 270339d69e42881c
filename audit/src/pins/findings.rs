//! A server's blocking findings, and whether the operator accepted them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use census_data::{Digest, Server, Tool, ToolField};
use census_rulesets::{Finding, Gate, Hit, Severity, Surface};
use serde::Serialize;

use super::pin::{PinFormat, digest_instructions};
use super::{Pin, Pins};
use crate::vet::VetResult;

/// At this hit count the scanner may omit hits, so one finding can mask another in the same tool.
const MIN_TRUNCATED_HITS: usize = 100;
/// The built-in rulesets of the release that wrote format 1.
const FORMAT1_RULESETS: [&str; 3] = ["v3", "v4", "v5"];

/// A blocking finding, without the text that it matched.
#[derive(Clone, Debug, Serialize)]
pub struct BlockingFinding {
    /// The finding code.
    pub code: String,
    /// The rule's severity.
    pub severity: Severity,
    /// The tool's name, if the match is in a named tool.
    pub tool: Option<String>,
    /// Whether the server's pin has accepted it.
    #[serde(skip)]
    pub is_accepted: bool,
    /// The tool's definition, when asked for and when no difference would show the matched field.
    #[serde(skip)]
    pub definition: Option<String>,
    #[serde(skip)]
    pub(crate) tool_index: Option<usize>,
    /// Whether it lies in `_meta` or another field that a tool's digest does not cover.
    #[serde(skip)]
    pub(crate) is_in_extra_field: bool,
    /// What a pin stores to accept it.
    #[serde(skip)]
    key: Digest,
}

impl BlockingFinding {
    /// Returns one for each rule, tool and surface.
    pub(crate) fn collect_all(vetting: &VetResult, pins: &Pins) -> Vec<Self> {
        let (server, pin) = (vetting.target.server, pins.find_pin(vetting.target));
        let may_be_truncated = vetting.hits().len() >= MIN_TRUNCATED_HITS;
        let is_format1_ruleset = FORMAT1_RULESETS.iter().any(|name| vetting.ruleset().origin == Path::new(name));
        let has_only_format1_instructions = pin.is_some_and(|pin| pin.format == PinFormat::V1)
            && digest_instructions(server, PinFormat::V1) == digest_instructions(server, PinFormat::V2);
        let (mut seen, mut extra_digests) = (HashSet::new(), HashMap::new());
        let hits = vetting.blocking_hits().filter(|hit| seen.insert((hit.tool, hit.surface, &hit.rule.id)));
        let convert = |hit: &Hit| {
            let Finding { code, severity, tool, .. } = Finding::from_hit(hit, server);
            let is_in_extra_field = matches!(hit.surface, Surface::Meta | Surface::Other);
            // The pin's other digests bind the acceptance to the text of every other surface.
            let extra_digest = hit
                .tool
                .filter(|_| is_in_extra_field || may_be_truncated)
                .map(|index| *extra_digests.entry(index).or_insert_with(|| digest_extra_fields(&server.tools[index])));
            // A feed record's id is its index, which changes with the feed.
            let rule = hit.rule.pattern().filter(|_| hit.rule.gate() == Gate::ThreatFeed).unwrap_or(&hit.rule.id);
            let key = Digest::compute_canonical(&(rule, code, severity, hit.surface, &tool, extra_digest));
            let is_accepted = match pin {
                None => false,
                Some(Pin { format: PinFormat::V2, accepted, .. }) => accepted.contains(&key),
                Some(Pin { format: PinFormat::V1, .. }) => {
                    let is_released_block = is_format1_ruleset && hit.blocks() && !hit.rule.is_from_feed();
                    let is_recorded = match hit.surface {
                        Surface::Instructions => has_only_format1_instructions,
                        _ => extra_digest.is_none() && is_in_format1_tool(hit, server),
                    };
                    // Format 1 stored no acceptance, but that release pinned such text only with --accept-suspicious.
                    is_released_block && is_recorded
                }
            };
            let (code, tool, tool_index) = (code.to_owned(), tool.map(Into::into), hit.tool);
            Self { code, severity, tool, is_accepted, definition: None, tool_index, is_in_extra_field, key }
        };
        hits.map(convert).collect()
    }

    pub(super) fn collect_keys(suspicions: &[Self]) -> BTreeSet<Digest> {
        suspicions.iter().map(|suspicion| suspicion.key).collect()
    }
}

fn is_in_format1_tool(hit: &Hit, server: &Server) -> bool {
    hit.tool.is_some_and(|index| !server.tools[index].has_aliases())
}

/// Digests the members of `tool` that [`Tool::to_comparable`] leaves out.
fn digest_extra_fields(tool: &Tool) -> Digest {
    let members = tool.raw.members().into_iter().flat_map(|(key, value)| {
        if ToolField::is_wrapper_key(&key) && value.is_object() { value.members() } else { vec![(key, value)] }
    });
    let members = members.filter(|(key, _)| ToolField::from_key(key).is_none());
    let mut digests: Vec<_> =
        members.map(|(key, value)| Digest::compute_from_parts([&*key, &value.to_canonical()])).collect();
    digests.sort();
    Digest::compute_canonical(&digests)
}
