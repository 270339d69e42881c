//! Locates a verdict's findings in its server's text, which gives them the label keys that a ruleset's hits have.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use census_data::Server;
use census_rulesets::{BUILT_IN, Hit, MatchQuery, Occurrence, Occurrences, Ruleset, Scanner, Surface, Tier};

use super::ToolIndices;
use super::line::ExternalFinding;
use crate::LabelKey;

/// Occurrences of one reported match.
const MAX_OCCURRENCES: usize = 1000;
/// The work spent on one server, in bytes searched. Findings beyond it stay unlocated.
const MAX_SEARCHED_BYTES: usize = 128 << 20;
/// The work of one occurrence, in the unit of [`MAX_SEARCHED_BYTES`].
const OCCURRENCE_COST_BYTES: usize = 2048;

static BUILT_IN_RULESETS: LazyLock<[Ruleset; BUILT_IN.len()]> =
    LazyLock::new(|| BUILT_IN.map(|(name, _)| Ruleset::load(Path::new(name)).expect("a built-in ruleset compiles")));
static BUILT_IN_SCANNER: LazyLock<Scanner> = LazyLock::new(|| Scanner::new(&*BUILT_IN_RULESETS));

/// Where a finding is.
pub(super) struct FindingLocation {
    /// The first candidate.
    pub occurrence: Occurrence,
    /// The label keys of all candidates. There are several if the verdict does not determine one occurrence.
    pub candidate_keys: Arc<[LabelKey]>,
    /// Whether the true location is certain to be a candidate.
    pub is_complete: bool,
    /// Whether all candidates are in one tool, or all in the server's own text.
    pub is_in_one_tool: bool,
}

/// Returns a location for each of `findings`, or `None` where there is none.
pub(super) fn locate_findings(
    server: &Server,
    findings: &[ExternalFinding],
    tool_indices: &ToolIndices,
) -> Vec<Option<FindingLocation>> {
    let mut locations = locate_by_built_in_rulesets(server, findings);
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, finding) in findings.iter().enumerate().filter(|(index, _)| locations[*index].is_none()) {
        if let Some(text) = &finding.matched {
            // Blocking findings sort first, so that the work limit affects them last.
            let key = (!finding.blocks, &finding.tool, text, finding.code(), &finding.rule, finding.surface);
            groups.entry((key, &finding.pointer)).or_default().push(index);
        }
    }
    let mut searched_bytes = 0;
    for (((_, tool, text, .., surface), pointer), finding_indices) in groups {
        if searched_bytes > MAX_SEARCHED_BYTES {
            break;
        }
        let scope = list_search_scope(server, tool.as_deref(), surface, tool_indices);
        let exact = MatchQuery { text, surface, pointer: pointer.as_deref(), ignores_case: false };
        let lenient = MatchQuery { text, surface: None, pointer: None, ignores_case: true };
        for query in [exact, lenient] {
            let occurrences = query.find_occurrences(server, &scope, MAX_OCCURRENCES);
            searched_bytes += count_bytes(server, &scope) + occurrences.items.len() * OCCURRENCE_COST_BYTES;
            if !occurrences.items.is_empty() {
                let assigned = assign_occurrences(occurrences, finding_indices.len());
                finding_indices.iter().zip(assigned).for_each(|(&index, location)| locations[index] = Some(location));
                break;
            }
        }
    }
    locations
}

/// Returns the indices of the tools in which a finding may be, with `None` for the server's own text.
fn list_search_scope(
    server: &Server,
    tool_name: Option<&str>,
    surface: Option<Surface>,
    tool_indices: &ToolIndices,
) -> Vec<Option<usize>> {
    if let Some(name) = tool_name {
        return tool_indices[name].iter().copied().map(Some).collect();
    }
    let all_tools = 0..server.tools.len();
    let mut indices: Vec<usize> = all_tools.clone().filter(|&index| server.tools[index].name().is_none()).collect();
    // Our own verdicts, which have a `surface`, omit `tool` only for a nameless tool or the server.
    if surface.is_none() || indices.is_empty() {
        indices = all_tools.collect();
    }
    [None].into_iter().chain(indices.into_iter().map(Some)).collect()
}

fn count_bytes(server: &Server, scope: &[Option<usize>]) -> usize {
    let count_server_bytes = || server.extra_fields.iter().map(|(_, value)| value.text().len()).sum();
    scope.iter().map(|index| index.map_or_else(count_server_bytes, |index| server.tools[index].raw.text().len())).sum()
}

/// Returns locations for `finding_count` findings that report the same match.
fn assign_occurrences(occurrences: Occurrences, finding_count: usize) -> Vec<FindingLocation> {
    let Occurrences { items, is_complete } = occurrences;
    let mut candidates: Vec<_> = items.into_iter().map(|item| (LabelKey::from_excerpt(&item.excerpt), item)).collect();
    if candidates.len() != finding_count {
        let mut seen = HashSet::new();
        candidates.retain(|(key, occurrence)| seen.insert((*key, occurrence.tool_index)));
    }
    let is_ambiguous = finding_count < candidates.len();
    let is_in_one_tool =
        !is_ambiguous || candidates.iter().all(|(_, item)| item.tool_index == candidates[0].1.tool_index);
    let all_keys: Arc<[LabelKey]> = candidates.iter().map(|(key, _)| *key).collect();
    let to_location = |(key, occurrence): &(LabelKey, Occurrence)| FindingLocation {
        occurrence: occurrence.clone(),
        candidate_keys: if is_ambiguous { all_keys.clone() } else { Arc::new([*key]) },
        is_complete,
        is_in_one_tool: is_in_one_tool && is_complete,
    };
    candidates.iter().cycle().take(finding_count).map(to_location).collect()
}

/// Locates the findings of one code on one tool wherever a built-in ruleset reproduces all of them.
///
/// This needs no `match`, which WARDEN does not report, and it selects among several occurrences of a match.
fn locate_by_built_in_rulesets(server: &Server, findings: &[ExternalFinding]) -> Vec<Option<FindingLocation>> {
    let mut locations: Vec<Option<FindingLocation>> = findings.iter().map(|_| None).collect();
    let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        groups.entry((finding.tool.as_deref(), finding.code())).or_default().push(index);
    }
    let has_code = |code| BUILT_IN_RULESETS.iter().flat_map(|ruleset| &ruleset.rules).any(|rule| rule.code == code);
    groups.retain(|&(_, code), _| has_code(code));
    if groups.is_empty() {
        return locations;
    }
    groups.values_mut().for_each(|indices| indices.sort_by_key(|&index| findings[index].blocking_severity()));
    let tool_names: Vec<_> = server.tools.iter().map(|tool| tool.name()).collect();
    for hits in BUILT_IN_SCANNER.scan(server) {
        let mut hit_groups: HashMap<_, Vec<&Hit>> = HashMap::new();
        for hit in hits.iter().filter(|hit| hit.is_kept()) {
            let tool_name = hit.tool.and_then(|index| tool_names[index].as_deref());
            hit_groups.entry((tool_name, hit.rule.code.as_str())).or_default().push(hit);
        }
        for (key, mut hits) in hit_groups {
            let Some(indices) = groups.get(&key).filter(|indices| indices.len() == hits.len()) else { continue };
            hits.sort_by_key(|hit| (hit.rule.tier == Tier::Block).then_some(hit.rule.severity));
            if indices.iter().zip(&hits).all(|(&index, hit)| is_reproduced_by(&findings[index], hit)) {
                indices.iter().zip(hits).for_each(|(&index, hit)| add_candidate(&mut locations[index], hit));
            }
        }
    }
    locations
}

/// Whether `hit` agrees with every optional field that `finding` has.
fn is_reproduced_by(finding: &ExternalFinding, hit: &Hit) -> bool {
    finding.severity.is_none_or(|severity| severity == hit.rule.severity)
        && finding.advisory.is_none_or(|is_advisory| is_advisory == (hit.rule.tier == Tier::Advise))
        && finding.rule.as_ref().is_none_or(|rule| *rule == hit.rule.id)
        && finding.surface.is_none_or(|surface| surface == hit.surface)
        && finding.matched.as_ref().is_none_or(|text| text == hit.excerpt.short_match())
        && (finding.pointer.is_none() || finding.pointer == hit.pointer)
}

fn add_candidate(location: &mut Option<FindingLocation>, hit: &Hit) {
    let location = location.get_or_insert_with(|| FindingLocation {
        occurrence: Occurrence { tool_index: hit.tool, surface: hit.surface, excerpt: hit.excerpt.clone() },
        candidate_keys: Arc::new([]),
        is_complete: true,
        is_in_one_tool: true,
    });
    location.candidate_keys =
        location.candidate_keys.iter().copied().chain([LabelKey::from_excerpt(&hit.excerpt)]).collect();
}
