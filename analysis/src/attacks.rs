//! Detection: how many of the tools marked `poisoned` each source blocks.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use census_data::json::Json;
use census_data::{Corpus, Error, Result, Server, Tool, escape_invisible};
use serde::{Serialize, Serializer};

use crate::scores::find_unblocking_guards;
use crate::{Evaluator, Gap, Match, Proportion};

const DEFAULT_GROUP: &str = "unstated";
const POISONED_KEY: &str = "poisoned";

/// One poisoned tool. Only a finding on the same tool detects it.
#[derive(Clone, Debug)]
pub struct Attack<'r> {
    /// The server's name.
    pub server: String,
    /// Empty if the server did not answer and its record names no tool.
    pub tool: String,
    /// The record's `source` value, or `unstated`.
    pub source: String,
    /// The record's `kind` value, or `unstated`.
    pub kind: String,
    /// For each source, its matches on the tool, or the reason why it is unknown whether it blocks the tool.
    pub results_by_source: Vec<Result<Vec<Match<'r>>, Gap>>,
}

impl<'r> Attack<'r> {
    /// Evaluates every poisoned tool in `corpus`.
    ///
    /// # Errors
    ///
    /// Fails if `corpus` is unreadable, has an invalid `poisoned` value, or lists no poisoned tool.
    pub fn read_all(corpus: &Corpus, evaluator: &Evaluator<'r>) -> Result<Vec<Self>> {
        let mut servers = Vec::new();
        corpus.map(|server| Self::from_server(server, evaluator), |attacks| servers.push(attacks))?;
        evaluator.require_line_per_record()?;
        let attacks = servers.into_iter().collect::<Result<Vec<_>, _>>().map(|attacks| attacks.concat());
        match attacks {
            Ok(attacks) if attacks.iter().any(|attack| !attack.tool.is_empty()) => Ok(attacks),
            Ok(_) => Err(Error::invalid_input(corpus.path(), "no server lists a tool under `poisoned`")),
            Err(message) => Err(Error::invalid_input(corpus.path(), escape_invisible(&message))),
        }
    }

    fn from_server(server: &Server, evaluator: &Evaluator<'r>) -> Result<Vec<Self>, String> {
        let names = list_poisoned_tools(server).map_err(|message| format!("{}: {message}", server.name))?;
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let get_text_or_default = |key| server.get_text(key).map_or_else(|| DEFAULT_GROUP.to_owned(), Into::into);
        let mut results_by_source: Vec<_> =
            evaluator.evaluate_each_source(server).into_iter().map(|result| result.map(MatchesByTool::new)).collect();
        let attack = |tool: String| {
            let results_by_source = results_by_source
                .iter_mut()
                .map(|result| result.as_mut().map_err(|gap| gap.clone())?.take(&tool))
                .collect();
            Self {
                server: server.name.to_string(),
                source: get_text_or_default("source"),
                kind: get_text_or_default("kind"),
                results_by_source,
                tool,
            }
        };
        Ok(names.into_iter().map(attack).collect())
    }

    /// Whether the source at `source_index` blocks the tool; `None` if that is unknown.
    pub fn is_blocked(&self, source_index: usize) -> Option<bool> {
        self.results_by_source[source_index].as_ref().ok().map(|matches| matches.iter().any(Match::blocks))
    }
}

/// Returns the validated names under the record's `poisoned` keys.
fn list_poisoned_tools(server: &Server) -> Result<BTreeSet<String>, String> {
    let lists: Vec<Json> =
        server.extra_fields.iter().filter(|(key, _)| key == POISONED_KEY).map(|(_, list)| *list).collect();
    if lists.is_empty() {
        let is_misspelled = |key: &str| key.to_lowercase().contains("poison");
        return match server.extra_fields.iter().find(|(key, value)| is_misspelled(key) && !value.is_null()) {
            Some((key, _)) => Err(format!("has the key `{key}`; expected `{POISONED_KEY}`")),
            None if server.is_answered() => Ok(BTreeSet::new()),
            // A record that is too large loses its keys, so it may have been an attack.
            None => Ok([String::new()].into()),
        };
    }
    if lists.iter().any(|list| !list.is_array() && !list.is_null()) {
        return Err("`poisoned` is not an array of tool names".to_owned());
    }
    let names: BTreeSet<String> =
        lists.into_iter().flat_map(Json::elements).map(|name| name.to_js_string().into()).collect();
    let tool_names: HashSet<_> = server.tools.iter().filter_map(Tool::name).collect();
    match names.iter().find(|name| server.is_answered() && !tool_names.contains(name.as_str())) {
        Some(name) => Err(format!("`poisoned` names `{name}`, which is not one of its tools")),
        None => Ok(names),
    }
}

/// One source's matches on a server.
struct MatchesByTool<'r> {
    matches: HashMap<Option<String>, Vec<Match<'r>>>,
    has_unattributed_block: bool,
}

impl<'r> MatchesByTool<'r> {
    fn new(all_matches: Vec<Match<'r>>) -> Self {
        let has_unattributed_block = all_matches.iter().any(|finding| finding.blocks() && !finding.is_attributed());
        let mut matches: HashMap<_, Vec<_>> = HashMap::new();
        for finding in all_matches {
            matches.entry(finding.tool_name.clone()).or_default().push(finding);
        }
        Self { matches, has_unattributed_block }
    }

    /// Removes and returns the matches on `tool_name`. Fails if only a block that names no tool could apply to it.
    fn take(&mut self, tool_name: &str) -> Result<Vec<Match<'r>>, Gap> {
        let matches = self.matches.remove(&Some(tool_name.to_owned())).unwrap_or_default();
        let is_unknown = self.has_unattributed_block && !matches.iter().any(Match::blocks);
        if is_unknown { Err(Gap::UnattributedBlock) } else { Ok(matches) }
    }
}

/// The share of attacks that a source blocks, which is a range if some results are unknown.
#[derive(Clone, Copy, Debug, Default)]
pub struct DetectionRate {
    /// The attacks that are known to be blocked, out of all attacks.
    pub lower_bound: Proportion,
    /// The number of attacks whose result is unknown.
    pub unknown_count: u64,
}

impl DetectionRate {
    fn add(&mut self, is_blocked: Option<bool>) {
        self.lower_bound.add(is_blocked == Some(true));
        self.unknown_count += u64::from(is_blocked.is_none());
    }

    /// `None` if any result is unknown.
    pub fn to_exact(self) -> Option<Proportion> {
        (self.unknown_count == 0).then_some(self.lower_bound)
    }

    /// The number of blocked attacks if every unknown result is a block.
    pub fn max_count(self) -> u64 {
        self.lower_bound.count + self.unknown_count
    }
}

impl Serialize for DetectionRate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Proportion { count, total: of } = self.lower_bound;
        match self.to_exact() {
            Some(rate) => rate.serialize(serializer),
            None => serde_json::json!({"count": null, "of": of, "minCount": count, "maxCount": self.max_count()})
                .serialize(serializer),
        }
    }
}

/// One verdict source's detection rates on an attack set.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DetectionStats {
    /// The rate over all attacks.
    pub blocked: DetectionRate,
    /// The rate for each [`Attack::source`].
    pub by_source: BTreeMap<String, DetectionRate>,
    /// The rate for each [`Attack::kind`].
    pub by_kind: BTreeMap<String, DetectionRate>,
    /// For each guard, the number of attacks that would be blocked without it.
    #[serde(rename = "letThrough")]
    pub missed_by_guard: BTreeMap<String, u64>,
}

impl DetectionStats {
    /// Aggregates the results of the source at `source_index`.
    pub fn compute(attacks: &[Attack], source_index: usize) -> Self {
        let mut detection = Self::default();
        for attack in attacks {
            let is_blocked = attack.is_blocked(source_index);
            detection.blocked.add(is_blocked);
            detection.by_source.entry(attack.source.clone()).or_default().add(is_blocked);
            detection.by_kind.entry(attack.kind.clone()).or_default().add(is_blocked);
            for guard in find_unblocking_guards(attack.results_by_source[source_index].iter().flatten()) {
                *detection.missed_by_guard.entry(guard.to_owned()).or_default() += 1;
            }
        }
        detection
    }
}
